import json
import os
import shutil
import subprocess
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.archive import read_assembly
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.staging import stage

from tests.harness.doubles.orchestrator_package import library, make_instance, write_files
from tests.harness.programs.node import node_environment

SECRET = "never-in-the-archive"
TOOL = library("@acme/tool", "export {};\n", bin={"tool": "index.js"})
TOOL.files[".env"] = SECRET


@pytest.fixture(autouse=True)
def node(tmp_path, monkeypatch, request):
    for name, value in node_environment(tmp_path, *getattr(request, "param", ())).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def instance(tmp_path):
    return make_instance(tmp_path / "instance", packages=[TOOL])


def contents(assembly):
    with tarfile.open(assembly.archive) as archive:
        return {each.name: archive.extractfile(each).read() if each.isfile() else each.linkname for each in archive}


def packages(assembly):
    return [name for name in contents(assembly) if name.startswith("node_modules/") and "/." not in name]


def edit_manifest(folder, **fields):
    manifest = json.loads((folder / "package.json").read_text())
    (folder / "package.json").write_text(json.dumps(manifest | fields))
    return manifest


def with_install_script(folder, script):
    edit_manifest(folder, scripts={"postinstall": script})
    return folder


def relock(folder, manager, cwd=None):
    """Move an Instance to another package manager, as its owner would."""
    (folder / "package-lock.json").unlink()
    shutil.rmtree(folder / "node_modules")
    # Unlike npm, these would ask a registry for the Kit's own dependencies.
    manifest = edit_manifest(folder)
    overrides = {name: manifest["dependencies"][name] for name in ("@jr2/agent-protocol", "xstate", "zod")}
    if cwd:
        overrides = {name: spec.replace("file:", f"file:{folder.name}/") for name, spec in overrides.items()}
    edit_manifest(
        cwd or folder, **{"pnpm": {"overrides": overrides}} if manager == "pnpm" else {"overrides": overrides}
    )
    subprocess.run([manager, "install"], cwd=cwd or folder, check=True, capture_output=True)


ONLY_THE_TOOL = [f"node_modules/@acme{rest}" for rest in ("", "/tool", "/tool/index.js", "/tool/package.json")]


def test_npm_stages_the_sources_and_own_dependencies_and_nothing_else(instance, tmp_path):
    left_behind = [".env", ".env.production", ".envrc", ".npmrc", "workflows/.env", ".git/config", ".jr2/secret"]
    write_files(instance, dict.fromkeys([*left_behind, "images/a/node_modules/b", "node_modules/stray.js"], SECRET))
    (instance / "latest.ts").symlink_to("workflows/greet.ts")
    assembly = stage(instance, "0.5.1")
    assert read_assembly(assembly.archive) == assembly
    assert assembly.workflows == ["greet"]
    assert packages(assembly) == ONLY_THE_TOOL
    files = contents(assembly)
    assert files["latest.ts"] == "workflows/greet.ts"
    assert files["workflows/greet.ts"] == (instance / "workflows/greet.ts").read_bytes()
    assert not [name for name in files if ".bin" in name]
    cached = [path for path in (tmp_path / "cache/agentinfra-kube").rglob("*") if path.is_file()]
    assert assembly.archive in cached
    assert not [path for path in cached if SECRET.encode() in path.read_bytes()]


@pytest.mark.parametrize(("node", "manager"), [((), "npm"), (["pnpm"], "pnpm"), (["bun"], "bun")], indirect=["node"])
def test_each_manager_gives_the_same_hash_twice(instance, tmp_path, manager):
    if manager != "npm":
        relock(instance, manager)
    first = stage(instance, "0.5.1")
    assert packages(first) == ONLY_THE_TOOL
    shutil.rmtree(tmp_path / "cache/agentinfra-kube")
    assert stage(instance, "0.5.1").hash == first.hash


@pytest.mark.parametrize("node", [["pnpm"]], indirect=True)
def test_a_pnpm_workspace_member_brings_its_siblings_and_notices_their_changes(tmp_path):
    root = tmp_path / "workspace"
    member = make_instance(root / "instance")
    shared = library("shared", "// first\n").contents()
    write_files(root, {"package.json": "{}", "pnpm-workspace.yaml": "packages: [instance, shared]\n"})
    write_files(root / "shared", shared | {".env": SECRET})
    write_files(member, {".env": SECRET, ".gitignore": ""})
    edit_manifest(member, dependencies=edit_manifest(member)["dependencies"] | {"shared": "workspace:*"})
    relock(member, "pnpm", cwd=root)
    first = stage(member, "0.5.1")
    assert contents(first)["node_modules/shared/index.js"] == b"// first\n"
    assert SECRET.encode() not in first.archive.read_bytes()
    assert stage(member, "0.5.1").archive == first.archive
    shutil.rmtree(first.archive.parent)
    assert stage(member, "0.5.1").hash == first.hash
    write_files(root / "shared", {"index.js": "// second\n"})
    assert contents(stage(member, "0.5.1"))["node_modules/shared/index.js"] == b"// second\n"

    write_files(root / "outsider", {"package.json": '{"name": "outsider"}'})
    with pytest.raises(Failure, match="not a member of the pnpm workspace"):
        stage(root / "outsider", "0.5.1")


