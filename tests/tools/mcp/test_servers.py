import os
import socket
import sys
from contextlib import closing

import pytest

from runner.common.errors import InputError, ToolError
from tests.support import flow, step, until
from tests.support.calling import Caller
from tests.support.servers import free_port
from tests.support.site import ROOT, is_running

pytestmark = pytest.mark.slow

SERVER = ROOT / "tests/support/mcp_server.py"
STDIO = {"command": sys.executable, "args": [str(SERVER)], "env": {"TOKEN": "${SHOP_TOKEN}"}}


def configure(site, **servers):
    site.write(".env", "SHOP_TOKEN=t0ken")
    site.set(mcp_servers=site.write("mcp.json", {"mcpServers": servers}))


def test_a_workflow_uses_a_server_that_is_restarted_and_ends_with_its_killed_worker(empty_site):
    site = empty_site
    configure(site, shop=STDIO)
    worker = site.worker()
    del os.environ["BRIEFRUN_MCP_SERVERS"]  # The client knows the tools from the worker.
    site.write("brief.md", "# Sum\n\n## Steps\n1. Add. `total = shop.add(a=1, b=2)`\n")
    assert site.start("brief.md").wait(60).output == 3
    about = flow(step("about", "shop.about"), step("helper", "shop.start_helper"))
    first, helper = (one.output for one in site.start(about).wait(60).steps)
    assert first["token"] == "t0ken"

    os.kill(first["pid"], 9)
    until(lambda: not is_running(int(helper)), "what the dead server had started to end")
    state = site.start(about).wait(60)
    second, helper = (one.output for one in state.steps)
    assert second["pid"] != first["pid"] and state.steps[0].retries == 0

    worker.kill()
    until(lambda: not (is_running(second["pid"]) or is_running(int(helper))), "the server to end")


def test_what_a_server_logs_reaches_the_workers_log_masked(empty_site):
    empty_site.set(secret_shop="a-long-token")
    configure(empty_site, shop=STDIO | {"env": {"TOKEN": "${BRIEFRUN_SECRET_SHOP}"}})
    worker = empty_site.worker()
    assert empty_site.start(flow(step("log", "shop.log_token"))).wait(60).status == "done"
    worker.said("signing in with ***")


def test_a_servers_tools_have_their_schemas_results_and_errors(empty_site):
    shop = STDIO | {"disabledTools": ["start_helper"]}
    configure(empty_site, shop=shop, other={"command": "absent", "disabled": True})
    use = Caller()
    with closing(use.tools):
        assert "shop.start_helper" not in use.tools
        add, die = (use.tools.get(name).spec for name in ("shop.add", "shop.die"))
        assert (add.summary, add.returns["type"]) == ("Add two numbers.", "integer")
        assert (add.category, add.side_effects, die.side_effects) == ("shop", False, True)
        assert use("shop.about")["meta"]["briefrun/idempotencyKey"] == "key-1"
        with pytest.raises(ToolError, match="out of stock"):
            use("shop.refuse")
        with pytest.raises(ToolError, match='the MCP server "shop"'):
            use("shop.die")
        pid = use("shop.about")["pid"]
    assert not is_running(pid)


def test_a_server_on_http_is_reconnected_to(empty_site):
    port = free_port()

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def start():
        server = empty_site.spawn("python", SERVER, port)
        until(is_up, "the server to listen")
        return server

    server, url = start(), f"http://127.0.0.1:{port}/mcp"
    configure(empty_site, shop={"url": url, "headers": {"X-Token": "${NONE:-t0ken}"}})
    use = Caller()
    with closing(use.tools):
        assert use("shop.about")["token"] == "t0ken"
        with pytest.raises(ToolError, match='the MCP server "shop"'):
            use("shop.die")
        server.wait()
        with pytest.raises(ToolError, match='the MCP server "shop"'):
            use("shop.about")
        assert start().pid == use("shop.about")["pid"]


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ({}, 'needs either "command" or "url"'),
        ({"command": "true", "args": "x"}, "args: Input should be a valid list"),
        ({"command": "${ABSENT}"}, "ABSENT is not set"),
        ({"command": "absent"}, 'cannot be reached: no program "absent"'),
        ({"command": "true"}, "cannot be reached"),
        ({"command": "sh", "args": ["-c", "cat >/dev/null"], "startTimeout": 0.2}, "startTimeout"),
    ],
)
def test_a_server_that_cannot_work_is_refused_by_name(empty_site, server, message):
    configure(empty_site, shop=server)
    with pytest.raises(InputError, match=f'mcp.json: .*server "shop".*{message}'):
        Caller()
    until(lambda: not empty_site.processes(), "its processes to end")
