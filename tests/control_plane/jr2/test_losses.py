"""No volume, key or CA goes without consent, and a name consents to one occurrence."""

import json

import pytest

from tests.harness.cluster.processes import wait_for
from tests.harness.jr2.instance import CONVERSATIONS, HARNESS, changes
from tests.harness.jr2.upstream_installs import install_0_3_0
from tests.harness.operations import consent_to, failure, outcomes, succeeded

HELD = {"metadata": {"finalizers": ["example.com/a-pod-uses-it"]}}
NO_MENU = {"jr2_menu_models": [], "jr2_instance_harness": False}


@pytest.fixture
def installed(instance, kube):
    instance.variables.update(jr2_workspaces=[], jr2_effects=[])
    succeeded(instance.converge())
    wait_for("the Harness's claim", lambda: kube.get("pvc", CONVERSATIONS))
    return instance


@pytest.fixture
def refusal(installed, no_writes):
    def refused(**overrides):
        with no_writes():
            result = installed.converge(**overrides)
            assert failure(installed.converge(check_mode=True, **overrides)) == failure(result)
        assert "nothing was changed" in result["msg"]
        return result

    return refused


def uid(kube, claim):
    live = kube.get("pvc", claim)["metadata"]
    assert "deletionTimestamp" not in live
    return live["uid"]


def test_the_claim_of_a_harness_that_is_no_longer_needed_is_kept_until_asked_for(installed, kube, no_writes):
    before = uid(kube, CONVERSATIONS)
    # A pack says [] of Workflows that have no menu Agent, as a folder's walk does.
    packed = {
        **NO_MENU,
        "jr2_assembly_config": {"secretNames": ["ANTHROPIC_API_KEY", "CHAT_TOKEN"]},
    }
    result = installed.converge(**packed)
    assert {f"StatefulSet/{HARNESS}": "deleted", f"PersistentVolumeClaim/{CONVERSATIONS}": "kept"}.items() <= changes(
        result
    ).items()
    assert (result["losses"], "it holds conversations" in result["notes"]) == ([], True)
    assert "ownerReferences" not in kube.get("pvc", CONVERSATIONS)["metadata"]
    with no_writes():
        assert not succeeded(installed.converge(**packed))["any_changed"]
    succeeded(installed.converge())
    assert uid(kube, CONVERSATIONS) == before

    kube.patch("pvc", CONVERSATIONS, HELD)
    result = installed.converge(jr2_menu_models=[])
    assert changes(result)[f"PersistentVolumeClaim/{CONVERSATIONS}"] == "deleted"
    assert [loss["consent"] for loss in result["losses"]] == ["jr2_menu_models"]
    assert result["warnings"].count("Loss conversations") == 1
    assert succeeded(installed.converge(jr2_menu_models=[]))["losses"] == []
    kube.patch("pvc", CONVERSATIONS, {"metadata": {"finalizers": None}})


def test_every_loss_is_listed_and_a_name_covers_one_occurrence(installed, kube, refusal):
    def lose():
        kube("delete", "pvc/jr2-state", "secret/jr2-held-ca", f"statefulset/{HARNESS}")
        kube.patch("secret", "jr2-instance", {"data": {"JR2_INSTANCE_TOKEN": None}})
        wait_for("the claim to go with its StatefulSet", lambda: kube.get("pvc", CONVERSATIONS) is None)

    keys = kube.secret("jr2-instance")
    lose()
    refused = refusal()
    for words in ("jr2-state is gone", "jr2-held-ca is missing", "JR2_INSTANCE_TOKEN in", f"{CONVERSATIONS} is gone"):
        assert words in refused["msg"]
    names = consent_to(refused)["agentinfra_accept_loss"]
    partly = installed.converge(agentinfra_accept_loss=names[1:])
    assert (failure(partly).count("\n- "), consent_to(partly)) == (1, consent_to(refused))

    result = succeeded(installed.converge(agentinfra_accept_loss=",".join(names)))
    assert sorted(loss["name"] for loss in result["losses"]) == names
    assert kube.secret("jr2-instance")["JR2_SIGNING_KEY"] == keys["JR2_SIGNING_KEY"]
    lose()
    again = refusal(agentinfra_accept_loss=names)
    assert [loss["consent"] for loss in again["losses"]] == [""] * len(names)
    # The old names could be for another platform of the run, so the line to paste keeps them.
    assert set(names) < set(consent_to(again)["agentinfra_accept_loss"])


