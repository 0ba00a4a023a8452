"""The short-lived pods of a backup and a restore are placed and admitted like the workloads that they stand for."""

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.inputs.settings import Instance
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.inputs.volume_pods import VolumePods
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.live.observation import Observation, local_ref
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.render import volume_pod
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.upstream.volumes import CONVERSATIONS, STATE, VOLUMES

INSTANCE = Instance("support", "support")
OURS = {**INSTANCE.labels, "agentinfra.kube/volume-pod": "true"}
IN_ZONE = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}
NODES = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [IN_ZONE]}}}
APART = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}}
PLACEMENT = {"nodeSelector": {"pool": "agents"}, "tolerations": [{"key": "pool", "operator": "Exists"}]}


def pod_of(volume, *, bound=True, **variables):
    given, seen = Input(variables), Observation(INSTANCE, None, 0)
    if bound:
        seen.objects[local_ref(INSTANCE, "PersistentVolumeClaim", volume.claim)] = {"spec": {"volumeName": "one"}}
    pod = volume_pod.render(seen, volume, VolumePods.read(given), "abc")
    assert given.problems == []
    return pod


def of_orchestrator(**template):
    return {"target": {"kind": "Deployment", "name": "jr2-orchestrator"}, "patch": {"spec": {"template": template}}}


@pytest.mark.parametrize("volume", VOLUMES, ids=lambda volume: volume.container)
def test_it_follows_the_placement_and_the_kits_images(volume):
    images = {name: f"registry.example.com/{name}:pinned" for name in ("orchestrator", "harness")}
    placement = {**PLACEMENT, "affinity": {**NODES, **APART}}
    spec = pod_of(volume, jr2_placement=placement, jr2_kit_images=images, jr2_image_pull_secrets=["pull"])["spec"]
    assert {key: spec[key] for key in placement} == {**PLACEMENT, "affinity": NODES}
    assert (spec["containers"][0]["image"], spec["imagePullSecrets"]) == (images[volume.container], [{"name": "pull"}])
    assert "affinity" not in pod_of(volume, jr2_placement={"affinity": APART})["spec"]


def test_it_states_what_a_quota_wants_and_for_a_new_volume_asks_for_the_workloads_room():
    sizes = {"orchestrator": {"requests": {"memory": "8Gi"}, "limits": {"cpu": 2, "memory": "8Gi"}}}
    small, full = (pod_of(STATE, bound=bound, jr2_resources=sizes)["spec"]["containers"][0] for bound in (True, False))
    assert small["resources"] == {
        "requests": {"cpu": "50m", "memory": "256Mi"},
        "limits": {"cpu": "2", "memory": "256Mi"},
    }
    assert full["resources"] == {"requests": {"cpu": "500m", "memory": "8Gi"}, "limits": {"cpu": "2", "memory": "8Gi"}}


def test_it_takes_what_patches_do_to_its_own_workload_and_to_the_metadata_of_every_pod():
    main = {"name": "orchestrator", "securityContext": {"readOnlyRootFilesystem": True}, "env": [{"name": "A"}]}
    spec = {**PLACEMENT, "securityContext": {"runAsUser": 1000}, "serviceAccountName": "mine", "containers": [main]}
    of_pods = {"metadata": {"annotations": {"owner": "me"}}, "spec": {"containers": [{"name": "check"}]}}
    patches = [
        of_orchestrator(metadata={"labels": {"team": "a"}, "annotations": {"inject": "yes"}}, spec=spec),
        {"target": {"kind": "Pod"}, "patch": of_pods},
    ]
    pod, other = (pod_of(volume, jr2_patches=patches) for volume in (STATE, CONVERSATIONS))
    assert (pod["metadata"]["labels"], pod["metadata"]["annotations"]) == ({**OURS, "team": "a"}, {"owner": "me"})
    assert [key for key in spec if pod["spec"].get(key) != spec[key]] == ["serviceAccountName", "containers"]
    (container,) = pod["spec"]["containers"]
    assert container["securityContext"] == {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True}
    assert [each["mountPath"] for each in container["volumeMounts"]] == [STATE.folder, "/tmp"]
    assert (other["metadata"]["labels"], other["spec"]["securityContext"]["fsGroup"]) == (OURS, 2000)


@pytest.mark.parametrize(
    "template",
    [
        {"metadata": {"labels": ["a"]}},
        {"metadata": "a"},
        {"spec": "a"},
        {"spec": {"containers": "a"}},
        {"spec": {"containers": [{"name": "orchestrator", "resources": "a"}]}},
        {"spec": {"containers": [{"name": "orchestrator", "resources": {"limits": "a"}}]}},
        {"spec": {"containers": [{"name": "orchestrator", "securityContext": "a"}]}},
    ],
)
def test_a_patch_of_the_wrong_shape_is_left_for_the_api_server_or_a_converge_to_refuse(template):
    pod = pod_of(STATE, bound=False, jr2_patches=[of_orchestrator(**template)])
    assert pod["metadata"]["labels"] == OURS


def test_for_a_backup_it_is_like_the_stopped_workload_but_no_service_selects_it():
    main = {"name": "orchestrator", "image": "mirror/jr2:1", "resources": {"limits": {"cpu": "2"}}}
    spec = {**PLACEMENT, "affinity": {**NODES, **APART}, "containers": [main]}
    template = {"metadata": {"labels": {"app": "jr2-orchestrator", "team": "a"}}, "spec": spec}
    pod = volume_pod.beside(pod_of(STATE), {"spec": {"template": template}}, [{"spec": {"nodeName": "node-1"}}])
    (container,) = pod["spec"]["containers"]
    assert (pod["metadata"]["labels"], container["image"]) == ({**OURS, "team": "a"}, main["image"])
    assert (pod["spec"]["affinity"], pod["spec"]["nodeName"]) == (NODES, "node-1")
    assert container["resources"]["limits"] == {"cpu": "2", "memory": "256Mi"}
