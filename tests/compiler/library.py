"""Tools for a lending library, and a scripted model that answers the compiler's questions."""

import json
import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from runner import tool


@dataclass
class Member:
    id: str
    phone: str
    fines: float


@dataclass
class Loan:
    id: str
    days_late: int


@tool
def find_member(card: str) -> Member:
    """Look up a member."""
    return Member(f"m-{card}", f"555-{card}", int(card))


@tool
def list_loans(member_id: str, day: date | None = None) -> list[Loan]:
    """List the books that a member has out."""
    return [Loan(f"{member_id}-{days}", days) for days in (0, 9, 30)]


@tool
def close_loan(loan_id: str, state: Literal["lost", "returned"]) -> str:
    """End a loan."""
    return f"{loan_id} {state}"


@tool
def send_text(phone: str, text: str) -> str:
    """Send an SMS."""
    return f"{phone}: {text}"


@tool
def word_count(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())


@tool
def slugify(title: str) -> str:
    """Turn a title into a URL slug."""
    return "-".join(re.findall(r"\w+", title.lower()))


@tool
def save_draft(slug: str, body: str) -> str:
    """Write a draft to disk."""
    Path(f"{slug}.txt").write_text(body, encoding="utf-8")
    return f"{slug}.txt"


ANSWERS = {
    "Look up": ("find_member", {"card": "card"}),
    "Find the member": ("find_member", {"card": "card"}),
    "List": ("list_loans", {"member_id": "member.id", "day": None}),
    "Close": ("close_loan", {"loan_id": "loan.id", "state": "lost"}),
    "Measure": ("word_count", {"text": "body"}),
    "Turn": ("slugify", {"title": "title"}),
    "Save": ("save_draft", {"slug": "slug", "body": "body"}),
    "Compose": ("agent", {}),
}


def compiler_model(steps=(), **others):
    """`steps` maps a step's first words to its tool and arguments. Any other step sends a text.

    The other questions are answered by the key that they ask for; a list gives one answer a time.
    """
    known = ANSWERS | dict(steps)

    def reply(request):
        keys = request["response_format"]["json_schema"]["schema"]["properties"]
        question = [one["content"] for one in request["messages"] if one["role"] == "user"]
        question = next(one for one in reversed(question) if not one.startswith("That "))
        step = "".join(re.findall(r"^Step: (.*)", question, re.MULTILINE))
        if (first := next(iter(keys))) in others:
            given = others[first]
            is_queue = isinstance(given, list) and first not in ("inputs", "actions")
            return json.dumps({first: given.pop(0) if is_queue else given})
        quoted = "".join(re.findall(r'"(.*)"', step))
        texting = ("send_text", {"phone": "member.phone", "text": quoted})
        found = (known[words] for words in reversed(known) if words.lower() in step.lower())
        name, args = next(found, texting)
        if "tool" in keys:
            return json.dumps({"tool": name, "result": "note" if name == "agent" else ""})
        return json.dumps({key: args.get(key) for key in keys})

    return reply
