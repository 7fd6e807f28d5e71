// A turn's sources as cards.
import { byId, element } from "../dom.js";

const ALWAYS_SHOWN = 2;
const NEAREST = 3;
const days = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });

export const day = (isoDate) => days.format(new Date(isoDate));

/** Numbers an answer's citations 1, 2, 3 in the order of reading. Returns the sources' own numbers in that order. */
export function numberCitations(answer) {
  const links = [...answer.querySelectorAll(".cite")];
  const order = [...new Set(links.map((link) => Number(link.dataset.n)))];
  for (const link of links) {
    link.textContent = order.indexOf(Number(link.dataset.n)) + 1;
    link.ariaLabel = `Source ${link.textContent}`;
  }
  return order;
}

/** Only cited sources have a number, and they come first. */
export function showSources(row, sources, { order, finished }) {
  const place = (source) => order.indexOf(source.n) + 1 || sources.length + Number(!source.cited) + 1;
  row.replaceChildren(
    ...sources.toSorted((a, b) => place(a) - place(b)).map((source) => {
      const link = card(source);
      if (order.includes(source.n)) link.prepend(element("span", { className: "number" }, `${place(source)}`));
      link.classList.toggle("uncited", finished && !source.cited);
      return link;
    }),
  );
  if (sources.length <= ALWAYS_SHOWN) return;
  const more = element("button");
  const expand = (all) => {
    row.classList.toggle("all", all);
    more.ariaExpanded = `${all}`;
    more.textContent = all ? "Fewer" : `All ${sources.length}`;
  };
  more.onclick = () => expand(!row.matches(".all"));
  expand(row.matches(".all"));
  row.append(more);
}

/** What came closest to a question with no answer. They carry no numbers, as nothing cites them. */
export function nearestDocuments(sources) {
  const firsts = sources.filter((source) => source === sources.find((each) => each.document === source.document));
  if (!firsts.length) return [];
  return [
    element("p", { className: "eyebrow" }, "Nearest documents, not an answer"),
    element("div", { className: "nearest" }, ...firsts.slice(0, NEAREST).map(card)),
  ];
}

function card(source) {
  const section = source.headings.at(-1) !== source.title && source.headings.at(-1);
  const facts = [source.page && `p. ${source.page}`, day(source.changed)];
  const link = element(
    "a",
    { className: "source", href: source.url, title: [source.title, section, source.file].filter(Boolean).join("\n") },
    element("strong", {}, source.title),
    element(
      "small",
      {},
      source.internal ? byId("internal-template").content.cloneNode(true) : element("span", {}, section),
      element("span", {}, facts.filter(Boolean).join(" · ")),
    ),
  );
  link.dataset.n = source.n;
  return link;
}
