// Each view is a function that describes elements. `draw` changes the page to match, in place, so
// that focus and scrolling survive. A string is always text, and never markup.

const SVG = "http://www.w3.org/2000/svg";

/** Describe an element. A child may be a list of children, or false or null for none. */
export function h(tag, attributes = {}, ...children) {
  return { tag, attributes, children: children.flat(Infinity) };
}

/** Make the children of `parent` match their descriptions. */
export function draw(parent, children) {
  let node = parent.firstChild;
  for (const child of children) {
    const kept = node && node.described?.tag === child?.tag ? node : null;
    const drawn = child?.tag ? drawElement(kept, child, parent) : drawText(kept, child);
    if (!node) parent.append(drawn);
    else if (!kept) node.replaceWith(drawn);
    node = drawn.nextSibling;
  }
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function drawText(node, child) {
  const text = child === false ? "" : String(child ?? "");
  node ??= document.createTextNode(text);
  if (node.data !== text) node.data = text;
  return node;
}

function drawElement(element, described, parent) {
  const { tag, attributes, children } = described;
  const isSvg = tag === "svg" || parent.namespaceURI === SVG;
  element ??= isSvg ? document.createElementNS(SVG, tag) : document.createElement(tag);
  const before = element.described?.attributes ?? {};
  element.described = described;

  for (const name of Object.keys({ ...before, ...attributes })) {
    if (before[name] !== attributes[name]) setAttribute(element, name, attributes[name]);
  }
  draw(element, children);
  // A value comes last, since it needs its options or its range. It is set only when it changes, or
  // when the options may have, so that what is being typed or dragged is left alone.
  const isDue =
    tag === "select" || ["value", "min", "max"].some((x) => before[x] !== attributes[x]);
  if ("value" in attributes && isDue && element.value !== String(attributes.value)) {
    element.value = attributes.value;
  }
  return element;
}

function setAttribute(element, name, value) {
  if (name.startsWith("on")) element[name] = value ?? null;
  else if (name === "style") element.style.cssText = value ?? "";
  else if (value === false || value == null) element.removeAttribute(name);
  else element.setAttribute(name, value);
}

/** Join the names whose value is true, for the attribute `class`. */
export function classes(names) {
  return Object.keys(names)
    .filter((name) => names[name])
    .join(" ");
}
