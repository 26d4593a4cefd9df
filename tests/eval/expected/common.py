"""What several references need."""

from collections import defaultdict
from datetime import date

from tests.eval.tools import warehouse

THRESHOLD = "threshold, limit, cut-off, cutoff, how many, how much, maximum, minimum"
"""Words that a question about any missing boundary might use."""


def days_from(start, end):
    return (date.fromisoformat(str(end)) - date.fromisoformat(str(start))).days


def number(amount):
    return float(amount.replace(",", ""))


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def ended(job):
    while job.state in ("queued", "running"):
        job = warehouse.get_job(job.id)
    return job
