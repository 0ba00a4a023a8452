"""Tags and repointed actors, which depend on a template that they do not name."""

import re

import pytest

from tests.harness.doubles.ateapi import PROTO, local_ateapi
from tests.harness.operations import failure, succeeded
from tests.harness.registration.documents import template
from tests.harness.registration.rig import Rig, outcomes
from tests.harness.registration.sources import source_variables


def delete_template(rig, **options):
    named = {"atespace": "billing", "name": "bot", "state": "absent"}
    return rig.module("actor_template", **named, delete_golden_snapshot=True, **options)


def leave_only_a_tag(api):
    api.add_actor(actor="support/gone", template="billing/bot")
    api.add_tag(tag="support/trained", actor="support/gone")
    api.delete(kind="actor", name="support/gone")


def test_a_template_stays_while_a_tag_was_taken_under_it(rig, only_reads):
    succeeded(rig.converge([template(), template("other")]))
    leave_only_a_tag(rig.api)
    rig.api.largest_page(size=1)
    with only_reads():
        for check_mode in (True, False):
            assert "Tags could start no actor without it: support/trained" in failure(
                delete_template(rig, check_mode=check_mode)
            )
    rig.api.seed_actor(actor="support/new", template="billing/bot", tag="support/trained")
    rig.api.delete(kind="actor", name="support/new")
    rig.api.delete(kind="tag", name="support/trained")
    assert outcomes(delete_template(rig)) == {"bot": "deleted"}


def test_pruning_and_teardown_keep_a_failed_template_for_a_tag(rig, only_reads):
    rig.api.golden(mode="fail")
    succeeded(rig.converge([template()], agentinfra_wait=False))
    leave_only_a_tag(rig.api)
    with only_reads():
        assert outcomes(rig.converge([])) == {"bot": "kept"}
        assert "support/trained" in rig.teardown()["kept"][0]["reason"]


def test_a_tag_of_an_earlier_template_of_the_same_name_holds_nothing(rig):
    rig.api.add_template(document=template())
    leave_only_a_tag(rig.api)
    rig.api.rpc(name="DeleteActorTemplate", actor_template=template()["metadata"])
    succeeded(rig.converge([template()]))
    with pytest.raises(RuntimeError, match="under another template"):
        rig.api.seed_actor(actor="support/new", template="billing/bot", tag="support/trained")
    assert outcomes(delete_template(rig)) == {"bot": "deleted"}


def test_a_template_stays_until_a_repointed_actor_has_a_snapshot_of_its_own(rig, only_reads):
    succeeded(rig.converge([template(), template("next")]))
    rig.api.seed_actor(actor="support/moved", template="billing/bot")
    rig.api.repoint(actor="support/moved", template="billing/next")
    for state in ("RESUMING", "SUSPENDED"):
        with only_reads():
            assert re.search("used it before.*: support/moved", failure(delete_template(rig)))
        rig.api.set_state(actor="support/moved", state=state)
    assert outcomes(delete_template(rig)) == {"bot": "deleted"}
    rig.api.set_state(actor="support/moved", state="RUNNING")


def test_a_proto_that_cannot_list_tags_registers_but_deletes_nothing(rig, tmp_path):
    proto = re.sub(r"  rpc ListTags.*\n", "", PROTO)
    with local_ateapi(rig.cluster, proto) as api:
        api.add_atespace(name="billing")
        api.add_worker(name="worker-1")
        api.golden(mode="fail")
        other = Rig(rig.cluster, api, rig.ax, source_variables(tmp_path, proto))
        succeeded(other.converge([template()], agentinfra_wait=False))
        assert "has no RPC ateapi.Control/ListTags" in failure(delete_template(other))
        assert "delete it by hand" in succeeded(other.teardown())["kept"][0]["reason"]
        assert api.writes() == [("CreateActorTemplate", "billing/bot")]
