// The panel of the dual: the problem, its objective, and each row's α as a bar and as a line.

import { menu, toggle } from "./controls.js";
import { classes, h } from "./dom.js";
import { colourOf, icon, mark } from "./marks.js";

const MAX_NUMBERED_BARS = 20;

const percent = (share) => `${(100 * share).toFixed(1)}%`;

export function factList(look, facts) {
  const entry = ([name, text]) => h("div", {}, h("dt", {}, name), h("dd", {}, text));
  return h("dl", { class: look }, facts.map(entry));
}

function heading(words, { store }) {
  const { fractions } = store.state;
  const onclick = () => store.adjust({ fractions: !fractions });
  return h("header", {}, h("h2", {}, words), toggle("Fractions", fractions, onclick));
}

function objective({ value, bounds, terms }, view) {
  const piece = (term, k) =>
    h("span", { class: `term-${k}`, style: `width:${percent(term.share)}` });
  const named = (term, k) =>
    h("span", {}, h("i", { class: `term-${k}` }), `${term.name} `, h("b", {}, term.value));
  return h(
    "section",
    { class: "objective" },
    heading(["Optimum ", h("strong", {}, value)], view),
    h("p", { class: "bounds if-proved" }, `Proved: ${bounds}`),
    h("div", { class: "split" }, terms.map(piece)),
    h("p", { class: "terms" }, terms.map(named)),
  );
}

/** Return the attributes by which pointing at an element lights its row everywhere. */
function linked(look, row, { store }) {
  return {
    class: classes({ [look]: true, lit: row === store.local.lit }),
    "data-row": row,
    onpointerenter: () => store.set({ lit: row }),
    onpointerleave: () => store.set({ lit: null }),
    onclick: () => store.set({ lit: row, selected: row }),
  };
}

function bar({ row, pieces, cap, whisker }, isNumbered, view) {
  const piece = ({ place, height }) =>
    h("span", { class: `piece ${colourOf(place)}`, style: `height:${percent(height)}` });
  const span = ([low, high]) => `bottom:${percent(low)};height:${percent(high - low)}`;
  return h(
    "div",
    linked("bar", row, view),
    cap != null && h("span", { class: "cap", style: `height:${percent(cap)}` }),
    whisker && h("span", { class: "whisker", style: span(whisker) }),
    isNumbered && h("small", {}, row),
    pieces.map(piece),
  );
}

function line({ row, alpha, range, constraint, role, pieces }, view) {
  const place = view.frame.has_classes ? (view.shown.points[row]?.[2] ?? 0) : 0;
  return h(
    "div",
    { ...linked(pieces.length ? "line" : "line idle", row, view), role: "row" },
    h("span", { role: "cell" }, icon(mark(place, 7)), row),
    h("span", { role: "cell", class: "alpha" }, alpha, range && h("small", {}, range)),
    h("span", { role: "cell", class: "constraint" }, constraint),
    h("span", { role: "cell", class: "role" }, role),
  );
}

/** Widen the columns for long fractions. Decimals always fit, so a drag moves no column. */
function columnWidths(lines) {
  const longest = (field) => Math.max(0, ...lines.map((each) => each[field]?.length ?? 0));
  const alpha = Math.max(longest("alpha"), 0.8 * longest("range"));
  return `--alpha-width:${alpha}ch;--constraint-width:${0.85 * longest("constraint")}ch`;
}

function multipliers({ symbol, scale, heading: constraint, lines }, view) {
  const isNumbered = lines.length <= MAX_NUMBERED_BARS;
  const headings = ["row", symbol, constraint, lines[0]?.role ? "role" : ""];
  return [
    h("h2", {}, symbol, h("span", { class: "quiet" }, ` ${scale}`)),
    h(
      "div",
      { class: classes({ chart: true, numbered: isNumbered }), "aria-hidden": "true" },
      lines.map((each) => bar(each, isNumbered, view)),
    ),
    h(
      "div",
      { class: "table", role: "table", tabindex: 0, style: columnWidths(lines) },
      h(
        "div",
        { class: "line headings", role: "row" },
        headings.map((words) => h("span", { role: "columnheader" }, words)),
      ),
      lines.map((each) => line(each, view)),
    ),
  ];
}

function partMenu({ parts, part }, { store }) {
  const control = { label: "Part", choices: parts.map((text, value) => ({ text, value })) };
  return menu(control, part, (chosen) => store.adjust({ part: chosen }));
}

export function dual(view) {
  const content = view.frame.dual;
  if (content === undefined) return null; // the frame is of another panel
  if (content === null)
    return h("p", { class: "quiet" }, "The dual appears here once there is an answer.");
  const summary = [
    factList("statement", content.statement),
    content.parts?.length > 0 && partMenu(content, view),
    content.objective
      ? objective(content.objective, view)
      : h("section", { class: "objective" }, heading("No w and b meet the constraints", view)),
    content.obstacle && h("p", { class: "quiet" }, content.obstacle),
    content.facts && factList("facts", content.facts),
  ];
  const halves = [summary, multipliers(content.multipliers, view)];
  return halves.map((half) => h("div", { class: "half" }, half));
}

/** Scroll the table, and nothing around it, until the lit row's line is in view. */
export function revealLitLine(root) {
  const lit = root.querySelector(".line.lit");
  if (!lit || lit.parentNode.matches(":hover")) return;
  const table = lit.parentNode;
  const lowest = lit.offsetTop - table.firstChild.offsetHeight;
  const highest = lit.offsetTop + lit.offsetHeight - table.clientHeight;
  table.scrollTop = Math.min(Math.max(table.scrollTop, highest), lowest);
}
