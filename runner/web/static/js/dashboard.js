// Every page works without scripts. These keep it up to date, and send its forms in place.

import { sendFormsInPlace } from "./forms.js";
import { localize } from "./pages.js";
import { keepUpToDate } from "./refresh.js";
import { offerToDiscard, rememberTyping } from "./typing.js";

// A filter applies at once, and is reset by Back, so that it always describes the list on show.
addEventListener("change", ({ target }) => {
  if (target.matches("[data-eager] select")) target.form.requestSubmit();
});
addEventListener("pageshow", () => document.querySelector("[data-eager]")?.reset());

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
