#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: readiness_info
short_description: Say whether Kubernetes objects are ready, and why not
version_added: 0.1.0
description:
  - Gives a verdict on each object, and writes nothing.
  - It knows workloads, Jobs, Pods, claims, volumes, Services, Ingresses, autoscalers, Namespaces, CRDs, APIServices and
    anything with a C(Ready) condition. Any other kind that does something is V(unknown) until it has a rule.
  - What is idle by design, such as a paused Deployment, is V(pending), with a reason that says so.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster
  - agentinfra.kube.cluster.limits
  - agentinfra.kube.cluster.readiness
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.read_only
attributes:
  check_mode:
    details: It writes nothing in either mode. In check mode it looks once, even with O(wait).
options:
  objects:
    description: A list of manifests, or of maps with C(api_version), C(kind), C(name) and C(namespace).
    type: raw
    required: true
  namespace:
    description: The namespace of objects that name none.
    type: str
  wait:
    description: Wait until all are ready, and fail with a diagnosis once one cannot be.
    type: bool
    default: false
seealso:
  - module: agentinfra.kube.apply
  - module: kubernetes.core.k8s_info
"""

EXAMPLES = r"""
- name: Wait for a migration
  agentinfra.kube.readiness_info:
    objects:
      - {api_version: batch/v1, kind: Job, namespace: shop, name: migrate}
    wait: true
"""

RETURN = r"""
ready:
  description: Whether every object is ready.
  type: bool
  returned: success
  sample: true
objects:
  description:
    - One for each object, with C(api_version), C(kind), C(namespace), C(name), C(state), C(reason) and C(evidence).
    - A state is V(ready), V(pending), V(failed), V(draining), V(skewed), V(absent) or V(unknown).
  type: list
  elements: dict
  returned: success
  sample:
    - api_version: apps/v1
      kind: Deployment
      namespace: tools
      name: cache
      state: ready
      reason: 1 of 1 replicas are updated and available
      evidence: {wanted: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}
server:
  description: The API server's URL.
  type: str
  returned: success
  sample: 'https://k8s.example.com:6443'
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import CLUSTER_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._sets.readiness_info import readiness_info

    return readiness_info


OPERATION = Operation(
    {
        **CLUSTER_OPTIONS,
        "objects": {"type": "raw", "required": True, "no_log": True},
        "namespace": {"type": "str"},
        "wait": {"type": "bool", "default": False},
        "readiness": {"type": "raw"},
    },
    load,
)

if __name__ == "__main__":
    OPERATION.run_as_module()
