#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: apply
short_description: Converge a named set of Kubernetes objects
version_added: 0.1.0
description:
  - Plans by server-side dry run, writes only what differs, waits, and then prunes what the set no longer has.
  - Fields that were added with a hand tool are removed. Other programs' fields and others' labels and annotations stay.
  - An unchanged run sends no write. A diff names a Secret's keys and never shows a value.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster
  - agentinfra.kube.cluster.limits
  - agentinfra.kube.cluster.readiness
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.objects
options:
  name:
    description: The set's name, unique in O(inventory_namespace).
    type: str
    required: true
  owner:
    description: Who the set belongs to. Another owner's set of the same name is refused. The default is V(ansible).
    type: str
  objects:
    description: Manifests, a C(List), YAML text with any number of documents, or a list of these.
    type: raw
  state:
    description: V(absent) removes what the inventory lists, except namespaces, CRDs and volumes.
    type: str
    choices: [present, absent]
    default: present
  namespace:
    description: The namespace of objects that name none. The kubeconfig's default namespace is never used.
    type: str
  inventory_namespace:
    description: Where the inventory and the lock live. It is made if it is missing. The default is O(namespace).
    type: str
  adopt:
    description: Take over existing objects that nobody has claimed. Another owner's are always refused.
    type: bool
    default: false
  wait:
    description:
      - Wait for workloads, Services, claims, namespaces, CRDs, and every object that has a rule in O(readiness).
      - An object that is idle by design is passed over. Any other that is not ready draws a warning.
    type: bool
    default: true
seealso:
  - module: agentinfra.kube.readiness_info
  - module: kubernetes.core.k8s
"""

EXAMPLES = r"""
- name: Converge a cache
  agentinfra.kube.apply:
    name: cache
    namespace: tools
    objects: "{{ lookup('ansible.builtin.file', 'cache.yml') }}"
    readiness:
      - kind: Certificate
        ready_when: "status.conditions[?type=='Ready' && status=='True']"

- name: Remove it
  agentinfra.kube.apply:
    name: cache
    namespace: tools
    state: absent
"""

RETURN = r"""
objects:
  description:
    - One entry for each object, with C(api_version), C(kind), C(namespace), C(name), C(outcome) and perhaps C(reason).
    - An outcome is V(created), V(updated), V(unchanged), V(deleted) or V(kept).
  type: list
  elements: dict
  returned: once the input is accepted
  sample: [{api_version: apps/v1, kind: Deployment, namespace: tools, name: cache, outcome: created}]
readiness:
  description: Each object's verdict, as M(agentinfra.kube.readiness_info) returns it.
  type: list
  elements: dict
  returned: when it waited
  sample:
    - api_version: apps/v1
      kind: Deployment
      namespace: tools
      name: cache
      state: ready
      reason: 1 of 1 replicas are updated and available
      evidence: {wanted: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}
notes:
  description: Remarks that are not warnings, such as which objects had nothing to wait for.
  type: list
  elements: str
  returned: when there are any
  sample: ['Nothing to wait for: Deployment tools/cache (it is paused).']
  version_added: 0.2.0
server:
  description: The API server's URL.
  type: str
  returned: once the input is accepted
  sample: 'https://k8s.example.com:6443'
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import CLUSTER_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._sets.apply import apply_set

    return apply_set


OPERATION = Operation(
    {
        **CLUSTER_OPTIONS,
        "name": {"type": "str", "required": True},
        "owner": {"type": "str"},
        "objects": {"type": "raw", "no_log": True},
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        "namespace": {"type": "str"},
        "inventory_namespace": {"type": "str"},
        "adopt": {"type": "bool", "default": False},
        "wait": {"type": "bool", "default": True},
        "readiness": {"type": "raw"},
    },
    load,
)

if __name__ == "__main__":
    OPERATION.run_as_module()
