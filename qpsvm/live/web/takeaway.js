// The panel from which the rows, the picture, the key and the Python are saved.

import { button } from "./controls.js";
import { h } from "./dom.js";
import { pictureFile } from "./picture_file.js";

const KEEP_FILE_MS = 60_000;

function save(name, text) {
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEEP_FILE_MS);
}

export function takeaway({ store, frame, asker, root, host }) {
  async function askAndSave(topic, name) {
    const { text, refusal } = await asker.ask(topic).catch(() => ({ refusal: host.whenSilent }));
    if (refusal) store.set({ notice: refusal });
    else save(name, text);
  }
  const ifUpToDate = { disabled: !asker.current("frame") || !frame.export };
  return [
    h(
      "div",
      { class: "buttons" },
      button("Rows as CSV", () => askAndSave("rows", "playground.csv")),
      button("Picture as SVG", () => save("playground.svg", pictureFile(root)), ifUpToDate),
      button("Answer key", () => askAndSave("key", "playground.key.json")),
      button("Python", () => save("playground.py", frame.export), ifUpToDate),
    ),
    h("p", { class: "quiet" }, "Anyone can check the key against the rows:"),
    h("pre", { class: "command" }, "qpsvm verify playground.key.json playground.csv"),
    h("p", { class: "quiet" }, "This solves the same problem in Python:"),
    h("pre", { tabindex: 0 }, frame.export),
  ];
}
