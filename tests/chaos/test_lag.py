from types import SimpleNamespace as Record

from tests.chaos.lag import LagWatch
from tests.support import chain, until


def test_the_watch_sees_a_change_that_stays_unsaved_and_sees_it_saved(site):
    server = site.own_redis()
    run = site.start(chain(1), 0)
    with LagWatch(site.stores.database, Record(primary=server)) as lag:
        site.stores.todos.cancel(run.id)  # Unlike a client, it does not have the run saved.
        until(lambda: lag.at_least > 0.5, "the lag to show")
        site.stores.checkpointer.save_all()
        lag.await_saved()
    assert lag.at_most > lag.at_least
