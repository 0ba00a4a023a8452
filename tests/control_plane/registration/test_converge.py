"""Creating, keeping and updating records."""

import json

import pytest

from tests.harness.operations import call, failure, succeeded
from tests.harness.registration.documents import CANARY, gateway, model, template, workspace
from tests.harness.registration.rig import outcomes, states

AX = [workspace(), gateway(), model()]
NAMES = ("src", "out", "planner", "bot")


def test_creates_and_then_only_reads(rig, only_reads):
    first = rig.converge([template()], AX)
    assert first["changed"] and outcomes(first) == dict.fromkeys(NAMES, "created")
    assert {each["state"] for each in first["readiness"]} == {"ready"}
    assert first["protos"]["substrate"]["check"].startswith("exact")
    assert first["protos"]["ax"]["check"].startswith("weaker")
    stored, ledger = rig.stored(), rig.ledger()
    assert stored["bot"]["containers"][0]["env"] == [{"name": "TOKEN", "value": CANARY}]
    assert ledger["bot"]["identity"] == stored["bot"]["metadata"]["uid"]
    assert ledger["bot"]["proto"] == first["protos"]["substrate"]["identity"]
    assert {name: row["digest"] for name, row in ledger.items()} == {r["name"]: r["digest"] for r in first["records"]}
    assert CANARY not in json.dumps([first, ledger])
    assert rig.kube.names("leases") == set()
    with only_reads():
        second = rig.converge([template()], AX, diff=True)
        assert states(rig.status([template()], AX)) == dict.fromkeys(NAMES, "ready")
    assert not second["changed"] and not second["diff"] and outcomes(second) == dict.fromkeys(NAMES, "unchanged")


def test_check_mode_shows_the_plan_that_a_run_then_carries_out(rig, only_reads):
    succeeded(rig.converge(ax=AX))
    wanted = [workspace(branch="next"), gateway()]
    with only_reads():
        planned = rig.converge([template()], wanted, check_mode=True, diff=True)
    assert planned["changed"]
    assert outcomes(planned) == {"src": "updated", "out": "unchanged", "planner": "deleted", "bot": "created"}
    update, removal, creation = planned["diff"]
    assert "branch: main" in update["before"] and "branch: next" in update["after"] and not removal["after"]
    assert "name: TOKEN" in creation["after"] and CANARY not in json.dumps(planned)
    done = rig.converge([template()], wanted, diff=True)
    assert (outcomes(done), done["diff"]) == (outcomes(planned), planned["diff"])
    assert rig.stored()["src"]["spec"]["git"][0]["branch"] == "next"
    assert set(rig.stored()) == set(rig.ledger()) == {"src", "out", "bot"}


def test_a_changed_template_is_refused_by_field_and_stops_the_whole_batch(rig, only_reads):
    succeeded(rig.converge([template()]))
    with only_reads():
        message = failure(rig.converge([template(value="other-secret")], AX))
        assert states(rig.status([template(value="other-secret")])) == {"bot": "skewed"}
    assert "containers[0].env[0].value" in message and "new name" in message
    assert CANARY not in message and "other-secret" not in message


def test_a_missing_atespace_is_refused_unless_the_checked_run_would_make_it(rig, only_reads):
    planned = {"substrate_install": True, "substrate_atespaces": ["new"]}
    with only_reads():
        assert "Add new to substrate_atespaces" in failure(rig.converge([template(atespace="new")], AX))
        assert outcomes(rig.converge([template(atespace="new")], check_mode=True, **planned)) == {"bot": "created"}
        assert "substrate_atespaces" in failure(rig.converge([template(atespace="new")], **planned))


def test_check_mode_refuses_a_name_that_the_server_would(rig, only_reads):
    bad = template(containers=[template()["containers"][0] | {"name": "Bad_Name"}])
    with pytest.raises(RuntimeError, match="DNS label"):
        rig.api.add_template(document=bad)
    with only_reads():
        for result in (rig.converge([bad], check_mode=True), rig.module("actor_template", definition=bad)):
            assert "containers[0].name: must be lowercase" in failure(result)


def test_before_substrate_is_up(rig, only_reads):
    unserved = {"registration_substrate_endpoint": "", "substrate_atespaces": "billing"}
    installing = {**unserved, "substrate_install": "true"}
    with only_reads():
        checked = rig.converge([template()], check_mode=True, **installing)
        assert checked["changed"] and outcomes(checked) == {"bot": "created"}
        assert outcomes(rig.converge([template()], agentinfra_wait=False, **installing)) == {"bot": "skipped"}
        assert "substrate_atespaces" in failure(rig.converge([template(atespace="x")], check_mode=True, **installing))
        assert "Substrate is not installed" in failure(rig.converge([template()], check_mode=True, **unserved))
        assert rig.api.calls() == []


