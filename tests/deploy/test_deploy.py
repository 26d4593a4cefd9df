"""The deployment files. No container is built: their commands run here, as local processes."""

import configparser
import json
import os
import re
import shlex
import shutil
import subprocess
from urllib.parse import urlsplit

import psycopg
import pytest
from ruamel.yaml import YAML

from tests.support import flow, step, until
from tests.support.servers import free_port, postgres_programs
from tests.support.site import BIN, ROOT
from tests.support.web import TOKEN, Web, bearer

pytestmark = pytest.mark.slow

PASSWORDS = {
    "REDIS_PASSWORD": "redispass1",
    "POSTGRES_PASSWORD": "postgrespass1",
    "BRIEFRUN_API_TOKEN": TOKEN,
}


def compose_config(**env):
    for command in (["docker", "compose"], ["docker-compose"]):
        if (
            shutil.which(command[0])
            and not subprocess.run([*command, "version"], capture_output=True).returncode
        ):
            command += ["--env-file", os.devnull, "config", "--format", "json"]
            outside = {name: v for name, v in os.environ.items() if name not in PASSWORDS}
            return subprocess.run(
                command, cwd=ROOT, env=outside | env, capture_output=True, text=True
            )
    pytest.skip("Docker Compose is not installed")


def test_compose_accepts_the_file_which_has_no_default_password_and_no_open_store():
    checked = compose_config(**PASSWORDS)
    assert checked.returncode == 0, checked.stderr
    services = json.loads(checked.stdout)["services"]
    assert [port["host_ip"] for port in services["web"].pop("ports")] == ["127.0.0.1"]
    assert not any({"ports", "container_name"} & set(service) for service in services.values())
    assert all("healthcheck" in services[name] for name in ("redis", "postgres", "worker", "web"))
    for missing in PASSWORDS:
        refused = compose_config(**{name: v for name, v in PASSWORDS.items() if name != missing})
        assert refused.returncode and "in .env" in refused.stderr


def localized_services(folder, redis_port, postgres_port):
    """The compose file, with its variables filled in and its hosts, ports and paths made local."""
    text = (ROOT / "docker-compose.yml").read_text()
    text = re.sub(r"\$\{(\w+):[-?]([^}]*)\}", lambda m: PASSWORDS.get(m[1], m[2]), text)
    local = {
        "@redis": "@127.0.0.1",
        "@postgres": "@127.0.0.1",
        "0.0.0.0": "127.0.0.1",
        "8700": free_port(),
        "6379": redis_port,
        "5432": postgres_port,
        "/app": ROOT / "runner/cli/starter",
        "/data": folder,
    }
    text = re.sub("|".join(local), lambda match: str(local[match[0]]), text)
    return YAML(typ="safe").load(text)["services"]


def environment(service):
    return {name: value or "" for name, value in service["environment"].items()}


def is_healthy(service):
    kind, *command = service["healthcheck"]["test"]
    env = os.environ | environment(service)
    env["PATH"] = os.pathsep.join([str(BIN), str(postgres_programs()), env["PATH"]])
    shell = kind == "CMD-SHELL"
    return not subprocess.run(command, shell=shell, env=env, capture_output=True).returncode


