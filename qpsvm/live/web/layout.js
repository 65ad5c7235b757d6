// Where everything goes. Each function here and in the panels describes part of the page, given the
// `view` that app.js puts together.

import { button, controlsFor, toggle } from "./controls.js";
import { descent } from "./descent.js";
import { classes, h } from "./dom.js";
import { dual, factList } from "./dual.js";
import { KEYS, onAnyKey } from "./keyboard.js";
import { legend, plane } from "./plane.js";
import { strength } from "./strength.js";
import { takeaway } from "./takeaway.js";
import { glyphButton, toolbar, zoomButtons } from "./toolbar.js";
import { verdict } from "./verdict.js";
import { working } from "./working.js";

const HOW_TO = "Click or tap the plane to add a point, and drag one to move it.";

const STATUS_WORDS = {
  optimal: "✓ Proved optimal",
  infeasible: "✓ Proved impossible",
  unsolved: "Nothing proved",
  solving: "Solving…",
};

const PANELS = {
  dual: { title: "Dual", content: dual },
  working: { title: "Working", content: working },
  descent: { title: "Subgradient", content: descent },
  export: { title: "Take away", content: takeaway },
};

function header({ store, stories }) {
  function tell({ state }) {
    const { panel, fractions, descent: run } = store.state;
    store.edit({ ...state, panel, fractions, descent: { ...run, step: 1 } });
    store.set({ selected: null, lit: null, cursor: null, isPlaying: false });
  }
  const isTold = (story) => story.state.story === store.state.story;
  return h(
    "header",
    { class: "top" },
    h("h1", {}, "qpsvm"),
    h(
      "nav",
      { "aria-label": "Presets" },
      stories.map((story) => toggle(story.state.story, isTold(story), () => tell(story))),
    ),
    glyphButton("Light or dark", () => store.set({ isDark: !store.local.isDark })),
  );
}

function guide({ store, shown, frame, stories }) {
  const story = stories.find((each) => each.state.story === store.state.story);
  const formControls = (controls) =>
    controlsFor(
      controls,
      shown.form,
      (change, gesture) => store.editForm(change, gesture),
      () => store.endGesture(),
    );
  const fold = (title, content) => h("details", {}, h("summary", {}, title), h("div", {}, content));
  return h(
    "div",
    { class: "guide" },
    h("p", { class: "story" }, story?.text, " ", h("span", { class: "quiet" }, HOW_TO)),
    h("div", { class: "controls" }, formControls(frame.controls.usual)),
    frame.controls.rare.length > 0 && fold("More options", formControls(frame.controls.rare)),
    fold("Shortcuts", factList("keys", KEYS)),
  );
}

/** A note lies over the plane, so it can be closed, unless it says why there is no picture. */
function notes({ store, notes: sentences, status }) {
  const { dismissed } = store.local;
  const canClose = status !== "unsolved";
  const close = (sentence) =>
    button("×", () => store.set({ dismissed: [...dismissed, sentence] }), {
      "aria-label": "Close",
    });
  return sentences
    .filter((sentence) => !canClose || !dismissed.includes(sentence))
    .map((sentence) => h("p", { class: "note" }, canClose && close(sentence), sentence));
}

function stage(view) {
  const { paper, status } = view;
  return h(
    "div",
    { class: "stage" },
    toolbar(view),
    h(
      "div",
      { class: "paper" },
      paper && plane(view),
      h("span", { class: "status" }, STATUS_WORDS[status]),
      zoomButtons(view),
      h("div", { class: "notes", role: "status" }, notes(view)),
    ),
    legend(view),
    strength(view),
  );
}

function side(view) {
  const { store, shown, hasSolver } = view;
  const { panel } = shown;
  const tab = ([name, { title }]) =>
    toggle(title, name === panel, () => store.adjust({ panel: name }));
  return h(
    "aside",
    {},
    h("nav", { class: "tabs", "aria-label": "Panels" }, Object.entries(PANELS).map(tab)),
    hasSolver && verdict(view),
    h("div", { class: `panel ${panel}`, tabindex: -1 }, PANELS[panel].content(view)),
  );
}

export function layout(view) {
  return h(
    "div",
    {
      class: classes({ playground: true, dark: view.store.local.isDark }),
      "data-status": view.status,
      onkeydown: (event) => onAnyKey(event, view),
    },
    header(view),
    guide(view),
    stage(view),
    side(view),
  );
}
