// The view in a notebook: requests go to the kernel. anywidget loads this one file, and the others
// come as text in the widget's state.

// A kernel that has not answered for this long is asked again.
const PATIENCE_MS = 20_000;

/** Return the address of a module, after giving one to each module that it imports. */
function addressOf(name, files, addresses) {
  if (!addresses.has(name)) {
    const source = files[name].replace(
      /from "\.\/(\w+\.js)"/g,
      (_, imported) => `from "${addressOf(imported, files, addresses)}"`,
    );
    addresses.set(name, URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  }
  return addresses.get(name);
}

function sendTo(model, request) {
  const id = Math.random(); // every view of the widget hears every reply
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => finish(reject), PATIENCE_MS);
    const listen = (message) => message.id === id && finish(resolve, message.reply);
    function finish(settle, value) {
      clearTimeout(timer);
      model.off("msg:custom", listen);
      settle(value);
    }
    model.on("msg:custom", listen);
    model.send({ id, request });
  });
}

/** Whether the notebook's own text is light, which is so in any dark theme. */
function isInDarkTheme(element) {
  const [red, green, blue] = getComputedStyle(element).color.match(/[\d.]+/g) ?? [];
  return Number(red) + Number(green) + Number(blue) > 3 * 128;
}

async function render({ model, el }) {
  const files = model.get("_files");
  const addresses = new Map();
  const { mount } = await import(addressOf("app.js", files, addresses));
  addresses.forEach((address) => URL.revokeObjectURL(address));

  const element = el.appendChild(document.createElement("div"));
  element.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take the keys as its own
  return mount(element, {
    send: (request) => sendTo(model, request),
    remember: () => {}, // the kernel does
    address: "",
    read: (name) => files[name],
    prefersDark: isInDarkTheme(el.isConnected ? el : document.body),
    whenSilent: "The kernel is busy or has stopped. If it was restarted, run this cell again.",
  });
}

export default { render };
