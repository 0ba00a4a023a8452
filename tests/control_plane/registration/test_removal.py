"""The delete rules."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.operations import failure, succeeded
from tests.harness.registration.documents import gateway, model, task, template, workspace
from tests.harness.registration.rig import outcomes


def delete_template(rig, **options):
    return rig.module("actor_template", atespace="billing", name="bot", state="absent", **options)


def test_teardown_takes_only_what_is_ours_and_free(rig, only_reads):
    succeeded(rig.converge([template("theirs")], [model("their-model")], owner="team-b"))
    rig.ax.put(document=workspace("unrecorded"))
    ours = []
    for mode, name in (("build", "ready"), ("fail", "broken"), ("fail", "broken-but-used"), ("hold", "building")):
        rig.api.golden(mode=mode)
        ours.append(template(name))
        succeeded(rig.converge(ours, [workspace(), gateway(), gateway("used"), model()], agentinfra_wait=False))
    rig.api.add_actor(actor="other/awake", template="billing/ready", state="RUNNING")
    rig.api.add_actor(actor="other/asleep", template="billing/broken-but-used")
    # The one Task that matters is on the last page.
    for document in (task("oldest", "used"), task("far", "out", atespace="x"), *(task(f"t{n}", "") for n in range(60))):
        rig.ax.put(document=document)
    untouched = [rig.api.records(kind=kind) for kind in ("actor", "tag", "worker")], rig.ax.records(kind="Task")
    with only_reads():
        planned = rig.teardown(check_mode=True)
    result = rig.teardown()
    kept = {entry["name"]: entry["reason"] for entry in result["kept"]}
    assert outcomes(result) == outcomes(planned) and set(kept) == {"ready", "building", "broken-but-used", "used"}
    assert "has a golden snapshot" in kept["ready"] and "still making" in kept["building"]
    assert "other/asleep" in kept["broken-but-used"]
    assert "access was not revoked" in kept["used"] and "billing/oldest" in kept["used"]
    assert len(result["warnings"]) == 4
    assert set(rig.stored()) == {*kept, "theirs", "their-model", "unrecorded"}
    assert set(rig.ledger()) == {*kept, "theirs", "their-model"}
    assert (
        [rig.api.records(kind=kind) for kind in ("actor", "tag", "worker")],
        rig.ax.records(kind="Task"),
    ) == untouched
    with only_reads():
        assert not succeeded(rig.teardown())["changed"]


@pytest.mark.parametrize("mode", ["build", "hold"])
def test_only_consent_deletes_a_golden_snapshot(rig, only_reads, mode):
    rig.api.golden(mode=mode)
    succeeded(rig.converge([template()], agentinfra_wait=False))
    with only_reads():
        assert outcomes(rig.converge([])) == outcomes(delete_template(rig)) == {"bot": "kept"}
        assert outcomes(delete_template(rig, delete_golden_snapshot=True, check_mode=True)) == {"bot": "deleted"}
    assert outcomes(delete_template(rig, delete_golden_snapshot=True)) == {"bot": "deleted"}
    assert rig.stored() == rig.ledger() == {}


def test_a_template_that_an_actor_in_another_atespace_uses_is_refused(rig, only_reads):
    succeeded(rig.converge([template(), template("other")]))
    for number in range(3):
        rig.api.add_actor(actor=f"billing/a{number}", template="billing/other")
    rig.api.add_actor(actor="support/helper", template="billing/bot")
    rig.api.largest_page(size=2)
    with only_reads():
        assert "these actors use it: support/helper" in failure(delete_template(rig, delete_golden_snapshot=True))


def test_nothing_is_deleted_when_its_users_cannot_be_listed(rig, only_reads):
    succeeded(rig.converge([template()], [gateway()]))
    rig.api.fault(rpc="ListActors", times=None)
    rig.ax.fault(rpc="ListTasks", times=None)
    with only_reads():
        assert "ListActors" in failure(delete_template(rig, delete_golden_snapshot=True))
        assert "ListTasks" in failure(rig.converge(ax=[]))


def test_a_task_that_appears_during_the_run_still_saves_its_gateway(rig):
    succeeded(rig.converge(ax=[gateway()]))
    rig.ax.fault(rpc="UpdateModel", code="OK", hold=True)
    with ThreadPoolExecutor() as threads:
        run = threads.submit(rig.converge, ax=[model()])
        rig.ax.await_held()
        rig.ax.put(document=task("late", "out"))
        rig.ax.clear_faults()
    assert outcomes(run.result()) == {"planner": "created", "out": "kept"}


def test_a_failed_delete_fails_the_run_and_stays_in_the_ledger(rig):
    succeeded(rig.converge(ax=[workspace(), model()]))
    rig.ax.fault(rpc="DeleteModel", message="redis is down")
    assert "Model billing/planner: AX" in failure(rig.teardown())
    assert set(rig.ledger()) == {"planner"}
    assert outcomes(rig.teardown()) == {"planner": "deleted"}


def test_teardown_keeps_and_lists_what_it_cannot_reach(rig):
    succeeded(rig.converge([template()], [model()]))
    result = rig.teardown(registration_substrate_endpoint="")
    assert outcomes(result) == {"planner": "deleted", "bot": "kept"}
    assert "Substrate is not installed" in result["kept"][0]["reason"] and set(rig.ledger()) == {"bot"}
