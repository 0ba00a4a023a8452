"""A registration's plan can be approved, and tells nothing of an `env` value."""

import json

from tests.harness.operations import approval_of, failure, succeeded
from tests.harness.registration.documents import CANARY, template, workspace

REFUSED = "is not one that was approved, so nothing was changed"


def test_a_plan_made_before_substrate_is_installed_holds_afterwards(rig, only_reads, tmp_path):
    lists, installs = ([template()], [workspace()]), {"substrate_install": True, "substrate_atespaces": ["billing"]}
    early = {"registration_substrate_endpoint": "", "agentinfra_plan_path": str(tmp_path), **installs}
    planned = rig.converge(*lists, check_mode=True, **early)
    shown = json.dumps(planned["plan_review"])
    assert CANARY not in shown and not any(record["digest"] in shown for record in planned["records"])
    guess = json.loads(json.dumps(lists).replace(CANARY, "a guess"))
    assert rig.converge(*guess, check_mode=True)["plan_digest"] == planned["plan_digest"]
    with only_reads():
        assert REFUSED in failure(rig.converge([template("other")], lists[1], **approval_of(planned)))
        assert REFUSED in failure(rig.converge(lists[0], [], **approval_of(planned)))
    succeeded(rig.converge(*lists, **installs, **approval_of(planned)))
    assert set(rig.stored()) == {"bot", "src"}

    teardown = rig.teardown(check_mode=True)
    assert [each["what"] for each in teardown["plan_review"]["kept"]] == ["ActorTemplate billing/bot"]
    with only_reads():
        assert REFUSED in failure(rig.teardown(**approval_of(planned)))
    succeeded(rig.teardown(**approval_of(teardown)))
    assert set(rig.stored()) == {"bot"}
