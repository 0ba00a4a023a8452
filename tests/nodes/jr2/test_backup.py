"""An Instance is backed up while it works, and comes back on another cluster."""

import subprocess

import pytest

from tests.harness.cluster import NodeCluster, program
from tests.harness.cluster.processes import wait_for
from tests.harness.doubles import build_images
from tests.harness.jr2.backups import IN_HARNESS, IN_ORCHESTRATOR, Backups, stored
from tests.harness.jr2.instance import ALL_PARTS, CONVERSATIONS, MODEL_KEY, Instance, changes
from tests.harness.kube import Kube, manifest
from tests.harness.operations import consent_to, failure, succeeded

from .test_losses import assembly

pytestmark = pytest.mark.usefixtures("nodes")
CHARTS = {"triage/one": {"states": ["a"]}, "triage/two": {"states": ["b"]}}
RECORD = "/conversations/agent/id-1/record"
VOLUME_PODS = ("pod", "--selector=agentinfra.kube/volume-pod")
SECRETS = ("jr2-instance", "jr2-held-ca", "git-key")
OWN_SECRET = manifest("Secret", "models", stringData={"key": MODEL_KEY})


def secrets_of(kube):
    return {each["metadata"]["name"]: each["data"] for each in kube.get("secret", *SECRETS)["items"]}


def keep_talking(kube):
    """A record that is too long to be read between two of its lines."""
    script = f"""
        mkdir -p {RECORD} && cd {RECORD} && echo '{{}}' >../conversation.json && seq 1000000 >stream.jsonl
        ln -s record ../latest
        (n=1000000; while n=$((n + 1)); do echo $n >>stream.jsonl; sleep 0.01; done) >/dev/null 2>&1 &
    """
    kube(*IN_HARNESS, script)


def test_a_working_instance_is_backed_up_purged_and_restored_on_another_cluster(instance, kube, ansible, tmp_path):
    from_secret = {"name": "ANTHROPIC_API_KEY", "valueFrom": {"secretKeyRef": {"name": "models", "key": "key"}}}
    instance.variables.update(
        jr2_secrets=[from_secret],
        jr2_effects=[],
        jr2_workspaces=ALL_PARTS["jr2_workspaces"],
        jr2_git_credentials=[{"match": "*", "sshKey": "git-key"}],
        jr2_held_ca_rotation="2026",
        jr2_storage_size="2Gi",
        jr2_assembly=assembly(tmp_path / "assembly"),
    )
    kube.make_namespace().create(OWN_SECRET)
    digest = succeeded(instance.converge())["assembly"]["hash"]
    keys, token = secrets_of(kube), kube.secret("jr2-instance")["JR2_INSTANCE_TOKEN"]
    kube(*IN_ORCHESTRATOR, "mkdir /instance/.jr2/assemblies/.staging-1 /tmp/agentinfra-backup-killed")
    keep_talking(kube)
    committed = stored(kube, token, runs=50, charts=CHARTS, keepWriting=True)["runs"]

    backups = Backups(tmp_path / "backup.age")
    saved = ansible.run("backup.yml", instance.variables | backups.variables).last["jr2"]
    assert len(committed) < saved["runs"] < len(stored(kube, token)["runs"])
    assert (saved["deploy_keys"], saved["not_saved"]) == (["git-key"], [{"kind": "Secret", "name": "models"}])
    assert kube(*IN_ORCHESTRATOR, "ls /tmp") == ""
    succeeded(instance.teardown(agentinfra_purge=True, agentinfra_wait=False))

    with NodeCluster(nodes=1) as other:
        other.load_images(*build_images())
        there = Instance(other, Kube(other, kube.namespace))
        there.variables = instance.variables | {"jr2_storage_class": "fast", "agentinfra_kubeconfig": other.kubeconfig}
        del there.variables["jr2_storage_size"]
        kube = there.kube

        approval = {"agentinfra_expect_plan": succeeded(backups.restore(there, check_mode=True))["plan_digest"]}
        running = ansible.start("restore.yml", there.variables | backups.variables | approval)
        wait_for("the second volume's pod", lambda: any("harness" in name for name in kube.names(*VOLUME_PODS)))
        running.process.kill()
        assert running.finish(check=False).code
        assert "has not finished" in failure(there.converge())
        kube("delete", "lease", "agentinfra.jr2", "--ignore-not-found")  # It would lapse in 20 s.
        played = ansible.run("restore.yml", there.variables | backups.variables)
        assert "before site.yml: Secret models." in played.text
        assert (played.last.get("losses"), kube.names("deployment,statefulset")) == (None, set())
        assert not succeeded(backups.restore(there))["changed"]

        kube.create(OWN_SECRET)
        result = there.converge()
        assert (result["losses"], result["deploy_keys"], result["assembly"]["outcome"]) == ([], {}, "unchanged")
        assert [name for name in changes(result) if name.endswith((*SECRETS, "jr2-state", CONVERSATIONS))] == []
        assert secrets_of(kube) == keys
        claims = [each["spec"] for each in kube.get("pvc")["items"]]
        assert [(each["storageClassName"], each["resources"]["requests"]["storage"]) for each in claims] == [
            ("fast", "2Gi")
        ] * 2
        runs = [f"run-{number + 1}" for number in range(saved["runs"])]
        assert stored(kube, token) == {"runs": runs, "charts": CHARTS}
        listing = kube(*IN_ORCHESTRATOR, "ls -A /instance/.jr2/assemblies")
        assert sorted(listing.split()) == sorted([digest, f"{digest}.json", "current"])
        lines = kube(*IN_HARNESS, f"cd {RECORD}/../latest && echo end >>stream.jsonl && cat stream.jsonl").split()
        assert lines[:-1] == [str(number + 1) for number in range(max(len(lines) - 1, 1000001))]

        # Over the live Instance, whose log has newer rows. A backup of the stopped one then shows what is left.
        stored(kube, token, runs=7, charts={"triage/three": {}})
        consent = consent_to(backups.restore(there))
        assert len(succeeded(backups.restore(there, **consent))["losses"]) == 2
        again = succeeded(backups.take(there, agentinfra_backup_path=tmp_path / "again.age"))
        assert again["jr2"] == saved
        wait_for("the volumes' pods to go", lambda: not kube.names(*VOLUME_PODS))
        succeeded(there.teardown())
        assert consent_to(backups.restore(there, **consent)) != consent

    (tmp_path / "key").write_text(str(backups.identity))
    plain = subprocess.check_output([program("age"), "-d", "-i", tmp_path / "key", tmp_path / "again.age"])
    assert plain.index(b"jr2/state/state.db") < plain.index(b"jr2/conversations/agent/id-1/record/stream.jsonl")
    assert b"state.db-" not in plain
