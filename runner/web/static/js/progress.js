// Following a compilation until it leads to its draft, its questions or its failure.

import { morph } from "./morph.js";
import { fetchPage } from "./pages.js";

async function look() {
  const options = { signal: AbortSignal.timeout(30_000) };
  const { page, place, status } = await fetchPage(location.href, options).catch(() => ({}));
  if (place) return location.replace(place);
  const progress = page?.querySelector("#progress");
  if (status < 500 && !progress) return location.reload();
  document.querySelector("#stale").hidden = Boolean(progress);
  if (progress) morph(document.querySelector("#progress"), progress);
  setTimeout(look, 1000);
}

setTimeout(look, 500);