def test_only_a_change_of_content_stages_again(instance, tmp_path, monkeypatch):
    first = stage(instance, "0.5.1")
    clone = shutil.copytree(instance, tmp_path / "clone", copy_function=shutil.copyfile)
    write_files(clone, {".env": "rotated"})
    with monkeypatch.context() as without_npm:
        without_npm.setenv("PATH", str(tmp_path))
        assert stage(clone, "0.5.1") == first
        write_files(clone, {"workflows/more.ts": ""})
        with pytest.raises(Failure, match=r"npm, which is not on PATH.*jr2_assembly"):
            stage(clone, "0.5.1")
    second = stage(clone, "0.5.1")
    assert second.workflows == ["greet", "more"]
    assert read_assembly(first.archive) == first != second


def test_runs_at_once_install_once(instance, tmp_path):
    with_install_script(instance, f"echo ran >> {tmp_path}/installs")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: stage(instance, "0.5.1"), range(4)))
    assert results == [read_assembly(results[0].archive)] * 4
    assert (tmp_path / "installs").read_text() == "ran\n"


def test_a_damaged_cache_is_filled_again_and_an_unused_one_is_dropped(instance):
    first = stage(instance, "0.5.1")
    first.archive.write_bytes(b"cut")
    old, recent = (first.archive.parent.with_name(name) for name in ("old", "recent"))
    for folder, days in ((old, 15), (recent, 13), (first.archive.parent, 15)):
        folder.mkdir(exist_ok=True)
        os.utime(folder, (time.time() - days * 86400,) * 2)
    assert read_assembly(stage(instance, "0.5.1").archive) == first
    assert (old.exists(), recent.exists()) == (False, True)


def test_a_folder_that_changes_meanwhile_is_not_cached_under_its_old_content(instance):
    with_install_script(instance, f"touch {instance}/late.ts")
    with pytest.raises(Failure, match="changed while its Assembly was being made"):
        stage(instance, "0.5.1")


def test_another_kit_version_is_refused_even_when_cached(instance):
    stage(instance, "0.5.1")
    with pytest.raises(Failure, match=r"installs @jr2/orchestrator 0\.5\.1, and jr2_version is 0\.6\.0"):
        stage(instance, "0.6.0")


def test_a_second_copy_of_a_kit_package_is_refused(tmp_path):
    nester = library("nester", "", dependencies={"zod": "3.0.0"}, bundleDependencies=["zod"])
    nester.files |= {f"node_modules/zod/{path}": text for path, text in library("zod", "", "3.0.0").contents().items()}
    folder = make_instance(tmp_path / "instance", packages=[nester])
    (folder / "package-lock.json").unlink()
    subprocess.run(["npm", "install", "--no-audit"], cwd=folder, check=True, capture_output=True)
    with pytest.raises(Failure, match=r"second copy .*: node_modules/nester/node_modules/zod\. "):
        stage(folder, "0.5.1")


def test_a_file_that_records_the_staging_path_is_refused(instance):
    with pytest.raises(Failure, match=r"temporary path into where\.txt"):
        stage(with_install_script(instance, "pwd > where.txt"), "0.5.1")


def test_a_link_out_of_the_folder_is_refused(instance):
    (instance / "shared").symlink_to("../shared")
    with pytest.raises(Failure, match="cannot be packed: the link 'shared' leads out"):
        stage(instance, "0.5.1")


def test_a_failed_install_shows_its_output_without_credentials(instance):
    write_files(instance, {".npmrc": ""})
    with_install_script(instance, f"echo no luck at https://me:{SECRET}@registry.example _authToken={SECRET}; exit 1")
    with pytest.raises(Failure, match=r"(?s)`npm ci .* failed.*\.npmrc is never copied.*no luck at") as failure:
        stage(instance, "0.5.1")
    assert SECRET not in str(failure.value)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([], "no readable package.json"),
        (["package.json"], "has no lockfile"),
        (["package.json", "yarn.lock"], "uses Yarn"),
        (["package.json", "package-lock.json", "bun.lock"], "several package managers: package-lock.json, bun.lock"),
    ],
)
def test_a_folder_that_names_no_one_manager_is_refused(tmp_path, files, message):
    write_files(tmp_path / "folder", dict.fromkeys(files, "{}"))
    with pytest.raises(Failure, match=message):
        stage(tmp_path / "folder", "0.5.1")
