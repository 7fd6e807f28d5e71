// Ticking documents in the library, and handing them to whichever form acts on them.
import { byId, on } from "../dom.js";

const boxes = [...document.querySelectorAll("[data-selects]")];
const ticked = () => boxes.filter((box) => box.checked);
let allMatching = false;

function reflect({ everything = false } = {}) {
  allMatching = everything;
  const matching = Number(byId("bulk").dataset.matching);
  const count = allMatching ? matching : ticked().length;
  const label = `${count.toLocaleString("en")} document${count === 1 ? "" : "s"}`;
  byId("bulk").hidden = !count;
  byId("select-matching").hidden = count === matching;
  byId("select-page").checked = count >= boxes.length;
  byId("select-page").indeterminate = count > 0 && count < boxes.length;
  for (const each of document.querySelectorAll("[data-count]")) each.textContent = label;
  byId("bulk-delete").dataset.confirm = `Delete ${label} for good, with every version? Past answers that drew on them will be withheld.`;
}

function tickAll(checked) {
  for (const box of boxes) box.checked = checked;
}

on("change", "[data-selects]", () => reflect());
on("change", "#select-page", (box) => {
  tickAll(box.checked);
  reflect();
});
on("click", "#select-matching", () => {
  tickAll(true);
  reflect({ everything: true });
  byId("bulk").querySelector("[data-opens]").focus();
});
on("formdata", "[data-selection]", (_, { formData }) => {
  if (allMatching) formData.set("matching", byId("bulk").dataset.matching);
  else for (const box of ticked()) formData.append("document", box.value);
});
if (boxes.length) addEventListener("pageshow", () => reflect());
