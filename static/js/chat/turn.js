// One question and its answer on the page. The server renders the answer's HTML; all else goes in as text.
import { byId, copy, element, notice } from "../dom.js";
import { nearestDocuments, showSources } from "./sources.js";

const LONG_QUESTION = 200;

export const isRunning = (turn) => turn.state === "searching" || turn.state === "answering";

export class TurnView {
  root = byId("turn-template").content.firstElementChild.cloneNode(true);

  constructor(turn) {
    const question = this.part(".question");
    question.textContent = turn.question;
    if (turn.question.length > LONG_QUESTION || turn.question.split("\n").length > 3) {
      question.classList.add("long");
      question.tabIndex = 0;
    }
    this.part("[data-again]").dataset.ask = turn.question;
    this.part("[data-copy-answer]").onclick = () => this.copyAnswer();
    this.show(turn);
  }

  part(selector) {
    return this.root.querySelector(selector);
  }

  show(turn) {
    this.turn = turn;
    const finished = !isRunning(turn);
    const declined = turn.kind === "declined";
    this.root.dataset.state = turn.state;
    showSources(this.part(".sources"), declined ? [] : turn.sources, { finished });
    this.showAnswer(turn.html);
    this.part(".quoted-label").hidden = turn.kind !== "quoted" || !turn.html;
    this.part(".caveats").replaceChildren(...caveats(turn));
    this.part(".ending").replaceChildren(...(finished ? ending(turn) : []));
    this.part("[data-copy-answer]").hidden = !finished || declined || !turn.html;
    this.part("[data-again]").hidden = !finished || (turn.state === "done" && !turn.withheld && !turn.degraded);
  }

  /** Paragraphs that have not changed stay in place, so a selection or a click in them survives the stream. */
  showAnswer(html) {
    const answer = this.part(".answer");
    const fresh = [...element("template", { innerHTML: html }).content.children];
    const old = [...answer.children];
    const changedAt = old.findIndex((child, at) => !child.isEqualNode(fresh[at] ?? null));
    const kept = changedAt < 0 ? old.length : changedAt;
    for (const child of old.slice(kept)) child.remove();
    answer.append(...fresh.slice(kept));
    const doing = this.turn.state === "searching" ? "Searching your documents…" : "Reading the sources…";
    this.part(".working").textContent = isRunning(this.turn) && !html ? doing : "";
  }

  /** For pasting into a reply, where citation marks would mean nothing. */
  copyAnswer() {
    const answer = this.part(".answer").cloneNode(true);
    for (const mark of answer.querySelectorAll(".cite")) {
      const before = mark.previousSibling;
      if (before instanceof Text) before.data = before.data.trimEnd();
      mark.remove();
    }
    if (this.turn.kind === "quoted") {
      return copy({ "text/plain": [...answer.children].map((quote) => quote.textContent).join("\n\n") });
    }
    const html = answer.innerHTML;
    for (const list of answer.querySelectorAll("ul, ol")) {
      [...list.children].forEach((item, at) => {
        item.firstChild?.replaceData?.(0, item.firstChild.data.search(/\S|$/), "");
        item.prepend(list.matches("ol") ? `${list.start + at}. ` : "- ");
      });
    }
    const text = [...answer.children].map((block) => block.textContent.trim().replace(/\n{3,}/g, "\n\n"));
    copy({ "text/html": html, "text/plain": text.join("\n\n") });
  }
}

function caveats(turn) {
  return [
    turn.withheld && notice("", "This answer is withheld. A document behind it was deleted, or is no longer shared with you."),
    turn.degraded && notice("warning", "Part of the search failed, so a better source may be missing."),
    turn.uncertain && turn.kind !== "declined" && notice("warning", "The sources match only loosely. Check them before you reply."),
    turn.sources.some((source) => source.cited && source.outdated) &&
      notice("warning", "A cited document has been replaced or archived since this answer."),
  ].filter(Boolean);
}

function ending(turn) {
  if (turn.withheld) return [];
  if (turn.state === "stopped") return [notice("", turn.html ? "Stopped. This answer is incomplete." : "Stopped.")];
  if (turn.state === "failed") return [notice("error", `${turn.html ? "This answer is incomplete. " : ""}${turn.error}`)];
  if (turn.kind !== "declined") return [];
  const codes = turn.suggested_codes.map((code) => {
    const button = element("button", { className: "small" }, `Ask about ${code}`);
    button.dataset.ask = code;
    return button;
  });
  return [...(codes.length ? [element("div", { className: "row" }, ...codes)] : []), ...nearestDocuments(turn.sources)];
}
