"""`make demo`: compile a brief and run it through a failing step and a killed worker.

It types the commands that a person would, in a new folder under `build/`.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
BRIEFRUN = str(Path(sys.executable).with_name("briefrun"))
POST = {
    "title": "Jobs That Finish",
    "body": "Write the job once, as a brief.\n\n"
    "Workers replay it step by step, and record each result.\n\n"
    "When one of them dies, another goes on from the last step.",
}

started: list[subprocess.Popen[bytes]] = []


def tell(story: str) -> None:
    print(f"\n\033[1m{story}\033[0m" if sys.stdout.isatty() else f"\n{story}", flush=True)


def begin(*arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    print(f"$ briefrun {shlex.join(arguments)}", flush=True)
    started.append(subprocess.Popen([BRIEFRUN, *arguments], **options))
    return started[-1]


def show(*arguments: str) -> None:
    if begin(*arguments).wait():
        sys.exit("The demo went wrong at that command.")


def ask(*arguments: str) -> Any:
    return json.loads(subprocess.check_output([BRIEFRUN, *arguments, "--json"]))


def until(condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 90
    while not (found := condition()):
        if time.monotonic() > deadline:
            sys.exit(f"The demo waited in vain; see {Path('workers.log').resolve()}")
        time.sleep(0.1)
    return found


def play() -> None:
    tell("1. Compile a brief into a stored version. No model is needed.")
    show("compile", "publish.md")

    tell("2. Start two Celery workers. The first command to need Redis starts an embedded one.")
    with Path("workers.log").open("a") as log:
        for _ in range(2):
            begin("worker", stdout=log, stderr=log, process_group=0)
    until(lambda: len(ask("workers")) == 2)
    show("workers")
    pids = {worker["id"]: worker["pid"] for worker in ask("workers")}

    tell("3. Run it. The drafts folder is missing, so saving will fail until we make it.")
    Path("post.json").write_text(json.dumps(POST))
    print("$ briefrun run publish-post --input @post.json --detach", flush=True)
    run = ask("run", "publish-post", "--input", "@post.json", "--detach")["id"]
    print(run)
    follow = [BRIEFRUN, "events", run, "--follow", "--json"]
    with subprocess.Popen(follow, stdout=subprocess.PIPE) as follower:
        started.append(follower)
        assert follower.stdout
        events = map(json.loads, follower.stdout)

        failure = next(e for e in events if e["type"] == "tool_end" and e["error"])
        print(f'Step "{failure["id"]}" failed: {failure["error"]}\n$ mkdir drafts', flush=True)
        Path("drafts").mkdir()

        attempt = next(e for e in events if e["type"] == "tool_start" and e["id"] == "page")
        tell(
            f"4. The retry worked. Now kill worker {attempt['worker']} in the midst of publishing."
        )
        victim = os.getpgid(pids[attempt["worker"]])
        print(f"$ kill -9 -{victim}", flush=True)
        os.killpg(victim, signal.SIGKILL)
        follower.terminate()

    tell("5. The other worker notices, and goes on with that step. No finished step runs again.")
    show("wait", run)
    tell("6. The retry and the crash are on record.")
    show("status", run)
    page = Path(ask("status", run)["output"]["page"])
    tell(f"The page is in {page.resolve()}:")
    print(page.read_text(), end="")


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else HERE.parents[1] / "build" / "demo"
    if not sys.argv[1:]:
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name in ("publish.md", "tools.py"):
        shutil.copy(HERE / name, folder)
    os.chdir(folder)
    # The demo must not touch the stores of a real installation.
    for name in [name for name in os.environ if name.startswith("BRIEFRUN_")]:
        del os.environ[name]
    try:
        play()
    finally:
        for process in started:
            process.terminate()
        for process in started:
            process.wait()


if __name__ == "__main__":
    main()
