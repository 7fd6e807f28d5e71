/** Shows a document at its cited passage. Returns a function that frees what the reader holds. */
export function openReader(reader) {
  const body = reader.querySelector(".reader-body");
  const closing = new AbortController();
  const reveal = () => {
    const mark = body.querySelector("mark");
    if (mark) body.scrollTop += mark.getBoundingClientRect().top - body.getBoundingClientRect().top - body.clientHeight / 5;
    return Boolean(mark);
  };

  async function showPdf() {
    const pieces = JSON.parse(body.querySelector("script").textContent);
    const { drawPdf } = await import("./pdf.js");
    await drawPdf(body, pieces, closing.signal);
    if (pieces.length && !reveal()) fallBack();
  }

  const fallBack = () => (reader.querySelector("[data-fallback]").hidden = false);
  // A picture that loads late pushes the passage down, so it is followed until the person takes over.
  body.addEventListener("load", reveal, { capture: true });
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    body.addEventListener(type, () => body.removeEventListener("load", reveal, { capture: true }), { passive: true });
  }
  if (body.dataset.file) showPdf().catch(fallBack);
  else reveal();
  return () => closing.abort();
}
