"""The tools that brief.md calls. A step may run more than once, so each is safe to repeat."""

import re
from pathlib import Path

from runner import PermanentError, tool


@tool(side_effects=False)
def word_count(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())


@tool(side_effects=False)
def slugify(title: str) -> str:
    """Turn a title into a URL slug."""
    slug = "-".join(re.findall(r"\w+", title.lower()))
    if not slug:
        raise PermanentError(f"the title {title!r} has no letter or digit")
    return slug


@tool(side_effects=True)
def save_draft(slug: str, body: str) -> str:
    """Write a post to the drafts folder, and return its path."""
    path = Path("drafts") / f"{slug}.md"
    path.parent.mkdir(exist_ok=True)
    path.write_text(body, encoding="utf-8")
    return str(path)
