"""Compiling a brief, or a JSON or YAML file, to a valid workflow, and printing one as a brief."""

from runner.compiler.brief.printer import to_brief
from runner.compiler.loading import Compiled, load
from runner.compiler.source_files import Upload, read_text

__all__ = ["Compiled", "Upload", "load", "read_text", "to_brief"]
