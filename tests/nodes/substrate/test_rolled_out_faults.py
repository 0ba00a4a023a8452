"""Components that have rolled out and do not work. Each test mends what it broke."""

import base64
import contextlib
import shutil

from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.run_options import RunOptions
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.steps.run import open_run

from tests.harness.cluster.processes import wait_for
from tests.harness.kube import Kube
from tests.harness.operations import failure, succeeded
from tests.harness.substrate.install import SITE


def waited(site, *components, seconds=1):
    variables = {"agentinfra_timeout": seconds}
    return failure(site.call("status_info", variables, components=list(components), wait=True))


def report_on(site, *components):
    return site.call("status_info", {}, components=list(components))["msg"]


def as_a_move_explains(site, node):
    """What an upgrade adds when it gives up on a node. A real one would take a minute to get there and back."""

    def explain(task, _operation):
        with open_run(task, RunOptions.read(Input({}))) as run:
            task.result["msg"] = run.inspector(run.record.current).explain_node(node)

    return succeeded(site.call("status_info", {}, around=explain))["msg"]


def skipping(*components):
    return {"agentinfra_skip_checks": [*SITE["agentinfra_skip_checks"], *(f"substrate_{c}" for c in components)]}


@contextlib.contextmanager
def marker(site, node, name):
    path = site.state_folder(node) / name
    path.touch()
    try:
        yield
    finally:
        path.unlink()


@contextlib.contextmanager
def unbound(site, namespace, account):
    (binding,) = (
        found
        for found in site.kube.get("clusterrolebindings")["items"]
        if {"kind": "ServiceAccount", "name": account, "namespace": namespace} in (found.get("subjects") or [])
    )
    name = binding["metadata"]["name"]
    site.kube.patch("clusterrolebinding", name, {"subjects": []})
    try:
        yield
    finally:
        site.kube.patch("clusterrolebinding", name, {"subjects": binding["subjects"]})


def test_a_worker_that_has_reported_no_capacity(site):
    worker = next(found for found in site.api.records(kind="worker") if found["node_name"] == "node2")
    with marker(site, "node2", "no-capacity"):
        site.kube("cordon", "node1")
        site.workers("delete", "pod", worker["worker_pod"])
        wait_for("its successor", lambda: "has reported no capacity" in site.verdict("pools")[1])
        site.kube("uncordon", "node1")
        message = waited(site, "pools")
        assert "cannot pass on the capacity" in as_a_move_explains(site, "node2")
        assert as_a_move_explains(site, "node1") == ""
    assert "pools (WorkerPool workers/general) is pending: worker " in message
    assert "on node node2) has reported no capacity" in message
    assert "cannot pass on the capacity of the workers of node2" in message  # From atelet's log.
    assert "node1" not in message
    site.await_state("pools", "ready")


def test_a_pool_that_the_controller_cannot_apply(site):
    def edit(resources, behind=None):
        patch = {"metadata": {"annotations": {"double/behind": behind}}, "spec": {"template": {"resources": resources}}}
        site.workers.patch("workerpool", "general", patch)

    pods = site.worker_pods()
    edit({"requests": {"memory": "2Gi"}, "limits": {"memory": "1Gi"}})
    try:
        message = waited(site, "pools", seconds=50)
        assert "must be less than or equal to memory limit" in as_a_move_explains(site, "node1")
        # The controller's log still has those refusals, and they say nothing of the mended pool.
        edit({"requests": {"memory": "1Gi"}}, behind="yes")
        mended = site.verdict("pools")
    finally:
        edit(None)
    assert mended == ("pending", "the controller has not applied its resources to its Deployment yet")
    assert "will not become ready" in message
    assert "is failed: the controller has not applied its resources to its Deployment, and logs: " in message
    assert "must be less than or equal to memory limit" in message
    assert f"Last log lines of pod {site.pod('ate-controller')}" in message
    assert site.worker_pods() == pods
    site.await_state("pools", "ready")


