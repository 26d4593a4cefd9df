// Remembering what was typed or ticked until its form is sent: across Back, a reload or a sign-in.
// A browser would restore fields by their position, and so tick other runs. This goes by name.

const KEPT = "input:not([type=hidden], [type=password], [data-all]), select, textarea";
const isBox = (field) => field.type === "checkbox" || field.type === "radio";
// What was typed for one version of a workflow is offered for the next too.
const keyOf = (form) =>
  `typed ${location.pathname}${location.search} ${form.getAttribute("action")}`.replace(/@\d+/g, "");
const nameOf = (field) => (isBox(field) ? `${field.name}=${field.value}` : field.name);

export function isEdited(field) {
  if (!field.matches(KEPT)) return false;
  if (isBox(field)) return field.checked !== field.defaultChecked;
  if (!field.options) return field.value !== field.defaultValue;
  return field.selectedIndex !== Math.max(0, [...field.options].findIndex((one) => one.defaultSelected));
}

export function rememberTyping() {
  addEventListener("input", ({ target }) => remember(target.closest("form[method=post]")));
  for (const form of document.querySelectorAll("main form[method=post]")) restore(form);
}

export const forgetTyping = (form) => sessionStorage.removeItem(keyOf(form));

function remember(form) {
  if (!form) return;
  const edited = [...form.querySelectorAll(KEPT)].filter(isEdited);
  const typed = edited.map((field) => [nameOf(field), isBox(field) ? field.checked : field.value]);
  sessionStorage.setItem(keyOf(form), JSON.stringify(typed));
}

function restore(form) {
  const typed = new Map(JSON.parse(sessionStorage.getItem(keyOf(form))));
  for (const field of form.querySelectorAll(KEPT)) {
    if (!typed.has(nameOf(field))) continue;
    field[isBox(field) ? "checked" : "value"] = typed.get(nameOf(field));
    field.closest("details")?.setAttribute("open", "");
  }
}
