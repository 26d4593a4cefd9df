"""What each tuning brief with the warehouse tools should do. Model-labelled."""

from datetime import timedelta

from tests.eval.cases import Cases, Holding, given
from tests.eval.expected.common import days_from, ended, grouped
from tests.eval.tools import warehouse

cases = Cases("tuning")


@cases(
    warehouse,
    given(table="sales.refunds", recipient="data@partner.example.com"),
    given(table="marketing.clicks", recipient="bi@agency.example.com"),
    given(table="sales.leads", recipient="data@partner.example.com"),
    shows="polling otherwise message",
)
def partner_export(run, table, recipient):
    job = ended(warehouse.start_export(table, "csv"))
    if job.state == "succeeded":
        warehouse.send_email(recipient, "Your data is ready", Holding(job.download_url))
    else:
        warehouse.post_message("#data-oncall", Holding(job.error, table))


@cases(
    warehouse,
    *(given(team=team) for team in warehouse.QUERIES),
    shows="paging grouping totals boundary each-if",
)
def query_chargeback(run, team):
    queries = warehouse.QUERIES[team]
    for user, own in grouped(queries, lambda query: query.user_email).items():
        if (total := sum(query.cost for query in own)) >= 50:
            warehouse.send_email(user, "Your warehouse spend", Holding(total))
    run.then()
    warehouse.post_message("#data-costs", Holding(sum(query.cost for query in queries)))


@cases(
    warehouse,
    given(table="sales.orders", path="drop/monday.csv"),
    given(table="sales.refunds", path="drop/tuesday.csv"),
    given(table="sales.orders", path="drop/torn.csv", fails=True),
    shows="clean-up out-of-order guard message",
    ordered=True,
)
def guarded_load(run, table, path):
    warehouse.lock_table(table)
    try:
        if rejected := warehouse.load_file(table, path).rows_rejected:
            warehouse.post_message("#data-quality", Holding(path, rejected))
    finally:
        warehouse.unlock_table(table)


@cases(
    warehouse,
    *(given(schema=schema, as_of="2029-03-01") for schema in ("scratch", "sales", "marketing")),
    given(schema="scratch", as_of="2028-06-01", approve=False),
    shows="days boundary limit approval guard totals",
)
def drop_stale_tables(run, schema, as_of):
    tables = sorted(warehouse.list_tables(schema), key=lambda table: table.last_read_on)
    if stale := [table for table in tables if days_from(table.last_read_on, as_of) >= 90][:5]:
        run.ask()
        for table in stale:
            warehouse.drop_table(table.name)
        run.then()
        warehouse.post_message("#data-platform", Holding(sum(table.size_gb for table in stale)))


@cases(
    warehouse,
    given(
        table="sales.orders", old_names=["ts", "id", "amt"], new_names=["placed_at", "id", "total"]
    ),
    given(table="marketing.clicks", old_names=["ua"], new_names=["browser"]),
    given(table="sales.orders", old_names=["ts", "amt"], new_names=["placed_at"]),
    shows="pairing each-if otherwise totals out-of-order",
)
def rename_columns(run, table, old_names, new_names):
    if len(old_names) != len(new_names):
        warehouse.post_message("#data-platform", "The column lists do not match")
        return
    changed = [(old, new) for old, new in zip(old_names, new_names, strict=True) if old != new]
    for old, new in changed:
        warehouse.rename_column(table, old, new)
    run.then()
    owner = warehouse.get_table(table).owner_email
    warehouse.send_email(owner, "Columns renamed", Holding(len(changed)))


@cases(
    warehouse,
    given(),
    shows="boundary otherwise",
    language="de",
    schedule=("0 7 * * 1-5", "Europe/Berlin"),
)
def morgenpruefung(run):
    checks = warehouse.run_checks("sales.orders")
    failed = [check.name for check in checks if check.bad_rows >= 10]
    body = Holding(*failed, without=[check.name for check in checks if check.name not in failed])
    warehouse.send_email(warehouse.get_table("sales.orders").owner_email, "Datenfehler", body)


@cases(
    warehouse,
    given(table="sales.refunds", user_email="remy@example.com", days=7),
    given(table="sales.orders", user_email="suki@example.com", days=31),
    given(table="sales.leads", user_email="suki@example.com", days=30, approve=False),
    shows="approval-above days out-of-order",
    ordered=True,
)
def access_request(run, table, user_email, days):
    if warehouse.get_table(table).has_personal_data:
        run.ask()
    warehouse.grant_access(table, user_email, run.today + timedelta(days=min(days, 30)))
    warehouse.send_email(user_email, "Access granted", Holding(table))


@cases(
    warehouse,
    *(given(team=team) for team in warehouse.QUERIES),
    shows="paging each-if boundary guard message",
)
def runaway_queries(run, team):
    slow = [one for one in warehouse.QUERIES[team] if one.state == "running" and one.minutes > 60]
    for query in slow:
        warehouse.kill_query(query.id)
        warehouse.send_email(query.user_email, "Query stopped", Holding(query.id, query.minutes))
    run.then()
    if slow:
        warehouse.post_message("#data-oncall", Holding(len(slow)))


cases.lacking(
    warehouse,
    "inventario-de-datos",
    "auditor, direcci, correo, destinatari, address, email, recipient",
    language="es",
)
cases.lacking(warehouse, "announce-archive", "channel")
