"""Templates: Jinja's syntax over plain data.

Jinja only parses them. A small interpreter works them out, so that a template has no path to a
Python object, and every operation is paid for from a budget before it is done.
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
