"""Where nodes get their cgroups, on the kinds of machine that this one is not."""

import pytest

from tests.harness.cluster import cgroups

ALL = "cpuset cpu io memory pids"


@pytest.fixture
def version_2(tmp_path, monkeypatch):
    def mount(ours, delegated):
        (tmp_path / "cgroup.controllers").write_text(ALL)
        for path, controllers in delegated.items():
            (tmp_path / path).mkdir(exist_ok=True)
            (tmp_path / path / "cgroup.subtree_control").write_text(controllers)
        (tmp_path / "membership").write_text(f"0::/{ours}\n")
        monkeypatch.setattr(cgroups, "MOUNTS", tmp_path)
        monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")

    return mount


@pytest.mark.parametrize(("in_slice", "parent"), [(ALL, "user.slice"), ("memory pids", "")])
def test_a_node_goes_below_the_nearest_cgroup_that_gives_it_its_controllers(version_2, tmp_path, in_slice, parent):
    version_2("user.slice/session.scope", {"": ALL, "user.slice": in_slice, "user.slice/session.scope": ""})
    assert (cgroups.hierarchies(), cgroups.why_no_cgroups()) == ({"unified": tmp_path / parent}, None)


def test_a_container_that_delegates_too_little_is_told_what_it_lacks(version_2, tmp_path):
    version_2("", {"": "pids"})
    assert cgroups.why_no_cgroups() == f"real nodes need cpu, memory in {tmp_path}/cgroup.subtree_control"
