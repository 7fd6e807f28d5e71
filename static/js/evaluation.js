// Follows a running evaluation, and ticks a page of questions at once.
import { on } from "./dom.js";
import { request } from "./server.js";

const POLL_MS = 1000;

async function follow(card) {
  const { ended, percent, note, error } = await request(card.dataset.run);
  if (ended && !document.querySelector("dialog[open]")) return location.replace(location.pathname);
  card.querySelector("progress").value = percent ?? card.querySelector("progress").value;
  card.querySelector("[role=status]").textContent = note ?? error ?? "";
  setTimeout(follow, POLL_MS, card);
}

document.querySelectorAll("[data-run]").forEach((card) => setTimeout(follow, POLL_MS, card));

on("change", "[data-ticks]", (all) => {
  for (const box of all.form.querySelectorAll(`[name=${all.dataset.ticks}]`)) box.checked = all.checked;
});
