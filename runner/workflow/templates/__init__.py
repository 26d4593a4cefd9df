"""Templates: Jinja's syntax over plain data.

Jinja only parses them. A small interpreter evaluates them, so that a template cannot reach a
Python object, and each operation is charged to a budget before it runs.
"""

from runner.workflow.templates.data import TemplateError
from runner.workflow.templates.evaluation import Scope, holds, render, render_each
from runner.workflow.templates.syntax import (
    Reference,
    as_literal,
    is_expression,
    parse,
    respace,
    templates_in,
)

__all__ = [
    "Reference",
    "Scope",
    "TemplateError",
    "as_literal",
    "holds",
    "is_expression",
    "parse",
    "render",
    "render_each",
    "respace",
    "templates_in",
]
