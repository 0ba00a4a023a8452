"""Records that are not ours, or no longer as we left them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.operations import failure, succeeded
from tests.harness.registration.documents import gateway, model, template, workspace
from tests.harness.registration.rig import outcomes, states


def test_another_owners_record_is_refused_even_with_adopt_and_even_if_it_is_lost(rig, only_reads):
    succeeded(rig.converge([template()], [workspace()], owner="team-b"))
    rig.ax.flush()
    with only_reads():
        message = failure(rig.converge([template()], [workspace(), model()], agentinfra_adopt=True))
        removal = rig.module("actor_template", definition=template(), state="absent", delete_golden_snapshot=True)
    assert message.count("belongs to the owner team-b") == 2
    assert "team-b" in failure(removal)


def test_an_unrecorded_record_is_adopted_only_on_request_and_only_if_equal(rig, only_reads):
    rig.api.add_template(document=template())
    rig.ax.put(document=workspace())
    with only_reads():
        assert failure(rig.converge([template()], [workspace()])).count("agentinfra_adopt") == 2
        assert "spec.git[0].branch" in failure(rig.converge(ax=[workspace(branch="x")], agentinfra_adopt=True))
        assert "no owner" in failure(rig.module("ax_workspace", definition=workspace(), state="absent"))
    adopted = rig.converge([template()], [workspace()], agentinfra_adopt=True)
    assert adopted["changed"] and set(outcomes(adopted).values()) == {"updated"} and rig.writes() == []
    assert not succeeded(rig.converge([template()], [workspace()]))["changed"]


def test_an_overwritten_record_is_a_conflict_that_names_the_fields(rig, only_reads):
    succeeded(rig.converge(ax=[gateway()]))
    rig.ax.put(document=gateway(host="*"))
    with only_reads():
        message = failure(rig.converge(ax=[gateway()], agentinfra_adopt=True))
        assert states(rig.status()) == {"out": "failed"}
        assert outcomes(rig.teardown()) == {"out": "kept"}
    assert "someone else changed it" in message and "spec.egress.allowlist.hosts[0].host" in message
    succeeded(rig.converge(ax=[gateway(host="*")], agentinfra_adopt=True))
    assert outcomes(rig.converge(ax=[gateway()])) == {"out": "updated"}


def test_a_record_deleted_and_made_again_is_no_longer_ours(rig, only_reads):
    succeeded(rig.converge([template()], [workspace()]))
    rig.api.rpc(name="DeleteActorTemplate", actor_template=template()["metadata"])
    rig.api.add_template(document=template())
    rig.ax.delete(kind="Workspace", atespace="billing", name="src")
    rig.ax.put(document=workspace())
    with only_reads():
        assert failure(rig.converge([template()], [workspace()])).count("deleted it and made it again") == 2
        failure(rig.module("actor_template", definition=template(), state="absent", delete_golden_snapshot=True))
    assert outcomes(rig.teardown()) == {"src": "kept", "bot": "kept"}
    assert rig.writes() == [] and rig.ledger() == {}


@pytest.mark.parametrize("lists", [{"templates": [template()]}, {"ax": [workspace()]}], ids=["template", "ax"])
def test_of_owners_racing_for_a_name_exactly_one_gets_it(rig, lists):
    owners = ["team-a", "team-b", "team-c"]
    # Each has planned before any goes on to write.
    double, read = (rig.ax, "GetWorkspace") if "ax" in lists else (rig.api, "GetActorTemplate")
    double.fault(rpc=read, code="OK", hold=True, times=len(owners))
    with ThreadPoolExecutor() as threads:
        runs = [threads.submit(rig.converge, owner=owner, **lists) for owner in owners]
        double.await_held(len(owners))
        double.clear_faults()
    results = dict(zip(owners, (run.result() for run in runs), strict=True))
    (winner,) = (owner for owner, result in results.items() if not result.get("failed"))
    assert all(f"belongs to the owner {winner}" in results[owner]["msg"] for owner in owners if owner != winner)
    assert [row["owner"] for row in rig.ledger().values()] == [winner] and len(rig.writes()) == 1


def test_an_owners_other_run_is_not_taken_for_a_stranger(rig):
    rig.ax.fault(rpc="GetWorkspace", code="OK", hold=True)
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(rig.converge, ax=[workspace()])
        rig.ax.await_held()
        succeeded(rig.converge(ax=[workspace()]))
        rig.ax.clear_faults()
    assert outcomes(slow.result()) == {"src": "unchanged"}


def test_a_writer_who_gets_in_after_the_plan_is_not_overwritten_or_claimed(rig):
    rig.ax.fault(rpc="GetWorkspace", code="OK", hold=True, skip=2)
    rig.api.fault(rpc="CreateActorTemplate", code="OK", hold=True)
    races = (
        ({"ax": [workspace()]}, rig.ax, rig.ax.put, workspace(branch="theirs"), "someone else wrote it"),
        ({"templates": [template()]}, rig.api, rig.api.add_template, template(), "ALREADY_EXISTS"),
    )
    for lists, double, write, theirs, complaint in races:
        with ThreadPoolExecutor() as threads:
            run = threads.submit(rig.converge, **lists)
            double.await_held()
            write(document=theirs)
            double.clear_faults()
        assert complaint in failure(run.result())
    assert rig.stored()["src"]["spec"]["git"][0]["branch"] == "theirs" and rig.ledger() == {}


@pytest.mark.parametrize(("data", "advice"), [({"ledger.json": "[1]"}, "damaged"), ({"format": "2"}, "Upgrade")])
def test_a_ledger_that_cannot_be_read_stops_everything(rig, only_reads, data, advice):
    succeeded(rig.converge(ax=[workspace()]))
    rig.kube.patch("configmap", "ledger", {"data": data})
    with only_reads():
        assert advice in failure(rig.converge(ax=[model()]))


@pytest.mark.parametrize("check_mode", [True, False])
def test_a_batch_too_large_for_the_ledger_sends_nothing(rig, only_reads, check_mode):
    with only_reads():
        result = rig.converge(ax=[workspace(f"w{n}") for n in range(4000)], check_mode=check_mode)
    assert "cannot hold 4000 records" in failure(result)
