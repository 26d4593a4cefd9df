"""Put Briefrun through ordeals of random faults, and say which guarantees broke."""

import argparse
import shutil
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from tests.chaos import kills, orders
from tests.chaos.ordeals import ORDEALS, undergo
from tests.support.servers import postgres_programs
from tests.support.site import Site

TOOLS = Path(__file__).with_name("tools.py")
NAMES = ["kills", *ORDEALS, *orders.ORDEALS]

say = partial(print, flush=True)


def read_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ordeals", nargs="*", metavar="ORDEAL", help=f"of: {', '.join(NAMES)}")
    parser.add_argument("--seed", type=int, default=1, help="sets the faults and their timing")
    first, others, last = map(parser.add_argument_group, ("kills", "the mixed load", "orders"))
    for name, default in vars(kills.Ordeal()).items():
        if name != "seed":
            first.add_argument(f"--{name.replace('_', '-')}", type=int, default=default)
    others.add_argument("--rate", type=int, default=12, help="starts a second")
    others.add_argument("--rounds", type=int, default=1, help="how often each fault comes")
    last.add_argument("--orders", type=int, default=orders.OrderOrdeal.orders, help="a run each")
    last.add_argument("--items", type=int, default=orders.OrderOrdeal.items, help="more, in blocks")
    arguments = parser.parse_args()
    for name in arguments.ordeals:
        if name not in NAMES:
            parser.error(f'no ordeal "{name}"; choose from {", ".join(NAMES)}')
        if lacks_postgres(name):
            parser.error(f"{name} needs PostgreSQL's programs, and pg_ctl was not found")
    return arguments


def lacks_postgres(name):
    ordeal = (ORDEALS | orders.ORDEALS).get(name)
    return ordeal and ordeal.on_postgres and not postgres_programs()


def complaints_of(name, site, arguments):
    if name == "kills":
        ordeal = kills.Ordeal(**{key: vars(arguments)[key] for key in vars(kills.Ordeal())})
        return kills.Driver(site, ordeal, say).run().faults
    if name in orders.ORDEALS:
        ordeal = replace(orders.ORDEALS[name], orders=arguments.orders, items=arguments.items)
        return orders.undergo(site, ordeal, seed=arguments.seed, say=say)
    ordeal = replace(ORDEALS[name], faults=ORDEALS[name].faults * arguments.rounds)
    return undergo(site, ordeal, is_timed=True, say=say, seed=arguments.seed, rate=arguments.rate)


def main():
    arguments, failed = read_arguments(), []
    for name in arguments.ordeals or NAMES:
        say(f"== {name}")
        if lacks_postgres(name):
            say("Skipped, as PostgreSQL's programs were not found.")
            continue
        folder = tempfile.mkdtemp(prefix="briefrun-chaos-")
        with Site(folder, TOOLS) as site:
            try:
                complaints = complaints_of(name, site, arguments)
            except AssertionError as error:
                complaints = [f"the ordeal could not go on: {error}"]
        if complaints:
            failed.append(name)
            say("\n".join([*complaints, f"The ledger and the logs are in {folder}."]))
        else:
            shutil.rmtree(folder)
    say(f"Failed: {', '.join(failed)}." if failed else "No guarantee was broken.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
