// Finds a passage in a PDF page's text. Two extractors agree on letters and digits, and on little else.
import { element } from "../dom.js";

const SURE = 16; // letters; a shorter run could be anywhere on the page
const NEAR = 60;

const letters = (text) => text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/** Wraps the passage's pieces in <mark>, inside the spans that pdf.js has laid over the page. */
export function markPassage(spans, pieces) {
  if (!pieces.length) return;
  let page = "";
  const places = [];
  for (const span of spans) {
    let offset = 0;
    for (const character of span.textContent) {
      const folded = letters(character);
      page += folded;
      places.push(...Array(folded.length).fill({ span, start: offset, end: (offset += character.length) }));
    }
  }
  const found = new Map();
  for (const [from, to] of locate(page, pieces.map(letters).filter(Boolean))) {
    for (const { span, start, end } of places.slice(from, to)) {
      const known = found.get(span) ?? { start, end };
      found.set(span, { start: Math.min(known.start, start), end: Math.max(known.end, end) });
    }
  }
  for (const [span, { start, end }] of found) wrap(span, start, end);
}

/** Ranges of `page`. Pieces lie in order, so the surest is placed first and the others are sought beside it. */
function locate(page, pieces) {
  const whole = page.indexOf(pieces.join(""));
  if (whole >= 0) return [[whole, whole + pieces.join("").length]];
  const unique = pieces.filter((piece) => page.includes(piece) && page.indexOf(piece) === page.lastIndexOf(piece));
  const anchor = unique.reduce((a, b) => (b.length > a.length ? b : a), "");
  const [at, position] = anchor ? [pieces.indexOf(anchor), page.indexOf(anchor)] : [0, 0];
  const before = follow(reversed(page), pieces.slice(0, at).map(reversed).reverse(), page.length - position);
  return [...before.map(([from, to]) => [page.length - to, page.length - from]), ...follow(page, pieces.slice(at), position)];
}

/** Takes the longest runs that match, and skips what the page lacks or holds in another order. */
function follow(page, pieces, cursor) {
  const ranges = [];
  for (const piece of pieces) {
    for (let used = 0; used < piece.length; ) {
      const rest = piece.slice(used);
      const opening = rest.slice(0, SURE);
      const from = [rest, opening].flatMap((part) => [page.indexOf(part, cursor), page.indexOf(part)]).find((each) => each >= 0);
      const isNear = from >= cursor && from - cursor <= (used ? 0 : NEAR);
      if (from === undefined || (opening.length < SURE && !isNear)) {
        used += 1;
        continue;
      }
      for (cursor = from; used < piece.length && page[cursor] === piece[used]; cursor++) used++;
      ranges.push([from, cursor]);
    }
  }
  return ranges;
}

const reversed = (text) => text.split("").reverse().join("");

function wrap(span, start, end) {
  const text = span.textContent;
  if (!letters(text.slice(0, start))) start = 0;
  end += text.slice(end).match(/^[^\p{L}\p{N}\s]*/u)[0].length;
  span.replaceChildren(text.slice(0, start), element("mark", {}, text.slice(start, end)), text.slice(end));
}
