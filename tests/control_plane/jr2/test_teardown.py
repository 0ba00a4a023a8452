"""What a teardown removes and keeps."""

from tests.harness.cluster.processes import wait_for
from tests.harness.jr2.instance import CONVERSATIONS, EVERYTHING, NO_PARTS, Instance, changes
from tests.harness.kube import lapsed_lease, manifest
from tests.harness.operations import failure, outcomes, succeeded

BUILT_IN = {"default", "kube-root-ca.crt"}
KEPT = {"jr2-instance", "jr2-held-ca", "jr2-state", CONVERSATIONS}


def converged(instance):
    succeeded(instance.converge())
    wait_for("the Harness's claim", lambda: instance.kube.get("pvc", CONVERSATIONS))


def test_it_keeps_data_and_keys_and_a_converge_resumes(instance, kube, no_writes):
    converged(instance)
    keys = instance.keys()
    with no_writes():
        planned = outcomes(instance.teardown(check_mode=True))
    result = instance.teardown()
    assert outcomes(result) == planned
    assert {entry["name"] for entry in result["kept"]} == {*KEPT, kube.namespace}
    assert kube.names(EVERYTHING) == {*KEPT, *BUILT_IN, "agentinfra.jr2"}
    assert "ownerReferences" not in kube.get("pvc", CONVERSATIONS)["metadata"]
    with no_writes():
        assert not succeeded(instance.teardown())["changed"]
        assert "conversations would be deleted" in failure(instance.converge(jr2_menu_models=None))
    assert not {name.partition("/")[2] for name in changes(instance.converge())} & KEPT
    assert [instance.keys()[name] for name in KEPT & keys.keys()] == [keys[name] for name in KEPT & keys.keys()]


def test_running_sandboxes_stop_it_unless_forced(instance, kube, no_writes):
    converged(instance)
    instance.start_sandbox("ws-pod")
    kube.create(manifest("Sandbox", "ws-resource", "core.jr2.dev/v1alpha1"))
    with no_writes():
        assert "Sandboxes are running: ws-pod, ws-resource" in failure(instance.teardown())
    succeeded(instance.teardown(jr2_force_teardown=True))
    assert not {"ws-pod", "ws-resource"} & kube.names("pod,sandbox")


def test_a_purge_takes_the_namespace_that_it_made(instance, kube):
    converged(instance)
    assert outcomes(instance.teardown(agentinfra_purge=True))[f"Namespace/{kube.namespace}"] == "deleted"
    wait_for("the namespace to go", lambda: kube.get("namespace", kube.namespace) is None)
    assert not succeeded(instance.teardown(agentinfra_purge=True))["changed"]


def test_a_purge_holds_the_lock_until_the_namespace_is_going(instance, kube, proxy):
    succeeded(instance.converge(**NO_PARTS))
    leases = []

    def look(request):
        if request.method == "DELETE" and request.path.endswith(f"/namespaces/{kube.namespace}"):
            leases.append(kube.names("lease"))

    proxy.fault = look
    succeeded(instance.teardown(agentinfra_purge=True, agentinfra_kubeconfig=proxy.kubeconfig))
    assert leases == [{"agentinfra.jr2"}]


def test_a_purge_spares_the_users_namespace_and_whatever_is_not_ours(instance, kube, proxy, no_writes):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    kube.make_namespace(team="blue").create(manifest("PersistentVolumeClaim", "theirs", spec=spec))
    instance.variables["jr2_image_pull_secrets"] = ["mirror"]
    converged(instance)
    kube("delete", "service", "jr2-orchestrator")
    kube.create(manifest("Service", "jr2-orchestrator", spec={"ports": [{"port": 80}]}))
    # The proxy's kubeconfig has another default namespace.
    result = outcomes(instance.teardown(agentinfra_purge=True, agentinfra_kubeconfig=proxy.kubeconfig))
    assert (result[f"Namespace/{kube.namespace}"], result["Service/jr2-orchestrator"]) == ("kept", "kept")
    wait_for("the claims to go", lambda: kube.names(EVERYTHING) == {"theirs", "jr2-orchestrator", *BUILT_IN})
    assert set(kube.get("namespace", kube.namespace)["metadata"]["labels"]) == {"team", "kubernetes.io/metadata.name"}
    assert "imagePullSecrets" not in kube.get("serviceaccount", "default")
    with no_writes():
        assert not succeeded(instance.teardown(agentinfra_purge=True))["changed"]
    kube.create(lapsed_lease("agentinfra.jr2"))
    succeeded(instance.teardown(agentinfra_purge=True))
    assert kube.names("lease") == set()


def test_a_purge_that_another_has_overtaken_succeeds(instance, kube, proxy):
    succeeded(instance.converge(**NO_PARTS))
    slower, faster = Instance(proxy, kube), []

    def overtake(request):
        if "/leases" in request.path and not faster:
            faster.append(instance.teardown(agentinfra_purge=True))

    proxy.fault = overtake
    assert not succeeded(slower.teardown(agentinfra_purge=True))["changed"]
    assert outcomes(faster[0])[f"Namespace/{kube.namespace}"] == "deleted"


def test_another_instances_namespace_is_refused(instance, kube, no_writes):
    converged(instance)
    with no_writes():
        message = failure(instance.teardown(jr2_name="other", jr2_namespace=kube.namespace, agentinfra_purge=True))
    assert f"belongs to the jr2 Instance {kube.namespace}" in message
