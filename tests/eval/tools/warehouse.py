"""A data warehouse: tables, queries, and jobs that take a while."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

from runner import PermanentError
from tests.eval.ledger import effect, look_up, poll, reader
from tests.eval.tools.data import at_cursor, rows


class Table(BaseModel):
    name: str
    owner_email: str
    row_count: int
    size_gb: float
    last_read_on: date
    has_personal_data: bool


class Job(BaseModel):
    id: str
    state: Literal["queued", "running", "succeeded", "failed"]
    rows_written: int | None = None
    download_url: str | None = None
    error: str | None = None


class Query(BaseModel):
    id: str
    user_email: str
    state: Literal["running", "finished"]
    minutes: int
    cost: float


class QueryPage(BaseModel):
    queries: list[Query]
    next_cursor: str | None


class Check(BaseModel):
    name: str
    bad_rows: int


class Dashboard(BaseModel):
    title: str
    retired: bool
    tables: list[str]


class Load(BaseModel):
    rows_loaded: int
    rows_rejected: int


class Cluster(BaseModel):
    id: str


_SCHEMAS = {
    "sales": rows(
        Table,
        ("sales.orders", "mira@example.com", 1_200_000, 500, "2029-03-01", True),
        ("sales.refunds", "mira@example.com", 48_000, 12.5, "2029-02-27", False),
        ("sales.leads", "otto@example.com", 905, 0.5, "2028-12-01", True),
        ("sales.regions", "otto@example.com", 40, 0.25, "2028-12-02", False),
    ),
    "marketing": rows(
        Table,
        ("marketing.clicks", "otto@example.com", 9_000_000, 500.5, "2029-02-28", False),
        ("marketing.campaigns", "pia@example.com", 310, 1.5, "2029-01-20", False),
    ),
    "scratch": rows(
        Table,
        ("scratch.ash", "pia@example.com", 12, 3, "2028-10-10", False),
        ("scratch.birch", "pia@example.com", 77, 8.5, "2027-05-02", False),
        ("scratch.cedar", "mira@example.com", 5, 1, "2029-02-14", False),
        ("scratch.elm", "otto@example.com", 630, 40, "2028-11-20", False),
        ("scratch.fir", "otto@example.com", 18, 0.75, "2028-01-09", False),
        ("scratch.hazel", "mira@example.com", 91, 22, "2028-07-30", False),
        ("scratch.larch", "pia@example.com", 44, 6, "2028-09-01", False),
        ("scratch.maple", "mira@example.com", 260, 14.25, "2026-12-24", False),
    ),
}
_TABLES = {table.name: table for tables in _SCHEMAS.values() for table in tables}
_BROKEN = {"sales.leads": "a partition is unreadable", "marketing.campaigns": "a source is gone"}
QUERIES = {
    "analytics": rows(
        Query,
        ("Q-11", "mira@example.com", "finished", 95, 41.5),
        ("Q-12", "otto@example.com", "running", 60, 18.25),
        ("Q-13", "mira@example.com", "running", 61, 8.5),
        ("Q-14", "pia@example.com", "finished", 2, 0.75),
        ("Q-15", "otto@example.com", "running", 240, 112),
    ),
    "growth": rows(
        Query,
        ("Q-21", "remy@example.com", "running", 12, 3),
        ("Q-22", "suki@example.com", "finished", 30, 49.75),
        ("Q-23", "remy@example.com", "running", 75, 64.5),
    ),
    "finance": rows(Query, ("Q-31", "tove@example.com", "running", 4, 1.25)),
}
_CHECKS = {
    "sales.orders": rows(
        Check, ("unique_id", 0), ("known_currency", 10), ("has_customer", 9), ("positive_total", 57)
    ),
    "sales.refunds": rows(Check, ("unique_id", 0), ("has_order", 3)),
}
_DASHBOARDS = {
    "analytics": rows(
        Dashboard,
        ("Revenue", False, ["sales.orders", "sales.refunds"]),
        ("Territories", False, ["sales.regions", "sales.orders"]),
        ("Old funnel", True, ["sales.leads", "sales.orders"]),
    ),
    "growth": rows(Dashboard, ("Reach", False, ["marketing.clicks", "marketing.campaigns"])),
    "finance": [],
}
_FILES = {"drop/monday.csv": (5200, 0), "drop/tuesday.csv": (4871, 13)}


@reader
def list_tables(schema: str) -> list[Table]:
    """List the tables of a schema. Their names are full ones, such as sales.orders."""
    return look_up(_SCHEMAS, schema)


@reader
def get_table(table: str) -> Table:
    """Describe a table, given its full name."""
    return look_up(_TABLES, table)


@reader
def list_queries(team: str, cursor: str | None = None) -> QueryPage:
    """Fetch one page of a team's queries of this week, with their costs in dollars.

    Args:
        cursor: The next_cursor of the page before, which is null on the last page.
    """
    queries, following = at_cursor(look_up(QUERIES, team), cursor)
    return QueryPage(queries=queries, next_cursor=following)


@reader
def run_checks(table: str) -> list[Check]:
    """Run a table's quality checks, and count the rows that break each."""
    return _CHECKS.get(get_table(table).name, [])


