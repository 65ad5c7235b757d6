// The panel of a subgradient run, and the timer that plays it.

import { button, controlsFor } from "./controls.js";
import { classes, h } from "./dom.js";
import { factList } from "./dual.js";

const FIRST_PAUSE_MS = 600; // the first steps are the largest, so step k is shown for this over k
const CHART = { left: 44, top: 8, width: 306, height: 170 };
const POWERS = ["⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"];

function adjustRun(store, changes) {
  store.adjust({ descent: { ...store.state.descent, ...changes } });
}

function goTo(store, step) {
  adjustRun(store, { step });
}

/** While a run plays, take its next step a little after this `frame` of it has come. */
export function playOn(store, frame) {
  if (!store.local.isPlaying) return;
  const { step } = store.state.descent;
  const run = frame?.descent;
  if (!run || run.obstacle || step >= run.last) return store.set({ isPlaying: false });
  const goOn = () => store.local.isPlaying && store.state.descent.step === step;
  setTimeout(() => goOn() && goTo(store, step + 1), FIRST_PAUSE_MS / step);
}

function gapChart({ history, decades: [least, greatest], last }) {
  const x = (step) => CHART.left + (CHART.width * Math.log(1 + step)) / Math.log(1 + last);
  const y = (exponent) => CHART.top + (CHART.height * (greatest - exponent)) / (greatest - least);
  const exponents = Array.from({ length: greatest - least + 1 }, (_, k) => least + k);
  const power = (exponent) => `10${exponent < 0 ? "⁻" : ""}${POWERS[Math.abs(exponent)]}`;
  const vertices = history.map((exponent, step) => [x(step), y(exponent)]);
  const [cx, cy] = vertices.at(-1);
  return h(
    "svg",
    {
      class: "gap-chart grid",
      viewBox: "0 0 366 200",
      role: "img",
      "aria-label": "The gap by step",
    },
    exponents.map((exponent) => [
      h("path", { class: "rule", d: `M${CHART.left},${y(exponent)}h${CHART.width}` }),
      h("text", { class: "tick up", x: 4, y: y(exponent) }, power(exponent)),
    ]),
    [0, 3, 10, 30, 100, last].map((step) =>
      h("text", { class: "tick across", x: x(step), y: 196 }, step),
    ),
    h("path", { class: "history", d: `M${vertices.join(" ")}` }),
    h("circle", { class: "latest", cx, cy, r: 4 }),
  );
}

function player(store, { last, obstacle }) {
  const { isPlaying } = store.local;
  const { step } = store.state.descent;
  function playOrPause() {
    store.set({ isPlaying: !isPlaying });
    if (!isPlaying) goTo(store, step < last ? step + 1 : 1);
  }
  return h(
    "div",
    { class: "buttons" },
    button(isPlaying ? "Pause" : "Play", playOrPause, { class: "primary", disabled: !!obstacle }),
    button("One step", () => goTo(store, step + 1), { disabled: !!obstacle || step >= last }),
    button("Start again", () => goTo(store, 1), { disabled: step === 1 }),
  );
}

export function descent({ store, shown, frame, asker }) {
  const run = frame.descent;
  if (!run) return null;
  const outdated = !asker.current("frame"); // the controls are already at another step or run
  return [
    h("p", {}, "From θ = 0, each step is θ ← θ − μₖ sₖ, for a subgradient sₖ."),
    controlsFor(run.controls, shown.descent, (change) => adjustRun(store, change)),
    player(store, run),
    run.obstacle
      ? h("p", { class: "note" }, run.obstacle)
      : [
          factList("facts", run.facts),
          h("p", { class: classes({ bounds: true, outdated }) }, `Proved: ${run.gap}`),
          h("h2", {}, "Relative gap", h("span", { class: "quiet" }, " after each step")),
          gapChart(run),
        ],
  ];
}
