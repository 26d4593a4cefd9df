"""Score the configured model (LLM_BASE_URL, LLM_MODEL) at compiling prose.

A second run goes on where the first stopped. The briefs and what is expected of them are
model-labelled; NESTFUL's requests and plans are its authors', at IBM Research.
"""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path

from dotenv import dotenv_values

from runner.common.errors import BriefrunError, InputError, suggest
from runner.llm import ModelSettings
from tests.eval import omissions
from tests.eval.expected import BRIEF_SETS, CASES
from tests.eval.nestful import data, plans, requests
from tests.eval.outcomes import BriefTask
from tests.eval.results import Results, summary
from tests.eval.scoring import Evaluation
from tests.support.site import ROOT

SCORED_SETS = (*BRIEF_SETS, "nestful")
SETS = (*SCORED_SETS, "plans")


def parse(arguments):
    parser = argparse.ArgumentParser(prog="python -m tests.eval", description=__doc__)
    add, add_stage = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add(
        "names",
        nargs="*",
        help=f"sets ({', '.join(SETS)}; by default all) or single cases. "
        "The set plans counts NESTFUL's faulty plans, and needs no model",
    )
    add_stage("--compile-only", action="store_true", help="save the workflows, to score later")
    add_stage("--rescore", action="store_true", help="score the saved workflows; call no model")
    add(
        "--omissions", action="store_true", help="then test the second reading on damaged workflows"
    )
    add("--again", action="store_true", help="forget these cases first, and compile them anew")
    add("--detail", action="store_true", help="show each unseen case, which spoils it for tuning")
    add("--jobs", type=int, default=1, help="how many cases to compile at a time (default 1)")
    add("--results", type=Path, default=ROOT / "build/eval", help="the folder for results")
    add("--nestful", type=Path, default=data.default_folder(), help="its folder, or $NESTFUL_DIR")
    add("--sample", type=int, default=40, help="how many NESTFUL requests (default 40)")
    add("--skip", type=int, default=0, help="how many NESTFUL requests to pass over first")
    add("--seed", type=int, default=0, help="which NESTFUL requests (default 0)")
    options = parser.parse_intermixed_args(arguments)
    if options.again and options.rescore:
        parser.error("--again would forget the workflows that --rescore needs")
    for name in ("sample", "jobs"):
        if getattr(options, name) < 1:
            parser.error(f"--{name} must be at least 1")
    return options


def chosen_names(options):
    if data.is_present(options.nestful):
        return options.names or SETS
    absent = f"NESTFUL is not in {options.nestful}: give its folder with --nestful or NESTFUL_DIR"
    if {"nestful", "plans"} & set(options.names):
        raise InputError(absent)
    if not options.names:
        print(f"Skipping nestful and plans. {absent}")
    return options.names or tuple(BRIEF_SETS)


def select(names, options):
    tasks = [BriefTask(case) for case in CASES]
    chosen = {task.name for task in tasks if task.set in names} | set(names)
    if chosen - {*BRIEF_SETS, *(t.name for t in tasks)} and data.is_present(options.nestful):
        sound = requests.shuffled(data.load(options.nestful), options.seed)
        tasks += sound
        if "nestful" in names:
            chosen |= {task.name for task in sound[options.skip :][: options.sample]}
    known = [*SETS, *(task.name for task in tasks)]
    for name in names:
        if name not in known:
            raise InputError(f'no set or case "{name}".{suggest(name, known)}')
    return [task for task in tasks if task.name in chosen]


def model_settings():
    """The `LLM_` variables, those of `.env` too, as compiling happens in another folder."""
    written = dotenv_values(".env", encoding="utf-8-sig")
    found = [*written.items(), *os.environ.items()]
    return {name.upper(): v for name, v in found if v and name.upper().startswith("LLM_")}


def evaluate(tasks, options):
    """Returns whether all that was asked for is done."""
    model = ModelSettings.load()
    if missing := [name for name in model.missing if name == "LLM_MODEL" or not options.rescore]:
        raise InputError(f"there is no model to score: set {' and '.join(missing)}")
    results = Results(options.results, model.model)
    for task in tasks:
        if options.again:
            results.forget(task)
        elif options.rescore and (saved := results.find(task)) and saved.can_be_scored:
            results.save(replace(saved, verdict=None))

    def is_shown(name):
        return options.detail or name != "unseen"

    def report(task, line):
        if is_shown(task.set):
            print(line, flush=True)

    settings = None if options.rescore else model_settings()
    evaluation = Evaluation(results, report, settings, not options.compile_only, options.jobs)
    try:
        evaluation.work_through(tasks)
    finally:
        print(f"\n{model.model}, with the results in {results.folder}")
        for name in SCORED_SETS:
            if found := [results.find(task) for task in tasks if task.set == name]:
                print(summary(name, found, with_causes=is_shown(name)))
    if options.omissions:
        briefs = [task for task in tasks if task.set in BRIEF_SETS]
        print(omissions.report(briefs, results, model_settings(), options.jobs, options.seed))
    return not any(evaluation.has_work(results.find(task)) for task in tasks)


def main(arguments=None):
    options = parse(arguments)
    try:
        names = chosen_names(options)
        tasks = select([name for name in names if name != "plans"], options)
        if "plans" in names:
            print(plans.report(data.load(options.nestful)), flush=True)
        if tasks and not evaluate(tasks, options):
            raise BriefrunError("the model's server failed on some cases; a new run tries those")
    except BriefrunError as error:
        print(f"stopped: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("stopped; the finished cases are kept", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