def test_an_unset_list_removes_nothing_and_an_empty_one_everything(rig, only_reads):
    succeeded(rig.converge([template()], AX))
    with only_reads():
        assert "registration_ax is unset" in succeeded(rig.converge([template()]))["notes"][0]
        assert "holds no document" in failure(rig.converge(ax="# emptied by mistake\n"))
    assert set(outcomes(rig.converge(ax=[])).values()) == {"deleted"}
    assert set(rig.stored()) == {"bot"}


def test_records_that_the_ax_store_lost_are_made_again(rig):
    succeeded(rig.converge(ax=AX))
    rig.ax.flush()
    assert set(states(rig.status()).values()) == {"absent"}
    assert outcomes(rig.converge(ax=AX[:2])) == {"src": "created", "out": "created", "planner": "unchanged"}
    assert set(rig.ledger()) == {"src", "out"}
    assert not rig.converge(ax=AX[:2])["changed"]


def test_calls_do_not_grow_with_the_records(rig, cluster):
    def cost(count):
        lists = [template(f"t{n}") for n in range(count)], [workspace(f"w{n}") for n in range(count)]
        succeeded(rig.converge(*lists))
        rig.forget_calls()
        mark = cluster.audit.mark()
        assert not succeeded(rig.converge(*lists))["changed"]
        return len(rig.api.calls()), len(rig.ax.calls()), len(cluster.audit.requests(since=mark))

    assert cost(1) == cost(30)


def test_every_mistake_is_reported_together_with_no_cluster(rig):
    bad = [template(containerz=[]), template("b", containers=[{"name": "c", "image": "untagged"}])]
    variables = rig.variables(bad, [workspace(), workspace(), {"kind": "Task"}, {"kind": "Modle"}])
    assert failure(call("registration_converge", step="check", variables=variables)).splitlines()[1:] == [
        "- registration_ax[1]: Workspace billing/src is listed twice",
        "- registration_ax[2]: is a Task. Tasks are the application's to create: only Workspaces, Gateways and Models "
        "register",
        "- registration_ax[3].kind: is not a known choice; did you mean Model?",
        "- registration_actor_templates[0].containerz: is not a known field; did you mean containers?",
        "- registration_actor_templates[1].containers[0].image: must end in a digest",
    ]
    assert "registration_owner: is required" in failure(rig.converge(ax=AX, owner=""))


def test_the_modules_manage_one_record_and_leave_the_owners_others(rig, only_reads):
    documents = {"actor_template": template(), "ax_workspace": AX[0], "ax_gateway": AX[1], "ax_model": AX[2]}
    for module, document in documents.items():
        made = succeeded(rig.module(module, definition=document))
        with only_reads():
            again = succeeded(rig.module(module, definition=json.dumps(document)))
            (found,) = succeeded(rig.module(f"{module}_info"))["records"]
            assert rig.module(f"{module}_info", atespace="billing", name="none")["records"] == []
            exported = {**found["definition"]} if module != "actor_template" else document
            assert not succeeded(rig.module(module, definition=exported))["changed"]
        assert made["changed"] and not again["changed"] and made["digest"] == again["digest"] == found["digest"]
        assert (found["owner"], found["state"], found["as_recorded"]) == ("team-a", "ready", True)
        assert CANARY not in json.dumps(found)
    assert "kind: is not a known choice" in failure(rig.module("ax_model", definition=AX[0]))
    assert outcomes(rig.module("ax_model", definition=AX[2], state="absent")) == {"planner": "deleted"}
    assert not succeeded(rig.module("ax_model", atespace="billing", name="planner", state="absent"))["changed"]
    assert set(rig.stored()) == {"bot", "src", "out"}


def test_an_early_check_lets_substrates_converge_mend_a_failing_server_but_still_knows_its_atespaces(rig):
    def early_check(*lists, **more):
        variables = rig.variables(*lists, **more)
        return call("registration_converge", rig.cluster, variables=variables, refuse_only=True)

    succeeded(rig.converge([template("theirs")], owner="team-b"))
    rig.ax.fault(rpc="*", code="INTERNAL", times=None)
    assert "INTERNAL" in failure(early_check(None, [model()]))
    succeeded(early_check(None, [model()], substrate_install=True))
    assert "team-b" in failure(early_check([template("theirs")], [model()], substrate_install=True))
    not_installed = {"substrate_install": True, "registration_substrate_endpoint": ""}
    assert "billing" in failure(early_check([template()], **not_installed))
    succeeded(early_check([template()], **not_installed, substrate_atespaces=["billing"]))
