// Every page works without scripts. These keep it up to date, and send its forms in place.

import { sendFormsInPlace } from "./forms.js";
import { localize } from "./pages.js";
import { keepUpToDate } from "./refresh.js";
import { isEdited, offerToDiscard, rememberTyping } from "./typing.js";

// A filter applies at once, so that it always describes the list on show. The choice may have been
// made before this script came.
const filters = document.querySelector("[data-eager]");
filters?.addEventListener("change", ({ target }) => target.matches("select") && filters.requestSubmit());
if ([...(filters?.querySelectorAll("select") ?? [])].some(isEdited)) filters.requestSubmit();

addEventListener("click", ({ target }) => {
  if (!target.matches("[data-all]")) return;
  for (const box of target.form.querySelectorAll("[name=run]")) box.checked = target.checked;
  target.form.dispatchEvent(new Event("input", { bubbles: true }));
});
document.querySelector(".visitor")?.addEventListener("submit", () => sessionStorage.clear());
setTimeout(() => document.querySelector("#flash")?.remove(), 12_000);

localize(document);
rememberTyping();
offerToDiscard();
sendFormsInPlace();
keepUpToDate();
