// Offers passages for the question as it is typed, keeping those that are ticked.
import { byId } from "../dom.js";
import { request } from "../server.js";

const questions = byId("questions");
const passages = byId("passages");
let timer;

questions.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(offer, 400);
});

async function offer() {
  const asked = questions.value;
  const before = ticked();
  const reply = await request(passages.dataset.url, new FormData(questions.form));
  if (reply.html && asked === questions.value && before === ticked()) passages.innerHTML = reply.html;
}

function ticked() {
  return new FormData(questions.form).getAll("chunk").join();
}
