"""Finds what the provider preflight has left behind."""

LABEL = "jr2.dev/provider-preflight"


def leftovers(kube):
    found = kube.get("pod,secret,configmap", f"--selector={LABEL}") or {"items": []}
    return {each["metadata"]["name"] for each in found["items"] if "deletionTimestamp" not in each["metadata"]}
