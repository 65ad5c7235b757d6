// The plane: its grid, Python's shapes, and the points as they are now.

import { classes, h } from "./dom.js";
import { onPlaneKey } from "./keyboard.js";
import { STAR, colourOf, icon, mark } from "./marks.js";
import { pointerHandlers } from "./pointer.js";

const UNCROWDED_POINTS = 20; // with more, the marks shrink and only a lit one has its number
const LEGEND_ORDER = ["boundary", "part", "margin", "band", "slack", "hull", "star", "ring"];
const TICK_ROOM_PIXELS = 34; // a tick this near a corner has no room for its number

/** Return the radius of a mark in pixels. It grows with the plane, and shrinks in a crowd. */
function markRadius({ shown, paper }) {
  const roomy = Math.max(Math.min(...paper.pixels) / 58, 6);
  return roomy * Math.min((UNCROWDED_POINTS / shown.points.length) ** 0.25, 1);
}

const translate = ([x, y]) => `translate(${x.toFixed(1)} ${y.toFixed(1)})`;

function grid({ paper, frame }) {
  const [width, height] = paper.pixels;
  const text = (x, y, look, words) => h("text", { x, y, class: look }, words);
  const line = (value, d) => h("path", { class: value === 0 ? "axis" : "rule", d });
  const number = (value) => String(value).replace("-", "−");
  const fits = (pixel, side) => pixel > TICK_ROOM_PIXELS && pixel < side - TICK_ROOM_PIXELS;
  return h(
    "g",
    { class: "grid" },
    paper.across.ticks.map((value) => {
      const x = paper.across.pixelOf(value);
      const label = fits(x, width) && text(x, height - 8, "tick across", number(value));
      return [line(value, `M${x},0V${height}`), label];
    }),
    (frame.axes[1] === null ? [] : paper.up.ticks).map((value) => {
      const y = paper.up.pixelOf(value);
      return [
        line(value, `M0,${y}H${width}`),
        fits(y, height) && text(8, y, "tick up", number(value)),
      ];
    }),
    text(width - 10, height - 26, "name across", frame.axes[0]),
    text(10, 20, "name up", frame.axes[1]),
  );
}

function shape({ kind, path, at, size, place, row }, radius, lit) {
  const look = classes({ [kind]: true, [colourOf(place)]: place != null, lit: row === lit });
  if (kind === "ring") {
    const r = radius * Math.sqrt(2.6 + 4.4 * size); // its area grows in proportion to α
    return h("circle", { class: look, r, transform: translate(at) });
  }
  if (kind === "star") {
    return h("path", {
      class: look,
      d: STAR,
      transform: `${translate(at)} scale(${radius * 1.9})`,
    });
  }
  return h("path", { class: look, d: path });
}

function points({ store, shown, paper, frame }, radius) {
  const { lit, selected } = store.local;
  const isUncrowded = shown.points.length <= UNCROWDED_POINTS;
  return shown.points.map((point, row) => {
    const isMarked = row === lit || row === selected;
    return h(
      "g",
      {
        class: classes({ point: true, lit: row === lit }),
        transform: translate(paper.pixelOf(point)),
        "data-row": row,
      },
      isMarked && h("circle", { class: "halo", r: radius * 2.1 }),
      mark(frame.has_classes ? point[2] : 0, radius),
      (isUncrowded || isMarked) && h("text", { x: -radius * 1.9, y: -radius * 1.9 }, row),
    );
  });
}

function cursor({ store, paper }) {
  const { cursor: place, selected } = store.local;
  if (place === null || selected !== null) return null;
  const transform = translate(paper.pixelOf(place));
  return h("path", { class: "cursor", d: "M-14,0H14M0,-14V14", transform });
}

export function plane(view) {
  const { store, shown, paper, frame, shapes } = view;
  const radius = markRadius(view);
  const drawn = (list) => list.map((each) => shape(each, radius, store.local.lit));
  const isArea = ({ kind }) => kind === "region";
  return h(
    "svg",
    {
      class: classes({ plane: true, "over-point": store.local.lit !== null }),
      viewBox: `0 0 ${paper.pixels.join(" ")}`,
      style: `--radius:${radius.toFixed(1)}px`,
      tabindex: 0,
      role: "application",
      "aria-label": `A plane with ${shown.points.length} points. N chooses one.`,
      onkeydown: (event) => onPlaneKey(event, view),
      ...pointerHandlers(view),
    },
    h("title", {}, frame.formulation),
    h("g", { class: "solution" }, drawn(shapes.filter(isArea))),
    grid(view),
    h("g", { class: "solution" }, drawn(shapes.filter((each) => !isArea(each)))),
    h("g", {}, points(view, radius)),
    cursor(view),
  );
}

function symbolOf(kind) {
  if (kind === "ring") return h("circle", { class: kind, r: 9 });
  if (kind === "star") return h("path", { class: kind, d: STAR, transform: "scale(8)" });
  const isArea = kind === "band" || kind === "hull";
  return h("path", { class: kind, d: isArea ? "M-10,-7H10V7H-10Z" : "M-11,0H11" });
}

/** Name each kind of shape that is in the picture. */
export function legend({ shapes }) {
  const kinds = new Map(
    shapes.filter((each) => each.legend).map((each) => [each.legend, each.kind]),
  );
  const rank = ([, kind]) => LEGEND_ORDER.indexOf(kind);
  const sorted = [...kinds].sort((one, other) => rank(one) - rank(other));
  const entries = sorted.map(([words, kind]) => h("li", {}, icon(symbolOf(kind)), words));
  return h("ul", { class: "legend" }, entries);
}
