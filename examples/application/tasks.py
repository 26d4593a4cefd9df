"""The Celery app that the shop had before Briefrun. Nothing in it has changed."""

import os

from celery import Celery

BROKER = os.environ["SHOP_BROKER_URL"]
app = Celery("shop", broker=BROKER, backend=BROKER)


@app.task
def price(product: str, quantity: int) -> int:
    """Work out a price, in cents."""
    return {"kettle": 2500, "mug": 600}[product] * quantity


@app.task
def render_invoice(order: str, cents: int) -> str:
    """Write the text of an invoice."""
    return f"Order {order}: {cents / 100:.2f} EUR"
