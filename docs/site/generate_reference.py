"""Write the reference pages for the commands, the settings and the Python API.

Run it with `make reference`. Typer describes the commands, and Griffe reads the signatures and
docstrings. The text around them is in the templates beside this file.
"""

import textwrap
from pathlib import Path

import griffe
import jinja2
import typer
from typer.cli import get_docs_for_click

import runner
from runner.cli import app
from runner.common.settings import Limits, Settings
from runner.llm.model_settings import ModelSettings

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
WIDTH = 88


def pages():
    """Return the text that each generated page should have, by its path."""
    package = griffe.load("runner", search_paths=[ROOT])
    exported = {name: package[name].final_target for name in runner.__all__}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"signature": signature, "members": members, "line": one_line}
    context = {
        "commands": list(commands(typer.main.get_command(app), "briefrun")),
        "settings": settings(package, Settings, "BRIEFRUN_"),
        "limits": settings(package, Limits, "BRIEFRUN_"),
        "model_settings": settings(package, ModelSettings, "LLM_"),
        "exported": exported,
        "errors": [name for name in exported if is_exception(getattr(runner, name))],
        "returned": returned_classes(package, exported),
    }
    return {
        ROOT / "docs/reference" / name.removesuffix(".jinja"): (
            environment.get_template(name).render(context).rstrip() + "\n"
        )
        for name in environment.list_templates()
    }


def commands(group, prefix):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
            continue
        context = typer.Context(command, help_option_names=[])
        yield {
            "name": f"{prefix} {name}",
            "summary": command.get_short_help_str(WIDTH),
            "section": get_docs_for_click(obj=command, ctx=context, indent=2, call_prefix=prefix),
        }


def settings(package, model, prefix):
    """List the settings that a class defines itself, leaving out those that it inherits."""
    fields = package.modules_collection[f"{model.__module__}.{model.__name__}"].attributes
    return [
        {
            "name": prefix + name.upper(),
            "meaning": one_line(fields[name]),
            "default": default_of(fields[name], model.model_fields[name].default),
        }
        for name in model.model_fields
        if not fields[name].inherited
    ]


def default_of(field, value):
    if value is None:
        return ""
    if isinstance(value, bool):
        return "`on`" if value else "`off`"
    if "Duration" in str(field.annotation):
        return f"`{value}s`"
    if field.name.endswith("_bytes"):
        return f"{value / 2**20:g} MiB" if value >= 2**20 else f"{value / 2**10:g} KiB"
    return f"`{value}`"


def is_exception(value):
    return isinstance(value, type) and issubclass(value, Exception)


def returned_classes(package, exported):
    """Find the classes that `Client` and `Run` return, directly or within another of them."""
    found, pending = {}, [exported[name] for name in ("Client", "Run", "RunState")]
    while pending:
        for member in members(pending.pop()):
            for path in paths_in(member.annotation):
                kind = package.modules_collection[path]
                kind = kind.final_target if kind.is_alias else kind
                if kind.is_class and kind.name not in found | exported:
                    found[kind.name] = kind
                    pending.append(kind)
    return dict(sorted(found.items()))


def paths_in(annotation):
    parts = annotation.iterate(flat=True) if isinstance(annotation, griffe.Expr) else ()
    paths = (part.canonical_path for part in parts if isinstance(part, griffe.ExprName))
    return [path for path in paths if path.startswith("runner.")]


def members(kind):
    """List a class's public members, without those that are there only for Pydantic."""
    return [
        member
        for name, member in kind.all_members.items()
        if not name.startswith("_")
        and name not in ("model_config", "model_copy")
        and "exclude=True" not in str(member.value if member.is_attribute else "")
    ]


def signature(function):
    """Write a function's signature or a class's constructor, on several lines if it is long."""
    parts = []
    for one in function.parameters:
        if one.name in ("self", "cls"):
            continue
        stars = {"variadic positional": "*", "variadic keyword": "**"}.get(one.kind.value, "")
        if one.kind.value == "keyword-only" and not any(part.startswith("*") for part in parts):
            parts.append("*")
        annotation = f": {one.annotation}" if one.annotation else ""
        default = f" = {one.default}" if one.default is not None and not stars else ""
        parts.append(f"{stars}{one.name}{annotation}{default}")
    returns = f" -> {function.returns}" if function.is_function else ""
    if len(line := f"{function.name}({', '.join(parts)}){returns}") <= WIDTH:
        return line
    lines = textwrap.indent(",\n".join(parts), "    ")
    return f"{function.name}(\n{lines},\n){returns}"


def one_line(member):
    return " ".join(member.docstring.value.split()) if member.docstring else ""


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
