"""The child process of `isolation.py`: it makes one call, and exits.

Usage: `python -m runner.execution.calls.tool_process REPLIES_FD < REQUEST`
"""

import json
import os
import sys
import threading
from dataclasses import asdict
from operator import itemgetter

from runner.common.errors import InputError
from runner.common.log_capture import capture_logging
from runner.common.logs import current_attempt, log_to_stderr
from runner.common.masking import Secrets
from runner.common.settings import Settings
from runner.common.text import storable
from runner.execution.calls.call import Result
from runner.execution.calls.isolated_blobs import call_from
from runner.execution.calls.masked_output import mask_output
from runner.execution.calls.memory_guard import prefer_as_oom_victim
from runner.tools import ToolContext, load_registry
from runner.tools.celery_app import share_celery_app
from runner.tools.open_resources import resources


def main(replies_fd: int) -> None:
    prefer_as_oom_victim()
    request = json.load(sys.stdin)
    replies, replying = os.fdopen(replies_fd, "w"), threading.Lock()

    def reply(**message: object) -> None:
        with replying:
            print(json.dumps(message), file=replies, flush=True)

    try:
        settings = Settings.load()
        mask_output(Secrets())
        log_to_stderr(settings)
        current_attempt.set(itemgetter("run_id", "step_id", "attempt")(request["context"]))
        tool = load_registry(settings, only_for=request["tool"]).get(request["tool"])
        share_celery_app()
    except InputError as error:
        result = Result("failed", error=storable(str(error)), harmless=True)
    else:
        ctx = ToolContext(
            **request["context"],
            on_log=lambda message: reply(log=message),
            on_record=lambda *record: reply(record=record),
            on_progress=lambda *amounts: reply(progress=amounts),
            on_model_call=lambda *tokens: reply(tokens=tokens),
        )
        capture_logging(ctx.on_record, lambda: [tool.function.__module__])
        reply(started=True)
        result = call_from(request, tool, ctx, settings).run()
    reply(result=asdict(result))


if __name__ == "__main__":
    main(int(sys.argv[1]))
    resources.close()
    sys.stdout.flush()
    os._exit(0)  # Threads that the tool left running must not delay its result.
