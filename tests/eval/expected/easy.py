"""What each easy brief should do, as plain Python. Model-labelled."""

from tests.eval.cases import Cases, Holding, given
from tests.eval.tools import billing, helpdesk, ops, shop

cases = Cases("easy")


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


@cases(
    shop,
    given(order_id="A-101", reason="wrong colour"),
    given(order_id="B-201", reason="found it cheaper"),
    given(order_id="A-101", reason="too slow", approve=False),
)
def shop_1(run, order_id, reason):
    run.ask()
    shop.cancel_order(order_id, reason)
    shop.refund_order(order_id, shop.get_order(order_id).total)


@cases(shop, given(order_id="A-101"), given(order_id="B-201"))
def shop_2(run, order_id):
    order = shop.get_order(order_id)
    shop.send_email(order.customer_email, "We are sorry", run.agent(about=order.note))
    shop.refund_order(order_id, 10)


@cases(shop, given(sku="MUG-1", quantity=600), given(sku="RUG-9", quantity=35))
def shop_3(run, sku, quantity):
    purchase = shop.order_from_supplier(sku, shop.get_stock(sku).supplier, quantity)
    shop.send_email("warehouse@example.com", "Delivery expected", Holding(purchase.number))


@cases(billing, given(region="europe"), given(region="pacific"))
def billing_1(run, region):
    for invoice in billing.list_overdue_invoices(region, 14):
        billing.send_reminder(invoice["id"])
        billing.send_invoice(invoice["id"], "collections@example.com")


@cases(
    billing,
    given(customer_id="C-12", allowance=10_000),
    given(customer_id="C-12", allowance=50_000),
    given(customer_id="C-7", allowance=1_000),
)
def billing_2(run, customer_id, allowance):
    usage = billing.get_usage(customer_id, run.yesterday)
    if usage["api_calls"] > allowance:
        billing.create_invoice(customer_id, 25, "Overage")
    billing.post_journal_entry("metered-revenue", usage["cost"])


@cases(billing, given(customer_id="C-7"), given(customer_id="C-12"))
def billing_3(run, customer_id):
    invoice = billing.create_invoice(customer_id, 199, "Setup fee")
    billing.send_invoice(invoice["id"], billing.get_customer(customer_id)["email"])
    billing.post_journal_entry("onboarding", invoice["amount"])


@cases(ops, given(cluster="edge"), given(cluster="batch"))
def ops_1(run, cluster):
    for host in ops.list_hosts(cluster):
        ops.restart_host(host.name)
    ops.post_message("#infra", "Reboots finished")


@cases(ops, given(service="checkout", bucket="vault"), given(service="search", bucket="attic"))
def ops_2(run, service, bucket):
    url = ops.upload_file(ops.fetch_logs(service, run.yesterday).path, bucket)
    ops.post_message("#audit", Holding(url))


@cases(
    ops,
    given(service="checkout", database="orders"),
    given(service="search", database="accounts"),
    ordered=True,
)
def ops_3(run, service, database):
    backup = ops.backup_database(database)
    deployment = ops.deploy(service, ops.latest_release(service).version, "staging")
    ops.post_message("#qa", Holding(deployment.url))
    ops.open_incident("Staging refreshed", "low")
    return backup.path


@cases(helpdesk, given(ticket_id="T-11"), given(ticket_id="T-21"), given(ticket_id="T-22"))
def helpdesk_1(run, ticket_id):
    if helpdesk.get_ticket(ticket_id).hours_open > 48:
        helpdesk.set_priority(ticket_id, "high")
    helpdesk.add_tag(ticket_id, "reviewed")


@cases(
    helpdesk,
    given(ticket_id="T-11"),
    given(ticket_id="T-21"),
    given(ticket_id="T-21", approve=False),
)
def helpdesk_2(run, ticket_id):
    helpdesk.add_tag(ticket_id, "stale")
    run.ask()
    helpdesk.close_ticket(ticket_id)
    helpdesk.send_survey(helpdesk.get_ticket(ticket_id).requester_email)


@cases(helpdesk, given(ticket_id="T-11"), given(ticket_id="T-21"))
def helpdesk_3(run, ticket_id):
    account = helpdesk.find_account(helpdesk.get_ticket(ticket_id).requester_email)
    helpdesk.assign_ticket(ticket_id, account.manager)
    helpdesk.reply_to_ticket(ticket_id, "Your account manager will be in touch.")
