"""What each tuning brief with the shop tools should do. Model-labelled."""

from tests.eval.cases import Cases, Holding, given
from tests.eval.expected.common import grouped
from tests.eval.tools import shop

cases = Cases("tuning")


@cases(
    shop,
    *(given(order_id=order) for order in ("A-101", "B-201", "A-102")),
    shows="numbering guard message",
)
def pick_list(run, order_id):
    if shop.get_order(order_id).status == "paid":
        lines = sorted(shop.list_order_lines(order_id), key=lambda line: line["aisle"])
        texts = [f"{n}. {line['sku']} x {line['quantity']}" for n, line in enumerate(lines, 1)]
        shop.send_email("floor@example.com", order_id, Holding("\n".join(texts)))


@cases(
    shop,
    given(order_id="A-101"),
    given(order_id="B-201"),
    shows="grouping totals message",
    language="de",
)
def streckengeschaeft(run, order_id):
    lines = shop.list_order_lines(order_id)
    makers = grouped(lines, lambda line: line["supplier_email"])
    for email, own in makers.items():
        others = [line["sku"] for line in lines if line not in own]
        body = Holding(order_id, *(line["sku"] for line in own), without=others)
        shop.send_email(email, "Direktversand", body)
    run.then()
    shop.send_email(shop.get_order(order_id).customer_email, "Ihre Lieferung", Holding(len(makers)))


@cases(
    shop,
    *(given(order_id=f"C-30{n}") for n in (1, 2, 3, 4)),
    given(order_id="B-201", approve=False),
    shows="otherwise boundary approval-above",
)
def goodwill_voucher(run, order_id):
    order, body = shop.get_order(order_id), "We are sorry for the trouble."
    if order.total > 200:
        run.ask()
    if order.total >= 50:
        voucher = shop.issue_voucher(order.customer_email, 20 if order.total > 200 else 5)
        body = Holding(voucher["code"])
    shop.send_email(order.customer_email, "With our apologies", body)


cases.lacking(shop, "customs-notice", "broker, address, recipient")
