// Forms post in the background, so that a refusal shows in place and nothing typed is lost.
import { byId, notice, on, toast } from "./dom.js";
import { request } from "./server.js";

on("submit", "form[method=post]:not([data-plain])", async (form, event) => {
  event.preventDefault();
  const button = event.submitter;
  if (form.ariaBusy === "true" || (button?.dataset.confirm && !(await confirmed(button)))) return;
  form.ariaBusy = "true";
  form.querySelector(":scope > [role=alert]")?.remove();
  const url = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href;
  const reply = await request(url, new FormData(form, button));
  form.ariaBusy = "false";
  if (reply.error) showError(form, reply.error);
  else if (reply.redirect) location.assign(reply.redirect);
  else form.dispatchEvent(new CustomEvent("reply", { detail: reply, bubbles: true }));
});

function showError(form, message) {
  if (!form.matches(".stack")) return toast(message);
  const alert = Object.assign(notice("error", message), { role: "alert" });
  form.prepend(alert);
  alert.scrollIntoView({ block: "nearest" });
}

function confirmed(button) {
  const dialog = byId("confirm");
  byId("confirm-text").textContent = button.dataset.confirm;
  dialog.querySelector("[value=yes]").textContent = button.dataset.verb ?? button.textContent;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
