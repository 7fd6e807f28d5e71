// An answer as it should arrive in a reply: without citation marks, flags or the page's own styling.
import { element } from "../dom.js";

const BLOCKS = "p, div, ul, ol, pre, table, blockquote, h1, h2, h3, h4, h5, h6";

export function removeMarks(content) {
  for (const mark of content.querySelectorAll(".cite, .sentence-flag, .quote-heading")) {
    const before = mark.previousSibling;
    if (before instanceof Text && mark.matches(".cite")) before.data = before.data.trimEnd();
    mark.remove();
  }
}

/** The clipboard's formats for what an element holds. */
export function formatsOf(shown) {
  const content = shown.cloneNode(true);
  removeMarks(content);
  for (const span of content.querySelectorAll("span")) span.replaceWith(...span.childNodes);
  for (const quote of content.querySelectorAll(".quote")) {
    const lines = quote.textContent.split("\n").flatMap((line) => [element("br"), line]);
    quote.replaceWith(element("p", {}, ...lines.slice(1)));
  }
  return { "text/html": content.innerHTML, "text/plain": plainText(content).replace(/\n{3,}/g, "\n\n").trim() };
}

function plainText(node) {
  if (node instanceof Text) return node.parentElement.closest("pre") ? node.data : node.data.replace(/^\n|\n$/g, "");
  const inner = [...node.childNodes].map(plainText).join("");
  if (node.matches("br")) return "\n";
  if (node.matches("td, th")) return inner + (node.nextElementSibling ? " | " : "\n");
  if (node.matches("li")) {
    const list = node.parentElement;
    const marker = list.matches("ol") ? `${list.start + [...list.children].indexOf(node)}. ` : "- ";
    return `${marker}${inner.trim().replace(/\n+/g, "\n   ")}\n`;
  }
  return node.matches(BLOCKS) ? `\n\n${inner}\n\n` : inner;
}
