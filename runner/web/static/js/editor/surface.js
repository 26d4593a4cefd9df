// CodeMirror in place of the textarea. In a shadow root its styles need no exception in the page's policy.

import * as cm from "../../vendor/codemirror.js";
import { completions } from "./completing.js";
import { look } from "./look.js";

const SEVERITIES = { fault: "error", warning: "warning", prose: "info" };

export function replace(textarea, palette) {
  const host = Object.assign(document.createElement("div"), { className: "surface" });
  const root = host.attachShadow({ mode: "open" });
  const hadFocus = document.activeElement === textarea;
  const view = new cm.EditorView({
    root,
    parent: root,
    doc: textarea.value,
    selection: { anchor: hadFocus ? textarea.selectionStart : 0 },
    extensions: extensions(textarea, palette),
  });
  textarea.after(host);
  textarea.hidden = true;
  if (hadFocus) view.focus();
  return {
    cursor: () => view.state.selection.main.head,
    insert: (from, insert) => view.dispatch({ changes: { from, insert } }),
    mark: (notes) => view.dispatch(cm.setDiagnostics(view.state, notes.map((one) => diagnostic(view.state.doc, one)))),
    select(anchor, head) {
      view.dispatch({ selection: { anchor, head }, scrollIntoView: true });
      view.focus();
    },
  };
}

// Tab is not bound, so that it leaves the editor.
function extensions(textarea, palette) {
  const save = { key: "Mod-Enter", run: () => (textarea.form.requestSubmit(), true) };
  return [
    look,
    cm.lineNumbers(),
    cm.lintGutter(),
    cm.history(),
    cm.highlightActiveLine(),
    cm.highlightSpecialChars(),
    cm.autocompletion({ override: [completions(palette)], icons: false }),
    cm.keymap.of([save, { key: "F8", run: cm.nextDiagnostic }, ...cm.defaultKeymap, ...cm.historyKeymap]),
    cm.EditorView.lineWrapping,
    cm.EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
    cm.EditorView.contentAttributes.of({ "aria-label": "Brief", tabindex: "0" }),
    cm.EditorView.updateListener.of(({ docChanged, state }) => {
      if (!docChanged) return;
      textarea.value = state.doc.toString();
      textarea.dispatchEvent(new Event("input", { bubbles: true }));
    }),
  ];
}

// Left to itself, Chrome would carry the look of the selection over in a style attribute, which the policy forbids.
function typeOverSelection({ inputType, data }, view) {
  if (inputType !== "insertText" || !data || view.state.selection.main.empty) return false;
  view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
  return true;
}

function diagnostic(doc, { kind, line, message }) {
  const { from, to, text } = doc.line(Math.min(line ?? 1, doc.lines));
  return { from: from + text.length - text.trimStart().length, to, severity: SEVERITIES[kind], message };
}
