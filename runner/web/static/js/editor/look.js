// How a brief looks in CodeMirror. The colours are those of base.css, so they follow light and dark.

import { Decoration, EditorView, MatchDecorator, ViewPlugin } from "../../vendor/codemirror.js";

const PARTS = /(?<heading>^#+ .*)|(?<comment><!--.*?(?:-->|$))|(?<code>`[^`]+`)|(?<marker>^ *(?:\d+[.)]|[-*+])(?= ))/g;
const decorator = new MatchDecorator({
  regexp: PARTS,
  decoration: ({ groups }) => Decoration.mark({ class: Object.keys(groups).find((name) => groups[name]) }),
});

const colouring = ViewPlugin.define(
  (view) => ({
    decorations: decorator.createDeco(view),
    update(update) {
      this.decorations = decorator.updateDeco(update, this.decorations);
    },
  }),
  { decorations: (plugin) => plugin.decorations },
);

const tint = (colour, percent) => `color-mix(in srgb, var(--${colour}) ${percent}%, transparent)`;
const dot = (colour) => ({ content: "normal", width: "8px", height: "8px", margin: "0.4em 2px", borderRadius: "50%", background: `var(--${colour})` });
const underline = (colour, style) => ({ backgroundImage: "none", textDecoration: `underline ${style} var(--${colour}) 1px`, textUnderlineOffset: "4px" });

const theme = EditorView.theme({
  "&": { height: "100%" },
  "&.cm-focused": { outline: "2px solid var(--blue)", outlineOffset: "-1px" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.7" },
  ".cm-content": { padding: "10px 0", caretColor: "var(--text)" },
  ".cm-line": { padding: "0 12px 0 6px" },
  ".cm-gutters": { background: "transparent", color: "var(--quiet)", border: "0" },
  ".cm-lineNumbers .cm-gutterElement": { paddingLeft: "12px" },
  ".cm-gutter-lint": { width: "auto", minWidth: "18px" },
  ".cm-activeLine": { background: "transparent" },
  "&.cm-focused .cm-activeLine": { background: tint("quiet", 7) },
  ".heading": { fontWeight: "700" },
  ".comment, .marker": { color: "var(--quiet)" },
  ".code": { color: "var(--blue)" },
  ".cm-lint-marker-error": dot("red"),
  ".cm-lint-marker-warning": dot("amber"),
  ".cm-lint-marker-info": dot("blue"),
  ".cm-lintRange-error": underline("red", "wavy"),
  ".cm-lintRange-warning": underline("amber", "dotted"),
  ".cm-lintRange-info": { backgroundImage: "none" },
  ".cm-diagnostic": { padding: "6px 10px", fontFamily: "Inter, system-ui, sans-serif" },
  ".cm-tooltip": { maxWidth: "min(36rem, 90vw)", background: "var(--card)", border: "1px solid var(--edge)", borderRadius: "7px", boxShadow: "0 6px 20px #0003" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { padding: "4px", fontFamily: "var(--mono)", maxWidth: "min(32rem, 85vw)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "4px 8px", borderRadius: "4px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: tint("blue", 14), color: "inherit" },
  ".cm-completionDetail": { color: "var(--quiet)", fontStyle: "normal" },
});

export const look = [colouring, theme];
