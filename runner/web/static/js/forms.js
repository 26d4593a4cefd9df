// Sending a form without leaving its page, so that a refusal or a question loses nothing.

import { fetchPage } from "./pages.js";
import { forgetTyping } from "./typing.js";

const dialog = document.querySelector("dialog");
const noteBox = () => document.querySelector(".noting textarea");

export function sendFormsInPlace() {
  addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    if (!form.matches("main [method=post]:not([data-leaves])") || event.defaultPrevented) return;
    event.preventDefault();
    const action = submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href;
    const body = new URLSearchParams(new FormData(form, submitter));
    if (noteBox()?.value && !body.get("note")) body.set("note", noteBox().value);
    if (!form.ariaBusy) send(form, action, body);
  });
  dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());
  dialog.addEventListener("click", (event) => {
    if (!event.target.matches("[data-close], [data-renew]")) return;
    event.preventDefault();
    event.target.matches("[data-renew]") ? location.reload() : dialog.close();
  });
  // A page that Back brings out of memory shows a state that is long gone.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}

async function send(form, action, body) {
  form.ariaBusy = "true";
  form.querySelector(".refusal")?.remove();
  const { page, place, status } = await fetchPage(action, { method: "POST", body }).catch(() => ({}));
  if (place) return leave(form, place);
  form.ariaBusy = null;
  const problem = page?.querySelector("#problem");
  if (status === 401) location.reload();
  else if (!problem) refuse(form, "The server did not answer, so this may not have been done. What you typed is kept.");
  else if (problem.dataset.code === "bad_input") refuse(form, problem.querySelector(".error").textContent);
  else ask(problem, (again) => send(form, action, again));
}

function leave(form, place) {
  forgetTyping(form);
  if (noteBox()) forgetTyping(noteBox().form);
  const { pathname, search } = new URL(place, location.href);
  const isHere = pathname === location.pathname && search === location.search;
  isHere ? location.reload() : location.assign(place);
}

function refuse(form, words) {
  const line = Object.assign(document.createElement("p"), { className: "refusal", role: "alert" });
  line.textContent = words;
  form.append(line);
  line.scrollIntoView({ block: "nearest" });
}

function ask(problem, sendAgain) {
  problem.querySelector("h1").ariaLevel = "2";
  problem.addEventListener("submit", (event) => {
    event.preventDefault();
    dialog.close();
    sendAgain(new URLSearchParams(new FormData(event.target, event.submitter)));
  });
  dialog.replaceChildren(problem);
  dialog.showModal();
  dialog.querySelector("[data-close], [data-renew]").focus();
}
