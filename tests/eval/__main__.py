"""Score the configured model at compiling prose. The briefs and what is expected of them are
model-labelled; NESTFUL's requests and plans are its authors', at IBM Research.
"""

import argparse
import os
import sys
from pathlib import Path

from dotenv import dotenv_values

from runner.errors import BriefrunError, InputError, suggest
from runner.llm import ModelSettings
from tests.eval.expected import tuning, unseen
from tests.eval.nestful import data, plans, requests
from tests.eval.outcomes import BriefTask
from tests.eval.results import Results, summary
from tests.eval.scoring import score_all
from tests.support.site import ROOT

SETS = ("tuning", "unseen", "nestful")


def parse(arguments):
    parser = argparse.ArgumentParser(prog="python -m tests.eval", description=__doc__)
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        help=f"sets ({', '.join(SETS)}; by default all) or cases. "
        "Or plans, which counts NESTFUL's faulty plans and needs no model",
    )
    add("--again", action="store_true", help="forget the results of these cases first")
    add("--results", type=Path, default=ROOT / "build/eval", help="the folder for results")
    add("--nestful", type=Path, default=data.default_folder(), help="its folder, or $NESTFUL_DIR")
    add("--sample", type=int, default=12, help="how many NESTFUL requests (default 12)")
    add("--seed", type=int, default=0, help="which NESTFUL requests (default 0)")
    return parser.parse_intermixed_args(arguments)


def select(names, options):
    tasks = [BriefTask(case) for case in tuning.cases + unseen.cases]
    sample = []
    if set(names) - {"tuning", "unseen", *(task.name for task in tasks)}:
        if data.is_present(options.nestful):
            sound = requests.shuffled(data.load(options.nestful), options.seed)
            sample = sound[: max(options.sample, 0)]
            tasks += sound
        else:
            print(f"nestful: skipped, as it is not in {options.nestful}")
    known = [*SETS, *(task.name for task in tasks)]
    for name in names:
        if name not in known:
            raise InputError(f'no set or case "{name}".{suggest(name, known)}')
    return [
        task
        for task in tasks
        if task.name in names or (task.set in names and (task.set != "nestful" or task in sample))
    ]


def model_settings():
    """The `LLM_` variables, those of `.env` too, as compiling happens in another folder."""
    found = {name.upper(): value for name, value in dotenv_values(".env").items()} | os.environ
    return {name: value for name, value in found.items() if name.startswith("LLM_") and value}


def evaluate(names, options):
    tasks, model = select(names, options), ModelSettings.load()
    if not model.configured:
        raise InputError(f"there is no model to score: set {' and '.join(model.missing)}")
    results = Results(options.results, model.model)
    for task in tasks if options.again else ():
        results.forget(task)
    score_all(tasks, results, model_settings(), lambda result: print(result, flush=True))
    print(f"\n{model.model}, with the results in {results.folder}")
    for name in SETS:
        if finished := [results.find(task) for task in tasks if task.set == name]:
            print(summary(name, finished))


def count_plans(folder):
    present = data.is_present(folder)
    print(plans.report(data.load(folder)) if present else f"plans: skipped, as not in {folder}")


def main(arguments=None):
    options = parse(arguments)
    try:
        if "plans" in options.names:
            count_plans(options.nestful)
        if names := [name for name in options.names or SETS if name != "plans"]:
            evaluate(names, options)
    except BriefrunError as error:
        print(f"stopped: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("stopped; the finished cases are kept", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
