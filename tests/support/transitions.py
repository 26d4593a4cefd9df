"""The table of legal transitions in the manual, and the transitions that the scripts make."""

import re
from contextlib import contextmanager
from pathlib import Path

from runner.state import scripts

TABLE = Path(__file__).parents[2] / "docs/reference/states.md"

_NOTE = """
local function note_transition(kind, before, after)
  if before == after then return end
  redis.call('SADD', prefix .. 'transitions', kind .. '|' .. before .. '|' .. after)
end

local function todo_state(todo)
  return todo.status .. (todo.wait and ' ' .. todo.wait.kind or '')
end
"""
_PROBES = {
    "local function enter_phase(run, phase, outcome)": """
  local before = run.phase and run.phase .. (run.outcome and ' ' .. run.outcome or '') or 'new'
  note_transition('run', before, phase .. (outcome and ' ' .. outcome or ''))""",
    "local function store_todo(run, step, todo)": """
  note_transition('todo', todo_state(load_todo(run, step)), todo_state(todo))""",
}


def legal_transitions():
    """Each is `run` or `todo`, the state before, and the state after."""
    rows = re.findall(r"^\| (run|todo) \|(.*?)\|(.*?)\|", TABLE.read_text(), re.MULTILINE)
    return {
        (kind, before, after)
        for kind, befores, afters in rows
        for before in re.findall("`(.*?)`", befores) or ["new"]
        for after in re.findall("`(.*?)`", afters)
    }


@contextmanager
def probed_scripts(monkeypatch):
    """Have the scripts of this process note every change of a run's or a todo's state."""
    read = scripts._read

    def with_probes(name):
        code = read(name)
        for line, probe in _PROBES.items() if name == "shared/run" else ():
            assert line in code
            code = code.replace(line, line + probe)
        return _NOTE + code if name == "shared/run" else code

    def forget():
        scripts.script.cache_clear()
        scripts._shared.cache_clear()

    with monkeypatch.context() as patch:
        patch.setattr(scripts, "_read", with_probes)
        forget()
        try:
            yield
        finally:
            forget()


def take_transitions(server):
    found = server.redis.smembers(server.key("transitions"))
    server.redis.delete(server.key("transitions"))
    return {tuple(text.split("|")) for text in found}
