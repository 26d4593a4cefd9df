"""A script for a model that reads pages in order, and that refuses long requests."""

import json
import re

from tests.support import told
from tests.support.model_server import call, fail

TASK = "Read the pages in order."


class SmallContext:
    """It knows how far it has come only from what a request shows it."""

    def __init__(self, pages, size):
        self._pages, self._size = pages, size
        self.accepted, self.refusals = [], 0

    def __call__(self, request):
        if len(json.dumps(request["messages"])) > self._size:
            self.refusals += 1
            return fail(400, "This model's maximum context length is exceeded.")
        self.accepted.append(request)
        seen = sorted({int(n) for n in re.findall(r"<page (\d+)>", told(request))})
        if "tools" not in request:
            return "I have read " + " ".join(f"<page {n}>" for n in seen)
        missing = [n for n in range(1, self._pages + 1) if n not in seen]
        return call("page", n=missing[0]) if missing else f"read {len(seen)}"
