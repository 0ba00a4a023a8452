from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tests.harness.cluster import program
from tests.harness.cluster.cache import cached
from tests.harness.cluster.processes import run


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setattr("tests.harness.cluster.cache._ROOT", tmp_path / "agentinfra-kube-tests")


def test_node_is_24_or_later_with_npm_beside_it():
    assert int(run(program("node"), "-p", "parseInt(process.versions.node)").stdout) >= 24
    assert program("node").with_name("npm").exists()


def test_an_unknown_program_is_refused():
    with pytest.raises(ValueError, match="no-such"):
        program("no-such")


def test_an_interrupted_install_leaves_no_entry(empty_cache):
    def interrupted(draft, _):
        (draft / "half").touch()
        raise OSError("interrupted")

    with pytest.raises(OSError, match="interrupted"):
        cached("entry", interrupted)
    entry = cached("entry", lambda draft, _: (draft / "whole").touch())
    assert [file.name for file in entry.iterdir()] == ["whole"]


def test_callers_that_race_install_once(empty_cache):
    together, fills = Barrier(4), []

    def fill(draft, _):
        fills.append(run("sleep", "0.1"))

    def ask(_):
        together.wait()
        return cached("entry", fill)

    with ThreadPoolExecutor(4) as threads:
        assert all(entry.is_dir() for entry in threads.map(ask, range(4)))
    assert len(fills) == 1
