// Completing sections, fields, tools, arguments, names and filters, by what stands before the cursor.

import { firstBlank, isInCode, namesIn } from "./inserting.js";

const ALWAYS_KNOWN = ["item", "run.date", "run.id", "run.scheduledFor", "run.lastSuccess", "secrets"];
const WORD = /[\p{L}\d_.]*$/u;

export const completions = (palette) => (context) => {
  const line = context.state.doc.lineAt(context.pos);
  const soFar = line.text.slice(0, context.pos - line.from);
  const [word] = soFar.match(WORD);
  if (!(word || context.explicit)) return null;
  const options = optionsAfter(soFar.slice(0, soFar.length - word.length), palette, context.state.doc.toString());
  return { from: context.pos - word.length, options, validFor: /^[\p{L}\d_.]*$/u };
};

function optionsAfter(before, palette, brief) {
  if (/^##+ +$/.test(before)) return palette.sections.map((label) => ({ label }));
  if (/^ +- +$/.test(before)) return palette.fields.map((label) => ({ label, apply: `${label}: `, detail: "field" }));
  if (!isInCode(before)) return [];
  const code = before.slice(before.lastIndexOf("`") + 1).replace(/"(?:[^"\\]|\\.)*"/g, "0");
  if (code.includes('"') && !/\{\{[^}]*$/.test(code)) return [];
  if (/\| *$/.test(code)) return palette.filters.map((label) => ({ label, detail: "filter" }));

  const tool = palette.tools.find(({ name }) => name === code.match(/([\p{L}\d_.-]+)\(/u)?.[1]);
  if (tool && /[(,] *$/.test(code) && code.split(/[([{]/).length - code.split(/[)\]}]/).length === 1) {
    const open = tool.arguments.filter(({ name }) => !code.includes(`${name}=`));
    return open.map(({ name, type, description }) => ({ label: name, apply: `${name}=`, detail: type, info: description }));
  }
  const names = [...new Set([...namesIn(brief), ...ALWAYS_KNOWN])].map((label) => ({ label }));
  const mayCall = /^(?:[^\s=]+ *= *)?$/.test(code);
  return mayCall ? [...[...palette.tools, ...palette.kinds].map(callOption), ...names] : names;
}

function callOption({ name, call, summary, arguments: taken }) {
  const apply = (view, _, from, to) =>
    view.dispatch({ changes: { from, to, insert: call }, selection: { anchor: from + firstBlank(call) } });
  return { label: name, detail: `(${taken.map((one) => one.name).join(", ")})`, info: summary, apply, boost: 1 };
}