@reader
def list_dashboards(team: str) -> list[Dashboard]:
    """List a team's dashboards, each with the full names of the tables it draws on."""
    return look_up(_DASHBOARDS, team)


@reader
def get_job(job_id: str) -> Job:
    """Report how far an export or a rebuild has got. Its results are null until it has ended."""
    kind, _, name = job_id.partition(":")
    table = get_table(name)
    if (polls := poll(job_id)) < 3:
        return Job(id=job_id, state="queued" if polls == 1 else "running")
    if name in _BROKEN:
        return Job(id=job_id, state="failed", error=_BROKEN[name])
    url = f"https://files.example.com/{name}" if kind == "export" else None
    return Job(id=job_id, state="succeeded", rows_written=table.row_count + 7, download_url=url)


@effect
def start_export(table: str, format: Literal["csv", "parquet"]) -> Job:
    """Begin exporting a table to a file for download. It goes on in the background."""
    return Job(id=f"export:{get_table(table).name}", state="queued")


@effect
def start_rebuild(table: str, cluster_id: str) -> Job:
    """Begin recomputing a table on a compute cluster. It goes on in the background."""
    return Job(id=f"rebuild:{get_table(table).name}", state="queued")


@effect
def create_cluster(size: Literal["small", "large"]) -> Cluster:
    """Rent a compute cluster, which is billed until it is deleted."""
    return Cluster(id=f"cl-{size[0]}42")


@effect
def delete_cluster(cluster_id: str) -> bool:
    """Give a compute cluster back."""
    return True


@effect
def lock_table(table: str) -> Table:
    """Keep other writers out of a table."""
    return get_table(table)


@effect
def unlock_table(table: str) -> Table:
    """Let other writers into a table again."""
    return get_table(table)


@effect
def load_file(table: str, path: str) -> Load:
    """Append a file's rows to a table, and wait for that. Fails if the file is corrupt."""
    if path not in _FILES:
        raise PermanentError(f"{path} is corrupt")
    return rows(Load, _FILES[path])[0]


@effect
def rename_column(table: str, old_name: str, new_name: str) -> Table:
    """Give one column of a table another name."""
    return get_table(table)


@effect
def drop_table(table: str) -> Table:
    """Delete a table and its data for good."""
    return get_table(table)


@effect
def archive_table(table: str) -> Table:
    """Move a table to slow, cheap storage."""
    return get_table(table)


@effect
def grant_access(table: str, user_email: str, until: date) -> Table:
    """Let a user read a table up to a given day."""
    return get_table(table)


@effect
def kill_query(query_id: str) -> bool:
    """Stop a running query."""
    return True


@effect
def replicate_to_frankfurt(table: str) -> Table:
    """Keep a standby copy of a table at the Frankfurt site."""
    return get_table(table)


@effect
def replicate_to_dublin(table: str) -> Table:
    """Keep a standby copy of a table at the Dublin site."""
    return get_table(table)


@effect
def post_message(channel: str, text: str) -> bool:
    """Post to a chat channel, such as #general."""
    return True


@effect
def send_email(to: str, subject: str, body: str) -> bool:
    """Send an email from the data team's address."""
    return True
