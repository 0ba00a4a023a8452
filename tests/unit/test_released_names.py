"""Whatever a release let users name is still there."""

from tests.harness.playbooks import ROOT
from tests.harness.released import public_names, released_names


def test_every_released_playbook_role_variable_module_option_and_result_key_still_exists():
    released = released_names()
    assert {("playbooks", "site"), ("jr2 variables", "jr2_name"), ("apply options", "state=absent")} <= released
    assert sorted(released - public_names(ROOT)) == []
