"""Fetches each SandboxConfig's assets, verifies them once, and never looks at them again.

Its store is /opt/double/store. A test makes it fail by files in the node's state folder: with `stall`, downloads never
finish, and with `unready-BUILD` that build never passes its probe.
"""

import hashlib
import io
import os
import platform
import sys
import tarfile
import threading
from pathlib import Path

import startup
from in_cluster import BUILD, Kubernetes, forever
from serving import log, serve

STATE = Path("/state")
CACHE = STATE / "static-files"
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
kubernetes = Kubernetes()


def fetch(config, name, asset):
    final = CACHE / f"{'gvisor' if name == 'gvisor' else 'runsc'}-{asset['sha256']}"
    if final.exists():
        return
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


def prefetch():
    for config in kubernetes.call("/apis/ate.dev/v1alpha1/sandboxconfigs")["items"]:
        for name, asset in config["spec"]["assets"].get(ARCHITECTURE, {}).items():
            fetch(config["metadata"]["name"], name, asset)


startup.require("--gcp-auth-for-image-pulls=true" not in sys.argv, "there are no GCP credentials here")
if os.environ["ATE_STORAGE_BACKEND"] == "s3":
    startup.variable("AWS_SECRET_ACCESS_KEY")
CACHE.mkdir(exist_ok=True)
threading.Thread(target=forever, args=(prefetch, 1), daemon=True).start()
serve(lambda _: (503, "told to fail") if (STATE / f"unready-{BUILD['name']}").exists() else (200, "ok"), 9090)
