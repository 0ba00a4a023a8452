"""Asks `readiness_info` about one object."""

from tests.harness.operations import call, succeeded

# Far longer than any of these tests may take, so that only an early end can pass them.
NEVER = 900


def verdict(cluster, kube, body, **options):
    [found] = succeeded(call("readiness_info", cluster, objects=[body], namespace=kube.namespace, **options))["objects"]
    return found["state"], found["reason"]
