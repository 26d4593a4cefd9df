"""Running servers: backups, logs, releases and alerts."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

from tests.eval.ledger import effect, look_up, poll, reader
from tests.eval.tools.data import rows


class Backup(BaseModel):
    path: str
    size_mb: int


class Logs(BaseModel):
    path: str
    error_count: int


class Release(BaseModel):
    version: str
    changelog: str


class Deployment(BaseModel):
    id: str
    url: str


class Host(BaseModel):
    name: str
    ip_address: str


class Incident(BaseModel):
    id: str
    url: str


class SmokeTest(BaseModel):
    id: str
    finished: bool
    failures: list[str]


class Snapshot(BaseModel):
    id: str
    taken_on: date
    size_gb: float
    pinned: bool


class Certificate(BaseModel):
    domain: str
    expires_on: date
    managed_by_us: bool


_CLUSTERS = {"edge": ["edge-1", "edge-2", "edge-3"], "batch": ["batch-a", "batch-b"]}
_DISK_PERCENT = {"edge-1": 41, "edge-2": 93, "edge-3": 12, "batch-a": 77, "batch-b": 58}
_RELEASES = {
    "checkout": Release(version="4.2.0", changelog="Adds gift cards."),
    "search": Release(version="1.19.3", changelog="Mends accents in queries."),
}
_FAILURES = {"checkout": [], "search": ["empty_query", "slow_suggestions"]}
_SNAPSHOTS = {
    "orders": rows(
        Snapshot,
        ("snap-oak", "2029-02-01", 80.5, False),
        ("snap-yew", "2029-02-26", 83, False),
        ("snap-ivy", "2028-12-31", 71, True),
        ("snap-fig", "2029-02-28", 84, True),
        ("snap-gum", "2029-01-15", 76.25, False),
        ("snap-bay", "2029-02-20", 82, False),
    ),
    "accounts": rows(
        Snapshot,
        ("snap-red", "2029-02-27", 9.5, False),
        ("snap-tan", "2029-01-30", 8.75, False),
        ("snap-sky", "2029-02-13", 9, False),
        ("snap-jet", "2029-02-06", 9, False),
    ),
    "wiki": rows(Snapshot, ("snap-one", "2029-02-25", 1, False)),
}
_CERTIFICATES = {
    "edge": rows(
        Certificate,
        ("shop.example.com", "2029-03-22", True),
        ("blog.example.com", "2029-03-23", True),
        ("pay.example.com", "2029-03-05", False),
        ("old.example.com", "2029-02-25", True),
    ),
    "batch": rows(
        Certificate,
        ("jobs.example.com", "2029-04-10", True),
        ("etl.example.com", "2029-09-01", False),
    ),
}


@reader
def list_hosts(cluster: str) -> list[Host]:
    """List the machines of a cluster."""
    names = look_up(_CLUSTERS, cluster)
    return [Host(name=name, ip_address=f"192.0.2.{n}") for n, name in enumerate(names, 1)]


@reader
def disk_usage(host: str) -> int:
    """Report how full a machine's disk is, in percent."""
    return look_up(_DISK_PERCENT, host)


@reader
def fetch_logs(service: str, day: date) -> Logs:
    """Collect one day of a service's logs into a local file, and count the errors in them."""
    errors = look_up({"checkout": 300, "search": 4}, service) + day.day
    return Logs(path=f"/var/tmp/{service}-{day}.log", error_count=errors)


@reader
def latest_release(service: str) -> Release:
    """Find the newest published release of a service."""
    return look_up(_RELEASES, service)


@effect
def backup_database(database: str) -> Backup:
    """Dump a database to a local file."""
    size = look_up({"orders": 830, "accounts": 96}, database)
    return Backup(path=f"/var/backups/{database}.dump", size_mb=size)


@effect
def upload_file(path: str, bucket: str) -> str:
    """Copy a local file to a storage bucket, and return its URL there."""
    return f"s3://{bucket}/{path.rpartition('/')[2]}"


@effect
def deploy(service: str, version: str, environment: Literal["staging", "production"]) -> Deployment:
    """Roll out a version of a service."""
    return Deployment(id=f"{service}-{version}", url=f"https://{service}.{environment}.example.com")


@effect
def restart_host(host: str) -> bool:
    """Reboot a machine, given its name, and wait until it is back."""
    return look_up(_DISK_PERCENT, host) < 100


@effect
def open_incident(title: str, severity: Literal["low", "medium", "high"]) -> Incident:
    """Open an incident in the tracker."""
    number = f"INC-{len(title)}"
    return Incident(id=number, url=f"https://status.example.com/{number}")


@effect
def post_message(channel: str, text: str) -> bool:
    """Post to a chat channel, such as #general."""
    return True


@effect
def set_maintenance_page(service: str, shown: bool) -> bool:
    """Put a service's maintenance page up, or take it down."""
    return shown


@effect
def start_smoke_test(service: str) -> SmokeTest:
    """Begin a service's smoke test in staging. It goes on in the background."""
    return SmokeTest(id=f"smoke-{service}", finished=False, failures=[])


@reader
def get_smoke_test(test_id: str) -> SmokeTest:
    """Report on a smoke test. The names of its failed checks appear once it has finished."""
    failures = look_up(_FAILURES, test_id.removeprefix("smoke-"))
    finished = poll(test_id) >= 3
    return SmokeTest(id=test_id, finished=finished, failures=failures if finished else [])


@reader
def list_snapshots(database: str) -> list[Snapshot]:
    """List a database's disk snapshots, unsorted."""
    return look_up(_SNAPSHOTS, database)


@effect
def delete_snapshot(snapshot_id: str) -> bool:
    """Delete a disk snapshot for good."""
    return True


@reader
def list_certificates(cluster: str) -> list[Certificate]:
    """List the TLS certificates that a cluster serves."""
    return look_up(_CERTIFICATES, cluster)


@effect
def renew_certificate(domain: str) -> bool:
    """Get a fresh TLS certificate for a domain, and install it."""
    return True
