"""What a backup and a restore refuse. No pod starts here, so a restore that goes ahead stays unfinished."""

import contextlib
import itertools
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._archive.writer import writing
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2 import restore
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.render import blocks
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.steps.layers import ROLE_LAYERS
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.cluster import connect
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.objects import encode_data

from tests.harness.cluster.processes import wait_for
from tests.harness.jr2.backups import Backups
from tests.harness.jr2.instance import CONVERSATIONS, HARNESS, changes
from tests.harness.jr2.owner import owner  # noqa: F401
from tests.harness.kube import manifest, workload
from tests.harness.operations import consent_to, failure, succeeded

KEYS = {"JR2_SIGNING_KEY": "k" * 44, "JR2_INSTANCE_TOKEN": "canary-token", "JR2_PUBLISH_TOKEN": "canary-publish"}
MARK = {"agentinfra.kube/rotation": "2026"}
TEAM = {"labels": {"team": "support"}}
HARDENED = {"name": "orchestrator", "securityContext": {**blocks.HARDENED, "runAsUser": 1000, **blocks.READ_ONLY_ROOT}}
NOT_AS_ROOT = {
    "target": {"kind": "Deployment", "name": "jr2-orchestrator"},
    "patch": {"spec": {"template": {"spec": {"containers": [HARDENED]}}}},
}
CLAIMS = ("jr2-state", CONVERSATIONS)


def saved_secret(data, annotations=None):
    return {"type": "Opaque", "data": encode_data(data), "labels": {}, "annotations": annotations or {}}


@pytest.fixture
def backups(kube, tmp_path):
    """A function that writes an archive of the test's Instance, with some of its record changed."""
    numbers = itertools.count()

    def make(**changed):
        path = tmp_path / f"{next(numbers)}.age"
        made = Backups(path)
        made.variables["agentinfra_timeout"] = 3
        record = {
            "version": "0.5.1",
            "name": kube.namespace,
            "namespace": kube.namespace,
            "claims": dict.fromkeys(CLAIMS, "1Gi"),
            "secrets": {
                "jr2-instance": saved_secret(KEYS, MARK),
                "git-key": saved_secret({"identity": "canary-private", "identity.pub": "public"}),
            },
            "notSaved": [{"kind": "ConfigMap", "name": "settings"}],
            "notes": {},
        }
        with writing(path, [made.identity.to_public()], ["jr2"], lambda: None) as archive:
            archive.add_record("jr2/instance.json", record | changed)
            archive.add_stream("jr2/state", [bytes(5000)])
        return made

    return make


def converged(instance):
    """With claims that look bound."""
    succeeded(instance.converge())
    for claim in CLAIMS:
        wait_for(claim, lambda claim=claim: instance.kube.get("pvc", claim))
        instance.kube.patch("pvc", claim, {"spec": {"volumeName": f"{instance.kube.namespace}-{claim[:9]}"}})


def restored_without_pods(instance, backup):
    """All but the filling of the volumes."""
    with (
        mock.patch.object(restore.volume_access, "running", return_value=contextlib.nullcontext()),
        mock.patch.object(restore, "write_to_pod"),
    ):
        planned = backup.restore(instance, check_mode=True)
        succeeded(backup.restore(instance, **(consent_to(planned) if planned.get("losses") else {})))


def names(result):
    return sorted(loss["name"].rpartition("-")[0] for loss in result["losses"])


def test_only_the_start_of_this_pods_own_container_ends_the_wait_early(cluster, kube):
    kube.make_namespace()
    pod = manifest("Pod", "filler", spec={"nodeName": "node1"}, status={"phase": "Pending"})
    pod["metadata"] |= {"namespace": kube.namespace, "uid": "this"}

    def happens(name, reason="Started", uid="this", path="spec.containers{main}"):
        about = {"kind": "Pod", "namespace": kube.namespace, "name": "filler", "uid": uid, "fieldPath": path}
        kube.create({**manifest("ConfigMap", name), "kind": "Event", "involvedObject": about, "reason": reason})

    with connect(Task({}), {"kubeconfig": str(cluster.kubeconfig)}, "", None) as api:
        happens("made", reason="Created")
        happens("namesake", uid="earlier")
        happens("sidecar", path="spec.initContainers{mesh}")
        assert not restore.volume_access._has_started(api, "main", pod)
        happens("own")
        assert restore.volume_access._has_started(api, "main", pod)
        assert not restore.volume_access._has_started(api, "main", {**pod, "status": {"phase": "Failed"}})


def test_a_volume_is_filled_as_soon_as_the_kubelet_says_that_the_pod_has_started(instance, backups):
    converged(instance)
    kube, backup = instance.kube, backups()
    consent = consent_to(backup.restore(instance))
    with mock.patch.object(restore, "write_to_pod", side_effect=Failure("reached")), ThreadPoolExecutor(1) as pool:
        run = pool.submit(backup.restore, instance, agentinfra_timeout=30, **consent)
        [name] = wait_for("its pod", lambda: [each for each in kube.names("pods") if "-volume-" in each])
        uid = kube.get("pod", name)["metadata"]["uid"]
        kube.create({**manifest("ConfigMap", name), "kind": "Binding", "target": {"kind": "Node", "name": "node1"}})
        path = "spec.containers{orchestrator}"
        about = {"kind": "Pod", "namespace": kube.namespace, "name": name, "uid": uid, "fieldPath": path}
        kube.create({**manifest("ConfigMap", name), "kind": "Event", "involvedObject": about, "reason": "Started"})
        assert "reached" in failure(run.result())
    kube("delete", "pod", name, "--force", "--ignore-not-found")


