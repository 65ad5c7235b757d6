// The mouse, a pen and a finger on the plane.

import { addPoint, deletePoint, movePoint, relabelPoint } from "./editing.js";

const REACH_PIXELS = { mouse: 14, pen: 16, touch: 24 };
const DEAD_ZONE_PIXELS = 3; // a click that trembles this little is no drag

function pixelOf(event) {
  const box = event.currentTarget.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

/** Return the row nearest to the pointer, if any is within reach. Of a pile, the top one. */
function rowUnder(event, { store, paper }) {
  const [x, y] = pixelOf(event);
  const distances = store.state.points.map((point) => {
    const [pointX, pointY] = paper.pixelOf(point);
    return Math.hypot(pointX - x, pointY - y);
  });
  const least = Math.min(...distances);
  const reach = REACH_PIXELS[event.pointerType] ?? REACH_PIXELS.mouse;
  return least <= reach ? distances.lastIndexOf(least) : null;
}

function press(event, view) {
  const { store, paper } = view;
  if (event.button !== 0 || !event.isPrimary) return;
  event.currentTarget.setPointerCapture(event.pointerId);
  const start = pixelOf(event);
  const row = rowUnder(event, view);
  store.endGesture();
  if (row === null) addPoint(view, paper.pointAt(start), "drag");
  else store.set({ selected: row });
  const origin = paper.pixelOf(store.state.points[store.local.selected]);
  store.set({ grip: { start, origin, hasMoved: false }, lit: store.local.selected, cursor: null });
}

function move(event, view) {
  const { store, paper } = view;
  const { grip, selected, lit } = store.local;
  if (!event.isPrimary) return;
  if (grip === null || selected === null) {
    const row = rowUnder(event, view);
    if (row !== lit) store.set({ lit: row });
    return;
  }
  const shift = pixelOf(event).map((pixel, axis) => pixel - grip.start[axis]);
  grip.hasMoved ||= Math.hypot(...shift) > DEAD_ZONE_PIXELS;
  const pixel = grip.origin.map((origin, axis) => origin + shift[axis]);
  if (grip.hasMoved) movePoint(view, selected, paper.pointAt(pixel), "drag");
}

export function pointerHandlers(view) {
  const { store } = view;
  return {
    onpointerdown: (event) => press(event, view),
    onpointermove: (event) => move(event, view),
    // A browser holds `pointermove` back until it next paints. This comes at once, where it exists.
    onpointerrawupdate: (event) => store.local.grip && move(event, view),
    onlostpointercapture: () => store.set({ grip: null }),
    onpointerleave: () => store.set({ lit: null }),
    ondblclick: (event) => relabelPoint(view, rowUnder(event, view)),
    oncontextmenu: (event) => {
      event.preventDefault();
      event.stopPropagation();
      if (event.pointerType !== "touch") deletePoint(view, rowUnder(event, view));
    },
  };
}
