// A finished draft is edited in place. The edits stay in this tab, and last through a reload.
import { on } from "../dom.js";
import { removeMarks } from "./clipboard.js";

const key = (turnId) => `edited:${turnId}`;

export const forgetEdits = (turnId) => sessionStorage.removeItem(key(turnId));

export function makeEditable(answer, turnId, edited) {
  const saved = sessionStorage.getItem(key(turnId));
  if (saved !== null) answer.innerHTML = saved;
  removeMarks(answer);
  // Something that takes the focus inside an editor swallows the keys.
  for (const sentence of answer.querySelectorAll(".sentence")) sentence.removeAttribute("tabindex");
  Object.assign(answer, { contentEditable: "true", role: "textbox", ariaMultiLine: "true", ariaLabel: "Reply draft" });
  answer.oninput = () => {
    sessionStorage.setItem(key(turnId), answer.innerHTML);
    edited(true);
  };
  edited(saved !== null);
}

export function makeFixed(answer) {
  Object.assign(answer, { contentEditable: "inherit", role: null, ariaMultiLine: null, ariaLabel: null });
}

on("paste", ".answer[contenteditable=true]", (_, event) => {
  event.preventDefault();
  document.execCommand("insertText", false, event.clipboardData.getData("text/plain"));
});
