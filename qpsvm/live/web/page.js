// The view in a browser: requests go to the server, and the address holds the state.

import { mount } from "./app.js";

// Safari allows only about three changes of the address in a second.
const ADDRESS_INTERVAL_MS = 350;
// No real state is this long. A longer one is cut, so that the server reads it and says why not.
const MAX_STATE_LENGTH = 100_000;

async function send(request) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch("ask", { method: "POST", headers, body: request });
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

function stateInAddress() {
  const state = new URLSearchParams(location.hash.slice(1)).get("state") ?? "";
  return state.slice(0, MAX_STATE_LENGTH);
}

let latest = null;
let written = null;
let isPausing = false;

function remember(state) {
  latest = state;
  if (!isPausing) writeAddress();
}

function writeAddress() {
  isPausing = latest !== written;
  if (!isPausing) return;
  written = latest;
  setTimeout(writeAddress, ADDRESS_INTERVAL_MS);
  history.replaceState(null, "", `#${new URLSearchParams({ state: JSON.stringify(latest) })}`);
}

addEventListener("hashchange", () => location.reload());

mount(document.querySelector("main"), {
  send,
  remember,
  address: stateInAddress(),
  read: async (name) => (await fetch(name)).text(),
  prefersDark: matchMedia("(prefers-color-scheme: dark)").matches,
  whenSilent: "The server does not answer. Start qpsvm playground again, and the view carries on.",
});
