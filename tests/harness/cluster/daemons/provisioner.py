"""Gives each claim a local volume on the node that the scheduler chose, and deletes released volumes.

Usage: provisioner.py NAME KUBECONFIG FOLDER. The volumes are `local` because `hostPath` ones ignore fsGroup.
"""

import base64
import json
import shutil
import ssl
import sys
import threading
import time
import urllib.request
from pathlib import Path

NAME, KUBECONFIG, FOLDER = sys.argv[1], json.loads(Path(sys.argv[2]).read_text()), Path(sys.argv[3])
CLUSTER, USER = KUBECONFIG["clusters"][0]["cluster"], KUBECONFIG["users"][0]["user"]
TLS = ssl.create_default_context(cadata=base64.b64decode(CLUSTER["certificate-authority-data"]).decode())
PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"


def call(method, path, body=None):
    headers = {"Authorization": f"Bearer {USER['token']}", "Content-Type": "application/json"}
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(f"{CLUSTER['server']}/api/v1/{path}", data, headers, method=method)
    with urllib.request.urlopen(request, context=TLS) as reply:
        return reply.readline()  # A whole answer, or a watch's first event.


def provision(claim):
    metadata, spec = claim["metadata"], claim["spec"]
    notes = metadata.get("annotations", {})
    node = notes.get("volume.kubernetes.io/selected-node")
    folder = FOLDER / f"pvc-{metadata['uid']}"
    if notes.get("volume.kubernetes.io/storage-provisioner") != NAME or not node or spec.get("volumeName"):
        return
    folder.mkdir(mode=0o755, parents=True, exist_ok=True)
    on_node = {"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}
    volume = {
        "metadata": {"name": folder.name, "annotations": {PROVISIONED_BY: NAME}},
        "spec": {
            "accessModes": spec["accessModes"],
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "claimRef": {key: metadata[key] for key in ("name", "namespace", "uid")},
            "local": {"path": str(folder)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_node]}]}},
            "persistentVolumeReclaimPolicy": "Delete",
            "storageClassName": spec["storageClassName"],
        },
    }
    try:
        call("POST", "persistentvolumes", volume)
    except urllib.error.HTTPError as error:
        if error.code != 409:  # Made already, and about to be bound.
            raise


def reclaim(volume):
    metadata = volume["metadata"]
    if (
        metadata.get("annotations", {}).get(PROVISIONED_BY) == NAME
        and volume["status"].get("phase") == "Released"
        and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
        and "deletionTimestamp" not in metadata
    ):
        shutil.rmtree(FOLDER / metadata["name"], ignore_errors=True)
        call("DELETE", f"persistentvolumes/{metadata['name']}")


def follow(resource, handle):
    while True:
        try:
            listing = json.loads(call("GET", resource))
            for item in listing["items"]:
                handle(item)
            call("GET", f"{resource}?watch=1&resourceVersion={listing['metadata']['resourceVersion']}")
        except OSError as error:
            print(resource, error, flush=True)
            time.sleep(0.5)


if __name__ == "__main__":
    threading.Thread(target=follow, args=("persistentvolumes", reclaim), daemon=True).start()
    follow("persistentvolumeclaims", provision)
