"""The shop's tools: two of its Celery tasks, and three functions."""

import csv
import io
import logging
from typing import Annotated

import tasks
from sqlalchemy import Engine, create_engine, text

from runner import File, ToolContext, celery_tool, resource, tool

BATCH = 5000

logger = logging.getLogger(__name__)

price = celery_tool(tasks.price)
render_invoice = celery_tool(tasks.render_invoice, remote=True)


@resource
def database():
    engine = create_engine("sqlite:///shop.db")
    with engine.begin() as connection:
        connection.execute(text("CREATE TABLE IF NOT EXISTS stock (sku PRIMARY KEY, units)"))
    yield engine
    engine.dispose()


@tool
async def fetch_stock(count: int) -> list[dict]:
    """Get the supplier's stock list. This one is made up."""
    about = "A product of the supplier, with a description that is about as long as a real one."
    return [{"sku": f"S{n}", "units": n % 1000, "about": about} for n in range(count)]


@tool
def store_stock(rows: list[dict], db: Annotated[Engine, database], ctx: ToolContext) -> int:
    """Store the stock levels. Doing so twice is harmless."""
    upsert = text("INSERT OR REPLACE INTO stock VALUES (:sku, :units)")
    for start in range(0, len(rows), BATCH):
        with db.begin() as connection:
            connection.execute(upsert, rows[start : start + BATCH])
        ctx.progress(min(start + BATCH, len(rows)), len(rows))
    logger.info("stored %d rows", len(rows))
    return len(rows)


@tool
def list_as_csv(skus: list[str]) -> File:
    """Write product numbers as a CSV file."""
    csv.writer(content := io.StringIO()).writerows([sku] for sku in skus)
    return File(content.getvalue().encode(), "sold-out.csv")
