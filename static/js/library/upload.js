// Sends files a few at a time, with a row for each that ends in ready, a question, or a reason.
import { byId, element, on } from "../dom.js";
import { csrfToken, UNREACHABLE } from "../server.js";
import { droppedFiles, pickedFiles } from "./files.js";
import { watchProgress } from "./progress.js";

const AT_ONCE = 3;
const CHANGES = { replaced: "Replaces the earlier version", unchanged: "Already in the library, unchanged" };

const zone = byId("dropzone");
const list = byId("uploads");
const waiting = [];
let sending = 0;

const suffix = (path) => path.slice(path.lastIndexOf(".")).toLowerCase();
const badge = (tone, text) => element("span", { className: `badge ${tone}` }, text);
const status = (...parts) => element("div", { className: "status" }, ...parts);
const button = (label, onclick) => element("button", { className: "small", onclick }, label);
const row = (name, state) => element("li", {}, element("div", { className: "grow title" }, ...name), state);
const refusedRow = (path, reason, retry) =>
  row([path], status(badge("error", "Not added"), " ", retry && button("Retry", retry), element("small", {}, reason)));

function add(files) {
  const { replaces, mostBytes } = zone.dataset;
  for (const { file, path } of files) {
    const upload = { file, path: replaces || path, collection: byId("collection").value, row: list.appendChild(element("li")) };
    if (!file) show(upload, refusedRow(path, "The browser could not read this."));
    else if (file.size > mostBytes) show(upload, refusedRow(path, `This is over the limit of ${mostBytes / 2 ** 20} MB for one file. Split it.`));
    else if (replaces && (files.length > 1 || suffix(path) !== suffix(replaces))) show(upload, refusedRow(path, `A new version must be one ${suffix(replaces)} file.`));
    else enqueue(upload, replaces ? "replace" : "ask");
  }
  tally();
}

function show(upload, fresh) {
  upload.row.replaceWith(fresh);
  upload.row = fresh;
}

function enqueue(upload, onCollision) {
  const bar = element("progress", { value: 0, ariaLabel: "Uploading" });
  show(upload, row([upload.path], status(badge("", "Uploading"), bar)));
  waiting.push(async () => received(upload, onCollision, await send(upload, onCollision, bar)));
  if (sending < AT_ONCE) work();
}

async function work() {
  sending++;
  while (waiting.length) {
    await waiting.shift()();
    tally();
  }
  sending--;
}

/** XMLHttpRequest, because fetch does not report an upload's progress. */
function send({ file, path, collection }, onCollision, bar) {
  const body = new FormData();
  const fields = { file, path, collection, on_collision: onCollision, changed: Math.max(Math.round(file.lastModified), 0) };
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  return new Promise((resolve) => {
    const call = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    call.open("POST", "/library/upload");
    call.setRequestHeader("Accept", "application/json");
    call.setRequestHeader("X-CSRFToken", csrfToken());
    call.upload.onprogress = (event) => (bar.value = event.loaded / event.total);
    call.onloadend = () => {
      const reason = { 0: UNREACHABLE, 413: "The server, or a proxy in front of it, refuses a file this large." }[call.status];
      resolve(call.response ?? { error: reason ?? `The server answered with status ${call.status}.` });
    };
    call.send(body);
  });
}

function received(upload, onCollision, { error, documents, collisions, refusals }) {
  if (error) return show(upload, refusedRow(upload.path, error, () => enqueue(upload, onCollision)));
  // A ZIP is sent again to settle its collisions, and then repeats what it has reported.
  const reported = (upload.reported ??= new Set());
  const isNews = (key) => !reported.has(key) && reported.add(key);
  for (const taken of documents.filter(({ id }) => isNews(id))) upload.row.before(documentRow(taken));
  for (const reason of refusals.filter(isNews)) upload.row.before(refusedRow(upload.path, reason));
  if (collisions.length) show(upload, collisionRow(upload, collisions));
  else upload.row.remove();
  watchProgress();
}

function documentRow({ id, path, change }) {
  const state = status(badge("", "Waiting"));
  Object.assign(state.dataset, { status: id, pending: "" });
  const link = element("a", { className: "title", href: `/library/${id}`, target: "_blank" }, path);
  return row([link, CHANGES[change] && element("small", {}, CHANGES[change])], state);
}

function collisionRow(upload, collisions) {
  const choices = Object.entries({ replace: "Replace", "keep-both": "Keep both" }).map(([how, label]) => {
    const choice = button(label, () => enqueue(upload, how));
    choice.dataset.settles = how;
    return choice;
  });
  const skip = button("Skip", () => {
    upload.row.remove();
    tally();
  });
  const more = collisions.length > 1 ? ` The same goes for ${collisions.length - 1} more in this ZIP.` : "";
  const question = element("small", {}, collisions[0] + more);
  return row([upload.path], status(badge("warning", "Name in use"), question, element("div", { className: "row" }, ...choices, skip)));
}

function tally() {
  const count = (selector) => list.querySelectorAll(selector).length;
  const undecided = count("[data-settles=replace]");
  const ready = count("[data-status] :is(.badge.success, .badge.warning)");
  const failed = count(".badge.error");
  const parts = [`${ready} of ${list.childElementCount} ready`, failed && `${failed} failed`, undecided && `${undecided} for you to decide`];
  const text = parts.filter(Boolean).join(" · ");
  if (byId("tally").textContent !== text) byId("tally").textContent = text;
  byId("summary").hidden = !list.childElementCount;
  byId("collisions").hidden = undecided < 2;
}

on("click", "[data-picks]", (picker) => byId(picker.dataset.picks).click());
on("change", "input[type=file]", (input) => {
  add(pickedFiles(input));
  input.value = "";
});
on("click", "[data-settles-all]", (all) => {
  for (const choice of list.querySelectorAll(`[data-settles=${all.dataset.settlesAll}]`)) choice.click();
  tally();
});
document.addEventListener("statuses", tally);
addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("armed");
});
addEventListener("dragleave", (event) => event.relatedTarget || zone.classList.remove("armed"));
addEventListener("drop", async (event) => {
  event.preventDefault();
  zone.classList.remove("armed");
  add(await droppedFiles(event.dataTransfer));
});
addEventListener("beforeunload", (event) => sending && event.preventDefault());
