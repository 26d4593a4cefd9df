// Asking the server for the faults of the text whenever typing pauses, and showing them.

const PAUSE = 400;
const RETRY = 3000;
const TONES = { fault: "failed", warning: "waiting" };
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const element = (name, fields) => Object.assign(document.createElement(name), fields);

export function keepChecking(textarea, editor) {
  let timer;
  const later = (delay) => {
    clearTimeout(timer);
    timer = setTimeout(check, delay);
  };
  async function check() {
    const text = textarea.value;
    const found = await ask(textarea.form, text).catch(() => null);
    if (text !== textarea.value) return; // Another check is on its way.
    if (found?.notes) return show(found.notes, textarea, editor);
    say(found?.refusal ?? "Not checked, as the server does not answer. Your text is kept.", "waiting");
    if (!found?.refusal) later(RETRY);
  }
  textarea.addEventListener("input", () => later(PAUSE));
  later(0);
}

async function ask(form, brief) {
  const body = new URLSearchParams({ csrf: form.elements.csrf.value, brief });
  const reply = await fetch("/workflows/@check", { method: "POST", body, signal: AbortSignal.timeout(30_000) });
  if (reply.ok) return reply.json();
  if (reply.status >= 500) return null;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  return { refusal: page.querySelector("#problem .error")?.textContent ?? "Reload to sign in again. Your text is kept." };
}

function say(words, tone) {
  const verdict = document.querySelector("#verdict");
  if (verdict.textContent !== words) Object.assign(verdict, { textContent: words, className: `quiet ${tone}` });
}

function show(notes, textarea, editor) {
  const [faults, warnings, prose] = ["fault", "warning", "prose"].map((kind) => notes.filter((one) => one.kind === kind));
  const words = [faults.length ? counted(faults.length, "fault") : "No faults"];
  if (warnings.length) words.push(counted(warnings.length, "warning"));
  if (prose.length) words.push(`${counted(prose.length, "passage")} in prose`);
  say(words.join(", "), faults.length ? "failed" : "done");
  textarea.form.querySelector(".primary").textContent = prose.length ? "Compile and review" : "Save and review";
  textarea.form.querySelector(".refusal")?.remove();
  document.querySelector("#needs-model").hidden = !prose.length;
  document.querySelector("#notes").replaceChildren(...[...faults, ...warnings].map((one) => item(one, textarea, editor)));
  editor.mark(notes);
}

function item({ kind, line, message }, textarea, editor) {
  const button = element("button", { type: "button" });
  const badge = element("span", { className: `badge ${TONES[kind]}`, textContent: line ? `${kind}, line ${line}` : kind });
  button.append(badge, element("span", { textContent: message }));
  button.addEventListener("click", () => {
    const end = textarea.value.split("\n", line ?? 1).join("\n").length;
    editor.select(end, end);
  });
  const row = element("li");
  row.append(button);
  return row;
}
