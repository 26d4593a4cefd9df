"""What the unseen briefs should do. Model-labelled. Do not read this while tuning the compiler."""

from tests.eval.cases import Cases, Holding, given
from tests.eval.tools import shop

cases = Cases("unseen")


@cases(
    shop,
    given(skus=["MUG-1", "LAMP-4", "RUG-9"], targets=[50, 20, 3]),
    given(skus=["LAMP-4", "RUG-9"], targets=[21, 1]),
    given(skus=["MUG-1"], targets=[19]),
    shows="pairing each-if boundary guard",
)
def shop_4(run, skus, targets):
    placed = [
        shop.order_from_supplier(stock.sku, stock.supplier, target - stock.on_hand).number
        for stock, target in zip(map(shop.get_stock, skus), targets, strict=True)
        if stock.on_hand < target
    ]
    if placed:
        shop.send_email("buying@example.com", "Top-up placed", Holding(*placed))


@cases(
    shop, given(), shows="totals message", language="de", schedule=("15 18 * * 6", "Europe/Vienna")
)
def shop_5(run):
    totals = [order.total for order in shop.list_orders("market", "paid")]
    shop.send_email("chefin@example.com", "Kassensturz", Holding(len(totals), sum(totals)))
