"""Batches that fail partway, and calls whose fate is unknown."""

import pytest

from tests.harness.operations import failure, succeeded
from tests.harness.proxy import DROP_AFTER
from tests.harness.registration.documents import CANARY, gateway, model, task, template, workspace
from tests.harness.registration.rig import outcomes


def names(entries):
    return {entry["name"] for entry in entries}


def test_a_refused_template_undoes_the_ax_records_and_prunes_nothing(rig):
    before = [workspace(), model("old")]
    succeeded(rig.converge(ax=before))
    stored, ledger = rig.stored(), rig.ledger()
    rig.ax.put(document=task("busy", "used"))
    rig.api.fault(rpc="CreateActorTemplate", code="INVALID_ARGUMENT", message=f"no such config, in TOKEN={CANARY}")
    result = rig.converge([template()], [workspace(branch="next"), model(), gateway(), gateway("used")])
    assert "INVALID_ARGUMENT" in failure(result) and "no such config" in result["msg"] and CANARY not in result["msg"]
    assert names(result["undone"]) == {"src", "planner", "out"} and names(result["kept"]) == {"used"}
    assert "Undone:" in result["msg"] and "Kept:\n- Gateway billing/used" in result["msg"]
    after, recorded = rig.stored(), rig.ledger()
    assert after.pop("used") and recorded.pop("used") and (after, recorded) == (stored, ledger)


def test_a_new_template_is_kept_with_its_snapshot(rig):
    rig.api.fault(rpc="CreateActorTemplate", code="FAILED_PRECONDITION", subject="billing/t8")
    templates = [template(f"t{n}") for n in range(9)]
    result = rig.converge(templates)
    assert "golden snapshot" in failure(result) and names(result["kept"]) == {f"t{n}" for n in range(8)}
    assert len(rig.api.records(kind="actor")) == 8
    assert [name for name, outcome in outcomes(rig.converge(templates)).items() if outcome == "created"] == ["t8"]


def test_no_template_is_made_after_an_ax_failure(rig):
    rig.ax.fault(rpc="UpdateModel", code="INVALID_ARGUMENT")
    failure(rig.converge([template()], [workspace(), model()]))
    assert rig.api.writes() == [] and rig.stored() == rig.ledger() == {}


def test_a_rollback_that_fails_says_what_it_left_and_the_next_run_mends_it(rig):
    succeeded(rig.converge(ax=[workspace()]))
    rig.api.fault(rpc="CreateActorTemplate", code="INVALID_ARGUMENT")
    rig.ax.fault(rpc="UpdateWorkspace", skip=1, message="redis is down")
    result = rig.converge([template()], [workspace(branch="next")])
    assert result["undone"] == [] and "redis is down" in result["kept"][0]["reason"]
    assert outcomes(rig.converge(ax=[workspace()])) == {"src": "updated"}


@pytest.mark.parametrize(("when", "sends"), [("before", 2), ("after", 1)])
def test_a_lost_call_is_repeated_only_if_it_did_not_happen(rig, when, sends):
    rig.api.fault(rpc="CreateActorTemplate", code="UNAVAILABLE", when=when)
    for rpc in ("UpdateWorkspace", "DeleteWorkspace"):
        rig.ax.fault(rpc=rpc, code="UNAVAILABLE", when=when)
    assert set(outcomes(rig.converge([template()], [workspace()])).values()) == {"created"}
    assert outcomes(rig.converge(ax=[])) == {"src": "deleted"}
    assert len(rig.writes()) == 3 * sends


def test_a_write_in_doubt_keeps_its_intent(rig):
    rig.ax.fault(rpc="GetWorkspace", skip=3)
    result = rig.converge(ax=[workspace()])
    assert "could not be read back" in failure(result) and "may have been written" in result["kept"][0]["reason"]
    assert outcomes(rig.converge(ax=[workspace()])) == {"src": "unchanged"}


def test_a_ledger_write_whose_reply_is_lost_is_no_conflict(rig, proxy):
    seen = set()

    def lose_each_reply_once(request):
        if request.writes and "/configmaps" in request.path and request.body not in seen:
            seen.add(request.body)
            return DROP_AFTER
        return None

    proxy.fault = lose_each_reply_once
    assert outcomes(rig.converge(ax=[workspace()], agentinfra_kubeconfig=str(proxy.kubeconfig))) == {"src": "created"}
    assert len(seen) == 2 and "intent" not in rig.ledger()["src"]


DEFAULT = {"resources": {"limits": [{"name": "cpu", "quantity": "1"}]}}


def lose_the_reply_and_the_read(rig):
    rig.api.fault(rpc="CreateActorTemplate", code="DEADLINE_EXCEEDED", when="after")
    rig.api.fault(rpc="GetActorTemplate", skip=2)
    assert "may have been written" in failure(rig.converge([template()]))


def test_a_lost_reply_from_a_server_that_adds_a_default_is_settled_by_reading(rig):
    rig.api.more_defaults(fields=DEFAULT)
    rig.api.fault(rpc="CreateActorTemplate", code="UNAVAILABLE", when="after")
    assert outcomes(rig.converge([template()])) == {"bot": "created"} and len(rig.writes()) == 1


def test_the_rerun_takes_such_a_template_as_its_own_even_after_a_teardown(rig, only_reads):
    rig.api.more_defaults(fields=DEFAULT)
    lose_the_reply_and_the_read(rig)
    assert "Register the same document once more" in succeeded(rig.teardown())["kept"][0]["reason"]
    finished = rig.converge([template()])
    assert outcomes(finished) == {"bot": "unchanged"} and "its own values for resources" in finished["warnings"][0]
    assert rig.ledger()["bot"]["identity"] == rig.stored()["bot"]["metadata"]["uid"] and len(rig.writes()) == 1
    with only_reads():
        assert "warnings" not in succeeded(rig.converge([template()]))


@pytest.mark.parametrize("theirs", [{"command": ["sh"]}, {"env": [{"name": "TOKEN", "value": "theirs"}]}])
def test_an_intent_does_not_claim_a_template_that_runs_something_else(rig, theirs):
    rig.api.fault(rpc="CreateActorTemplate", code="DEADLINE_EXCEEDED")
    assert "may have been written" in failure(rig.converge([template()]))
    rig.api.add_template(document=template(containers=[template()["containers"][0] | theirs]))
    assert "no owner has recorded it" in failure(rig.converge([template()]))
