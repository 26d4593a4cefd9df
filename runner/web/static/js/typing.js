// Remembering what was typed or ticked until its form is sent: across Back, a reload or a sign-in.
// A browser would restore fields by their position, and so tick other runs. This goes by name.

const KEPT = "input:not([type=hidden], [type=password], [data-all]), select, textarea";
const isBox = (field) => field.type === "checkbox" || field.type === "radio";
// A page such as /workflows/sync may come to show another version, and keeps what was typed.
const keyOf = (form) =>
  [document.body.dataset.visitor, location.pathname, location.search, form.getAttribute("action").replace(/@\d+/, "")].join(" ");
const nameOf = (field) => (isBox(field) ? `${field.name}=${field.value}` : field.name);

export function isEdited(field) {
  if (!field.matches(KEPT)) return false;
  if (isBox(field)) return field.checked !== field.defaultChecked;
  if (!field.options) return field.value !== field.defaultValue;
  return field.selectedIndex !== Math.max(0, [...field.options].findIndex((one) => one.defaultSelected));
}

export function rememberTyping() {
  addEventListener("input", ({ target }) => remember(target.closest("main form[action][method=post]")));
  for (const form of document.querySelectorAll("main form[action][method=post]")) restore(form);
}

export const forgetTyping = (form) => form.hasAttribute("action") && sessionStorage.removeItem(keyOf(form));

export function offerToDiscard() {
  const forms = [...document.querySelectorAll("main form[action][method=post]")];
  const isText = (field) => isEdited(field) && !isBox(field);
  const toast = document.querySelector("#restored");
  toast.hidden = !forms.some((form) => [...form.elements].some(isText));
  addEventListener("input", () => (toast.hidden = true));
  toast.querySelector("button").addEventListener("click", () => {
    forms.forEach(forgetTyping);
    forms.forEach((form) => form.reset());
    location.reload();
  });
}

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
