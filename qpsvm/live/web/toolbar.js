// The buttons above the plane.

import { button, toggle } from "./controls.js";
import { h } from "./dom.js";
import { addClass, deletePoint, relabelPoint } from "./editing.js";
import { icon, mark } from "./marks.js";
import { scaled } from "./paper.js";

const ZOOM = 1.3;

const GLYPHS = {
  Undo: "M-3,-8L-8,-3L-3,2M-8,-3H3A5.5,5.5 0 0 1 3,8H-2",
  Redo: "M3,-8L8,-3L3,2M8,-3H-3A5.5,5.5 0 0 0 -3,8H2",
  "Zoom out": "M-8,-2A6,6 0 0 0 4,-2A6,6 0 0 0 -8,-2M2.5,2.5L8,8M-4.5,-2H0.5",
  "Zoom in": "M-8,-2A6,6 0 0 0 4,-2A6,6 0 0 0 -8,-2M2.5,2.5L8,8M-4.5,-2H0.5M-2,-4.5V0.5",
  "Fit the points": "M-8,-3V-8H-3M3,-8H8V-3M8,3V8H3M-3,8H-8V3",
  "Add a class": "M-6,0H6M0,-6V6",
  "Light or dark": "M0,-8A8,8 0 0 0 0,8A8,8 0 0 0 0,-8V8M3,-7V7M5.5,-5V5",
};

export function glyphButton(title, onclick, disabled = false) {
  const glyph = icon(h("path", { class: "glyph", d: GLYPHS[title] }));
  return button(glyph, onclick, { title, "aria-label": title, disabled });
}

function brushes(view) {
  const { store, frame } = view;
  if (!frame.has_classes) return null;
  const brush = (name, place) =>
    toggle([icon(mark(place, 8)), name], place === store.local.brush, () =>
      store.set({ brush: place }),
    );
  return h(
    "div",
    { class: "brushes", role: "group", "aria-label": "The class of new points" },
    h("span", { class: "quiet" }, "Add"),
    frame.classes.slice(0, store.state.classes.length).map(brush),
    glyphButton("Add a class", () => addClass(view), frame.next_class === null),
  );
}

export function toolbar(view) {
  const { store, frame } = view;
  const { selected } = store.local;
  const isNoneChosen = selected === null;
  return h(
    "div",
    { class: "toolbar" },
    h("div", { class: "grows" }, brushes(view)),
    h(
      "div",
      { class: "joined" },
      frame.has_classes &&
        button("Relabel", () => relabelPoint(view, selected), { disabled: isNoneChosen }),
      button("Delete", () => deletePoint(view, selected), { disabled: isNoneChosen }),
      button("Clear", () => store.edit({ points: [], story: "" })),
    ),
    h(
      "div",
      { class: "joined" },
      glyphButton("Undo", () => store.undo(), !store.canUndo),
      glyphButton("Redo", () => store.redo(), !store.canRedo),
    ),
  );
}

export function zoomButtons({ store, frame }) {
  const zoom = (factor) => () => store.adjust({ bounds: scaled(store.state.bounds, factor) });
  return h(
    "div",
    { class: "joined zoom" },
    glyphButton("Zoom out", zoom(ZOOM)),
    glyphButton("Zoom in", zoom(1 / ZOOM)),
    glyphButton("Fit the points", () => store.adjust({ bounds: frame.fit })),
  );
}
