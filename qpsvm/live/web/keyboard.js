// The keys. The arrows move the chosen point, or else a cursor at which Enter adds one.

import { addPoint, deletePoint, movePoint, relabelPoint } from "./editing.js";

export const KEYS = [
  ["Double click", "relabel a point"],
  ["Right click", "delete a point"],
  ["N, P", "choose the next or previous one"],
  ["Arrows", "move it, further with Shift"],
  ["L, Delete", "relabel it, or delete it"],
  ["Esc", "let go of it"],
  ["Enter", "add a point at the cursor"],
  ["1, 2, …", "the class to add"],
  ["Ctrl+Z", "undo, or redo with Shift"],
];

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const LONG_STRIDE = 5;

function cursorOf({ store, paper }) {
  return store.local.cursor ?? paper.pointAt(paper.pixels.map((side) => side / 2));
}

function nudge(view, [right, up], stride) {
  const { store, paper } = view;
  const { selected } = store.local;
  const [across, height] = selected === null ? cursorOf(view) : store.state.points[selected];
  const place = [
    right ? paper.across.stepped(across, right * stride) : across,
    up ? paper.up.stepped(height, up * stride) : height,
  ];
  if (selected === null) store.set({ cursor: place });
  else movePoint(view, selected, place, `keys on row ${selected}`);
}

function select({ store }, step) {
  const count = store.state.points.length;
  if (count === 0) return;
  const row = ((store.local.selected ?? (step > 0 ? -1 : 0)) + step + count) % count;
  store.set({ selected: row, lit: row });
}

function addAtCursor(view) {
  const cursor = cursorOf(view);
  addPoint(view, cursor);
  view.store.set({ cursor, selected: null });
}

function actionOf({ key, shiftKey }, view) {
  const { store } = view;
  const { selected } = store.local;
  if (key in ARROWS) return () => nudge(view, ARROWS[key], shiftKey ? LONG_STRIDE : 1);
  if (key >= 1 && key <= store.state.classes.length) return () => store.set({ brush: key - 1 });
  return {
    n: () => select(view, 1),
    p: () => select(view, -1),
    l: () => relabelPoint(view, selected),
    delete: () => deletePoint(view, selected),
    backspace: () => deletePoint(view, selected),
    escape: () => store.set({ selected: null, lit: null, cursor: cursorOf(view) }),
    enter: () => addAtCursor(view),
  }[key.toLowerCase()];
}

export function onPlaneKey(event, view) {
  const action = !(event.ctrlKey || event.metaKey || event.altKey) && actionOf(event, view);
  if (!action) return;
  event.preventDefault();
  action();
}

/** Undo and redo work anywhere in the view. No key goes on to the notebook around it. */
export function onAnyKey(event, { store }) {
  event.stopPropagation();
  const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  if ((key !== "z" && key !== "y") || event.target.type === "text") return;
  event.preventDefault();
  if (key === "y" || event.shiftKey) store.redo();
  else store.undo();
}