def test_a_backup_that_does_not_fit_is_refused_before_any_write(instance, backups, no_writes):
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    with no_writes():
        assert "is of jr2 0.6.0" in failure(backups(version="0.6.0").restore(instance))
        assert "It is of the Instance other" in failure(backups(name="other").restore(instance))
        assert "from the namespace other" in failure(backups(namespace="other").restore(instance))
        assert "cannot be understood" in failure(backups(claims=None).restore(instance))
        assert "Pod Security" in failure(backups().restore(instance, jr2_namespace_labels=restricted))
        patched = {"jr2_namespace_labels": restricted, "jr2_patches": [NOT_AS_ROOT], "jr2_storage_class": "typo"}
        assert "typo does not exist" in failure(backups().restore(instance, **patched))
        said = failure(backups().restore(instance, jr2_storage_size="1Ki", jr2_storage_class="typo"))
    assert "too little for the backup's 5000 bytes" in said
    assert "The storage class typo does not exist" in said


def test_live_data_and_keys_go_only_by_consent_and_an_unfinished_restore_holds_off_converges(
    instance, kube, backups, no_writes, tmp_path
):
    converged(instance)
    kube.create(manifest("Secret", "git-key", stringData={"identity": "newer", "identity.pub": "newer"}))
    backup, uids = backups(), [each["metadata"]["uid"] for each in kube.get("pvc")["items"]]
    with no_writes():
        refused = backup.restore(instance)
        planned = succeeded(backup.restore(instance, check_mode=True, **consent_to(refused)))
    assert names(refused) == [CONVERSATIONS, "git-key", "jr2-instance", "jr2-state"]
    assert (len(planned["deeds"]), planned["missing"]) == (2, [{"kind": "ConfigMap", "name": "settings"}])
    assert "canary" not in str([refused, planned])

    mounting = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "jr2-state"}}]}
    kube.create(manifest("Pod", "debug", spec=workload("Pod", "debug", pod=mounting)["spec"]["template"]["spec"]))
    assert "debug mounts jr2-state" in failure(backup.restore(instance, **consent_to(refused)))
    kube("delete", "pod", "debug")

    approval = {**consent_to(refused), "agentinfra_expect_plan": planned["plan_digest"]}
    with no_writes():
        other = backups()
        theirs = consent_to(other.restore(instance))
        assert "not one that was approved" in failure(other.restore(instance, **{**approval, **theirs}))
    assert "is not ready after 3 s" in failure(backup.restore(instance, **approval))
    assert kube.names("deployment,statefulset,pod") & {"jr2-orchestrator", HARNESS, f"{HARNESS}-0"} == set()
    assert [each["metadata"]["uid"] for each in kube.get("pvc")["items"]] == uids
    assert (kube.secret("jr2-instance"), kube.secret("git-key")["identity"]) == (KEYS, "canary-private")
    assert kube.get("secret", "jr2-instance")["metadata"]["annotations"] == MARK
    with no_writes():
        for step in ("plan", *ROLE_LAYERS):
            assert "Run restore.yml again" in failure(instance.step(step))
        assert "Run restore.yml again" in instance.status()["msg"]
        assert "has not finished" in failure(backup.take(instance, agentinfra_backup_path=tmp_path / "new.age"))
        assert names(succeeded(backup.restore(instance, check_mode=True))) == [CONVERSATIONS, "jr2-state"]
        assert consent_to(backups().restore(instance))
    # As `jr2 up` would, which does not read the note.
    started = workload("Deployment", "jr2-orchestrator")
    started["metadata"]["labels"] = {"jr2.dev/instance": kube.namespace}
    kube.create(started)
    assert names(backup.restore(instance, **consent_to(refused))) == [CONVERSATIONS, "jr2-state"]
    assert consent_to(backup.restore(instance, **consent_to(refused)))
    succeeded(instance.teardown())
    assert consent_to(backup.restore(instance))
    assert "Run restore.yml again" in failure(instance.converge())


