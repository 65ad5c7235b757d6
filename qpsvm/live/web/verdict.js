// What `check` says of the user's own solver.

import { classes, h } from "./dom.js";

export function verdict({ asker }) {
  const isCurrent = asker.current("verdict") !== undefined;
  const { passed, refusal, summary, findings = [], notes = [] } = asker.latest("verdict") ?? {};
  const outcome = isCurrent ? { true: "passes", false: "fails" }[passed] : "is waiting";
  return h(
    "section",
    { class: classes({ verdict: true, [outcome]: isCurrent && outcome }), tabindex: 0 },
    h("h2", {}, "Your solver ", outcome),
    // An outdated report keeps its room, so that the panel below it stays in place.
    h(
      "div",
      { class: classes({ outdated: !isCurrent }) },
      findings.map(([code, message]) => h("p", {}, h("code", {}, code), ` ${message}`)),
      [refusal ?? summary, ...notes].map((sentence) => h("p", { class: "quiet" }, sentence)),
    ),
  );
}
