/** Brings a document's cited passage into view. Returns a function that frees what the reader holds. */
export function openReader(reader) {
  const body = reader.querySelector(".reader-body");
  const mark = body.querySelector("mark");
  if (mark) scrollToPassage(body, mark);
  return () => {};
}

export function scrollToPassage(body, mark) {
  body.scrollTop += mark.getBoundingClientRect().top - body.getBoundingClientRect().top - body.clientHeight / 5;
}
