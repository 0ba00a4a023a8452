"""An Instance on a cluster with other controllers and with admission."""

from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.steps.rollout import wrong_images
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.cluster import connect

from tests.harness.cluster.processes import wait_for
from tests.harness.engine.admission import MIRROR, mirroring
from tests.harness.engine.samples import main_container
from tests.harness.jr2.instance import changes
from tests.harness.kube import workload


def test_another_programs_key_stays_and_is_named_where_jr2_reads_it(instance, kube, no_writes):
    instance.converge()
    kube.patch("configmap", "jr2-held", {"data": {"ca-bundle.crt": "x"}}, "--field-manager=trust-sync")
    kube.patch("configmap", "jr2-harness", {"data": {"harmless": "x"}}, "--field-manager=trust-sync")
    with no_writes():
        result = instance.converge()
    assert changes(result) == {}
    assert "jr2-held has the key ca-bundle.crt from the program trust-sync" in result["warnings"]
    assert "harmless" not in result["warnings"]


def test_a_first_install_settles_under_a_webhook_that_rewrites_new_workloads(instance, kube, no_writes):
    with mirroring(kube.make_namespace(), "deployments", "statefulsets", "daemonsets"):
        assert changes(instance.converge())["Deployment/jr2-orchestrator"] == "created"
        with no_writes():
            assert changes(instance.converge()) == {}
    assert main_container(kube.get("deployment", "jr2-orchestrator"))["image"].startswith(MIRROR)


def test_an_image_that_admission_chose_for_a_pod_is_not_an_edit(cluster, kube):
    with mirroring(kube.make_namespace(), "pods"):
        kube.create(workload("Deployment", "web"))
        [pod] = wait_for("a pod", lambda: kube.get("pods"))["items"]
    assert pod["spec"]["containers"][0]["image"].startswith(MIRROR)
    with connect(Task({}, False, False), {"kubeconfig": str(cluster.kubeconfig)}) as ours:
        assert list(wrong_images(ours, kube.get("deployment", "web"))) == []
        kube("set", "image", "pod", pod["metadata"]["name"], "main=edited")
        assert "runs edited in place of" in next(wrong_images(ours, kube.get("deployment", "web")))
