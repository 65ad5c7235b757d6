// Keeps Python's replies up to date. One request is out at a time, and the next is about the state
// as it is by then, so the moves in between are dropped. A *question* is {state, paper}.
// Python answers a slow topic with `is_pending` until it is ready, which lets a move go first.

const PATIENCE_MS = 120; // a frame that takes longer is overdue
const REST_MS = 150; // a question that has stood for this long gets its slower replies
export const RETRY_MS = 1500; // a request that got no reply is sent again after this long

/** What the optimum and its picture depend on. */
const problem = ({ state, paper }) => [state.points, state.classes, state.axes, state.form, paper];

/** What the reply on each topic depends on. */
const TOPICS = {
  frame: (question) => question,
  details: (question) => question,
  verdict: problem,
  breakpoints: ({ state: { points, axes, bounds, form } }) => {
    return [points, axes, bounds, { ...form, C: null, lam: null }];
  },
};

const agree = (inputs, one, other) =>
  one === other || JSON.stringify(inputs(one)) === JSON.stringify(inputs(other));

export class Asker {
  /** Whether the last request got no reply. */
  isCutOff = false;
  #send;
  #onNews;
  #question = null;
  #slowTopics = [];
  #answered = {};
  #isWaiting = false;
  #isAtRest = false;
  #isOverdue = false;
  #restTimer = null;
  #patienceTimer = null;

  /** `onNews` is called with the topic and question of each reply, and when a frame is overdue. */
  constructor(send, onNews) {
    this.#send = send;
    this.#onNews = onNews;
  }

  async ask(topic, question = this.#question) {
    return JSON.parse(await this.#send(JSON.stringify({ ask: topic, ...question })));
  }

  /** Follow a question from now on. The `slowTopics` wait until it has stopped changing. */
  follow(question, slowTopics) {
    this.#slowTopics = slowTopics;
    if (!this.#question || !agree(TOPICS.frame, question, this.#question)) {
      this.#question = question;
      this.#isAtRest = false;
      clearTimeout(this.#restTimer);
      this.#restTimer = setTimeout(() => this.#rest(), REST_MS);
      this.#awaitFrame();
    }
    this.#askNext();
  }

  stop() {
    this.#question = null;
  }

  /**
   * The question to draw. That is the latest frame's own, so that the points and their picture move
   * together. Once a frame is overdue it is the present one, and the picture is then out of date.
   */
  get shown() {
    return this.#isOverdue ? this.#question : (this.#answered.frame?.question ?? this.#question);
  }

  /** Whether the latest frame is of the very points and formulation that are `shown`. */
  get isUpToDate() {
    return this.#replyTo("frame", this.shown, problem) !== undefined;
  }

  /** Whether a frame is on its way, and not yet overdue. */
  get isFrameNear() {
    return this.#patienceTimer !== null && !this.#isOverdue;
  }

  /** Whether every reply to the present question is in. */
  get isSettled() {
    return !this.#firstOpen(["frame", ...this.#furtherTopics]);
  }

  /** Return the latest reply on a topic, whatever has changed since. */
  latest(topic) {
    return this.#answered[topic]?.reply;
  }

  /** Return the reply on a topic only if it holds for what is `shown`. */
  current(topic) {
    return this.#replyTo(topic, this.shown);
  }

  #replyTo(topic, question, inputs = TOPICS[topic]) {
    const answered = this.#answered[topic];
    const holds = answered && question && agree(inputs, answered.question, question);
    return holds ? answered.reply : undefined;
  }

  /** The slow topics, unless the latest frame has no answer for them to add to. */
  get #furtherTopics() {
    return ["optimal", "infeasible"].includes(this.latest("frame")?.status) ? this.#slowTopics : [];
  }

  #firstOpen(topics) {
    return topics.find((topic) => this.#replyTo(topic, this.#question) === undefined);
  }

  #rest() {
    this.#isAtRest = true;
    this.#askNext();
  }

  /** Start the wait for a frame, unless it has begun, or end it if the frame is here. */
  #awaitFrame() {
    if (this.#firstOpen(["frame"])) {
      this.#patienceTimer ??= setTimeout(() => {
        this.#isOverdue = true;
        this.#onNews();
      }, PATIENCE_MS);
    } else {
      this.#endWait();
      this.#isOverdue = false;
    }
  }

  #endWait() {
    clearTimeout(this.#patienceTimer);
    this.#patienceTimer = null;
  }

  async #askNext() {
    const question = this.#question;
    if (this.#isWaiting || !question) return;
    const topic = this.#firstOpen(["frame", ...(this.#isAtRest ? this.#furtherTopics : [])]);
    if (!topic) return;

    this.#isWaiting = true;
    const reply = await this.ask(topic, question).catch(() => null);
    this.isCutOff = reply === null;
    if (this.isCutOff) {
      this.#onNews();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    } else if (!reply.is_pending) {
      this.#answered[topic] = { question, reply };
      if (topic === "frame") this.#endWait();
      this.#awaitFrame();
      this.#onNews(topic, question);
    }
    this.#isWaiting = false;
    this.#askNext();
  }
}
