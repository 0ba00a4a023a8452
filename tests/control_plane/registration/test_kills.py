"""A run is killed at each of its steps, and the next one finishes the work."""

import json
import os
import subprocess
import sys

import pytest

from tests.harness.operations import failure, succeeded
from tests.harness.playbooks import ROOT
from tests.harness.proxy import DROP_BEFORE
from tests.harness.registration.documents import model, template, workspace
from tests.harness.registration.rig import outcomes

BEFORE = [workspace(), model("old")]
AFTER = {"templates": [template()], "ax": [workspace(branch="next"), model()]}
_RUN = (
    "import json, sys; from tests.harness.operations import call; call('registration_converge', **json.load(sys.stdin))"
)


def start(rig, kubeconfig, lists):
    env = {**os.environ, "PYTHONPATH": f"{ROOT}:{ROOT}/collections"}
    process = subprocess.Popen([sys.executable, "-c", _RUN], stdin=subprocess.PIPE, env=env, text=True)
    with process.stdin:
        json.dump({"kubeconfig": str(kubeconfig), "variables": rig.variables(**lists)}, process.stdin)
    return process


def kill_at(rig, rpc, when, lists=AFTER, skip=0):
    double = rig.api if "Template" in rpc else rig.ax
    double.fault(rpc=rpc, when=when, hold=True, skip=skip)
    with start(rig, rig.cluster.kubeconfig, lists) as process:
        try:
            double.await_held()
        finally:
            process.kill()
    rig.clear_faults()
    let_the_lock_lapse(rig)


def let_the_lock_lapse(rig):
    rig.kube.patch("lease", "ledger", {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})


def assert_the_next_run_finishes(rig):
    succeeded(rig.converge(**AFTER))
    stored, ledger = rig.stored(), rig.ledger()
    assert set(stored) == set(ledger) == {"src", "planner", "bot"}
    assert stored["src"]["spec"]["git"][0]["branch"] == "next"
    assert all(row["identity"] and "intent" not in row for row in ledger.values())
    assert len(rig.api.records(kind="tag")) == 1 and ("DeleteActorTemplate", "billing/bot") not in rig.writes()
    assert not rig.converge(**AFTER)["changed"]


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("rpc", ["UpdateWorkspace", "UpdateModel", "CreateActorTemplate", "DeleteModel"])
def test_killed_at_a_call(rig, rpc, when):
    succeeded(rig.converge(ax=BEFORE))
    kill_at(rig, rpc, when)
    assert_the_next_run_finishes(rig)


@pytest.mark.parametrize("number", [1, 2, 3], ids=["intent", "confirmation", "removal"])
def test_killed_before_a_write_to_the_ledger(rig, proxy, number):
    succeeded(rig.converge(ax=BEFORE))

    def kill(_request):
        if sum(request.writes and "/configmaps" in request.path for request in proxy.requests) < number:
            return None
        process.kill()
        return DROP_BEFORE

    proxy.fault = kill
    process = start(rig, proxy.kubeconfig, AFTER)
    assert process.wait(60) == -9
    let_the_lock_lapse(rig)
    assert_the_next_run_finishes(rig)


@pytest.mark.parametrize("when", ["before", "after"])
def test_killed_during_a_rollback(rig, when):
    succeeded(rig.converge(ax=BEFORE))
    rig.api.fault(rpc="CreateActorTemplate", code="INVALID_ARGUMENT")
    kill_at(rig, "UpdateWorkspace", when, skip=1)
    assert_the_next_run_finishes(rig)


def test_a_killed_runs_record_is_still_its_owners_to_remove(rig):
    kill_at(rig, "UpdateModel", "after", {"ax": [model()]})
    assert "team-a" in failure(rig.converge(ax=[model()], owner="team-b", agentinfra_adopt=True))
    assert outcomes(rig.teardown()) == {"planner": "deleted"}


def test_an_intent_does_not_claim_what_someone_else_then_made(rig):
    kill_at(rig, "UpdateModel", "before", {"ax": [model()]})
    rig.ax.put(document=model(model="theirs"))
    assert "spec.model" in failure(rig.converge(ax=[model()]))
    assert outcomes(rig.teardown()) == {"planner": "kept"} and rig.ledger() == {}
