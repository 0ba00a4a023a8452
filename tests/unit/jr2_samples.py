"""Renders an Instance from variables with no cluster."""

import time

from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.inputs.request import InstanceRequest
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.live.observation import Observation, inventory_ref
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.render.context import Context
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.steps.layers import LAYERS
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.inventory import Inventory
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.objects import Ref, encode_data, secret_data

MODEL = "anthropic/claude"


def request(**variables):
    return InstanceRequest.read({"jr2_name": "demo", **variables}, {"kit": {"manifest": "", "program": "-- program"}})


def context(secrets=None, **variables):
    """`secrets` maps the names of Secrets in the cluster to their data."""
    asked = request(**variables)
    seen = Observation(asked.settings.instance, Inventory(inventory_ref("demo"), "owner"), time.time())
    for name, data in (secrets or {}).items():
        seen.objects[Ref("v1", "Secret", name, "demo")] = {"data": encode_data(data)}
    return Context(asked.settings, asked.placement, seen, asked.kit)


def rendered(layer, prepared):
    return {f"{item.ref.kind}/{item.ref.name}": item.body for item in LAYERS[layer].render(prepared)}


def texts(secret):
    return {key: value.decode() for key, value in secret_data(secret).items()}


def reference(secret, key):
    return {"secretKeyRef": {"name": secret, "key": key}}
