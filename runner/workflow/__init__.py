"""The workflow document: its models, templates, validation and diff. Nothing here does I/O."""

from runner.workflow.changes import Change, diff
from runner.workflow.document import Notify, Workflow
from runner.workflow.graph import Graph
from runner.workflow.inputs import check_input, input_from_text
from runner.workflow.kinds.agent import Planning
from runner.workflow.names import check_queue_name
from runner.workflow.scope import make_scope
from runner.workflow.step import Step
from runner.workflow.step_options import Repeat, Retry
from runner.workflow.templates import Scope, TemplateError, holds, render
from runner.workflow.toolspec import ToolSpec, fingerprint
from runner.workflow.validation import validate
from runner.workflow.values import encode_value

__all__ = [
    "Change",
    "Graph",
    "Notify",
    "Planning",
    "Repeat",
    "Retry",
    "Scope",
    "Step",
    "TemplateError",
    "ToolSpec",
    "Workflow",
    "check_input",
    "check_queue_name",
    "diff",
    "encode_value",
    "fingerprint",
    "holds",
    "input_from_text",
    "make_scope",
    "render",
    "validate",
]
