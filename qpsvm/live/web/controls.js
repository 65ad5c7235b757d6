// The menus and sliders that Python describes.

import { h } from "./dom.js";

const LOG_STEPS = 600;

/** Return a value as a number. It may be a fraction such as "2/9". */
export function toNumber(value) {
  const [numerator, denominator = 1] = String(value).split("/");
  return numerator / denominator;
}

/** Return how far along a logarithmic slider a value lies, from 0 to 1. */
export function shareOf(value, { low, high }) {
  const share = Math.log(toNumber(value) / low) / Math.log(high / low);
  return Math.min(Math.max(share, 0), 1);
}

export function button(content, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, content);
}

export function toggle(content, isOn, onclick, attributes = {}) {
  return button(content, onclick, { "aria-pressed": String(isOn), ...attributes });
}

export function menu({ label, choices }, value, onValue) {
  const option = (choice) => h("option", { value: choices.indexOf(choice) }, choice.text);
  const groups = [...new Set(choices.map((choice) => choice.group))];
  const options = groups.map((group) => {
    const members = choices.filter((choice) => choice.group === group).map(option);
    return group ? h("optgroup", { label: group }, members) : members;
  });
  const chosen = choices.findIndex((choice) => String(choice.value) === String(value));
  const onchange = (event) => onValue(choices[event.target.value].value);
  const select = h("select", { value: chosen, onchange, "aria-label": label }, options);
  return h("label", { class: "menu" }, h("span", {}, label), select);
}

/** A box for a typed number or fraction, which may lie beyond the slider's range. */
function numberBox({ label }, value, onValue) {
  const isShort = String(value).length <= 9;
  const shown = isShort ? String(value) : `≈${Number(toNumber(value).toPrecision(4))}`;
  function onchange({ target }) {
    const typed = target.value.replace(/[\s≈]/g, "").replaceAll("−", "-");
    const isWholeFraction = /^\d+\/\d+$/.test(typed); // which stays exact
    const isNumber = /^[^/]+(\/[^/]+)?$/.test(typed) && Number.isFinite(toNumber(typed));
    target.value = shown; // until Python has taken the new value, or has said what is wrong with it
    onValue(isNumber && !isWholeFraction ? toNumber(typed) : typed);
  }
  return h("input", { type: "text", value: shown, onchange, "aria-label": `${label}, typed` });
}

function range(control, value, onValue, onDone) {
  const { label, low, high, step } = control;
  const valueAt = (position) =>
    Number((low * (high / low) ** (position / LOG_STEPS)).toPrecision(3));
  const scale = step
    ? { min: low, max: high, step, value: toNumber(value) }
    : { min: 0, max: LOG_STEPS, step: 1, value: Math.round(shareOf(value, control) * LOG_STEPS) };
  return h("input", {
    type: "range",
    ...scale,
    "aria-label": label,
    "aria-valuetext": value,
    oninput: ({ target }) => onValue(step ? target.valueAsNumber : valueAt(target.value), label),
    onchange: onDone,
  });
}

/** `onValue` also gets the name of the gesture while the thumb moves. `marks` lie on the track. */
export function slider(control, value, onValue, onDone, marks = null) {
  return h(
    "div",
    { class: "slider" },
    h("span", {}, control.label),
    numberBox(control, value, onValue),
    h("div", { class: "track" }, marks, range(control, value, onValue, onDone)),
  );
}

/** Draw the controls of a record of the state, whose fields have the `values`. */
export function controlsFor(controls, values, onChange, onDone) {
  return controls.map((control) => {
    const onValue = (value, gesture) => onChange({ [control.field]: value }, gesture);
    return (control.choices ? menu : slider)(control, values[control.field], onValue, onDone);
  });
}
