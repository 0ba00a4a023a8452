"""Fetches each SandboxConfig's assets, verifies them once, and passes on the capacity of its node's workers.

Its store is /opt/double/store. A test makes it fail by files in the node's state folder: with `stall`, downloads never
finish; with `no-prefetch` it fetches nothing, like upstream's build of August; with `no-capacity` it passes on no
report; and with `unready-BUILD` that build never passes its probe.
"""

import hashlib
import io
import json
import os
import platform
import sys
import tarfile
import threading
import urllib.request
from http.client import HTTPException
from pathlib import Path

import startup
from in_cluster import BUILD, forever, own_node
from kubernetes_client import Kubernetes
from serving import log, serve

STATE = Path("/state")
CACHE = STATE / "static-files"
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
NODE = own_node()
kubernetes = Kubernetes()


def fetch(config, name, asset):
    final = CACHE / f"{'gvisor' if name == 'gvisor' else 'runsc'}-{asset['sha256']}"
    if final.exists():
        return
    CACHE.mkdir(exist_ok=True)
    draft = CACHE / f"{name}-download-{asset['sha256'][:8]}"
    if (STATE / "stall").exists():
        draft.write_bytes(b"half")
        return
    draft.unlink(missing_ok=True)
    content = Path("/opt/double/store", asset["url"].rpartition("/")[2]).read_bytes()
    if hashlib.sha256(content).hexdigest() != asset["sha256"]:
        raise OSError(f"Sandbox asset prewarm failed config={config}")
    if name == "gvisor":
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            archive.extractall(draft)
    else:
        draft.write_bytes(content)
    draft.rename(final)
    log(msg="Sandbox assets prewarmed", config=config)


def report_capacity():
    if (STATE / "no-capacity").exists():
        raise OSError(f"cannot pass on the capacity of the workers of {NODE}")
    order = json.dumps({"name": "report_capacity", "node": NODE}).encode()
    urllib.request.urlopen("http://api.ate-system.svc:9090/double/rpc", order, timeout=2).close()


def prefetch():
    if (STATE / "no-prefetch").exists():
        return
    for config in kubernetes.watched("/apis/ate.dev/v1alpha1/sandboxconfigs"):
        for name, asset in config["spec"]["assets"].get(ARCHITECTURE, {}).items():
            fetch(config["metadata"]["name"], name, asset)


startup.require("--gcp-auth-for-image-pulls=true" not in sys.argv, "there are no GCP credentials here")
if os.environ["ATE_STORAGE_BACKEND"] == "s3":
    startup.variable("AWS_SECRET_ACCESS_KEY")
for step in (prefetch, report_capacity):
    threading.Thread(target=forever, args=(step, 1, (OSError, HTTPException)), daemon=True).start()
serve(lambda _: (503, "told to fail") if (STATE / f"unready-{BUILD['name']}").exists() else (200, "ok"), 9090)
