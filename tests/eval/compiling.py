"""Compiling tasks side by side, for a model that is slow but takes many requests at once."""

import os
import threading
import time
from contextlib import ExitStack, contextmanager
from itertools import islice
from queue import SimpleQueue
from tempfile import TemporaryDirectory

from runner import BriefrunError, Client, ModelError, UnreachableError
from runner.common.errors import OpenQuestionsError
from tests.eval.results import NOT_COMPILED, Result, Verdict
from tests.support.site import Site

FAILURES_IN_A_ROW = 3
"""One brief that always times out must not hold up the rest; this many mean the server is down."""


def compile_all(tasks, model_settings, jobs, keep):
    """Call `keep`, in this thread, with each task and its result or the server's `ModelError`.

    An error that stops the work is raised once the tasks under way have ended and been kept.
    """
    with _open_clients({task.tools for task in tasks}, model_settings) as (folder, clients):
        ended, waiting = SimpleQueue(), iter(tasks)

        def work(task):
            try:
                ended.put((task, _compile(task, clients[task.tools], folder)))
            except BaseException as error:
                ended.put((task, error))

        under_way, failures, stop = 0, 0, None
        while True:
            for task in islice(waiting, 0 if stop else jobs - under_way):
                # A daemon, so that Ctrl-C need not wait for the model.
                threading.Thread(target=work, args=[task], daemon=True).start()
                under_way += 1
            if not under_way:
                break
            task, outcome = ended.get()
            under_way -= 1
            failures = failures + 1 if isinstance(outcome, ModelError) else 0
            if isinstance(outcome, Result | ModelError) and failures < FAILURES_IN_A_ROW:
                keep(task, outcome)
            else:
                stop = stop or outcome
    if stop:
        raise stop


@contextmanager
def _open_clients(tools_files, model_settings):
    """One site for them all, because the current folder and the environment are the process's."""
    with (
        TemporaryDirectory(prefix="briefrun-eval-") as folder,
        Site(folder, tools=None) as site,
        ExitStack() as stack,
    ):
        os.environ.update(model_settings)
        clients = {}
        for number, text in enumerate(tools_files):
            tools = site.write(f"tools_{number}.py", text)
            client = clients[text] = stack.enter_context(Client(home=f"home-{number}", tools=tools))
            # Loading tools and creating tables use state of the whole process: not for threads.
            client.tools()
            client.workflows()
        yield site.folder, clients


def _compile(task, client, folder):
    """A service that fails says nothing about the model's skill, so its error is raised."""
    began = time.monotonic()

    def result(**fields):
        return Result(task.set, task.name, round(time.monotonic() - began, 1), **fields)

    try:
        proposal = client.compile(task.brief(folder), fresh=True)
    except OpenQuestionsError as error:
        return result(model_calls=error.model_calls, questions=list(error.questions))
    except UnreachableError:
        raise
    except BriefrunError as error:
        if isinstance(error, ModelError) and "a larger context" not in str(error):
            raise
        return result(verdict=Verdict(NOT_COMPILED, str(error)))
    return result(
        model_calls=proposal.model_calls,
        warnings=[str(warning) for warning in proposal.warnings],
        findings=[str(finding) for finding in proposal.findings],
        brief=client.brief(str(proposal.version)),
        document=proposal.workflow.to_document(),
    )
