"""Who may write an object, and what goes when a set shrinks."""

import json

from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply import lock

from tests.harness.engine.samples import claim, config_map, job, main_container, secret
from tests.harness.kube import lapsed_lease, manifest, workload
from tests.harness.operations import failure, outcomes, succeeded

INVENTORY = "agentinfra.set.web"


def test_all_clashes_are_reported_before_any_write_and_only_the_unclaimed_can_be_adopted(apply, kube, no_writes):
    helm = config_map("helm")
    helm["metadata"]["annotations"] = {"meta.helm.sh/release-name": "shop"}
    kube.create(config_map("loose"), helm)
    apply(config_map("taken"), name="other")
    objects = [config_map(name) for name in ("new", "loose", "helm", "taken")]
    with no_writes():
        message = failure(apply(*objects))
        forced = failure(apply(*objects, adopt=True))
    assert "loose: exists, and nobody has claimed it. Set agentinfra_adopt" in message
    assert "loose" not in forced
    for text in (message, forced):
        assert "helm: belongs to the Helm release shop" in text
        assert "taken: belongs to the set other of ansible" in text
    assert outcomes(apply(*objects[:2], adopt=True)) == {"ConfigMap/new": "created", "ConfigMap/loose": "updated"}
    assert not apply(*objects[:2])["changed"]


def test_another_owner_cannot_use_the_sets_name(apply):
    apply(config_map(), owner="blue")
    assert "belongs to the set web of blue" in failure(apply(config_map("other"), owner="green"))


def test_a_client_side_applied_deployment_loses_its_extra_variable(apply, kube, no_writes):
    kube.apply(workload("Deployment", "web", {"env": [{"name": "EXTRA", "value": "1"}]}))
    succeeded(apply(workload("Deployment", "web"), adopt=True))
    live = kube.get("deployment", "web")
    assert "env" not in main_container(live)
    assert "last-applied" not in json.dumps(live)
    with no_writes():
        assert not apply(workload("Deployment", "web"))["changed"]


def test_only_recorded_objects_that_are_still_ours_go(apply, kube, no_writes):
    apply(*(config_map(name) for name in ("stays", "goes", "remade", "restored", "vanished")), claim())
    copy = kube.get("configmap", "restored")
    kube("delete", "configmap", "remade", "restored", "vanished")
    kube.create(
        config_map("bystander"), config_map("remade"), {**copy, "metadata": {**copy["metadata"], "resourceVersion": ""}}
    )
    expected = {
        "ConfigMap/stays": "unchanged",
        "ConfigMap/goes": "deleted",
        "ConfigMap/remade": "kept",
        "ConfigMap/restored": "deleted",
        "PersistentVolumeClaim/data": "kept",
    }
    with no_writes():
        assert outcomes(apply(config_map("stays"), check_mode=True)) == expected
    assert outcomes(apply(config_map("stays"))) == expected
    assert kube.names("configmap,pvc") == {"stays", "remade", "bystander", "data", INVENTORY, "kube-root-ca.crt"}
    with no_writes():
        assert not apply(config_map("stays"))["changed"]


def test_absent_removes_the_set_and_its_record_but_not_its_namespace(apply, kube, no_writes):
    apply(manifest("Namespace", kube.namespace), secret(a="value"))
    assert outcomes(apply(state="absent")) == {"Secret/login": "deleted"}
    assert kube.names("configmap,secret,lease") == {"kube-root-ca.crt"}
    with no_writes():
        assert not succeeded(apply(state="absent"))["changed"]

    kube.create(lapsed_lease("agentinfra.set.web"))
    with no_writes():
        succeeded(apply(state="absent", check_mode=True))
    assert not succeeded(apply(state="absent"))["changed"]
    assert kube.names("lease") == set()


def test_a_removal_with_nothing_to_do_leaves_a_live_lock_alone(apply, kube, no_writes, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0)
    monkeypatch.setattr(lock, "_RENEW_SECONDS", 1)
    live = lapsed_lease("agentinfra.set.web")
    live["spec"]["leaseDurationSeconds"] = 2**31 - 1
    kube.create(live)
    with no_writes():
        assert not succeeded(apply(state="absent"))["changed"]


def test_a_job_is_replaced_but_never_by_an_invalid_one(apply, kube, no_writes):
    apply(job(image="old"))
    before = kube.get("job", "migrate")["metadata"]["uid"]
    with no_writes():
        assert "parallelism" in failure(apply(job(image="new", parallelism=-1)))
    assert outcomes(apply(job(image="new"))) == {"Job/migrate": "updated"}
    after = kube.get("job", "migrate")
    assert (after["metadata"]["uid"] != before, main_container(after)["image"]) == (True, "new")
    assert not apply(job(image="new"))["changed"]


def test_immutable_and_invalid_changes_write_and_delete_nothing(apply, no_writes):
    def database(size, **spec):
        return workload("StatefulSet", "db", volumeClaimTemplates=[claim(size=size)], **spec)

    apply(database("1Gi"), config_map(), claim("big", "2Gi"))
    with no_writes():
        assert "cannot change this in place" in failure(apply(database("2Gi"), config_map(a="2")))
        assert "spec.replicas" in failure(apply(database("1Gi", replicas=-1)))
        assert "never shrunk" in failure(apply(claim("big", "1Gi")))


def test_a_newer_or_damaged_inventory_stops_the_run(apply, kube, no_writes):
    apply(config_map())
    for data, words in (
        ({"format": "2"}, "Upgrade the collection"),
        ({"format": "1", "inventory.json": "{"}, "damaged"),
    ):
        kube.patch("configmap", INVENTORY, {"data": data})
        with no_writes():
            assert words in failure(apply(config_map("other")))


def test_an_inventory_of_format_1_opens(apply, kube):
    """Written out in full, so that a change to the format cannot pass unnoticed."""
    kube.create(config_map("old"))
    uid = kube.get("configmap", "old")["metadata"]["uid"]
    entry = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "namespace": kube.namespace,
        "name": "old",
        "layer": "",
        "uid": uid,
    }
    record = {"owner": f"the set web of ansible in {kube.namespace}", "notes": {}, "objects": [entry]}
    kube.create(config_map(INVENTORY, **{"format": "1", "inventory.json": json.dumps(record)}))
    assert outcomes(apply(config_map())) == {"ConfigMap/settings": "created", "ConfigMap/old": "deleted"}


def test_a_held_lock_is_named_and_a_lapsed_one_is_taken(apply, kube):
    spec = {"holderIdentity": "elsewhere/1", "leaseDurationSeconds": 20, "renewTime": "2999-01-01T00:00:00.000000Z"}
    kube.create(manifest("Lease", INVENTORY, "coordination.k8s.io/v1", spec=spec))
    assert "Another run, elsewhere/1, still holds the lock" in failure(apply(config_map(), timeout=1))
    assert kube.get("configmap", "settings") is None
    kube.patch("lease", INVENTORY, {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})
    assert outcomes(apply(config_map())) == {"ConfigMap/settings": "created"}
    assert kube.names("lease") == set()
