"""What each tuning brief should do, as plain Python. Model-labelled."""

from tests.eval.cases import Cases, Holding, given
from tests.eval.tools import billing, helpdesk, ops, shop

cases = Cases("tuning")


@cases(shop, given(order_id="A-101"), given(order_id="B-201"))
def ship_order(run, order_id):
    order = shop.get_order(order_id)
    quote = shop.quote_shipping(order.country, order.weight_kg)
    label = shop.buy_label(order_id, quote.carrier)
    body = Holding(label.tracking_number)
    shop.send_email(order.customer_email, "Your parcel is on its way", body)


@cases(shop, given(store="outlet"), given(store="flagship"))
def clear_unpaid_orders(run, store):
    for order in shop.list_orders(store, "unpaid"):
        shop.cancel_order(order.id, "payment not received")
    shop.send_email("sales@example.com", "Unpaid orders cleared", store)


@cases(shop, given(sku="MUG-1"), given(sku="LAMP-4"), given(sku="RUG-9"))
def restock(run, sku):
    stock = shop.get_stock(sku)
    if stock.on_hand < 20:
        shop.order_from_supplier(sku, stock.supplier, 150)
    shop.send_email("buying@example.com", "Stock checked", sku)


@cases(billing, given(customer_id="C-7"), given(customer_id="C-12"))
def bill_daily_usage(run, customer_id):
    usage = billing.get_usage(customer_id, run.yesterday)
    invoice = billing.create_invoice(customer_id, usage["cost"], "Daily usage")
    billing.send_invoice(invoice["id"], billing.get_customer(customer_id)["email"])


@cases(
    billing,
    given(invoice_id="INV-31", reason="bankrupt"),
    given(invoice_id="INV-58", reason="cannot be traced"),
    given(invoice_id="INV-32", reason="disputed", approve=False),
)
def bad_debt(run, invoice_id, reason):
    run.ask()
    billing.write_off_invoice(invoice_id, reason)
    billing.post_journal_entry("bad-debts", billing.get_invoice(invoice_id)["amount"])


@cases(billing, given(customer_id="C-7", fee=400), given(customer_id="C-12", fee=1250))
def consulting_invoice(run, customer_id, fee):
    amount = billing.convert_currency(fee, "USD", billing.get_customer(customer_id)["currency"])
    invoice = billing.create_invoice(customer_id, amount, "Consulting")
    billing.send_invoice(invoice["id"], "accounts@example.com")


@cases(ops, given(database="orders"), given(database="accounts"))
def nightly_backup(run, database):
    url = ops.upload_file(ops.backup_database(database).path, "cold-storage")
    ops.post_message("#backups", Holding(url))


@cases(
    ops,
    given(service="checkout", limit=100),
    given(service="checkout", limit=500),
    given(service="search", limit=2),
)
def error_watch(run, service, limit):
    logs = ops.fetch_logs(service, run.yesterday)
    if logs.error_count > limit:
        ops.open_incident("Too many errors", "high")
    ops.post_message("#ops", Holding(logs.path))


@cases(
    ops,
    given(service="checkout"),
    given(service="search"),
    given(service="search", approve=False),
    ordered=True,
)
def go_live(run, service):
    release = ops.latest_release(service)
    ops.deploy(service, release.version, "staging")
    run.ask()
    ops.deploy(service, release.version, "production")
    ops.post_message("#releases", Holding(release.changelog))


@cases(helpdesk, given(ticket_id="T-11", team="platform"), given(ticket_id="T-21", team="payments"))
def escalate(run, ticket_id, team):
    engineer = helpdesk.who_is_on_call(team)
    helpdesk.assign_ticket(ticket_id, engineer)
    helpdesk.set_priority(ticket_id, "urgent")
    helpdesk.add_tag(ticket_id, "escalated")
    helpdesk.reply_to_ticket(ticket_id, "An engineer is looking into this.")
    return engineer


@cases(helpdesk, given(queue="hardware"), given(queue="software"))
def tidy_queue(run, queue):
    for ticket in helpdesk.search_tickets(queue, "solved"):
        helpdesk.close_ticket(ticket.id)
        helpdesk.send_survey(ticket.requester_email)


@cases(helpdesk, given(ticket_id="T-11"), given(ticket_id="T-21"))
def first_response(run, ticket_id):
    answer = run.agent(about=helpdesk.get_ticket(ticket_id).message)
    helpdesk.reply_to_ticket(ticket_id, answer)
    helpdesk.add_tag(ticket_id, "first-response")
