"""Only the lock's holder writes, while its playbook lives, and only over what it planned for."""

import signal
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply import inventory as inventory_module
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.inventory import Entry, Inventory
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.plan import Change, Wanted
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.reconciler import Home, Plan, Reconciler
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.cluster import connect
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.mutations import DryRuns
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.objects import Ref

from tests.harness.cluster.processes import wait_for
from tests.harness.engine.samples import claim, config_map, definition, secret, service, widget
from tests.harness.kube import manifest, workload
from tests.harness.operations import call, failure, outcomes, succeeded

RECORD = "agentinfra.set.web"


@pytest.fixture
def reconciler(cluster, kube):
    kube.make_namespace()
    task, keys = Task({}), {Ref("v1", "Secret", "login", kube.namespace): ("key",)}
    home = Home(Ref("v1", "ConfigMap", RECORD, kube.namespace), "the test")
    with connect(task, {"kubeconfig": str(cluster.kubeconfig)}) as api, Reconciler(task, api, home, 5, keys=keys) as it:
        yield it


def lease(**spec):
    usual = {"holderIdentity": "elsewhere/1", "leaseDurationSeconds": 600, "renewTime": "2999-01-01T00:00:00.000000Z"}
    return manifest("Lease", RECORD, "coordination.k8s.io/v1", spec=usual | spec)


def before_the_write_of(name, proxy, deed):
    done = []

    def fault(request):
        if request.writes and request.path.partition("?")[0].endswith(f"/{name}") and not done:
            done.append(deed())

    proxy.fault = fault
    return {"kubeconfig": str(proxy.kubeconfig)}


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def descendants(pid):
    children = [child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()]
    return [*children, *(each for child in children for each in descendants(child))]


@pytest.mark.parametrize("kind", ["ConfigMap", "Service", "Deployment", "Widget"])
def test_an_object_that_appears_after_the_plan_is_judged_like_any_other(apply, kube, proxy, kind):
    group = f"{kube.namespace}.example.com"
    if kind == "Widget":
        succeeded(apply(definition(group), name="definitions"))
    body = {each["kind"]: each for each in (config_map(), service(), workload("Deployment", "web"), widget(group))}[
        kind
    ]
    name, resource = body["metadata"]["name"], f"widgets.{group}" if kind == "Widget" else kind
    through = before_the_write_of(name, proxy, lambda: kube.create(body))
    assert "exists, and nobody has claimed it" in failure(apply(body, **through))
    assert "agentinfra.kube/set" not in kube.get(resource, name)["metadata"].get("labels", {})


def test_an_object_that_changes_hands_after_the_plan_is_neither_written_nor_deleted(apply, kube, proxy):
    def hand_over(name):
        return lambda: kube("annotate", "configmap", name, "agentinfra.kube/owner=another set", "--overwrite")

    apply(config_map(a="old"), config_map("other"))
    through = before_the_write_of("settings", proxy, hand_over("settings"))
    assert "belongs to another set" in failure(apply(config_map(a="new"), config_map("other"), **through))
    assert kube.get("configmap", "settings")["data"] == {"a": "old"}
    through = before_the_write_of("other", proxy, hand_over("other"))
    assert "changed by someone else after the plan" in failure(apply(state="absent", **through))
    assert kube.get("configmap", "other")


def test_a_new_status_does_not_stop_a_write_or_a_deletion(apply, kube, proxy):
    def new_status(address):
        status = {"status": {"loadBalancer": {"ingress": [{"ip": address}]}}}
        return lambda: kube.patch("service", "web", status, "--subresource=status")

    def balancer(port):
        return manifest("Service", "web", spec={"type": "LoadBalancer", "ports": [{"port": port}]})

    apply(balancer(80))
    through = before_the_write_of("web", proxy, new_status("192.0.2.1"))
    assert outcomes(apply(balancer(81), **through)) == {"Service/web": "updated"}
    through = before_the_write_of("web", proxy, new_status("192.0.2.2"))
    assert outcomes(apply(state="absent", **through)) == {"Service/web": "deleted"}
    assert kube.get("service", "web") is None


