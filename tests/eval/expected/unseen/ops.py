"""What the unseen briefs should do. Model-labelled. Do not read this while tuning the compiler."""

from tests.eval.cases import Cases, Holding, given
from tests.eval.expected.common import THRESHOLD
from tests.eval.tools import ops

cases = Cases("unseen")


@cases(
    ops,
    given(service="checkout", database="orders"),
    given(service="search", database="accounts"),
    given(service="search", database="accounts", approve=False),
    shows="clean-up approval message",
    ordered=True,
)
def ops_4(run, service, database):
    ops.set_maintenance_page(service, True)
    try:
        backup = ops.backup_database(database)
        run.ask()
        version = ops.latest_release(service).version
        ops.deploy(service, version, "production")
        ops.post_message("#ops", Holding(version, backup.path))
    finally:
        ops.set_maintenance_page(service, False)


cases.lacking(
    ops,
    "ops-5",
    f"{THRESHOLD}, plazo, conservaci, retenci, días, tiempo, retention, days, how long",
    language="es",
)
