// The playground itself. page.js mounts it in a browser, and widget.js in a notebook.
//
// Each change goes to the store. The asker has Python solve the new state, and `layout` describes
// the page from the state and the latest replies. No mathematics is done on this side.

import { Asker, RETRY_MS } from "./asker.js";
import { playOn } from "./descent.js";
import { draw, h } from "./dom.js";
import { revealLitLine } from "./dual.js";
import { layout } from "./layout.js";
import { Paper } from "./paper.js";
import { Store } from "./store.js";

const STYLE_SHEETS = ["theme.css", "layout.css", "controls.css", "plane.css", "panels.css"];

/** The frame before Python has sent any. */
const BLANK = {
  controls: { usual: [], rare: [], strength: null },
  classes: [],
  next_class: null,
  axes: [],
};

class Playground {
  #lastComplete = BLANK;
  #lastValidState = null;
  #isDrawDue = false;

  constructor(root, host, opening) {
    this.root = root;
    this.host = host;
    this.opening = opening;
    this.asker = new Asker(host.send, (topic, question) => this.#onNews(topic, question));
    this.store = new Store(opening.state, (change) => this.#onChange(change));
    Object.assign(this.store.local, { isDark: host.prefersDark, notice: opening.notice });
    this.#draw();

    this.sizes = new ResizeObserver(([{ contentRect: box }]) => {
      if (box.width >= 1 && box.height >= 1) this.store.set({ size: [box.width, box.height] });
    });
    this.sizes.observe(root.querySelector(".paper"));
  }

  close() {
    this.sizes.disconnect();
    this.asker.stop();
  }

  #onChange({ isLocal }) {
    const { state, local } = this.store;
    if (local.size) {
      // The path takes longest, so it is not begun during a drag.
      const slow = ["details", this.opening.has_solver && "verdict", !local.grip && "breakpoints"];
      this.asker.follow(
        { state, paper: new Paper(state.bounds, local.size) },
        slow.filter(Boolean),
      );
    }
    this.root.host.ariaBusy = true;
    if (isLocal || !this.asker.isFrameNear) this.#drawSoon();
  }

  #onNews(topic, question) {
    if (topic === "frame") {
      const frame = this.asker.latest("frame");
      if (frame.controls) this.#lastComplete = frame;
      if (!frame.is_invalid) this.#lastValidState = question.state;
      else if (this.#lastValidState) this.store.takeBack(this.#lastValidState, frame.refusal);
      playOn(this.store, frame);
    }
    this.#drawSoon();
  }

  #drawSoon() {
    if (this.#isDrawDue) return;
    this.#isDrawDue = true;
    requestAnimationFrame(() => {
      this.#isDrawDue = false;
      this.#draw();
    });
  }

  #draw() {
    draw(this.root, [layout(this.#view())]);
    this.root.host.ariaBusy = !this.asker.isSettled;
    const { grip } = this.store.local;
    const isAccepted = this.asker.current("frame")?.controls !== undefined;
    if (isAccepted && !grip) this.host.remember(this.asker.shown.state);
    revealLitLine(this.root);
  }

  /** Gather all that the page is described from. It draws `shown`, and changes `store.state`. */
  #view() {
    const { root, host, store, asker, opening } = this;
    const details = asker.current("details");
    const latest = details?.status ? details : asker.latest("frame");
    // A state that Python refuses has no controls, so the last ones stay until it is taken back.
    const { controls, has_classes, classes, next_class, axes, fit } = this.#lastComplete;
    const frame = { controls, has_classes, classes, next_class, axes, fit, ...latest };
    const others = [frame.descent?.shape, asker.current("verdict")?.shape];
    const notes = [
      asker.isCutOff && host.whenSilent,
      store.local.notice,
      frame.refusal ?? details?.refusal,
      ...(frame.notes ?? []),
    ];
    return {
      root,
      host,
      store,
      asker,
      frame,
      shown: asker.shown?.state ?? store.state,
      paper: asker.shown?.paper,
      stories: opening.stories,
      hasSolver: opening.has_solver,
      status: asker.isUpToDate ? (frame.status ?? "unsolved") : "solving",
      shapes: [...(frame.shapes ?? []), ...others].filter(Boolean),
      notes: [...new Set(notes)].filter(Boolean),
    };
  }
}

/**
 * Show the playground in `element`, and return a function that closes it.
 *
 * The `host` has these fields.
 *   send(request)    resolves to Python's reply; both are JSON text
 *   read(name)       resolves to the text of a file in this folder
 *   remember(state)  keeps a state for the next visit
 *   address          a state that was kept, as JSON text, or ""
 *   prefersDark      whether to start in the dark theme
 *   whenSilent       the sentence to show if Python does not answer
 */
export async function mount(element, host) {
  const root = element.attachShadow({ mode: "open" }); // so that no style leaks in or out
  const sheet = new CSSStyleSheet();
  sheet.replaceSync((await Promise.all(STYLE_SHEETS.map(host.read))).join("\n"));
  root.adoptedStyleSheets = [sheet];
  draw(root, [h("p", {}, "The playground is starting…")]);

  let playground = null;
  let isClosed = false;
  async function open(address) {
    const reply = await host.send(JSON.stringify({ ask: "opening", address })).catch(() => null);
    if (isClosed) return;
    if (reply !== null) {
      playground = new Playground(root, host, JSON.parse(reply));
    } else {
      draw(root, [h("p", {}, host.whenSilent)]);
      setTimeout(() => open(address), RETRY_MS);
    }
  }
  open(host.address);

  return () => {
    isClosed = true;
    playground?.close();
  };
}
