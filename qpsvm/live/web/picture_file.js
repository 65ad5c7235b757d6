// The plane as an SVG file that needs no style sheet, with its legend beside it.

import { draw, h } from "./dom.js";

const LOOKS = [
  ...["fill", "fill-opacity", "fill-rule", "paint-order", "vector-effect"],
  ...["stroke", "stroke-width", "stroke-dasharray", "stroke-opacity", "stroke-linecap"],
  ...["font-family", "font-size", "font-weight", "text-anchor", "dominant-baseline"],
];
const LEGEND = { width: 290, lineHeight: 30, iconSize: 24 };
const ONLY_ON_SCREEN = ".halo, .cursor";

/** Describe an element with its present look written into its attributes. */
function frozen(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.matches(ONLY_ON_SCREEN)) return null;
  const { tag, attributes } = node.described;
  const style = getComputedStyle(node);
  const looks = Object.fromEntries(LOOKS.map((name) => [name, style.getPropertyValue(name)]));
  const isLeaf = tag !== "g" && tag !== "title";
  return h(tag, { ...attributes, ...(isLeaf && looks) }, [...node.childNodes].map(frozen));
}

function legendLine(entry, left, top) {
  const { color, fontFamily } = getComputedStyle(entry.closest(".stage"));
  const symbol = [...entry.querySelector("svg").childNodes].map(frozen);
  const type = { fill: color, "font-family": fontFamily, "font-size": 16 };
  return h(
    "g",
    { transform: `translate(${left} ${top})` },
    symbol,
    h("text", { x: LEGEND.iconSize, "dominant-baseline": "central", ...type }, entry.textContent),
  );
}

export function pictureFile(root) {
  const plane = root.querySelector(".plane");
  const { width, height } = plane.viewBox.baseVal;
  const entries = [...root.querySelectorAll(".brushes [aria-pressed], .legend li")];
  const size = {
    width: width + LEGEND.width,
    height: Math.max(height, (entries.length + 1) * LEGEND.lineHeight),
  };
  const holder = document.createElement("div");
  draw(holder, [
    h(
      "svg",
      { ...size, viewBox: `0 0 ${size.width} ${size.height}` },
      h("rect", { ...size, fill: getComputedStyle(plane).backgroundColor }),
      h("svg", { width, height }, [...plane.childNodes].map(frozen)),
      entries.map((entry, k) =>
        legendLine(entry, width + LEGEND.iconSize, (k + 1) * LEGEND.lineHeight),
      ),
    ),
  ]);
  return new XMLSerializer().serializeToString(holder.firstChild);
}