def test_the_commands_and_settings_of_the_compose_file_run_a_workflow(empty_site, own_postgres):
    if not (shutil.which("redis-server") and shutil.which("redis-cli")):
        (pytest.fail if os.environ.get("TEST_REQUIRE_SERVERS") else pytest.skip)("no redis-server")
    site = empty_site
    services = localized_services(site.folder, free_port(), own_postgres.port)
    redis, postgres, migrate, worker = map(services.get, ("redis", "postgres", "migrate", "worker"))

    user, database, password = map(
        postgres["environment"].get, ("POSTGRES_USER", "POSTGRES_DB", "POSTGRES_PASSWORD")
    )
    with psycopg.connect(own_postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE USER {user} PASSWORD '{password}'")
        connection.execute(f"CREATE DATABASE {database} OWNER {user}")
    assert is_healthy(postgres) and not is_healthy(redis)
    site.spawn("/usr/bin/env", *redis["command"], "--bind", "127.0.0.1", stdout=subprocess.DEVNULL)
    until(lambda: is_healthy(redis), "Redis's health check")
    assert "now up to date" in site.cli(*migrate["command"], env=environment(migrate)).stdout

    assert not is_healthy(worker)
    os.environ.update(environment(worker))
    scaled = [site.launch(command=("briefrun", *worker["command"])) for _ in range(2)]
    scaled = [one.ready() for one in scaled]
    assert is_healthy(worker)
    assert site.client.start(ROOT / "runner/cli/starter/brief.md").wait(60).output["words"] == 9
    assert {check.status for check in site.client.doctor()} == {"ok"}
    assert not is_healthy(services["web"])
    os.environ.update(environment(services["web"]))
    with Web(site, *services["web"]["command"]) as web:
        assert is_healthy(services["web"]) and len(web.all_of("workers")) == 2
    assert [one.stop() for one in (*scaled, web.server)] == [0, 0, 0]


def manifest(name, position=0):
    text = (ROOT / f"deploy/kubernetes/{name}.yaml").read_text()
    return list(YAML(typ="safe").load_all(text))[position]


def test_the_kubernetes_scaler_counts_due_and_running_steps_but_not_sleeping_ones(site):
    [trigger] = manifest("scaler")["spec"]["triggers"]
    asked, service = trigger["metadata"], manifest("web", 1)
    url, credentials = urlsplit(asked["url"]), manifest("scaler", 1)
    assert url.hostname.split(".")[0] == service["metadata"]["name"]
    assert url.port == service["spec"]["ports"][0]["port"]
    assert trigger["authenticationRef"]["name"] == credentials["metadata"]["name"]
    [token] = credentials["spec"]["secretTargetRef"]

    with Web(site) as web:

        def counted():
            reply = web.get(url.path, headers=bearer(os.environ[token["key"]])).raise_for_status()
            values = dict(line.rsplit(" ", 1) for line in reply.text.splitlines())
            return float(values[asked["valueLocation"]])

        assert counted() == 0
        site.client.add(flow({"id": "nap", "sleep": "1h"}, name="asleep"))
        site.client.add(flow(step("held", "gate", {"name": "g"}), name="held"))
        site.client.add(flow(step("other", "gate", {"name": "g"}, queue="mail"), name="other"))
        runs = site.client.start_many("held", [None] * 130)
        assert counted() == 130

        [container] = manifest("worker")["spec"]["template"]["spec"]["containers"]
        site.worker(command=("briefrun", *container["args"]))
        site.cli(*container["readinessProbe"]["exec"]["command"][1:])
        site.worker("--queues", "mail")
        runs.append(site.client.start("other"))
        site.began("other")
        site.began("held", 100)
        assert counted() == 130

        site.client.start_many("asleep", [None] * 50)
        site.open("g")
        site.client.wait_all(runs, 60)
        until(lambda: counted() == 0, "the scaler's count to fall")
        assert 'briefrun_later_steps{queue="default"} 50.0' in web.get(url.path).text


def test_the_kubernetes_web_server_answers_its_probe(site):
    [container] = manifest("web")["spec"]["template"]["spec"]["containers"]
    probe = container["readinessProbe"]["httpGet"]
    assert container["args"][-1] == str(probe["port"])
    with Web(site, *container["args"], "--host", "127.0.0.1", "--port", 0) as web:
        assert web.stranger().get(probe["path"]).status_code == 200


def test_the_commands_of_the_systemd_units_run(site):
    def command(unit):
        parser = configparser.ConfigParser(interpolation=None)
        parser.read(ROOT / "deploy/systemd" / unit)
        return shlex.split(parser["Service"]["ExecStart"].replace("%i", "mail"))[1:]

    site.cli(*command("briefrun-migrate.service"))
    worker = site.worker(command=("briefrun", *command("briefrun-worker@.service")))
    assert (worker.state.queues, worker.stop()) == (["mail"], 0)
    with Web(site, *command("briefrun-web.service"), "--port", 0) as web:
        assert (web.get("/healthz").status_code, web.server.stop()) == (200, 0)
