"""Other people's objects, in numbers, and as large as they are in real clusters."""

import base64
import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

from tests.harness.kube import manifest

_BATCH = 100


def add_secrets(kube, count):
    """Their names sort before jr2's, so they fill a list's first page."""
    data = {"tls.key": base64.b64encode(os.urandom(2000)).decode()}
    _create(kube, [manifest("Secret", f"app-{number}", data=data) for number in range(count)])


def add_nodes(kube, count, labels=None):
    """None is ready, so a search for one that can take a pod never ends early."""
    digests = (hashlib.sha256(bytes([number])).hexdigest() for number in range(50))
    images = [{"names": [f"registry.example.com/team/app@sha256:{each}"], "sizeBytes": 10**8} for each in digests]
    labels = {"kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux", **(labels or {})}
    _create(kube, [manifest("Node", f"node-{n}", labels=labels, status={"images": images}) for n in range(count)])


def _create(kube, objects):
    with ThreadPoolExecutor(4) as pool:
        batches = (objects[start : start + _BATCH] for start in range(0, len(objects), _BATCH))
        list(pool.map(lambda batch: kube.create(*batch), batches))
