// The forms of schedules and triggers: the chosen workflow's inputs, and a cron expression's times.

import { fetchPage } from "./pages.js";
import { isEdited, rememberTyping } from "./typing.js";

const form = document.querySelector("form.parts");
const field = (name) => form.elements.namedItem(name);
const reference = () => [field("workflow").value, field("version").value].filter(Boolean).join("@");

// Only the answer to the latest request counts, in whatever order they come.
function latestOf(path) {
  let latest;
  return async (query) => {
    const asked = (latest = fetchPage(`${path}?${new URLSearchParams(query)}`).catch(() => ({})));
    const { page, status } = await asked;
    return asked === latest && status === 200 ? page : null;
  };
}

function followWorkflow() {
  const fetchForm = latestOf(location.pathname);
  async function showInputs() {
    const asked = reference();
    const page = await fetchForm({ workflow: asked });
    if (!page) return;
    const focused = document.activeElement.name;
    for (const part of page.querySelectorAll("[data-of-workflow]")) {
      document.getElementById(part.id).replaceWith(part);
    }
    // What was typed goes into the new fields, and a version that was chosen counts as typed.
    field("version").querySelector("[selected]")?.removeAttribute("selected");
    rememberTyping();
    if (document.activeElement === document.body && focused) field(focused)?.focus();
    if (reference() !== asked) showInputs();
  }
  form.addEventListener("input", ({ target }) => {
    if (target.name === "workflow") field("version").value = "";
    if (["workflow", "version"].includes(target.name)) showInputs();
  });
  // After a reload, another workflow or version may have been remembered.
  if (isEdited(field("workflow"))) field("version").value = "";
  if (isEdited(field("workflow")) || isEdited(field("version"))) showInputs();
}

function explainCron() {
  const fetchTimes = latestOf("/cron");
  let timer;
  async function showTimes() {
    const page = await fetchTimes({ cron: field("cron").value, tz: field("tz").value });
    if (page) form.querySelector("#times").replaceChildren(...page.querySelector("#times").childNodes);
  }
  form.addEventListener("input", ({ target }) => {
    if (!["cron", "tz"].includes(target.name)) return;
    clearTimeout(timer);
    timer = setTimeout(showTimes, 150);
  });
  form.addEventListener("click", ({ target }) => {
    if (!target.dataset.fills) return;
    field(target.dataset.fills).value = target.value;
    field(target.dataset.fills).dispatchEvent(new Event("input", { bubbles: true }));
  });
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  Object.assign(form.querySelector("[data-fills=tz]"), { value: zone, textContent: `My zone, ${zone}` });
  form.querySelector(".presets").hidden = false;
  showTimes();
}

if (form) followWorkflow();
if (form && field("cron")) explainCron();
