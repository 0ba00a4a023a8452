"""Damages a stateful object in a way that a seed chooses, and shows what volumes and keys a cluster has."""

import base64
import contextlib
import json
import os

from tests.harness.cluster.processes import wait_for

# `LOSS_SEEDS="1 2 3"` tries more.
SEEDS = [int(seed) for seed in os.environ.get("LOSS_SEEDS", "11").split()]


def precious(kube, *where):
    """Each claim's identity and each key's bytes. A new, a changed or a missing one makes this differ."""
    found = {}
    for body in kube.get("pvc,secret", *where)["items"]:
        metadata, data = body["metadata"], body.get("data", {})
        if body["kind"] != "Secret":
            found[metadata["name"]] = metadata["uid"], "deletionTimestamp" in metadata
        elif metadata["name"] in ("jr2-instance", "jr2-held-ca") or metadata["name"].endswith("-pool"):
            found[metadata["name"]] = data
    return found


@contextlib.contextmanager
def damaged_key(kube, name, entry, chance, ways=("delete", "drop", "empty", "cut")):
    saved, way = kube.get("secret", name), chance.choice(ways)
    if way == "delete":
        kube("delete", "secret", name)
    else:
        cut = base64.b64encode(base64.b64decode(saved["data"][entry])[: chance.randrange(1, 30)]).decode()
        kube.patch("secret", name, {"data": {entry: {"drop": None, "empty": "", "cut": cut}[way]}})
    yield f"{way} {name} {entry}"
    if way == "delete":
        kube.create(_as_restored(saved))
    else:
        kube.patch("secret", name, {"data": saved["data"]})


@contextlib.contextmanager
def damaged_claim(kube, name, chance, maker=""):
    """`maker` is the StatefulSet that would make a deleted claim again at once, and so goes with it."""
    saved, way = kube.get("pvc", name), chance.choice(("delete", "terminate"))
    if way == "terminate":
        kube.patch("pvc", name, {"metadata": {"finalizers": ["example.com/a-pod-uses-it"]}})
    elif maker:
        kube("delete", "statefulset", maker, "--ignore-not-found", "--cascade=foreground")
    kube("delete", "pvc", name, "--ignore-not-found", f"--wait={way == 'delete'}")
    yield f"{way} {name}"
    if way == "terminate":
        kube.patch("pvc", name, {"metadata": {"finalizers": None}})
    kube(
        "create", "--filename=-", input=json.dumps(_as_restored(saved)), check=False
    )  # Its StatefulSet may be quicker.
    wait_for("the claim", lambda: kube.get("pvc", name))


def _as_restored(body):
    metadata = {key: value for key, value in body["metadata"].items() if key in ("name", "labels", "annotations")}
    return {**{key: value for key, value in body.items() if key != "status"}, "metadata": metadata}
