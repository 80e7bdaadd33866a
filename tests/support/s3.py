"""A real S3 server, on loopback."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from unittest.mock import patch
from uuid import uuid4

import httpx
import pytest
from pyarrow import fs

from tests.support.runs import free_port, wait_until

KEYS = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "open-sesame"}


@contextmanager
def serve_s3(root, folder):
    program = shutil.which("minio", path=root / ".tools/minio/bin") or shutil.which("minio")
    if not program:
        pytest.skip("minio is missing: `make test` installs it where there is micromamba")
    address = f"127.0.0.1:{free_port()}"
    variables = {
        "MINIO_ROOT_USER": KEYS["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": KEYS["AWS_SECRET_ACCESS_KEY"],
        "MINIO_UPDATE": "off",  # or it asks its makers for a newer release
        "MINIO_BROWSER": "off",
        "HOME": str(folder),
    }
    command = [program, "server", "--quiet", "--address", address, folder / "data"]
    options = f"scheme=http&endpoint_override={address}&region=us-east-1"

    def ready():
        assert process.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{address}/minio/health/cluster", trust_env=False).is_success

    # AWS's library would otherwise ask a metadata address for its region.
    with (
        patch.dict(os.environ, KEYS, AWS_EC2_METADATA_DISABLED="true"),
        subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL) as process,
    ):
        try:
            wait_until(ready, pause=0.1)
            system, _ = fs.FileSystem.from_uri(f"s3://runs?{options}&allow_bucket_creation=true")
            system.create_dir("runs")
            yield SimpleNamespace(new_uri=lambda: f"s3://runs/{uuid4().hex}?{options}")
        finally:
            process.kill()
