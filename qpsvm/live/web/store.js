// The one state that Python sees, its history, and what only this page needs to know.

const MAX_UNDO_STEPS = 200;

export class Store {
  /** What is sent to Python. It is replaced, and never changed in place. */
  state;
  local = {
    size: null, // of the plane, in pixels
    brush: 0, // the class of the next point
    selected: null, // the row that the keys act on
    lit: null, // the row that is pointed at
    cursor: null, // where the keyboard adds a point
    grip: null, // during a drag, where the pointer and its point started
    isPlaying: false,
    isDark: false,
    notice: "", // a sentence that lasts until the next change
    dismissed: [], // the notes that were closed
  };
  #past = [];
  #future = [];
  #gesture = null;
  #onChange;

  constructor(state, onChange) {
    this.state = state;
    this.#onChange = onChange;
  }

  /** Change the problem. The changes of one `gesture`, such as a drag, are undone as one. */
  edit(changes, gesture = null) {
    if (gesture === null || gesture !== this.#gesture) {
      this.#past = [...this.#past.slice(-MAX_UNDO_STEPS), this.state];
    }
    this.#gesture = gesture;
    this.#future = [];
    this.adjust(changes);
  }

  editForm(changes, gesture) {
    this.edit({ form: { ...this.state.form, ...changes } }, gesture);
  }

  endGesture() {
    this.#gesture = null;
  }

  /** Change how the problem is shown, which is nothing to undo. */
  adjust(changes) {
    this.state = { ...this.state, ...changes };
    this.local.notice = "";
    this.#letGoOfWhatIsGone();
    this.#onChange({ isLocal: false });
  }

  /** Return to the last state that Python took, and say why it refused a later one. */
  takeBack(state, reason) {
    if (this.#past.at(-1) === state) this.#past.pop();
    this.endGesture();
    this.adjust(state);
    const dismissed = this.local.dismissed.filter((sentence) => sentence !== reason);
    this.set({ notice: reason, dismissed });
  }

  /** Change what is local to the page. */
  set(changes) {
    Object.assign(this.local, changes);
    this.#letGoOfWhatIsGone();
    this.#onChange({ isLocal: true });
  }

  #letGoOfWhatIsGone() {
    const { local } = this;
    const { points, classes } = this.state;
    if (local.selected >= points.length) local.selected = null;
    if (local.lit >= points.length) local.lit = null;
    if (local.brush >= classes.length) local.brush = 0;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  undo() {
    this.#travel(this.#past, this.#future);
  }

  redo() {
    this.#travel(this.#future, this.#past);
  }

  /** Move one state from a stack of the history to the other. The open panel stays as it is. */
  #travel(from, to) {
    if (from.length === 0) return;
    const { panel, fractions, descent } = this.state;
    to.push(this.state);
    this.endGesture();
    this.adjust({ ...from.pop(), panel, fractions, descent });
  }
}