def test_damaged_keys_are_never_overwritten_in_silence(installed, kube, no_writes):
    keys = installed.keys()
    signing_key = keys["jr2-instance"]["JR2_SIGNING_KEY"]
    for secret, entry, value, words in (
        ("jr2-held-ca", "ca.crt", keys["jr2-held-ca"]["ca.crt"][:200], "cannot be kept"),
        *(("jr2-instance", "JR2_SIGNING_KEY", each, "is damaged") for each in ("abcd", "\n", signing_key[:32])),
        ("jr2-instance", "JR2_PUBLISH_TOKEN", "", "is missing"),
    ):
        kube.patch("secret", secret, {"stringData": {entry: value}})
        with no_writes():
            refused = installed.converge()
        assert words in failure(refused) and consent_to(refused)
        assert not any(each in json.dumps(refused) for each in (signing_key[:32], keys["jr2-held-ca"]["ca.key"][40:80]))
        kube.patch("secret", secret, {"stringData": keys[secret]})


def test_a_claim_that_is_being_deleted_stops_a_converge_and_a_teardown(installed, kube, refusal, no_writes):
    kube.patch("pvc", "jr2-state", HELD)
    kube("delete", "pvc", "jr2-state", "--wait=false")
    assert "persistentVolumeReclaimPolicy" in refusal()["msg"]
    with no_writes():
        refused = installed.teardown()
    assert outcomes(installed.teardown(**consent_to(refused)))["Deployment/jr2-orchestrator"] == "deleted"
    kube.patch("pvc", "jr2-state", {"metadata": {"finalizers": None}})


def test_a_teardown_does_not_forget_what_is_missing_and_a_purge_reports_its_losses(installed, kube, refusal):
    kube("scale", "statefulset", HARNESS, "--replicas=0")
    wait_for("its pod to go", lambda: f"{HARNESS}-0" not in kube.names("pod"))
    kube("delete", "secret/jr2-held-ca", f"pvc/{CONVERSATIONS}")
    assert len(refusal()["losses"]) == 2
    succeeded(installed.teardown())
    assert len(refusal()["losses"]) == 2
    purged = succeeded(installed.teardown(agentinfra_purge=True))
    assert {loss["name"][:-9] for loss in purged["losses"]} == {"jr2-instance", "jr2-state", kube.namespace}


def test_an_older_instance_whose_runs_cannot_be_counted_draws_a_warning_and_gets_a_publish_token(instance, kube):
    install_0_3_0(kube)
    instance.variables.update(jr2_name="menu-agents", jr2_namespace=kube.namespace, jr2_git_credentials=[])
    result = succeeded(instance.converge())
    assert ("its live runs cannot be counted" in result["warnings"], result["losses"]) == (True, [])
    assert kube.secret("jr2-instance")["JR2_PUBLISH_TOKEN"]


def test_objects_that_were_restored_from_a_backup_are_still_ours(installed, kube):
    saved = kube.get("secret,service,pvc", "--selector=jr2.dev/instance")["items"]
    saved = [body for body in saved if body["metadata"]["name"] in ("jr2-instance", "jr2-state", HARNESS)]
    kube("delete", *(f"{body['kind']}/{body['metadata']['name']}" for body in saved))
    kube.create(*({**body, "metadata": {key: body["metadata"][key] for key in ("name", "labels")}} for body in saved))
    result = installed.converge(**NO_MENU)
    assert changes(result)[f"Service/{HARNESS}"] == "deleted"
    assert [loss["consent"] for loss in result["losses"]] == ["jr2_instance_harness"]