def test_a_run_that_stalls_in_its_prune_deletes_nothing_of_the_next_runs(apply, kube, proxy):
    secrets = [manifest("Secret", f"secret-{number}") for number in range(12)]
    apply(config_map(), *secrets)
    stalled, go_on = threading.Event(), threading.Event()

    def hold_deletions(request):
        if request.method == "DELETE":
            stalled.set()
            go_on.wait(60)

    proxy.fault = hold_deletions
    with ThreadPoolExecutor(1) as beside:
        stale = beside.submit(apply, config_map(), kubeconfig=str(proxy.kubeconfig))
        try:
            wait_for("the prune", stalled.is_set)
            kube("delete", "lease", RECORD)  # In place of the 20 s that it takes to lapse.
            succeeded(apply(config_map(), *secrets))
        finally:
            go_on.set()
    assert "lost its lock" in failure(stale.result())
    assert len(kube.names("secret")) == len(secrets)
    assert "reclaimed" not in str(kube.get("secret"))
    assert not succeeded(apply(config_map(), *secrets))["changed"]


def test_a_lease_from_the_future_lapses_once_it_has_stood_still(apply, kube):
    kube.create(lease(leaseDurationSeconds=1))
    assert outcomes(apply(config_map(), timeout=60)) == {"ConfigMap/settings": "created"}


@pytest.mark.parametrize(
    ("ending", "as_module"), [(signal.SIGKILL, False), (signal.SIGHUP, False), (signal.SIGKILL, True)]
)
def test_a_playbook_that_is_killed_while_it_waits_for_the_lock_writes_nothing(
    ansible, kube, proxy, no_writes, tmp_path, ending, as_module
):
    kube.make_namespace().create(lease())
    (python := tmp_path / "python").write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    options = {
        "name": "web",
        "namespace": kube.namespace,
        "objects": [config_map()],
        "kubeconfig": str(proxy.kubeconfig),
    }
    running = ansible.start(
        [{"agentinfra.kube.apply": options}], {"ansible_python_interpreter": python} if as_module else {}
    )
    wait_for("the wait for the lock", lambda: any("/leases/" in request.path for request in proxy.requests))
    workers = descendants(running.process.pid)
    assert workers
    with no_writes():
        running.process.send_signal(ending)
        assert running.finish(check=False, seconds=60).code == -ending
        kube("delete", "lease", RECORD)
        wait_for("its workers to end", lambda: all(map(has_ended, workers)))


def test_a_verb_cannot_write_without_the_lock_or_destroy_without_a_loss(reconciler, kube, no_writes):
    kube.create(secret(key="first"), claim())
    key, volume, namespace = kube.get("secret", "login"), kube.get("pvc", "data"), kube.get("namespace", kube.namespace)
    with no_writes(), pytest.raises(AssertionError, match="only the lock's holder"):
        reconciler.writer.patch(key, {"data": {"other": ""}})
    replacement = Wanted({**key, "metadata": {"name": "login", "namespace": kube.namespace}, "data": {"key": "bmV3"}})
    deeds = [lambda _, live=live: reconciler.writer.delete(live) for live in (key, volume, namespace)]
    for deed in (*deeds, lambda _: reconciler.writer.put(replacement, key)):
        with pytest.raises(Failure, match="has no consent"):
            reconciler.reconcile(lambda: Plan(other_work=True), deed)
    assert (kube.secret("login"), kube.names("pvc")) == ({"key": "first"}, {"data"})


