"""Tools for a lending library."""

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


@tool(side_effects=False)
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


@tool(side_effects=True)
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
