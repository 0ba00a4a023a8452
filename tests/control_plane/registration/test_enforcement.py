"""What a run says of AX's records is what their Tasks have."""

import pytest

from tests.harness.doubles.ax import AX_PROTO
from tests.harness.operations import failure, succeeded
from tests.harness.registration.documents import ax, gateway, model, task, template, workspace
from tests.harness.registration.rig import outcomes
from tests.harness.registration.sources import source_variables

KEYED = model(secretKey={"name": "llm", "key": "API_KEY"})
NO_WAIT = {"agentinfra_wait": False}


def sandbox(rig):
    return rig.ax.sandbox(atespace="billing", name="job")


def warning(result):
    (said,) = succeeded(result)["warnings"]
    return said


@pytest.mark.parametrize("spec", [{}, {"egress": {}}])
def test_every_verb_says_that_a_gateway_with_no_allowlist_allows_everything(rig, spec):
    listed = [ax("Gateway", "open", **spec), gateway()]
    results = [rig.converge(ax=listed, check_mode=True), rig.converge(ax=listed, **NO_WAIT), rig.converge(ax=listed)]
    results += [rig.module("ax_gateway", definition=listed[0]), rig.module("ax_gateway_info"), status := rig.status()]
    for result in results:
        assert "Gateway billing/open has no allowlist, so it allows all egress" in warning(result)
    assert {each["name"] for each in status["components"] if "all egress" in each["reason"]} == {"Gateway billing/open"}
    rig.ax.put(document=task("job", "open"))
    assert sandbox(rig)["egress"] == ["*"]


def test_a_gateway_narrowed_under_a_task_is_not_yet_enforced(rig, only_reads):
    succeeded(rig.converge(ax=[gateway(host="*"), gateway("idle", host="*")]))
    rig.ax.put(document=task("job", "out"))
    rig.ax.put(document=task("far", "idle", atespace="other"))
    narrow = [gateway(), gateway("idle")]
    with only_reads():
        planned = rig.converge(ax=narrow, check_mode=True)
    done = rig.converge(ax=narrow)
    assert warning(done) == warning(planned) and "not enforced yet" in warning(done) and "billing/job" in warning(done)
    assert ["not enforced yet" in entry["reason"] for entry in done["records"]] == [True, False]
    assert sandbox(rig)["egress"] == ["*"]
    rig.ax.put(document=task("job", "out"))
    assert sandbox(rig)["egress"] == ["git.example.org"]
    narrow[0]["spec"]["listeners"] = [{"name": "http", "port": 80}]
    assert "warnings" not in succeeded(rig.converge(ax=narrow))


def test_a_new_gateway_does_not_reach_a_task_that_already_named_it(rig):
    rig.ax.put(document=task("job", "out"))
    assert "not enforced yet" in warning(rig.module("ax_gateway", definition=gateway()))
    assert sandbox(rig)["egress"] == ["*"]


def test_tasks_that_cannot_be_listed_stop_no_narrowing_and_no_warning(rig):
    succeeded(rig.converge(ax=[gateway(host="*")]))
    rig.ax.fault(rpc="ListTasks", times=None)
    result = rig.converge(ax=[gateway()])
    assert outcomes(result) == {"out": "updated"} and "cannot be listed" in warning(result)


def test_the_run_that_finishes_a_narrowing_gives_its_warning(rig):
    succeeded(rig.converge(ax=[gateway(host="*")]))
    rig.ax.put(document=task("job", "out"))
    rig.ax.fault(rpc="GetGateway", skip=3)
    assert "could not be read back" in failure(rig.converge(ax=[gateway()]))
    assert "not enforced yet" in warning(rig.converge(ax=[gateway()]))


def test_a_workspace_that_a_task_binds_is_kept_by_every_verb(rig, only_reads):
    succeeded(rig.converge(ax=[workspace(), workspace("free")]))
    rig.ax.put(document=task("job", workspaces=["first", "src"]))
    rig.ax.put(document=task("far", workspaces=["free"], atespace="other"))
    assert outcomes(rig.converge(ax=[])) == {"src": "kept", "free": "deleted"}
    with only_reads():
        assert outcomes(rig.module("ax_workspace", definition=workspace(), state="absent")) == {"src": "kept"}
        assert "billing/job" in rig.teardown()["kept"][0]["reason"]
    assert "billing/job" in warning(rig.converge(ax=[workspace(branch="next")]))
    assert sandbox(rig)["folders"]["src"]["git"][0]["branch"] == "main"
    rig.ax.delete(kind="Task", atespace="billing", name="job")
    assert outcomes(rig.teardown()) == {"src": "deleted"}


def test_only_the_kind_whose_users_cannot_be_read_is_kept(rig, tmp_path):
    blind = source_variables(tmp_path, ax_proto=AX_PROTO.replace("repeated WorkspaceRef workspaces = 7;", ""))
    succeeded(rig.converge(ax=[workspace(), gateway()], **blind))
    rig.ax.put(document=task("job", workspaces=["src"]))
    result = rig.teardown(**blind)
    assert outcomes(result) == {"src": "kept", "out": "deleted"} and "no field workspaces" in warning(result)


def test_removing_a_model_or_changing_its_secret_revokes_no_key(rig, only_reads):
    succeeded(rig.converge(ax=[KEYED], **NO_WAIT))
    rig.ax.put(document=task("job"))
    assert "warnings" not in succeeded(rig.converge(ax=[model(**{**KEYED["spec"], "model": "two"})], **NO_WAIT))
    with only_reads():
        checks = [rig.converge(ax=listed, check_mode=True) for listed in ([], [model(secretKey="other")])]
        checks.append(rig.module("ax_model", definition=KEYED, state="absent", check_mode=True))
    removed = rig.teardown()
    for result in (*checks, removed):
        assert all(part in warning(result) for part in ("not revoked", "Secret billing/llm", "billing/job"))
        assert "not revoked" in result["records"][0]["reason"]
    assert outcomes(removed) == {"planner": "deleted"}
    assert [each["what"] for each in removed["kept"]] == ["the key of Model billing/planner"]
    assert sandbox(rig)["template_env"] == ["the value of llm/API_KEY"]


def test_a_rollback_keeps_a_bound_workspace_and_says_what_it_could_not_take_back(rig):
    succeeded(rig.converge(ax=[gateway()]))
    rig.ax.put(document=task("job", "out", ["src"]))
    rig.api.fault(rpc="CreateActorTemplate", code="FAILED_PRECONDITION")
    result = rig.converge([template()], [gateway(host="*"), workspace(), KEYED])
    undone = {entry["name"]: entry["reason"] for entry in result["undone"]}
    assert "not enforced yet" in undone["out"] and "not revoked" in undone["planner"]
    assert [entry["name"] for entry in result["kept"]] == ["src"]
