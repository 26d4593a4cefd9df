"""What the unseen briefs should do. Model-labelled. Do not read this while tuning the compiler."""

from tests.eval.cases import Cases, Holding, given
from tests.eval.expected.common import ended
from tests.eval.tools import warehouse

cases = Cases("unseen")


@cases(
    warehouse,
    *(given(table=table) for table in ("sales.orders", "sales.refunds", "marketing.campaigns")),
    shows="polling clean-up boundary otherwise message",
    ordered=True,
)
def warehouse_1(run, table):
    size = "large" if warehouse.get_table(table).size_gb >= 500 else "small"
    cluster = warehouse.create_cluster(size)
    job = ended(warehouse.start_rebuild(table, cluster.id))
    warehouse.post_message("#data-builds", Holding(table, job.error or job.rows_written))
    warehouse.delete_cluster(cluster.id)


@cases(
    warehouse,
    given(team="analytics", user_email="yara@example.com", until="2029-06-30"),
    given(team="growth", user_email="zed@example.com", until="2029-12-31"),
    given(team="finance", user_email="zed@example.com", until="2029-12-31"),
    shows="flattening totals guard",
)
def warehouse_2(run, team, user_email, until):
    live = [board for board in warehouse.list_dashboards(team) if not board.retired]
    if tables := sorted({table for board in live for table in board.tables}):
        for table in tables:
            warehouse.grant_access(table, user_email, until)
        run.then()
        warehouse.send_email(user_email, "Welcome aboard", Holding(len(tables)))


@cases(warehouse, given(), shows="paging limit totals", schedule=("30 16 * * 5", "Europe/London"))
def warehouse_3(run):
    queries = sorted(warehouse.QUERIES["analytics"], key=lambda query: -query.cost)
    ids, total = [query.id for query in queries], sum(query.cost for query in queries)
    warehouse.post_message("#analytics", Holding(*ids[:3], total, without=ids[3:]))


@cases(
    warehouse,
    given(table="sales.orders"),
    given(table="marketing.clicks"),
    given(table="marketing.clicks", approve=False),
    shows="approval-above boundary out-of-order message",
    language="es",
    ordered=True,
)
def warehouse_5(run, table):
    found = warehouse.get_table(table)
    if found.size_gb > 500:
        run.ask()
    warehouse.archive_table(table)
    warehouse.send_email(found.owner_email, "Tabla archivada", Holding(table, found.size_gb))


cases.lacking(warehouse, "warehouse-4", "site, frankfurt, dublin, location, region")
