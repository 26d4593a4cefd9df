// Making a node like another in place, so that focus, typing and open details survive.

// What was typed for one run must never end up in the form of another.
const kind = (node) => [node.nodeName, node.getAttribute?.("id"), node.getAttribute?.("action")].join(" ");

export function morph(node, wanted) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    value === null ? node.removeAttribute(name) : node.setAttribute(name, value);
  }
  const spare = new Map();
  for (const child of [...node.childNodes].reverse()) {
    spare.has(kind(child)) ? spare.get(kind(child)).push(child) : spare.set(kind(child), [child]);
  }
  const pairs = [...wanted.childNodes].map((child) => [spare.get(kind(child))?.pop(), child]);
  for (const child of [...spare.values()].flat()) child.remove();
  let place = node.firstChild;
  for (const [kept, child] of pairs) {
    if (kept) morph(kept, child);
    if (kept && kept === place) place = place.nextSibling;
    else node.insertBefore(kept ?? child, place);
  }
}
