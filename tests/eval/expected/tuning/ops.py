"""What each tuning brief with the ops tools should do. Model-labelled."""

from tests.eval.cases import Cases, Holding, given
from tests.eval.expected.common import days_from
from tests.eval.tools import ops

cases = Cases("tuning")


@cases(
    ops,
    given(service="checkout"),
    given(service="search"),
    given(service="checkout", approve=False),
    shows="polling approval otherwise",
    ordered=True,
)
def careful_release(run, service):
    version = ops.latest_release(service).version
    ops.deploy(service, version, "staging")
    test = ops.start_smoke_test(service)
    while not test.finished:
        test = ops.get_smoke_test(test.id)
    if test.failures:
        ops.post_message("#releases", Holding(*test.failures))
        return
    run.ask()
    ops.set_maintenance_page(service, True)
    ops.deploy(service, version, "production")
    ops.set_maintenance_page(service, False)
    ops.post_message("#releases", Holding(version))


@cases(
    ops,
    *(given(database=name) for name in ("orders", "accounts", "wiki")),
    shows="limit each-if totals guard message",
)
def prune_snapshots(run, database):
    older = sorted(ops.list_snapshots(database), key=lambda snapshot: snapshot.taken_on)[:-3]
    if doomed := [snapshot for snapshot in older if not snapshot.pinned]:
        for snapshot in doomed:
            ops.delete_snapshot(snapshot.id)
        run.then()
        size = sum(snapshot.size_gb for snapshot in doomed)
        ops.post_message("#storage", Holding(database, len(doomed), size))


@cases(
    ops,
    given(),
    shows="flattening pairing each-if boundary",
    language="es",
    schedule=("15 22 * * *", "Europe/Madrid"),
)
def discos_llenos(run):
    hosts = ops.list_hosts("edge") + ops.list_hosts("batch")
    for host in hosts:
        if ops.disk_usage(host.name) >= 77:
            ops.open_incident(f"Disco lleno: {host.name}", "medium")
    run.then()
    ops.post_message("#sistemas", Holding(len(hosts)))


@cases(
    ops,
    given(cluster="edge", as_of="2029-03-01"),
    given(cluster="batch", as_of="2029-04-01"),
    given(cluster="batch", as_of="2029-03-01"),
    shows="days boundary each-if otherwise",
)
def certificate_sweep(run, cluster, as_of):
    for certificate in ops.list_certificates(cluster):
        if days_from(as_of, certificate.expires_on) > 21:
            continue
        if certificate.managed_by_us:
            ops.renew_certificate(certificate.domain)
        else:
            ops.open_incident(certificate.domain, "high")
