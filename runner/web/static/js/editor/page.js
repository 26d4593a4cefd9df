// The editor's page. The textarea always holds the text, so the form works whatever becomes of the rest.

import { keepChecking } from "./checking.js";
import { insertion } from "./inserting.js";

const palette = JSON.parse(document.querySelector("[data-palette]").dataset.palette);
const textarea = document.querySelector("#text");
const { form } = textarea;

// What the page asks of an editor. CodeMirror takes over if it loads.
const plain = {
  cursor: () => textarea.selectionStart,
  mark() {},
  select(from, to) {
    textarea.focus();
    textarea.setSelectionRange(from, to);
  },
  insert(at, text) {
    textarea.setRangeText(text, at, at);
    textarea.dispatchEvent(new Event("input", { bubbles: true }));
  },
};

function offerTools(editor) {
  const [search, count] = ["input", "[role=status]"].map((one) => document.querySelector(`#tools ${one}`));
  const items = [...document.querySelectorAll("#tools li")];
  for (const control of document.querySelectorAll("#tools [hidden]")) control.hidden = false;
  search.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const item of items) item.hidden = !words.every((word) => item.firstElementChild.textContent.toLowerCase().includes(word));
    count.textContent = `${items.filter((item) => !item.hidden).length} of ${items.length}`;
  });
  document.querySelector("#tools ul").addEventListener("click", ({ target }) => {
    if (!target.matches("button")) return;
    const { at, text, cursor } = insertion(textarea.value, editor.cursor(), palette.tools[target.value]);
    editor.insert(at, text);
    editor.select(cursor, cursor);
  });
}

// Text survives a reload and Back, but it would not survive the closing of the tab.
addEventListener("beforeunload", (event) => {
  if (textarea.value !== textarea.defaultValue && !form.ariaBusy) event.preventDefault();
});

const editor = await import("./surface.js").then(({ replace }) => replace(textarea, palette)).catch(() => plain);
offerTools(editor);
keepChecking(textarea, editor);
