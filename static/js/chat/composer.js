// The box that a question is typed in.
import { byId } from "../dom.js";

const box = byId("question");
const collections = byId("collection");
const FIRST_PLACEHOLDER = box.placeholder;
const COMPOSING = 229; // Safari ends an input method's composition before it reports the key that did so

export const isComposing = (event) => event.isComposing || event.keyCode === COMPOSING;

export function setUpComposer({ text, typed, lastQuestion, ask }) {
  const changed = () => {
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight}px`;
    typed(box.value);
  };
  const fill = (value) => {
    box.value = value;
    changed();
  };
  box.oninput = changed;
  box.onkeydown = (event) => {
    if (event.shiftKey || isComposing(event)) return;
    if (event.key === "Enter") box.form.requestSubmit(byId(event.ctrlKey || event.metaKey ? "draft" : "send"));
    else if (event.key === "ArrowUp" && !box.value && lastQuestion()) fill(lastQuestion());
    else return;
    event.preventDefault();
  };
  box.form.onsubmit = (event) => {
    event.preventDefault();
    if (box.value.trim() && ask(box.value.trim(), event.submitter === byId("draft"))) fill("");
    box.focus();
  };
  fill(box.value || text);
  return {
    focus: () => box.focus(),
    giveBack: (question) => fill([question, box.value].filter(Boolean).join("\n\n")),
    collection: () => Number(collections?.value) || null,
    chooseCollection(id) {
      if (collections?.querySelector(`[value="${Number(id)}"]`)) collections.value = id;
    },
    setState({ busy, begun }) {
      const hadFocus = document.activeElement.matches("#composer button");
      byId("send").hidden = byId("draft").hidden = busy;
      byId("stop").hidden = !busy;
      box.placeholder = begun ? "Ask a follow-up" : FIRST_PLACEHOLDER;
      if (hadFocus) box.focus();
    },
  };
}
