"""A real S3 server on loopback: SeaweedFS."""

import json
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import httpx

from runner.blobs.bucket import Bucket
from runner.common.errors import BriefrunError
from tests.support import until
from tests.support.servers import free_port

KEY, SECRET = "tester", "s3/cr+et-of-the-tests"
BUCKET = "blobs"


class S3Server:
    def __init__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="s3-"))  # The path of a socket must be short.
        login = {"accessKey": KEY, "secretKey": SECRET}
        user = {"name": KEY, "credentials": [login], "actions": ["Admin", "Read", "Write", "List"]}
        (self._folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        parts, ports = ("master", "volume", "filer", "s3"), set()
        while len(ports) < 2 * len(parts):
            ports.add(free_port())
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        self._ports = dict(zip(names, ports, strict=True))
        command = [
            *("weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=2000"),
            *("-volume.max=20", "-volume.minFreeSpace=10MiB", "-filer"),
            *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
            *(f"-{part}.localSocket={self._folder}/{part}.sock" for part in ("filer", "s3")),
            *(f"-{name}={port}" for name, port in self._ports.items()),
        ]
        with (self._folder / "log").open("w") as log:
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)
        try:
            until(self._takes_writes, "the S3 server to start", 150)
        except BaseException:
            self.close()
            raise

    def url(self, prefix, secret=SECRET, bucket=BUCKET):
        """It names the key and the endpoint, so that the client looks for neither elsewhere."""
        endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"
        login = f"{KEY}:{quote(secret, safe='')}"
        return f"s3://{login}@{bucket}/{prefix}?endpoint={endpoint}&region=us-east-1"

    def close(self):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)

    def _takes_writes(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        with suppress(httpx.HTTPError, BriefrunError):
            filer = f"http://127.0.0.1:{self._ports['filer.port']}"
            httpx.post(f"{filer}/buckets/{BUCKET}/", trust_env=False)
            return Bucket(self.url("start")).write("probe", [bytes(100_000)])
