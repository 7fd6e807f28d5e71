// Keys that work while typing. On a Mac, Option alone writes letters, so Control goes with it.
import { byId } from "../dom.js";
import { isComposing } from "./composer.js";
import { hideEvidence } from "./evidence.js";
import { closePanel } from "./panel.js";

const isMac = navigator.platform.startsWith("Mac");
const ON_LATEST_TURN = { KeyC: "[data-copy]", KeyR: "[data-draft]", KeyG: "[data-again]", KeyO: ".source" };
const PAGES = { KeyN: "/", KeyK: "/search" };

export function setUpShortcuts({ stop, focus, latest }) {
  if (isMac) for (const key of document.querySelectorAll("[data-mac]")) key.textContent = key.dataset.mac;
  document.addEventListener("keydown", (event) => {
    if (isComposing(event) || event.metaKey || document.querySelector("dialog[open], :popover-open")) return;
    const isChord = event.altKey && event.ctrlKey === isMac;
    const isFree = !event.ctrlKey && !event.target.closest("input, textarea, select, [contenteditable=true]");
    if (event.key === "Escape") return hideEvidence() || closePanel() || stop();
    if (isChord && event.code in ON_LATEST_TURN) {
      const control = latest()?.querySelector(ON_LATEST_TURN[event.code]);
      if (control?.checkVisibility()) control.click();
    } else if (isChord && event.code in PAGES) location.assign(PAGES[event.code]);
    else if (isFree && event.key === "?") byId("shortcuts").showModal();
    else if (isFree && event.key === "/") {
      if (!byId("question").checkVisibility({ visibilityProperty: true })) closePanel();
      focus();
    } else return;
    event.preventDefault();
  });
}
