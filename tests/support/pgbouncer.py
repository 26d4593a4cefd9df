"""A real PgBouncer in transaction mode, whose clients all share one connection to the server."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import make_url

from tests.support import until
from tests.support.servers import free_port

CONFIGURATION = """
[databases]
{url.database} = host={url.host} port={url.port} user={url.username}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {folder}/users
pool_mode = transaction
default_pool_size = 1
"""


@contextmanager
def pgbouncer(database_url):
    """Gives the address of the same database through the pooler."""
    if not (program := shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")):
        give_up = pytest.fail if os.environ.get("TEST_REQUIRE_SERVERS") else pytest.skip
        give_up("PgBouncer is not installed")
    url, port = make_url(database_url), free_port()

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    # It refuses to run as root, and another user cannot enter pytest's folders.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text(f'"{url.username}" ""\n')
        file = Path(folder, "pgbouncer.ini")
        file.write_text(CONFIGURATION.format(url=url, port=port, folder=folder))
        with subprocess.Popen([program, file], user=None if os.geteuid() else "nobody") as process:
            try:
                until(listens, "PgBouncer to start")
                yield str(url.set(host="127.0.0.1", port=port))
            finally:
                process.kill()
