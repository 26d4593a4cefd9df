"""Linked scripts are run on a real Redis, which refuses a function that is missing."""

import pytest

from runner.state.lua_linker import link, read_library

LIBRARY = """
local function one() return 1 end
local function two()
  return one() + 1
end
local factor = 10
local function words()
  -- end
  local text = [[
end
]]
  repeat text = text .. 'end' until true
  return #text + #"it's the end"
end
  local function scaled(n) if n then return n * factor end end
local function unused() return 'unused' end
"""


@pytest.mark.parametrize(
    ("script", "result"),
    [
        ("return two()", 2),
        ("return words()", 19),
        ("return scaled(two())", 20),
        ("return 'a'..two()", "a2"),
        ("if false then\n\nlocal a = one()\nend\n\nreturn one()", 1),
        ("local t = {one = 5} -- unused()\nreturn t.unused or #'unused()'", 8),
    ],
)
def test_a_script_gets_what_it_calls_however_the_code_is_laid_out(stores, script, result):
    source = link(script, read_library(LIBRARY))
    assert stores.server.redis.eval(source, 0) == result
    assert "function unused" not in source


@pytest.mark.parametrize(
    ("code", "message"),
    [("local function a() end\nlocal function a() end", "twice"), ("function a()", "balance")],
)
def test_a_faulty_library_is_refused(code, message):
    with pytest.raises(ValueError, match=message):
        read_library(code)
