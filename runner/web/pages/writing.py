"""Writing a brief, and following the model while it compiles, revises or repairs.

No name of a workflow holds an `@`, so a path that begins with one can never hide a workflow.
"""

from typing import Any

from fastapi import APIRouter, Request, Response

from runner.authoring.compilations import Compilation
from runner.client.client import Client
from runner.common.errors import InputError, InvalidWorkflowError
from runner.records.version_view import Version
from runner.web.pages.forms import Form, FormGuard
from runner.web.pages.rendering import go_to, render, url
from runner.web.pages.tool_palette import palette
from runner.web.pages.workflows import version_meant
from runner.web.permissions import needs
from runner.web.routing import Briefrun, Json

router = APIRouter()
STARTER = """\
# Greet the team

Write a greeting for each person, and keep them in a file.

## Inputs
- names (array, default ["Ada", "Grace"]): Who is greeted.

## Steps
1. Word the greetings. `greetings = "Good morning, " ~ item ~ "!"`
   - forEach: `names`
2. Save them. `saved = write_file(path="greetings.txt", content=greetings | join("\\n"))`

## Output
- greetings: `greetings`
"""


@router.get("/workflows/@new")
@needs("author")
def new(request: Request, client: Briefrun) -> Response:
    return _editor(request, client, STARTER, None)


@router.get("/workflows/{reference}/edit")
@needs("author")
def edit(request: Request, client: Briefrun, reference: str, plan: bool = False) -> Response:
    # The address names the version, so that text which a reload brings back keeps its origin.
    if (opened := str(version_meant(client, reference))) != reference:
        return go_to(url("workflows", opened, "edit", plan=plan))
    if plan:
        return _editor(request, client, client.brief(opened), opened)
    found = client.editor.open(opened)
    return _editor(
        request, client, found.text, opened, has_prose=found.has_prose, later=found.amendments
    )


@router.post("/workflows/@check")
def check(client: Briefrun, form: Form) -> Response:
    return Json(client.editor.check(form.get("brief", "")))


@router.post("/workflows/@save")
def save(client: Briefrun, form: Form, guard: FormGuard) -> Response:
    try:
        saved = client.editor.save(
            form.get("brief", ""),
            opened=form.get("opened") or None,
            fresh="fresh" in form,
            follows=form.get("follows"),
            guard=guard,
        )
    except InvalidWorkflowError as error:
        listed = (f"Line {fault.line or 1}: {fault.message}" for fault in error.faults)
        raise InputError(
            "\n".join(["the brief has faults, so it was not saved.", *listed])
        ) from None
    return _follow(saved) if isinstance(saved, Compilation) else _review(saved)


@router.post("/workflows/{reference}/revise")
def revise(client: Briefrun, form: Form, guard: FormGuard, reference: str) -> Response:
    wish, follows = form.get("wish", ""), form.get("follows")
    return _follow(client.editor.revise(reference, wish, follows=follows, guard=guard))


@router.post("/workflows/{reference}/repair")
def repair(client: Briefrun, form: Form, guard: FormGuard, reference: str) -> Response:
    run, follows = form.get("run") or None, form.get("follows")
    return _follow(client.editor.repair(reference, run, follows=follows, guard=guard))


@router.get("/workflows/@compilations/{id}/progress")
@needs("author")
def progress(request: Request, client: Briefrun, id: str, text: bool = False) -> Response:
    found = client.editor.compilation(id)
    task = found.task
    if found.version:
        return _review(client.version(found.version), task.run)
    if task.kind == "compile" and (text or found.status == "failed"):
        later = [] if task.fresh or not task.opened else client.editor.open(task.opened).amendments
        later += (f"{question} Answer: {answer}" for question, answer in task.answers.items())
        return _editor(request, client, task.text, task.opened, later=later, follows=found)
    return render(request, "compilation", compilation=found, task=task)


@router.post("/workflows/@compilations/{id}/answers")
def answer(client: Briefrun, form: Form, id: str) -> Response:
    questions = enumerate(client.editor.compilation(id).questions)
    answers = {question: form.get(f"answer.{index}", "") for index, question in questions}
    return _follow(client.editor.answer(id, answers))


@router.post("/workflows/@compilations/{id}/discard")
def discard(client: Briefrun, guard: FormGuard, id: str) -> Response:
    client.editor.discard(id, guard=guard)
    return go_to(url("workflows"))


def _editor(
    request: Request, client: Client, text: str, opened: str | None, **more: Any
) -> Response:
    return render(
        request,
        "editor",
        text=text,
        opened=opened,
        palette=palette(client.editor.tools()),
        missing_for_model=client.editor.missing_for_model(),
        **{"has_prose": False, "later": [], "follows": None} | more,
    )


def _follow(compilation: Compilation) -> Response:
    return go_to(url("workflows", "@compilations", compilation.id, "progress"))


def _review(version: Version, repaired_run: str | None = None) -> Response:
    if version.status != "draft":
        flash = f"That gives the same steps as {version}, so there is no new version."
    elif repaired_run:
        flash = f"Once you have approved {version}, retry run {repaired_run[:8]} on it."
    else:
        flash = f"Saved as the draft {version}."
    return go_to(url("workflows", version), flash)
