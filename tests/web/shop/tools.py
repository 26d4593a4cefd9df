"""The tools of a small shop, whose nights fill the dashboard for its pictures."""

import time
from pathlib import Path

from runner import ToolContext, tool


@tool
def fetch_orders(day: str, ctx: ToolContext) -> list[dict]:
    time.sleep(0.15)
    ctx.log(f"asked the shop for the orders of {day}")
    return [{"order": f"A{1040 + n}", "cents": 1250 * (n + 1)} for n in range(3)]


@tool
def fetch_rates(day: str) -> dict:
    time.sleep(0.25)
    return {"USD": 1.08}


@tool
def book_order(order: dict, rate: float) -> float:
    time.sleep(0.12)
    return round(order["cents"] * rate)


@tool
def upload_report(totals: list, day: str, ctx: ToolContext) -> str:
    time.sleep(0.2)
    ctx.log(f"uploading {len(totals)} rows")
    if day in Path("outages").read_text().split():
        raise ConnectionError("the warehouse answered 503 Service Unavailable")
    return f"reports/{day}.csv"


@tool
def tell_finance(report: str) -> bool:
    time.sleep(0.05)
    return True