def test_an_inventory_of_ten_thousand_objects_is_stored_and_can_shrink_again(reconciler, kube):
    api, ref = reconciler.cluster, Ref("v1", "ConfigMap", RECORD, kube.namespace)
    inventory = Inventory(ref, "the test")
    for count, format_ in ((3, "1"), (10_000, "1+gzip"), (3, "1")):
        names = (f"settings-of-tenant-{uuid.uuid4()}" for _ in range(count))
        inventory.entries = {Ref("v1", "Secret", name, kube.namespace): Entry("", str(uuid.uuid4())) for name in names}
        inventory.require_room([])
        reconciler.reconcile(lambda: Plan(other_work=True), lambda _: reconciler.writer.save(inventory))
        assert (api.get(ref)["data"]["format"], "binaryData" in api.get(ref)) == (format_, format_ != "1")
        assert Inventory.read(api, ref, "the test").entries == inventory.entries

    long_names = (manifest("Secret", "".join(uuid.uuid4().hex for _ in range(7))) for _ in range(9000))
    with pytest.raises(Failure, match="cannot hold 9003 objects"):
        inventory.require_room(Change(Ref.of(body), "created", wanted=Wanted(body)) for body in long_names)


def test_a_set_that_is_too_large_is_refused_before_any_write(apply, no_writes, monkeypatch):
    monkeypatch.setattr(inventory_module, "MOST_OBJECTS", 2)
    with no_writes():
        for check_mode in (True, False):
            assert "It holds at most 2" in failure(apply(*map(config_map, "abc"), check_mode=check_mode))


def test_an_invalid_object_is_refused_before_its_namespace_is_made(cluster, kube, no_writes):
    for wrong, words in (
        (workload("Deployment", "web", pod={"nodeSelector": {"a b": "c"}}), "nodeSelector"),
        (workload("Deployment", "web", replicaz=1), "replicaz"),
    ):
        objects = [manifest("Namespace", kube.namespace), wrong]
        with no_writes():
            assert words in failure(call("apply", cluster, name="web", namespace=kube.namespace, objects=objects))


def test_a_custom_object_that_does_not_fit_is_refused_before_its_definition_is_made(apply, kube, no_writes):
    group = f"{kube.namespace}.example.com"
    strict = definition(group)
    fields = {"spec": {"type": "object", "properties": {"size": {"type": "integer"}}}}
    strict["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = {"type": "object", "properties": fields}
    with no_writes():
        assert succeeded(apply(strict, widget(group), check_mode=True))["changed"]
        for spec, words in (({"sise": 1}, ".spec.sise: field not declared"), ({"size": "big"}, ".spec.size: must be")):
            assert words in failure(apply(strict, {**widget(group), "spec": spec}))


def test_an_object_that_is_deleted_while_this_run_plans_is_made_again(apply, kube, monkeypatch):
    succeeded(apply(manifest("ConfigMap", "settings", data={"size": "1"})))
    dry_run = DryRuns.apply

    def after_the_deletion(*arguments):
        monkeypatch.undo()
        kube("delete", "configmap", "settings")
        return dry_run(*arguments)

    monkeypatch.setattr(DryRuns, "apply", after_the_deletion)
    succeeded(apply(manifest("ConfigMap", "settings", data={"size": "2"})))
    assert kube.get("configmap", "settings")["data"] == {"size": "2"}


def test_a_field_that_another_run_adds_while_this_one_plans_is_not_taken_for_dropped(apply, kube, monkeypatch):
    succeeded(apply(manifest("ConfigMap", "settings", data={"old": "1"})))
    wanted, dry_run = manifest("ConfigMap", "settings", data={"old": "1", "new": "2"}), DryRuns.apply

    def after_the_other_run(*arguments):
        monkeypatch.undo()
        assert succeeded(apply(wanted))["changed"]
        return dry_run(*arguments)

    monkeypatch.setattr(DryRuns, "apply", after_the_other_run)
    assert outcomes(apply(wanted)) == {"ConfigMap/settings": "unchanged"}
    assert kube.get("configmap", "settings")["data"] == wanted["data"]
