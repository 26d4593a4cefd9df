// Every page works without this. It keeps a page up to date, and shows times in the reader's zone.

const main = document.querySelector("main");
const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
let isLeaving = false;

function localize(root) {
  for (const time of root.querySelectorAll("time[data-local]")) {
    time.textContent = localTime.format(new Date(time.dateTime));
  }
}

// Makes `node` like `wanted` in place, so that focus, typing and open details survive.
function morph(node, wanted) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    value === null ? node.removeAttribute(name) : node.setAttribute(name, value);
  }
  // What was typed for one run must never end up in the form of another.
  const kind = (one) => [one.nodeName, one.id, one.getAttribute?.("action")].join(" ");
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

async function refresh() {
  const began = performance.now();
  // Rows must not move under someone who is choosing among them.
  if (!(document.hidden || isLeaving || main.querySelector("input:checked"))) {
    let isFresh = false;
    try {
      const options = { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(30_000) };
      const reply = await fetch(location.href, options);
      if (reply.status === 401) return location.reload();
      if ((isFresh = reply.ok)) {
        const page = new DOMParser().parseFromString(await reply.text(), "text/html");
        localize(page);
        document.title = page.title;
        const focused = document.activeElement;
        morph(main, page.querySelector("main"));
        if (focused !== document.activeElement) focused.focus({ preventScroll: true }); // It moved.
      }
    } catch {
      isFresh = false;
    }
    document.querySelector("#stale").hidden = isFresh;
  }
  refreshLater(3 * (performance.now() - began));
}

function refreshLater(atLeast = 0) {
  const interval = 1000 * main.dataset.refresh;
  if (interval) setTimeout(refresh, Math.max(interval, Math.min(atLeast, 10_000)));
}

addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (isLeaving || (question && !confirm(question))) return event.preventDefault();
  isLeaving = true; // A double click starts one run.
  setTimeout(() => (isLeaving = false), 5000);
});
// A filter applies at once, so that a bulk change never goes by another than the one on show.
addEventListener("change", ({ target }) => target.closest("[data-eager]")?.submit());
addEventListener("pageshow", () => (isLeaving = false));
addEventListener("click", ({ target }) => {
  if (target.matches("[data-back]")) history.back();
  if (target.matches("[data-all]")) {
    for (const box of target.form.querySelectorAll("[name=run]")) box.checked = target.checked;
  }
});

localize(document);
refreshLater();
