"""`run_command`."""

import os
import selectors
import subprocess
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Annotated

from pydantic import Field
from typing_extensions import TypedDict

from runner.common.errors import InputError, PermanentError, ToolError
from runner.common.processes import describe_exit, process_group
from runner.common.settings import ENV_PREFIX, Settings
from runner.common.text import decode_text
from runner.common.wording import quoted
from runner.tools.builtin.workspace import Workspace
from runner.tools.context import ToolContext
from runner.workflow.values import most_read, too_large

_POLL = 0.05
_CHUNK = 65536
_STDERR_KEPT = 8000
_OUR_SETTINGS = (ENV_PREFIX, "LLM_")

Word = str | int | float


class Finished(TypedDict):
    stdout: str
    stderr: str
    path: str | None


def run_command(
    settings: Settings,
    args: Annotated[list[Word], Field(min_length=1)],
    env: dict[str, Word] | None = None,
    cwd: str = ".",
    stdout_to: str | None = None,
    encoding: str | None = None,
    *,
    ctx: ToolContext,
) -> Finished:
    """Run a program, with no shell, and return what it printed.

    Args:
        args: The program, and then each of its arguments.
        env: Environment variables to add.
        cwd: The folder to run it in, within the workspace.
        stdout_to: A file within the workspace that gets its output, if it succeeds.
        encoding: That of its output, if it is not UTF-8, as in "cp1252".

    Returns:
        Its output, the end of its error output, and the path of the stdout_to file.
    """
    if not settings.allow_commands:
        raise PermanentError("run_command is off: set BRIEFRUN_ALLOW_COMMANDS=on for the workers")
    workspace = Workspace(settings)
    with workspace.translating_errors(cwd):
        workspace.root.mkdir(parents=True, exist_ok=True)
        if not (folder := workspace.locate(cwd)).is_dir():
            raise PermanentError(f"{quoted(cwd)} is not a folder in {workspace.root}")
    words, added = list(map(str, args)), {name: str(v) for name, v in (env or {}).items()}
    inherited = {k: v for k, v in os.environ.items() if not k.upper().startswith(_OUR_SETTINGS)}
    _text(b"", words[0], encoding)  # A wrong encoding must fail before the program runs.
    with nullcontext() if stdout_to is None else workspace.replacing(stdout_to, ctx) as file:
        stdout, stderr = _run(words, inherited | added, folder, file, settings, ctx)
    path = None if stdout_to is None else workspace.name_of(workspace.locate(stdout_to))
    return {"stdout": _text(stdout, words[0], encoding), "stderr": stderr, "path": path}


def _text(output: bytes, program: str, encoding: str | None) -> str:
    where = f"the output of {quoted(program)}"
    remedy = 'The program did run. Give its "encoding", or send it to a file with "stdout_to".'
    try:
        # Stating the encoding allows NUL in the output, which `find -print0` writes.
        return decode_text(output, where, encoding or "utf-8", remedy=remedy)
    except InputError as error:
        raise PermanentError(str(error)) from None


def _shown(output: bytes | bytearray) -> str:
    """Decode for a message. The bytes may end within a character, so this never fails."""
    return output.decode(errors="backslashreplace")


def _run(
    words: list[str],
    env: dict[str, str],
    folder: Path,
    file: IO[bytes] | None,
    settings: Settings,
    ctx: ToolContext,
) -> tuple[bytes, str]:
    program = quoted(words[0])
    with process_group() as group:
        try:
            child = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=file or subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=folder,
                env=env,
                process_group=group,
            )
        except (FileNotFoundError, PermissionError, ValueError) as error:
            hint = ". There is no shell: give each argument apart" if " " in words[0] else ""
            cause = getattr(error, "strerror", error)
            raise PermanentError(f"cannot run {program}: {cause}{hint}") from None
        with child:
            try:
                stdout, stderr = _read_output(child, most_read(settings), ctx)
            finally:
                child.kill()  # It may have left its process group.
    if child.returncode:
        printed = stderr.strip() or _shown(stdout[-_STDERR_KEPT:]).strip()
        raise ToolError(
            f"{program} {describe_exit(child.returncode)}: {printed}".removesuffix(": ")
        )
    return stdout, stderr


def _read_output(child: subprocess.Popen[bytes], most: int, ctx: ToolContext) -> tuple[bytes, str]:
    """Read until the program exits, even if its children still have the pipes open."""
    stdout, stderr, was_cut = bytearray(), bytearray(), False
    with selectors.DefaultSelector() as pipes:
        for pipe, kept in ((child.stdout, stdout), (child.stderr, stderr)):
            if pipe:
                pipes.register(pipe, selectors.EVENT_READ, kept)
        while True:
            has_ended = child.poll() is not None
            ready = pipes.select(0 if has_ended else _POLL)
            for key, _ in ready:
                key.data.extend(chunk := os.read(key.fd, _CHUNK))
                if not chunk:
                    pipes.unregister(key.fileobj)
            was_cut |= len(stderr) > _STDERR_KEPT
            del stderr[:-_STDERR_KEPT]
            if ctx.cancelled:
                raise ToolError("stopped, and its processes were killed")
            if len(stdout) > most:
                limit = too_large(most, "BRIEFRUN_MAX_RESULTS_BYTES")
                raise PermanentError(f'its output is {limit}; send it to a file with "stdout_to"')
            if has_ended and not ready:
                break
    return bytes(stdout), "…" * was_cut + _shown(stderr)
