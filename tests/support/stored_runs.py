"""Comparing copies of a run."""

import json

_ABOUT_THE_COPY = ("checkpoint", "saved", "lastChange", "isUnsaved", "wasEvicted")


def contents(snapshot):
    """Its fields, without what the header says about copying them."""
    header = json.loads(snapshot.fields["run"])
    return snapshot.fields | {"run": {k: v for k, v in header.items() if k not in _ABOUT_THE_COPY}}
