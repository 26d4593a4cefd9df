"""The shop's own tests. They need no worker, no broker and no Redis of yours."""

from datetime import timedelta

ORDER = {"order": "1001", "product": "mug", "quantity": 2}


def test_a_paid_order_gets_its_invoice_through_an_outage(briefrun):
    briefrun.replace("render_invoice", returns="the invoice")
    briefrun.fail("render_invoice", ConnectionError(), times=2)
    briefrun.send("payment", key="1001", after="2h")

    run = briefrun.run("order.md", ORDER)

    assert run.output == "the invoice"
    assert run.calls_to("render_invoice") == [{"order": "1001", "cents": 1200}] * 3


def test_an_order_that_is_never_paid_fails_after_three_days(briefrun):
    run = briefrun.run("order.md", ORDER)

    assert run.status == "failed"
    assert run.elapsed >= timedelta(days=3)
    assert run.calls_to("render_invoice") == []


def test_only_what_is_sold_out_is_listed(briefrun):
    briefrun.replace("fetch_stock", returns=[{"sku": "A", "units": 3}, {"sku": "B", "units": 0}])
    briefrun.replace("store_stock", returns=2)

    run = briefrun.run("nightly-stock.md")

    assert run.output.read() == b"B\r\n"
