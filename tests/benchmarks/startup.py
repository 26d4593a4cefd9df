"""How long commands take, against importing the library that parses their options."""

import time
from statistics import median

from tests.benchmarks.contenders import archived
from tests.support import chain


def measure(site):
    def milliseconds(program, *arguments):
        began = time.perf_counter()
        site.cli(*arguments, program=program)
        return 1000 * (time.perf_counter() - began)

    worker = site.worker()
    run = site.start(chain(10), 0)
    archived(site)
    worker.stop()
    assert site.json("status", run.id)["output"] == 10
    commands = {"--help": 3, f"status {run.id}": 10}
    bare = "python", "-c", "import typer"
    rounds = [
        [milliseconds(*bare), *(milliseconds("briefrun", *one.split()) for one in commands)]
        for _ in range(21)
    ]
    floor, *times = map(median, zip(*rounds, strict=True))
    for (command, target), took in zip(commands.items(), times, strict=True):
        figures = f"{took:.0f} ms, {took / floor:.1f} times the {floor:.0f} ms of `import typer`"
        yield f"{command.split()[0]}: {figures} (target: at most {target})", took <= target * floor
