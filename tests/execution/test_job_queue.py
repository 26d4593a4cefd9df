"""Jobs share a thread while they are quick, and get their own when they block."""

import threading
from functools import partial

from runner.execution.batches import LARGEST, Batches
from runner.execution.calls.threads import ToolThreads
from runner.execution.job_queue import JobQueue
from tests.support import until


def test_jobs_that_block_all_run_at_once():
    jobs, passed, barrier = JobQueue(ToolThreads().start, print), [], threading.Barrier(50)
    jobs.add(*[lambda: passed.append(barrier.wait(30))] * 50)
    until(lambda: len(passed) == 50, "all the jobs")


def test_one_thread_does_all_the_jobs_until_its_spare_comes():
    called, done = [], []
    jobs = JobQueue(called.append, print)
    jobs.add(*(partial(done.append, number) for number in range(100)))
    called[0]()
    assert (done, len(called)) == ([*range(100)], 2)


def test_without_threads_its_owner_does_the_jobs_until_one_can_be_started():
    def start(work):
        if len(done) < 2:
            raise RuntimeError("can't start new thread")
        called.append(work)

    called, done, refused = [], [], threading.Event()
    jobs = JobQueue(start, refused.set)
    jobs.add(*(partial(done.append, number) for number in range(4)))
    assert refused.is_set() and not done
    jobs.help_out()
    assert (done, jobs.refusal) == ([0, 1], None)
    called[0]()
    assert done == [0, 1, 2, 3]


def order_of(*urgencies):
    """What happens when a job for each urgency adds its number to a batch."""
    called, happened = [], []
    batches = Batches(jobs := JobQueue(called.append, print), happened.append)

    def job(number, is_urgent):
        happened.append(number)
        batches.add(number, is_urgent=is_urgent)

    jobs.add(*(partial(job, *one) for one in enumerate(urgencies)))
    called[0]()
    return happened


def test_a_batch_waits_for_the_jobs_that_are_ready_unless_it_is_urgent_or_full():
    assert order_of(False, False, False) == [0, 1, 2, [0, 1, 2]]
    assert order_of(False, True, False) == [0, 1, [0, 1], 2, [2]]
    first = [*range(LARGEST)]
    assert order_of(*[False] * (LARGEST + 1)) == [*first, first, LARGEST, [LARGEST]]


def test_those_that_come_during_a_batch_travel_together_in_the_next():
    def send(batch):
        sent.append(batch)
        may_go.wait(30)

    sent, added, may_go = [], [], threading.Event()
    batches = Batches(jobs := JobQueue(ToolThreads().start, print), send)

    def job(entry):
        added.append(batches.add(entry, is_urgent=True))

    jobs.add(partial(job, "first"))
    until(lambda: sent)
    jobs.add(*(partial(job, letter) for letter in "abcde"))
    until(lambda: len(added) == 6)
    may_go.set()
    until(lambda: len(sent) == 2)
    assert [sorted(batch) for batch in sent] == [["first"], [*"abcde"]]
