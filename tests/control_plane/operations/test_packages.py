"""The collection as a tarball and from git, installed outside the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.harness.cluster.processes import run
from tests.harness.playbooks import ROOT, Ansible

# The others make virtualenvs from the package index, and run in the GitHub workflow.
OFFLINE_SANITY = (
    *("action-plugin-docs", "compile", "empty-init", "ignores", "line-endings", "no-assert", "no-get-exception"),
    *("no-illegal-filenames", "no-smart-quotes", "shebang", "symlinks", "use-argspec-type-path", "use-compat-six"),
)
BIN = Path(sys.executable).parent


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("packaging")
    usual = {**Ansible(scratch).environment, "HOME": str(scratch), "TASK_RESULTS": os.devnull, "LANG": "C.UTF-8"}
    return {**usual, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def tarball(repository, environment, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    run(BIN / "ansible-galaxy", "collection", "build", "--output-path", folder, cwd=repository, env=environment)
    return next(folder.iterdir())


@pytest.mark.parametrize("source", ["tarball", "repository"])
def test_an_installed_collection_converges_an_instance(
    source, request, instance, cluster, kube, tmp_path, clean_programs
):
    programs, origin = clean_programs("newest"), request.getfixturevalue(source)
    ansible = Ansible(tmp_path, cluster.kubeconfig, programs / "ansible-playbook")
    name = origin if source == "tarball" else f"git+file://{origin}"
    # Galaxy cannot be reached, so the dependency is there already.
    shutil.copytree(Path(sys.prefix, "collections"), tmp_path / "ansible" / "collections")
    install = (programs / "ansible-galaxy", "collection", "install", "--offline", name)
    assert "'kubernetes.core:" in run(*install, cwd=tmp_path, env=ansible.environment).stdout
    played = [ansible.run("agentinfra.kube.site", instance.variables, "-vv", folder=tmp_path) for _ in range(2)]
    assert f"{tmp_path}/ansible/collections/ansible_collections/agentinfra/kube/roles/jr2" in played[0].output
    assert kube.names("deployment") == {"jr2-orchestrator", "jr2-instance-effector"}
    assert played[1].changed == 0


def test_the_tarball_has_no_tests_caches_or_links(tarball):
    with tarfile.open(tarball) as archive:
        members = archive.getmembers()
    assert [each.name for each in members if each.issym() or "__pycache__" in each.name] == []
    assert {each.name.partition("/")[0] for each in members} == {
        *("MANIFEST.json", "FILES.json", "README.md", "CHANGELOG.md", "LICENSE", "requirements.txt", "bindep.txt"),
        *("meta", "playbooks", "plugins", "roles", "docs", "examples"),
    }


def test_galaxy_would_import_the_tarball(tarball, environment, tmp_path):
    # `make lint` has run ansible-lint already.
    (tmp_path / "importer.cfg").write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\nRUN_FLAKE8 = False\n")
    configured = {**environment, "GALAXY_IMPORTER_CONFIG": str(tmp_path / "importer.cfg")}
    done = run(sys.executable, "-m", "galaxy_importer.main", tarball, cwd=tmp_path, env=configured)
    assert "Importer processing completed successfully" in done.stdout
    assert [line for line in done.stdout.splitlines() if line.startswith(("WARNING", "ERROR"))] == []


def test_the_sanity_checks_that_need_no_network(tarball, environment, tmp_path):
    folder = tmp_path / "ansible_collections" / "agentinfra" / "kube"
    with tarfile.open(tarball) as archive:
        archive.extractall(folder, filter="data")
    (folder / "tests").mkdir()
    shutil.copy(ROOT / "tests" / "config.yml", folder / "tests")
    version = f"{sys.version_info[0]}.{sys.version_info[1]}"
    command = [
        BIN / "ansible-test",
        "sanity",
        "--local",
        "--python",
        version,
        *(f"--test={name}" for name in OFFLINE_SANITY),
    ]
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("Running sanity test") >= len(OFFLINE_SANITY)


def test_the_execution_environment_has_the_requirements(environment, tmp_path):
    run(BIN / "ansible-builder", "create", "--context", tmp_path, cwd=ROOT, env=environment)
    assert "python3.12" in next(tmp_path.glob("*erfile")).read_text()
    assert {"git", "skopeo"} <= set((tmp_path / "_build" / "bindep.txt").read_text().split())
    assert "kubernetes.core" in (tmp_path / "_build" / "requirements.yml").read_text()
    assert "cryptography" in (tmp_path / "_build" / "requirements.txt").read_text()
