"""Servers and sources of other versions."""

import re
from concurrent.futures import ThreadPoolExecutor

from tests.harness.doubles.ateapi import PROTO, local_ateapi
from tests.harness.doubles.ax import AX_PROTO, local_ax
from tests.harness.operations import failure, succeeded
from tests.harness.registration.documents import gateway, model, template, workspace
from tests.harness.registration.rig import Rig, outcomes, states
from tests.harness.registration.sources import source_variables

EARLIER = PROTO.replace("wakeup_probe = 6", "readyz = 6").replace("snapshot_config = 5", "snapshots_config = 5")


def test_a_substrate_built_from_another_proto_is_refused_by_field(rig, only_reads, tmp_path):
    earlier = source_variables(tmp_path, EARLIER)
    with only_reads():
        message = failure(rig.converge([template()], [model()], **earlier))
        assert states(rig.status([template()], **earlier)) == {"bot": "skewed"}
    assert "field ateapi.Container 6: readyz (ateapi.ContainerWakeupProbe) in the source, wakeup_probe" in message
    assert "snapshots_config" in message


def test_a_record_made_under_another_proto_is_reported_and_still_ours(rig, only_reads, tmp_path):
    succeeded(rig.converge(ax=[model()]))
    later = source_variables(tmp_path, ax_proto=AX_PROTO + "message Later {}")
    with only_reads():
        result = rig.converge(ax=[model()], **later)
        assert "registered under another version of the API" in rig.status(**later)["components"][0]["reason"]
    assert outcomes(result) == {"planner": "unchanged"}
    assert result["notes"] == [
        "Registered under another version of the server's API, which needs no action: Model billing/planner."
    ]


def probed(name="bot", **path):
    document = template(name)
    document["containers"][0]["wakeupProbe"] = {"httpGet": {"port": 80, **path}}
    return document


def test_under_the_earlier_field_names_a_probe_gets_that_servers_default(rig, tmp_path):
    planned = succeeded(rig.converge([probed(path="/readyz")], check_mode=True))
    with local_ateapi(rig.cluster, EARLIER) as api:
        api.add_atespace(name="billing")
        earlier = Rig(rig.cluster, api, rig.ax, source_variables(tmp_path, EARLIER))
        # Earlier releases sent `/` for a path that was left out.
        made = succeeded(earlier.converge([probed(), probed("old", path="/")], agentinfra_wait=False))
        paths = [each["containers"][0]["readyz"]["http_get"]["path"] for each in api.records(kind="template")]
        assert paths == ["/readyz", "/"] and "warnings" not in made
        assert made["records"][0]["digest"] == planned["records"][0]["digest"]
        again = earlier.converge([probed(), probed("old")], agentinfra_wait=False)
        assert set(outcomes(again).values()) == {"unchanged"} and not again["changed"]
        (warning,) = again["warnings"]
        assert "billing/old" in warning and "readyz.httpGet.path" in warning
        assert "cannot change" in failure(earlier.converge([probed(path="/")]))


def test_a_probes_path_is_the_servers_to_choose_whatever_the_field_is_called(rig, only_reads):
    rig.api.probe_path(path="/up")
    assert "its own values for containers[0].wakeupProbe.httpGet.path" in rig.converge([probed()])["warnings"][0]
    assert rig.stored()["bot"]["containers"][0]["wakeup_probe"]["http_get"]["path"] == "/up"
    with only_reads():
        assert outcomes(rig.converge([probed()])) == {"bot": "unchanged"}


def test_an_ax_that_lacks_an_rpc_is_refused_before_any_write(rig, no_writes):
    with local_ax(re.sub(r"  rpc (\w+Gateway|DeleteModel).*\n", "", AX_PROTO)) as ax, no_writes():
        elsewhere = {"registration_ax_endpoint": ax.endpoint}
        assert "has no GetGateway" in failure(rig.converge(ax=[workspace(), gateway()], **elsewhere))
        assert "has no DeleteModel" in failure(rig.converge(ax=[workspace(), model()], **elsewhere))
        assert ax.writes() == []


def test_an_ax_that_drops_a_field_is_caught_by_reading_back(rig):
    with local_ax(AX_PROTO.replace("string branch = 3;", "")) as ax:
        result = rig.converge(ax=[workspace()], registration_ax_endpoint=ax.endpoint)
        assert "stored other values for spec.git[0].branch" in failure(result)
        assert ax.records(kind="Workspace") == [] and rig.ledger() == {}


def test_a_field_that_only_the_server_knows_counts_as_someone_elses_change(rig):
    with local_ax(AX_PROTO.replace("string provider = 1;\n", "string provider = 1; string base_url = 8;\n")) as ax:
        succeeded(rig.converge(ax=[model()], registration_ax_endpoint=ax.endpoint))
        ax.put(document=model(base_url="https://elsewhere.example.org"))
        message = failure(rig.converge(ax=[model(model="two")], registration_ax_endpoint=ax.endpoint))
    assert "someone else changed it" in message and "fields that the source's proto lacks" in message


def test_a_default_that_we_do_not_know_is_reported_once_and_is_no_conflict(rig, only_reads):
    rig.api.more_defaults(fields={"resources": {"limits": [{"name": "cpu", "quantity": "1"}]}})
    (warning,) = succeeded(rig.converge([template()]))["warnings"]
    assert "its own values for resources" in warning
    with only_reads():
        assert outcomes(rig.converge([template()])) == {"bot": "unchanged"}
        assert "cannot change" in failure(rig.converge([template(value="other")]))


def test_a_source_whose_delete_takes_a_precondition_sends_the_uid(rig, tmp_path):
    request = "message DeleteActorTemplateRequest { ObjectRef actor_template = 1;"
    proto = PROTO.replace(request, f"{request} DeleteOptions options = 2;")
    proto += "message DeleteOptions { int64 version = 1; string uid = 2; }"
    with local_ateapi(rig.cluster, proto) as api, ThreadPoolExecutor() as threads:
        api.add_atespace(name="billing")
        later = Rig(rig.cluster, api, rig.ax, source_variables(tmp_path, proto))
        succeeded(later.module("actor_template", definition=template(), wait=False))
        api.fault(rpc="DeleteActorTemplate", code="OK", hold=True)
        run = threads.submit(
            later.module, "actor_template", definition=template(), state="absent", delete_golden_snapshot=True
        )
        api.await_held()
        api.rpc(name="DeleteActorTemplate", actor_template=template()["metadata"])
        theirs = api.add_template(document=template())
        api.clear_faults()
        assert "someone else wrote it" in failure(run.result()) and api.records(kind="template") == [theirs]
