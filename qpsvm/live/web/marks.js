// The marks of the classes. Each has a shape as well as a colour, for readers who see no colours.

import { h } from "./dom.js";

/** Return the path of a regular polygon, or of a star if its radii differ. */
function polygon(corners, radii, turn = 0) {
  const count = corners * radii.length;
  const vertices = Array.from({ length: count }, (_, k) => {
    const angle = 2 * Math.PI * (k / count + turn);
    const radius = radii[k % radii.length];
    return [radius * Math.sin(angle), -radius * Math.cos(angle)].map((x) => x.toFixed(3));
  });
  return `M${vertices.join(" ")}Z`;
}

export const STAR = polygon(5, [1.35, 0.6]);

const SHAPES = [
  "M-1,0 A1,1 0 0 0 1,0 A1,1 0 0 0 -1,0Z",
  polygon(4, [1.28], 1 / 8),
  polygon(3, [1.35]),
  polygon(4, [1.25]),
  polygon(3, [1.35], 1 / 2),
  polygon(4, [1.4, 0.6]),
  polygon(4, [1.4, 0.6], 1 / 8),
  polygon(3, [1.35], 3 / 4),
  polygon(3, [1.35], 1 / 4),
  polygon(5, [1.15]),
];

const COLOURS = 7;

/** Return the CSS class that gives `--colour` the colour of the class in this place. */
export function colourOf(place) {
  return place == null ? "" : `colour-${place % COLOURS}`;
}

export function mark(place, radius) {
  const look = `mark ${colourOf(place)}`;
  return h("path", { class: look, d: SHAPES[place], transform: `scale(${radius})` });
}

/** Return a small picture that stands in a line of text. Its origin is its middle. */
export function icon(...shapes) {
  return h("svg", { class: "icon", viewBox: "-12 -12 24 24", "aria-hidden": "true" }, shapes);
}
