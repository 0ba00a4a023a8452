import os
import shutil
import tarfile

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.upstream.kit import load_kit

from tests.harness.doubles import KIT


@pytest.fixture
def tarballs(tmp_path):
    (folder := tmp_path / "tarballs").mkdir()
    for package in ("cli", "orchestrator"):
        with tarfile.open(folder / f"jr2-{package}-0.5.1.tgz", "w:gz") as archive:
            archive.add(KIT / "@jr2" / package, "package")
    return folder


def test_tarballs_and_an_instances_node_modules_give_the_same_kit(tarballs, tmp_path):
    shutil.copytree(KIT, tmp_path / "node_modules")
    assert load_kit(tarballs, None) == load_kit(None, tmp_path) == load_kit(KIT, None)
    assert "envoy_on_request" in load_kit(tarballs, None).program


def test_another_version_a_damaged_tarball_and_an_empty_folder_are_named(tarballs, tmp_path):
    (shutil.copytree(KIT, tmp_path / "kit") / "@jr2/cli/package.json").write_text('{"version": "0.5.0"}')
    (tarballs / "jr2-cli-0.5.1.tgz").write_text("not a tarball")
    for folder, words in (
        (tmp_path / "kit", "is @jr2/cli 0.5.0"),
        (tarballs, "cannot read"),
        (tmp_path, "has neither"),
    ):
        with pytest.raises(Failure, match=words):
            load_kit(folder, None)


def test_unset_it_is_packed_by_npm_once(tarballs, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Failure, match="there is no npm"):
        load_kit(None, None)
    npm = tmp_path / "npm"
    npm.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/asked\nPATH={os.defpath} cp {tarballs}/* .\n')
    npm.chmod(0o755)
    assert load_kit(None, None) == load_kit(KIT, None)
    assert (tmp_path / "asked").read_text().split()[-2:] == ["@jr2/cli@0.5.1", "@jr2/orchestrator@0.5.1"]
    npm.unlink()
    assert load_kit(None, None) == load_kit(KIT, None)