def test_the_keys_and_the_state_claim_are_restored_as_a_converge_patches_them(instance, kube, backups, no_writes):
    def of_claim(**spec):
        return {"target": {"kind": "PersistentVolumeClaim"}, "patch": {"metadata": TEAM, "spec": spec}}

    backup = backups(claims={"jr2-state": "1Gi"})
    with no_writes():
        renamed = {"target": {"kind": "Secret"}, "patch": {"metadata": {"name": "mine"}}}
        assert "jr2_patches[0]: cannot change" in failure(backup.restore(instance, jr2_patches=[renamed]))
        retained = backup.restore(instance, jr2_patches=[of_claim(volumeName="retained", storageClassName="")])
        assert "jr2-state holds every run" in failure(retained)
    of_secrets = {"target": {"kind": "Secret"}, "patch": {"metadata": TEAM}}
    instance.variables["jr2_patches"] = [of_claim(accessModes=["ReadWriteOncePod"], storageClassName=""), of_secrets]
    restored_without_pods(instance, backup)
    assert kube.names("pvc,secret", "--selector=team") == {"jr2-state", "jr2-instance"}
    assert "PersistentVolumeClaim/jr2-state" not in changes(instance.converge())


def test_a_restore_is_not_taken_for_done_once_the_instance_has_run(instance, backups):
    converged(instance)
    keys = {"jr2-instance": saved_secret(instance.kube.secret("jr2-instance"))}
    backup = backups(secrets=keys)
    restored_without_pods(instance, backup)
    assert "has been restored already" in succeeded(backup.restore(instance))["msg"]
    succeeded(instance.converge())
    succeeded(instance.teardown())
    succeeded(instance.step("held_pki"))  # As a site.yml that fails before the Orchestrator.
    assert "jr2-state holds every run" in failure(backup.restore(instance))


def test_a_key_that_was_rotated_after_the_backup_is_rotated_again(instance, kube, backups):
    instance.variables.update(jr2_token_rotation="1", jr2_signing_key_rotation="1", jr2_held_ca_rotation="1")
    succeeded(instance.step("held_pki"))
    old = {each["metadata"]["name"]: each for each in kube.get("secret", "jr2-instance", "jr2-held-ca")["items"]}
    old["jr2-instance"]["metadata"]["annotations"].pop("agentinfra.kube/token-rotation")
    saved = {name: {**saved_secret({}, it["metadata"]["annotations"]), "data": it["data"]} for name, it in old.items()}
    leaked = kube.secret("jr2-instance")
    succeeded(instance.step("held_pki", jr2_held_ca_rotation="2"))
    restored_without_pods(instance, backups(secrets=saved, claims={}))
    assert names(succeeded(instance.converge(jr2_held_ca_rotation="2"))) == ["held-ca", "tokens"]
    kept = {name for name, value in kube.secret("jr2-instance").items() if value == leaked[name]}
    assert kept == {"JR2_SIGNING_KEY", "JR2_INSTANCE_HARNESS_TOKEN"}


def test_an_instance_that_lacks_a_part_is_not_backed_up(instance, kube, no_writes, tmp_path):
    backup = Backups(tmp_path / "backup.age")
    assert "There is no jr2 Instance" in failure(backup.take(instance))
    succeeded(instance.converge())
    assert "jr2-state has no volume" in failure(backup.take(instance))
    converged(instance)
    left = {"jr2.dev/instance": kube.namespace, "agentinfra.kube/volume-pod": "true"}
    kube.create(manifest("Pod", "left", labels=left, spec=workload("Pod", "left")["spec"]["template"]["spec"]))
    assert changes(instance.converge()) == {"Pod/left": "deleted"}
    succeeded(instance.teardown())
    kube("label", "namespace", kube.namespace, "pod-security.kubernetes.io/enforce=baseline")
    with no_writes():
        assert succeeded(backup.take(instance, check_mode=True))["changed"]
    kube("label", "namespace", kube.namespace, "pod-security.kubernetes.io/enforce=restricted", "--overwrite")
    assert "violates PodSecurity" in failure(backup.take(instance))
    succeeded(backup.take(instance, check_mode=True, jr2_patches=[NOT_AS_ROOT]))
    kube("delete", f"pvc/{CONVERSATIONS}", "secret/jr2-held-ca", "secret/jr2-instance")
    with no_writes():
        said = failure(backup.take(instance))
    for part in (CONVERSATIONS, "jr2-held-ca", "jr2-instance"):
        assert f"{part} is missing" in said
    assert list(tmp_path.glob("*backup*")) == []


def test_the_documented_rights_are_enough_and_a_lack_is_named(owner, kube, backups, tmp_path):  # noqa: F811
    converged(owner)
    backup, elsewhere = backups(), {"agentinfra_backup_path": tmp_path / "new.age"}
    succeeded(backup.take(owner, check_mode=True, **elsewhere))
    assert consent_to(backup.restore(owner))
    held = {"holderIdentity": "a-converge", "leaseDurationSeconds": 600, "renewTime": "2100-01-01T00:00:00.000000Z"}
    kube.create(manifest("Lease", "agentinfra.jr2", "coordination.k8s.io/v1", spec=held))
    assert "a-converge, still holds the lock" in failure(backup.take(owner, agentinfra_timeout=1, **elsewhere))
    rules = [rule for rule in kube.get("role", "instance-owner")["rules"] if "pods/exec" not in rule["resources"]]
    kube.patch("role", "instance-owner", {"rules": rules})
    for result in (backup.take(owner, **elsewhere), backup.restore(owner)):
        assert f"pods/exec in {kube.namespace}: get, create" in failure(result)
