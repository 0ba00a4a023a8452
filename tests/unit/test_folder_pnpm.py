import json
import os
import shutil
import subprocess
import tarfile

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder import managers
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.facts import Walk
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.staging import stage
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.images.contexts import describe_images

from tests.harness.doubles.orchestrator_package import library, make_instance, write_files
from tests.harness.programs.node import node_environment, npm_package

RELEASES = {9: "9.15.9", 10: "10.34.10", 11: "11.29.1"}


@pytest.fixture
def pnpm(request, tmp_path, monkeypatch):
    programs = npm_package("pnpm", RELEASES[request.param]) / ".bin"
    for name, value in node_environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    return request.param


def locked_with_pnpm(folder, root, members=(), **dependencies):
    """The example at `folder`, with its lockfile at `root`."""
    make_instance(folder)
    (folder / "package-lock.json").unlink()
    shutil.rmtree(folder / "node_modules")
    manifest = json.loads((folder / "package.json").read_text())
    manifest["dependencies"] |= dependencies
    # pnpm would ask a registry for the Kit's own dependencies. It reads these from one file or the other by version.
    overrides = {
        name: manifest["dependencies"][name].replace("file:", f"file:{folder.relative_to(root)}/")
        for name in ("@jr2/agent-protocol", "xstate", "zod")
    }
    write_files(root, {"package.json": json.dumps({"pnpm": {"overrides": overrides}})})
    write_files(root, {"pnpm-workspace.yaml": json.dumps({"packages": members, "overrides": overrides})})
    write_files(folder, {"package.json": json.dumps(manifest)})
    subprocess.run(["pnpm", "install"], cwd=root, check=True, capture_output=True)
    return folder


def staged_afresh(folder):
    """The Assembly's hash and its packages."""
    assembly = stage(folder, "0.5.1")
    with tarfile.open(assembly.archive) as archive:
        names = [name.split("/") for name in archive.getnames()]
    shutil.rmtree(assembly.archive.parent)
    assert assembly.workflows == ["greet"]
    return assembly.hash, {parts[1] for parts in names if parts[0] == "node_modules" and parts[1:]} - {".pnpm"}


@pytest.mark.parametrize("pnpm", RELEASES, indirect=True)
def test_a_workspace_member_is_staged_the_same_twice_with_only_the_siblings_it_uses(pnpm, tmp_path, monkeypatch):
    root = tmp_path / "workspace"
    for name in ("shared", "unrelated"):
        write_files(root / name, library(name, "export {};\n").contents())
    member = locked_with_pnpm(root / "instance", root, ["*"], shared="workspace:*")
    digest, packages = staged_afresh(member)
    assert packages == {"shared"}
    if pnpm == 10:  # As `jr2 up` calls it, so that neither tool publishes again after the other.
        monkeypatch.setattr(managers, "_DEPLOY_SETTINGS", ["--legacy"])
    assert staged_afresh(member) == (digest, packages)


@pytest.mark.parametrize("pnpm", [11], indirect=True)
def test_an_instance_with_its_own_lockfile_is_staged_the_same_twice(pnpm, tmp_path):
    folder = locked_with_pnpm(tmp_path / "instance", tmp_path / "instance")
    digest, packages = staged_afresh(folder)
    assert packages == set()
    assert staged_afresh(folder) == (digest, packages)


@pytest.mark.parametrize("pnpm", [10], indirect=True)
def test_a_member_whose_files_leave_out_its_workflows_is_refused(pnpm, tmp_path):
    member = locked_with_pnpm(tmp_path / "workspace/instance", tmp_path / "workspace", ["*"])
    manifest = json.loads((member / "package.json").read_text()) | {"files": ["src"]}
    write_files(member, {"package.json": json.dumps(manifest), "workflows/greet/a.chart.json": "{}"})
    with pytest.raises(Failure, match=r"only one has jr2\.config\.ts, workflows/greet\.ts, workflows/greet/a\.chart"):
        stage(member, "0.5.1")


@pytest.mark.parametrize("pnpm", [10], indirect=True)
def test_a_context_has_the_digest_of_what_pnpm_copies_and_no_file_of_values(pnpm, tmp_path):
    root = tmp_path / "workspace"
    box = {"box/Dockerfile": "FROM scratch\n", "box/.gitignore": "out\n"}
    write_files(root / "shared", library("@acme/shared", "export {};\n").contents() | box)
    member = locked_with_pnpm(root / "instance", root, ["*"], **{"@acme/shared": "workspace:*"})
    write_files(member / "images", box | {"box/prod.values": "KEY=canary\n"})
    contexts = [{"path": "images/box", "name": "box"}, {"path": "../shared/box", "name": "box"}]
    assembly = stage(member, "0.5.1", [member / "images/box/prod.values"])
    found = describe_images(member, Walk([], [], False, [], [], contexts, {}), assembly)["contexts"]
    # The digest of a folder with that Dockerfile and nothing else.
    assert [(each["staged"], each["key"]) for each in found] == [
        ("images/box", "cba99f355e7b"),
        ("node_modules/@acme/shared/box", "cba99f355e7b"),
    ]
    assert b"canary" not in assembly.archive.read_bytes()
