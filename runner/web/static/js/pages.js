// Fetching a page without going to it.

const FORMATS = {
  "": new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" }),
  clock: new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" }),
};

export function localize(root) {
  for (const time of root.querySelectorAll("time[data-local]")) {
    time.textContent = FORMATS[time.dataset.local].format(new Date(time.dateTime));
  }
}

// With `X-In-Place`, the server answers a form with the place to go to, instead of a redirect.
export async function fetchPage(url, options = {}) {
  const reply = await fetch(url, { headers: { "X-In-Place": "1" }, ...options });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  localize(page);
  return { page, status: reply.status, place: reply.headers.get("Location") };
}
