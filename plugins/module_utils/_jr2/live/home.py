"""Where an Instance keeps its inventory and its lock, whichever verb runs."""

from __future__ import annotations

from ..._kube.apply.reconciler import Home
from ..inputs.settings import Instance
from ..upstream import release
from .observation import inventory_ref, owner_name

# The layer that holds the namespace and the inventory.
FOUNDATION = "instance"


def home_of(instance: Instance) -> Home:
    labels = {release.INSTANCE_LABEL: instance.name}
    return Home(inventory_ref(instance.namespace), owner_name(instance.name), labels, FOUNDATION, signed=True)
