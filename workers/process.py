"""One worker process, started by the supervisor or by a command that waits for a run."""

import argparse
import os
import signal
import sys
import threading
from contextlib import suppress

from runner.common.logs import log_to_stderr
from runner.common.processes import collect_garbage_less_often, die_with, signal_when_orphaned

EXIT_WAIT = 1


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--id", required=True)
    parser.add_argument("--parent", type=int, required=True)
    parser.add_argument("--queues", required=True)
    parser.add_argument("--concurrency", type=int)
    parser.add_argument("--temporary", action="store_true")
    parser.add_argument("--reload", action="store_true")
    parser.add_argument("--serving-fd", type=int, help="written to when this process makes way")
    return parser.parse_args()


def main() -> int:
    collect_garbage_less_often()
    arguments = parse_arguments()
    # A terminal sends Ctrl-C to the whole group, but it is meant for the supervisor alone.
    # A signal that is ignored, rather than handled, would stay ignored in programs that tools
    # start.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if arguments.temporary:
        signal_when_orphaned(arguments.parent, signal.SIGTERM)
    else:
        die_with(arguments.parent)
    serving = None if arguments.serving_fd is None else os.fdopen(arguments.serving_fd, "wb", 0)
    if serving:
        os.set_inheritable(serving.fileno(), False)

    from celery.app.trace import setup_worker_optimizations
    from celery.worker import state

    from workers.celery import app, settings

    log_to_stderr(settings, arguments.id)

    def make_way() -> None:
        if serving:
            with suppress(OSError, ValueError), serving:  # It may have been closed already.
                serving.write(b".")

    def drain(*_: object) -> None:
        app.service.drain()
        state.should_stop = 0  # Celery's event loop ends with this exit status.
        make_way()

    if arguments.temporary:
        # Celery notices a shutdown only between two polls, and a command is waiting for it.
        app.conf.broker_transport_options["polling_interval"] = 0.1
    # This is what `celery worker` does, without its banner and its signal handlers.
    setup_worker_optimizations(app)
    options = {
        "id": arguments.id,
        "temporary": arguments.temporary,
        "is_supervised": bool(serving),
        "reload": arguments.reload,
        "replace": drain,
    }
    try:
        worker = app.WorkController(
            queues=arguments.queues, concurrency=arguments.concurrency, briefrun=options
        )
    except SystemExit as ending:
        if not ending.code:  # Its tools had a fault, and it is time to try them again.
            make_way()
        raise
    signal.signal(signal.SIGTERM, drain)
    worker.start()
    # Python would wait for ever on a thread pool that an abandoned call is stuck in.
    deadline = threading.Timer(EXIT_WAIT, os._exit, [worker.exitcode or 0])
    deadline.daemon = True
    deadline.start()
    return int(worker.exitcode or 0)


if __name__ == "__main__":
    sys.exit(main())
