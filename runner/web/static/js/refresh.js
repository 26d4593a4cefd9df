// Keeping a page up to date, without moving or changing what a person is about to act on.

import { morph } from "./morph.js";
import { fetchPage } from "./pages.js";
import { isEdited } from "./typing.js";

const CONTROLS = "a, button, summary, input:not([type=hidden]), select, textarea";
const REACH = 12; // Pixels around the pointer.
const main = document.querySelector("main");
let pointer = null;

export function keepUpToDate() {
  addEventListener("pointermove", (event) => (pointer = event.pointerType === "touch" ? null : event));
  document.documentElement.addEventListener("pointerleave", () => (pointer = null));
  document.querySelector("[data-update]").addEventListener("click", () => location.reload());
  refreshLater();
}

function refreshLater(atLeast = 0) {
  const interval = 1000 * main.dataset.refresh;
  if (interval) setTimeout(refresh, Math.max(interval, Math.min(atLeast, 10_000)));
}

const isSending = () => document.querySelector("dialog[open], [aria-busy=true]");

async function refresh() {
  const began = performance.now();
  if (!(document.hidden || isSending())) {
    const options = { signal: AbortSignal.timeout(30_000) };
    const { page, status } = await fetchPage(location.href, options).catch(() => ({}));
    if (status === 401) return location.reload();
    document.querySelector("#stale").hidden = status === 200;
    if (status === 200 && !isSending()) offer(page);
  }
  refreshLater(3 * (performance.now() - began));
}

function offer(page) {
  const wanted = page.querySelector("main");
  const isHeld = wouldDisturb(wanted.cloneNode(true));
  document.querySelector("#held").hidden = !isHeld;
  if (isHeld) return;
  const focused = document.activeElement;
  const places = new Map([...main.querySelectorAll("button")].map((one) => [one, placeOf(one)]));
  document.title = page.title;
  morph(main, wanted);
  if (focused !== document.activeElement) focused.focus({ preventScroll: true }); // It moved.
  for (const [button, place] of places) {
    // A finger has no position until it lands, so a button that has moved waits a moment for it.
    if (place !== placeOf(button)) button.animate({ pointerEvents: ["none", "none"] }, 500);
  }
}

// Tries the update on an invisible copy that lies exactly over the page.
function wouldDisturb(wanted) {
  const controls = [...main.querySelectorAll(CONTROLS)];
  const isInUse = (one) => isEdited(one) || (one.form && one === document.activeElement);
  if (!(pointer || controls.some(isInUse))) return false;

  const copy = main.cloneNode(true);
  const twins = [...copy.querySelectorAll(CONTROLS)];
  morph(copy, wanted);
  const { left, top, width } = main.getBoundingClientRect();
  Object.assign(copy.style, { position: "fixed", visibility: "hidden", margin: 0 });
  Object.assign(copy.style, { left: `${left}px`, top: `${top}px`, width: `${width}px` });
  main.after(copy);
  const scrollers = [main, copy].map((root) => root.querySelectorAll(".tall, .scroll"));
  scrollers[0].forEach((one, index) => scrollers[1][index]?.scrollTo(one.scrollLeft, one.scrollTop));
  const disturbs = controls.some((control, index) => {
    const twin = twins[index];
    const isSame = twin.isConnected && meaningOf(control) === meaningOf(twin);
    if (isUnderPointer(control)) return !isSame || placeOf(control) !== placeOf(twin);
    // A button that merely has the focus may go. It may not stay, and come to mean something else.
    return isEdited(control) ? !isSame : isInUse(control) && twin.isConnected && !isSame;
  });
  copy.remove();
  return disturbs;
}

// Where a link leads or, for a field or a button, the state that its form would vouch for.
function meaningOf(control) {
  const hidden = [...(control.form?.querySelectorAll("[type=hidden]") ?? [])].filter(
    ({ name }) => !["csrf", "once"].includes(name) && isAbout(control, name),
  );
  const own = ["href", "name", "value"].map((name) => control.getAttribute(name));
  return JSON.stringify([own, hidden.map(({ value }) => value)]);
}

// In a list of runs, a box is about its own run only.
const isAbout = (control, name) => !name.startsWith("expect.") || name === `expect.${control.value}`;

function placeOf(element) {
  const { left, top } = element.getBoundingClientRect();
  return `${Math.round(left)} ${Math.round(top)}`;
}

function isUnderPointer(element) {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  const { clientX: x, clientY: y } = pointer ?? {};
  return right > left && x > left - REACH && x < right + REACH && y > top - REACH && y < bottom + REACH;
}
