"""Running servers: backups, logs, releases and alerts."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

from runner import tool
from tests.eval.ledger import effect, look_up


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


_CLUSTERS = {"edge": ["edge-1", "edge-2", "edge-3"], "batch": ["batch-a", "batch-b"]}
_DISK_PERCENT = {"edge-1": 41, "edge-2": 93, "edge-3": 12, "batch-a": 77, "batch-b": 58}
_RELEASES = {
    "checkout": Release(version="4.2.0", changelog="Adds gift cards."),
    "search": Release(version="1.19.3", changelog="Mends accents in queries."),
}


@tool
def list_hosts(cluster: str) -> list[Host]:
    """List the machines of a cluster."""
    names = look_up(_CLUSTERS, cluster)
    return [Host(name=name, ip_address=f"192.0.2.{n}") for n, name in enumerate(names, 1)]


@tool
def disk_usage(host: str) -> int:
    """Report how full a machine's disk is, in percent."""
    return look_up(_DISK_PERCENT, host)


@tool
def fetch_logs(service: str, day: date) -> Logs:
    """Collect one day of a service's logs into a local file, and count the errors in them."""
    errors = look_up({"checkout": 300, "search": 4}, service) + day.day
    return Logs(path=f"/var/tmp/{service}-{day}.log", error_count=errors)


@tool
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
