"""The demo's tools. A step may run more than once, so each is safe to repeat."""

import html
import re
import time
from pathlib import Path

from runner import ToolContext, tool


@tool
def word_count(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())


@tool
def slugify(title: str) -> str:
    """Turn a title into a URL slug."""
    return "-".join(re.findall(r"\w+", title.lower()))


@tool
def save_draft(slug: str, body: str) -> Path:
    """Write a post to the drafts folder, which must exist."""
    path = Path("drafts") / f"{slug}.txt"
    path.write_text(body, encoding="utf-8")
    return path


@tool
def publish(draft: Path, title: str, ctx: ToolContext) -> Path:
    """Write a draft as a web page. The page appears whole or not at all."""
    page = Path("site") / f"{draft.stem}.html"
    page.parent.mkdir(exist_ok=True)
    partial = page.with_suffix(f".{ctx.attempt}.part")
    with partial.open("w", encoding="utf-8") as out:
        out.write(f"<h1>{html.escape(title)}</h1>\n")
        for paragraph in draft.read_text(encoding="utf-8").split("\n\n"):
            out.write(f"<p>{html.escape(paragraph.strip())}</p>\n")
            time.sleep(1)  # Slow enough to be caught in the act.
    partial.replace(page)
    return page
