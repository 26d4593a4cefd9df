// The parts of CodeMirror that the dashboard uses. Its own code is in runner/web/static/js/editor.

export { autocompletion } from "@codemirror/autocomplete";
export { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
export { lintGutter, nextDiagnostic, setDiagnostics } from "@codemirror/lint";
export {
  Decoration,
  EditorView,
  MatchDecorator,
  ViewPlugin,
  highlightActiveLine,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