def test_a_controller_with_no_rights(site):
    site.kube("create", "role", "reader", "--verb=get,list", "--resource=pods,configmaps,deployments")
    site.kube("create", "rolebinding", "reader", "--role=reader", "--user=reader")
    refusal = "workerpools.ate.dev is forbidden"
    with unbound(site, "ate-system", "ate-controller"):
        wait_for("its log", lambda: refusal in site.kube("logs", "deployment/ate-controller", "--tail=1"))
        message = report_on(site, "controller", "pools")
        readers = site.call("status_info", {}, components=["controller"], impersonate_user="reader")
        site.workers.patch("workerpool", "general", {"spec": {"replicas": 3}})
        pool = site.verdict("pools")
        site.workers.patch("workerpool", "general", {"spec": {"replicas": 2}})
    assert "is failed: its ServiceAccount ate-controller may not list workerpools, watch workerpools, create" in message
    assert refusal in message  # From its log.
    assert "pools (" not in message
    assert pool[0] == "failed"
    assert "has not applied its replicas to its Deployment: its ServiceAccount" in pool[1]
    assert "this account may not review its rights" in succeeded(readers)["components"][1]["reason"]
    site.await_state("controller", "ready")


def test_an_atelet_that_fetches_nothing_can_be_left_out_of_every_wait(site, ansible):
    with marker(site, "node1", "no-prefetch"):
        shutil.rmtree(site.state_folder("node1") / "static-files")
        message = failure(site.converge(substrate_verify_assets=True, agentinfra_timeout=1))
        refusal = failure(site.upgrade(check_mode=True))
        planned = succeeded(site.upgrade(check_mode=True, **skipping("sandbox")))
        played = ansible.run("status.yml", {"substrate_install": True, **skipping("sandbox")}, "--check")
    assert "is not ready after 1 s" in message
    assert "is pending: the asset gvisor" in message and "is missing on node node1" in message
    assert "on node node1, container atelet" in message and "node2" not in message
    for text in (message, refusal):
        assert "add substrate_sandbox to agentinfra_skip_checks" in text
    for text in (str(planned["warnings"]), played.output):
        assert "The check substrate_sandbox is skipped" in text
    (report,) = (result for result in played.results if "components" in result)
    shown = {(found["name"], found["state"]) for found in report["components"] if not found["wanted"]}
    assert shown == {("sandbox", "pending")}
    succeeded(site.call("status_info", {}, components=["sandbox"], wait=True))


def test_a_pod_that_waits_for_its_certificate_shows_the_signers_log_and_no_log_shows_a_password(site):
    secret, key = "ate-api-server-secret-envvars", "ATE_API_POSTGRES_CONNECTION_STRING"
    original = site.kube.get("secret", secret)["data"][key]
    url = base64.b64decode(original).replace(b"postgres@", b"postgres:canary%2Fpassword@")
    signer = Kube(site.cluster, "podcertificate-controller-system")
    site.kube.patch("secret", secret, {"data": {key: base64.b64encode(url).decode()}})
    try:
        with unbound(site, signer.namespace, "default"):
            site.kube("delete", "pod", site.pod("ate-api-server"))
            wait_for("its event", lambda: "has not been signed" in report_on(site, "api"))
            message = waited(site, "api")
        server = site.pod("ate-api-server")
    finally:
        site.kube.patch("secret", secret, {"data": {key: original}})
    assert f"Last log lines of pod {min(signer.names('pods'))}" in message
    assert "is forbidden" in message

    # The Secret has changed since the pod read it, so only the log itself can show what to mask.
    site.api.issuer(url="https://elsewhere.example")
    message = report_on(site, "api")
    site.api.issuer(url="https://kubernetes.default.svc")
    assert "canary%2Fpassword" in site.kube("logs", server)
    assert "Final flag values" in message and "actor_jwt" in message and "canary" not in message
    wait_for("the install to recover", lambda: site.call("status_info", {})["ready"])
