"""Tools that use Django's ORM, on a real PostgreSQL."""

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from tests.support import flow, step, until
from tests.support.servers import new_database

pytestmark = pytest.mark.slow

SETTINGS = """
INSTALLED_APPS = ["django.contrib.contenttypes"]
DATABASES = {{"default": {{
    "ENGINE": "django.db.backends.postgresql", "CONN_MAX_AGE": None,
    "NAME": "{dbname}", "USER": "{user}", "HOST": "{host}", "PORT": {port},
}}}}
"""
TOOLS = """
import asyncio
import django
django.setup()
from django.contrib.contenttypes.models import ContentType
from runner import tool

@tool
def plain(name: str): return ContentType.objects.create(app_label="a", model=name).model
@tool
async def awaited(name: str):
    return (await ContentType.objects.acreate(app_label="a", model=name)).model
@tool
async def threaded(name: str): return await asyncio.to_thread(plain, name)
@tool
def fails(name: str): ContentType.objects.get(model=name)
apart = tool(plain, name="apart", isolated=True)
"""
IN_A_TRANSACTION = """
import tools
from django.db import transaction
from runner import Tool
from runner.agent_loop import Hooks
from runner.llm import ToolCall

with transaction.atomic():
    call = ToolCall(id="1", name="plain", arguments="")
    Hooks().call(Tool.from_function(tools.plain), {"name": "inside"}, call, "1.1")
    print(tools.ContentType.objects.filter(model="inside").count())
"""


def test_no_connection_outlives_its_call_but_a_callers_transaction_does(site, postgres_url):
    url = new_database(postgres_url)
    site.write("shop_settings.py", SETTINGS.format(**conninfo_to_dict(url)))
    site.write("tools.py", TOOLS)
    site.set(tools="tools.py")
    env = {"DJANGO_SETTINGS_MODULE": "shop_settings"}
    site.cli("-m", "django", "migrate", program="python", env=env)
    site.worker("--concurrency", 1, env=env)
    kinds = ["plain", "awaited", "threaded", "apart"]
    steps = [step(kind, kind, {"name": kind}, retry=0) for kind in kinds]
    site.write("job.json", flow(*steps, step("fails", "fails", {"name": "none"}, retry=0)))
    state = site.cli("run", "job.json", "--json", env=env, status=1).stdout
    assert "DoesNotExist" in state

    with psycopg.connect(url, autocommit=True) as own:
        assert own.execute(
            "SELECT model FROM django_content_type WHERE app_label = 'a' ORDER BY id"
        ).fetchall() == [(kind,) for kind in kinds]
        count = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
        until(lambda: own.execute(count).fetchone() == (1,), "the worker's connections to close")
    assert site.cli("-c", IN_A_TRANSACTION, program="python", env=env).stdout == "1\n"
