"""What a failed test did to a shared fixture never reaches the next test."""

import re
import sys

from tests.harness.cluster.processes import run
from tests.harness.playbooks import ROOT

TESTS = """
import pytest

@pytest.fixture(scope="session")
def cluster():
    yield []
    print("stopped")

@pytest.fixture
def cannot_start(cluster):
    cluster.append("half a set-up")
    raise OSError

@pytest.fixture
def cannot_undo(cluster):
    yield cluster.append("not undone")
    raise OSError

def test_passes(cluster): cluster.append("shared")
def test_shares(cluster): assert cluster == ["shared"]
def test_fails(cluster): assert not cluster
def test_after_a_failure(cluster): assert cluster == []
def test_set_up(cannot_start): pass
def test_after_a_set_up(cluster): assert cluster == []
def test_teardown(cannot_undo): pass
def test_after_a_teardown(cluster): assert cluster == []
"""


def test_a_failure_in_any_phase_ends_the_shared_fixtures_and_a_pass_does_not(request, tmp_path):
    assert request.config.pluginmanager.has_plugin("tests.harness.after_failure")
    (tmp_path / "test_sample.py").write_text(TESTS)
    environment = {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "tests.harness.after_failure", "-s", "--tb=no"]
    output = run(*command, cwd=tmp_path, env=environment, check=False).stdout
    assert sorted(re.findall(r"^(?:FAILED|ERROR) \S+::test_(\w+)", output, re.MULTILINE)) == [
        "fails",
        "set_up",
        "teardown",
    ]
    assert output.count("stopped") == 4
