// The panel of the worked solution.

import { h } from "./dom.js";

function step({ heading, words, table, lines }) {
  const row = (cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    );
  const line = ([equation, remark]) =>
    h("p", { class: "equation" }, equation, h("small", {}, remark));
  return h(
    "section",
    {},
    heading && h("h2", {}, heading),
    h("p", { class: "quiet" }, words),
    table.length > 0 && h("table", {}, table.map(row)),
    lines.map(line),
  );
}

export function working({ frame }) {
  if (frame.working?.length) return frame.working.map(step);
  return h("p", { class: "quiet" }, "The working follows when the points are at rest.");
}
