import os
import shutil

import pytest

from tests.harness.cluster.processes import run
from tests.harness.jr2.fixtures import instance  # noqa: F401
from tests.harness.jr2.owner import owner  # noqa: F401
from tests.harness.playbooks import ROOT


@pytest.fixture(scope="session")
def clean_programs():
    """The bin folder of the virtualenv `newest` or `oldest`, which hold only what the collection declares."""

    def folder(name):
        assert (ROOT / ".venv" / name / "installed").exists(), f"run `make .venv/{name}/installed` first"
        return ROOT / ".venv" / name / "bin"

    return folder


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The work tree's files as a git repository, so that what is not committed yet is tested too."""
    copy = tmp_path_factory.mktemp("source") / "kube.git"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        if os.path.lexists(ROOT / name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    for arguments in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Copy"],
    ):
        run("git", *arguments, cwd=copy)
    return copy
