// Working out where the call of a tool goes, and how it is written there.

const STEPS = /^#+ *steps?\b/i;
const ITEM = /^(?:(\d+)[.)]|[-*+]) /;

export const isInCode = (lineSoFar) => lineSoFar.split("`").length % 2 === 0;

// Where typing goes on within a call: in its first blank value, or else at its end.
export function firstBlank(call) {
  const blank = call.search(/""|\[\]|\{\}/);
  return blank < 0 ? call.length - 1 : blank + 1;
}

export function insertion(brief, cursor, tool) {
  const lineSoFar = brief.slice(0, cursor).split("\n").at(-1);
  const [at, before, after] = isInCode(lineSoFar) ? [cursor, "", ""] : newStep(brief, cursor, tool);
  return { at, text: before + tool.call + after, cursor: at + before.length + firstBlank(tool.call) };
}

// It follows the step that has the cursor, or else the last one.
function newStep(brief, cursor, tool) {
  const lines = brief.split("\n");
  const sentence = tool.summary.replace(/`/g, "").match(/^[^.,:;(]*/)[0].trim() || `Call ${tool.name}`;
  const opening = `${sentence}. \`${freeName(brief, tool.name)} = `;
  const heading = lines.findIndex((line) => STEPS.test(line));
  if (heading < 0) return [brief.trimEnd().length, `\n\n## Steps\n1. ${opening}`, "`"];

  const firstAfter = (start, test) => start + 1 + [...lines.slice(start + 1), "#"].findIndex(test);
  const end = firstAfter(heading, (line) => line.startsWith("#"));
  const here = brief.slice(0, cursor).split("\n").length - 1;
  const next = here > heading && here < end ? firstAfter(here, (line) => ITEM.test(line) || line.startsWith("#")) : end;
  const earlier = lines.slice(heading, next).filter((line) => ITEM.test(line));
  const at = lines.slice(0, next).join("\n").trimEnd().length;
  return [at, `\n${earlier.length + 1}. ${opening}`, "`"];
}

function freeName(brief, tool) {
  const taken = new Set(namesIn(brief));
  const stem = tool.replace(/[.-]/g, "_");
  for (let number = 1; ; number++) {
    const name = number > 1 ? `${stem}_${number}` : stem;
    if (!taken.has(name)) return name;
  }
}

// The names of its inputs and of its steps' results.
export function namesIn(brief) {
  const inputs = brief.match(/^#+ *inputs?\b.*\n((?:(?!#).*\n?)*)/im)?.[1] ?? "";
  const found = [...inputs.matchAll(/^[-*+] +([\p{L}\d_]+)/gmu), ...brief.matchAll(/`([\p{L}\d_]+) *=(?!=)/gu)];
  return found.map((match) => match[1]);
}
