// The box that a question is typed in.
import { byId } from "../dom.js";

const box = byId("question");
const COMPOSING = 229; // Safari ends an input method's composition before it reports the key that did so

export const isComposing = (event) => event.isComposing || event.keyCode === COMPOSING;

export function setUpComposer({ draft, typed, ask }) {
  const changed = () => {
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight}px`;
    typed(box.value);
  };
  const fill = (text) => {
    box.value = text;
    changed();
  };
  box.oninput = changed;
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
    event.preventDefault();
    box.form.requestSubmit();
  };
  box.form.onsubmit = (event) => {
    event.preventDefault();
    if (box.value.trim() && ask(box.value.trim())) fill("");
  };
  fill(box.value || draft);
  return {
    focus: () => box.focus(),
    giveBack: (question) => box.value || fill(question),
    setBusy(busy) {
      const hadFocus = box.form.contains(document.activeElement);
      byId("send").hidden = busy;
      byId("stop").hidden = !busy;
      if (busy) box.placeholder = "Ask a follow-up";
      if (hadFocus) box.focus();
    },
  };
}
