// The long slider of C, lam or ν, with the path's breakpoints as marks.

import { button, shareOf, slider, toNumber } from "./controls.js";
import { h } from "./dom.js";

function marksOn(control, marks) {
  const d = marks.map((mark) => `M${(1000 * shareOf(mark.value, control)).toFixed(1)},0v1`);
  const box = { class: "breakpoints", viewBox: "0 0 1000 1", preserveAspectRatio: "none" };
  return h("svg", box, h("path", { d: d.join("") }));
}

export function strength({ store, shown, frame, asker }) {
  const control = frame.controls.strength;
  if (!control) return null;
  const value = shown.form[control.field];
  const onValue = (chosen, gesture) => store.editForm({ [control.field]: chosen }, gesture);

  const { marks = [], summary = "" } = asker.current("breakpoints") ?? {};
  const here = marks.find((mark) => toNumber(mark.value) === toNumber(value));
  const previous = marks.findLast((mark) => toNumber(mark.value) < toNumber(value));
  const next = marks.find((mark) => toNumber(mark.value) > toNumber(value));
  function stepTo(mark, arrow, title) {
    function onclick() {
      onValue(mark.value);
      store.set({ lit: mark.rows[0] });
    }
    return button(arrow, onclick, { title, "aria-label": title, disabled: !mark });
  }

  return h(
    "div",
    { class: "strength" },
    slider(control, value, onValue, () => store.endGesture(), marksOn(control, marks)),
    stepTo(previous, "‹", "Previous breakpoint"),
    stepTo(next, "›", "Next breakpoint"),
    h("p", { class: here ? "event" : "quiet", "aria-live": "polite" }, here?.sentence ?? summary),
  );
}
