// The conversation. A question keeps its id until the server has it, so a resend never makes a second turn.
import { byId, on, toast } from "../dom.js";
import { isComposing, setUpComposer } from "./composer.js";
import { closePanel } from "./panel.js";
import { connect } from "./socket.js";
import { isRunning, TurnView } from "./turn.js";

const LONGEST_QUESTION = 200_000; // past this the socket would close before the server could explain its own limit
const NEAR_END_PX = 80;

const page = byId("main").dataset;
const scroller = byId("scroller");
const views = new Map(); // by message id
let conversation = Number(page.conversation) || null;
let stopWanted = false;

// The draft and an unconfirmed question survive a reload, in this tab and for this member only.
const key = (name) => `${name}:${page.member}:${conversation}`;
const recall = (name) => JSON.parse(sessionStorage.getItem(key(name)));
const keep = (name, value) =>
  value ? sessionStorage.setItem(key(name), JSON.stringify(value)) : sessionStorage.removeItem(key(name));

const running = () => [...views.values()].find((view) => isRunning(view.turn));
const composer = setUpComposer({ draft: recall("draft") ?? "", typed: (text) => keep("draft", text), ask });
const send = connect({
  opened() {
    byId("offline").hidden = true;
    resume();
  },
  lost: () => (byId("offline").hidden = false),
  received: (message) => ({ turn: turnChanged, text: textGrew, error: refused })[message.type]?.(message),
});

function ask(question) {
  if (running()) return toast("Wait for this answer, or stop it.");
  if (question.length > LONGEST_QUESTION) return toast("This is too long. Paste only the part that matters.");
  const id = crypto.getRandomValues(new BigUint64Array(2)).join("-");
  keep("unconfirmed", { id, question });
  showUnconfirmed({ id, question });
  scroller.scrollTop = scroller.scrollHeight;
  resume();
  return true;
}

function resume() {
  const turn = running()?.turn;
  if (!turn) return;
  if (!turn.id) return send({ type: "ask", id: turn.message_id, conversation, question: turn.question });
  send({ type: "follow", turn: turn.id });
  if (stopWanted) stop();
}

function stop() {
  const turn = running()?.turn;
  stopWanted = Boolean(turn);
  if (turn?.id) send({ type: "stop", turn: turn.id });
}

function showUnconfirmed({ id, question }) {
  show({ message_id: id, question, state: "searching", html: "", sources: [] });
}

function show(turn) {
  if (views.has(turn.message_id)) views.get(turn.message_id).show(turn);
  else byId("turns").append(views.set(turn.message_id, new TurnView(turn)).get(turn.message_id).root);
  reflect();
}

function reflect() {
  if (byId("welcome")) byId("welcome").hidden = views.size > 0;
  stopWanted &&= Boolean(running());
  composer.setBusy(Boolean(running()));
}

function turnChanged({ turn }) {
  if (recall("unconfirmed")?.id === turn.message_id) keep("unconfirmed", null);
  if (!conversation) adopt(turn.conversation);
  following(() => show(turn));
  if (stopWanted) stop();
  const view = views.get(turn.message_id);
  const spoken = isRunning(turn) ? [] : [...view.root.querySelectorAll(".notice, .answer")];
  byId("announcer").textContent = spoken.map((part) => part.textContent).join(" ");
}

function textGrew({ turn, html }) {
  const view = running();
  if (view?.turn.id === turn) following(() => view.showAnswer(html));
}

function refused({ message, id, turn }) {
  const view = running();
  if (view && id === view.turn.message_id) {
    keep("unconfirmed", null);
    views.delete(id);
    view.root.remove();
    composer.giveBack(view.turn.question);
  } else if (view && turn === view.turn.id) {
    return show({ ...view.turn, html: view.part(".answer").innerHTML, state: "failed", error: message });
  }
  reflect();
  toast(message);
}

/** Keeps new text in view, unless the reader has scrolled away or the answer's start would leave the screen. */
function following(change) {
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX;
  change();
  if (wasAtEnd) scroller.scrollTop = Math.max(scroller.scrollTop, byId("turns").lastElementChild.offsetTop);
}

/** A first question has made a conversation: take its address, and its heading and list from its page. */
async function adopt(id) {
  const draft = recall("draft");
  keep("draft", null);
  conversation = id;
  keep("draft", draft);
  history.replaceState(null, "", `/chat/${id}`);
  const response = await fetch(location.href).catch(() => null);
  if (!response?.ok || response.redirected) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  document.title = fresh.title;
  for (const part of ["talk-head", "recent"]) byId(part).replaceWith(fresh.getElementById(part));
}

byId("stop").onclick = stop;
on("click", "[data-ask]", (button) => ask(button.dataset.ask) && composer.focus());
document.addEventListener("keydown", (event) => {
  if (isComposing(event) || document.querySelector("dialog[open], :popover-open")) return;
  if (event.key === "Escape" && !closePanel()) stop();
  if (event.key === "/" && !event.target.matches("input, textarea") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    if (!byId("question").checkVisibility({ visibilityProperty: true })) closePanel();
    composer.focus();
  }
});

JSON.parse(byId("saved-turns").textContent).forEach(show);
const unconfirmed = recall("unconfirmed");
if (unconfirmed && !views.has(unconfirmed.id)) showUnconfirmed(unconfirmed);
else keep("unconfirmed", null);
scroller.scrollTop = byId("turns").lastElementChild?.offsetTop ?? 0;
