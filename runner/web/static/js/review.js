// Lighting up a sentence of the brief together with its steps, under the pointer or the focus.

const linkedTo = (part) =>
  [...part.querySelectorAll(".cite")].map((link) => document.getElementById(link.getAttribute("href").slice(1)));

let source = null;

function light({ target }) {
  const part = target.closest?.("[data-linked]:has(.cite)");
  if (part === source) return;
  source = part;
  for (const one of document.querySelectorAll(".lit")) one.classList.remove("lit");
  for (const one of part ? [part, ...linkedTo(part)] : []) one?.classList.add("lit");
}

const lightTarget = () => light({ target: document.querySelector(":target") ?? document.body });

// Not `pointerover`, which also fires when following a link scrolls the page under a resting pointer.
addEventListener("pointermove", light);
addEventListener("focusin", light);
addEventListener("hashchange", lightTarget);
lightTarget();
