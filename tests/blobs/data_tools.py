"""Tools that give and take much data."""

import tempfile
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from runner import File, PermanentError, tool


@tool
def rows(count: int, note: str = "x" * 40) -> list[dict[str, Any]]:
    return [{"id": n, "note": note} for n in range(count)]


@tool
def echo(value: Any = None) -> Any:
    return value


@tool
def fail(value: Any = None) -> None:
    raise PermanentError("no")


@tool
def export(text: str, times: int = 1) -> File:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "export.csv")).write_text(text * times)
        return File(path)


class Report(BaseModel):
    files: list[File]


@tool
def report() -> Report:
    return Report(files=[File(iter([b"a", b"b"]), "ab.txt"), File(b"")])


@tool
def text_of(file: File) -> str:
    with file.open() as opened:
        opened.seek(0)
        return opened.read().decode()


@tool(isolated=True)
def shouted(file: File) -> File:
    return File((chunk.upper() for chunk in file.chunks()), f"loud-{file.name}")


@tool
def raw() -> dict[str, Any]:
    return {"data": bytes(range(256))}


@tool
def kind_of(value: Any) -> str:
    return type(value).__name__


@tool
def length(data: bytes) -> int:
    return len(data)


@tool
def record(name: str, value: Any = None) -> None:
    Path(name).write_text(str(value))
