"""The real builders, and stand-in programs for what a real one cannot be made to do here."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import uuid
from pathlib import Path

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.images import builder_commands
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.images.builder_archive import files_in_archive
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.images.builders import (
    BUILDERS,
    NoBuilder,
    find_builder,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.images.registry import image_user

from tests.harness.cluster import program
from tests.harness.cluster.debian_packages import write_launcher
from tests.harness.cluster.processes import run, wait_for
from tests.harness.programs.builders import (
    builder_folder,
    no_builder_environment,
    recording_kind,
    running_builder,
    why_no_builder,
)
from tests.harness.programs.registry import running_registry

AMD64, ARM64 = BOTH = ["linux/amd64", "linux/arm64"]
NATIVE = ARM64 if os.uname().machine == "aarch64" else AMD64
LABELS = {"jr2.dev/kind": "sandbox", "jr2.dev/instance": "support"}
daemonless = pytest.mark.parametrize("installed", ["podman", "buildah"], indirect=True)
# In the same order, so that pytest sets each up once.
every_builder = pytest.mark.parametrize("installed", ["podman", "buildah", "docker"], indirect=True)


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as running:
        yield running


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry"), login=True) as running:
        yield running


@pytest.fixture(scope="module")
def installed(request, tmp_path_factory):
    if reason := why_no_builder(request.param):
        pytest.skip(reason)
    scratch = tmp_path_factory.mktemp(request.param)
    with running_builder(request.param, scratch) as environment:
        yield request.param, environment


@pytest.fixture
def shown():
    return []


@pytest.fixture
def builder(installed, monkeypatch, shown):
    name, environment = installed
    use(monkeypatch, environment)
    found = find_builder("", [], shown.append)
    assert found.name == name
    return found


@pytest.fixture
def name():
    return f"jr2-sandbox-{uuid.uuid4().hex}"


@pytest.fixture
def context(tmp_path):
    def write(*instructions, **files):
        folder = tmp_path / "a context"
        folder.mkdir(exist_ok=True)
        for file, text in {"Dockerfile": "\n".join(["FROM scratch", *instructions]), "a": "first", **files}.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text)
        return folder

    return write


def use(monkeypatch, environment):
    for variable, value in environment.items():
        monkeypatch.setenv(variable, value)


def containers(builder):
    listing = {"docker": ["ps", "-aq"], "podman": ["ps", "-aq", "--external"], "buildah": ["containers", "-q"]}
    return run(builder.name, *listing[builder.name]).stdout.split()


@every_builder
def test_an_image_is_built_and_pushed_with_its_labels_and_user(builder, registry, context, name, shown):
    reference, user = f"{registry.address}/team/{name}:1", "node:1000"
    folder = context("COPY a /a", 'SHELL ["/bin/odd"]', f"USER {user}")
    builder.check_platforms([NATIVE])
    assert builder.build(folder, reference, [NATIVE], LABELS) == user
    assert image_user(reference, []) is None
    builder.push(reference, [NATIVE])
    assert image_user(reference, []) == user
    (image,) = registry.configs(f"team/{name}", "1")
    assert image["config"]["Labels"].items() >= LABELS.items()
    assert image["config"]["Shell"] == ["/bin/odd"]
    assert any(line.endswith("COPY a /a") for line in shown)
    assert all(line.lower().startswith(("step", "still")) for line in shown)


@every_builder
def test_only_dockers_files_steer_a_build(builder, context, name):
    files = {"Containerfile": "FROM scratch\nUSER 9", ".containerignore": "a", ".dockerignore": "b", "b": "ignored"}
    assert builder.build(context("COPY . /", "USER 7", **files), f"{name}:1", [NATIVE], {}) == "7"
    assert builder.read_files(f"{name}:1", NATIVE, ["/a", "/b"]) == {"/a": b"first"}


@every_builder
def test_files_are_read_as_a_container_would_see_them_and_nothing_runs(builder, context, name, tmp_path):
    (tmp_path / "outside").write_text("the controller's")
    script = [
        "mkdir -p /usr/bin /etc /emptied",
        "echo ssh >/usr/bin/real; echo gone >/usr/bin/gone; echo old >/etc/passwd; echo x >/emptied/x",
        "ln -s usr/bin /bin; ln -s /bin/real /usr/bin/ssh; ln /usr/bin/real /usr/bin/hard",
        f"ln -s {tmp_path}/outside /absolute; ln -s ../../../../../..{tmp_path}/outside /relative; ln -s loop /loop",
    ]
    later = "rm /usr/bin/gone; echo new >/etc/passwd; rm -r /emptied; mkdir /emptied"
    steps = [f'RUN ["/busybox", "sh", "-ec", {json.dumps(text)}]' for text in ("; ".join(script), later)]
    folder = context("COPY busybox /busybox", *steps, 'ONBUILD RUN ["/busybox", "rm", "/etc/passwd"]')
    shutil.copy(program("busybox"), folder)
    builder.build(folder, f"{name}:1", [NATIVE], {})
    present = {"/bin/ssh": b"ssh\n", "/usr/bin/hard": b"ssh\n", "/etc/passwd": b"new\n"}
    absent = ["/bin/gone", "/emptied/x", "/absolute", "/relative", "/loop", "/usr/bin", "/etc/passwd/x", "/no/such"]
    before = containers(builder)
    assert builder.read_files(f"{name}:1", NATIVE, [*present, *absent]) == present
    assert containers(builder) == before


@every_builder
def test_an_image_that_is_not_local_is_pulled_for_the_platform_asked(builder, registry, name):
    registry.push_image(name, "1")
    for platform in BOTH:
        found = builder.read_files(f"{registry.address}/{name}:1", platform, ["/file"])
        assert found == {"/file": f"hello on {platform.removeprefix('linux/')}".encode()}
    with pytest.raises(Failure, match=f"{name}:2"):
        builder.read_files(f"{registry.address}/{name}:2", NATIVE, ["/file"])


@every_builder
def test_a_failed_build_ends_with_its_masked_log_tail(builder, context, name, shown):
    script = "seq 1001 1100; echo https://me:hunter2@git.test/x?sig=hunter2; echo the cause; exit 3"
    folder = context("COPY busybox /busybox", f'RUN ["/busybox", "sh", "-c", "{script}"]')
    shutil.copy(program("busybox"), folder)
    with pytest.raises(Failure, match=f"{builder.name} failed building {name}:1") as caught:
        builder.build(folder, f"{name}:1", [NATIVE], {})
    lines = str(caught.value).splitlines()
    assert len(lines) == 26
    assert {"1100", "the cause", "https://***@git.test/x?***"} <= set(lines)
    assert "hunter2" not in str([lines, shown])


@every_builder
def test_a_push_uses_the_builders_own_login(builder, private, context, name, tmp_path, monkeypatch):
    reference = f"{private.address}/{name}:1"
    builder.build(context("COPY a /a", "USER 5"), reference, [NATIVE], {})
    with pytest.raises(Failure, match=f"`{builder.name} login`"):
        builder.push(reference, [NATIVE])
    logins = private.write_authfile(tmp_path / "config.json")
    use(monkeypatch, {"DOCKER_CONFIG": str(tmp_path), "REGISTRY_AUTH_FILE": str(logins)})
    builder.push(reference, [NATIVE])
    assert image_user(reference, []) == "5"


@every_builder
def test_kind_gets_the_image_under_the_name_that_a_kubelet_looks_for(builder, context, name, tmp_path, monkeypatch):
    assert builder.build(context("COPY a /a"), f"{name}:1", [NATIVE], {}) == ""
    kind = recording_kind(tmp_path)
    monkeypatch.setenv("PATH", str(builder_folder(tmp_path)), prepend=os.pathsep)
    builder.load_into_kind(f"{name}:1", "dev")
    (call,) = kind.calls()
    if builder.name == "docker":
        assert call == ["load", "docker-image", f"{name}:1", "--name", "dev"]
    else:
        assert call[:2] + call[3:] == ["load", "image-archive", "--name", "dev"]
        assert not Path(call[2]).exists()
        with tarfile.open(*kind.archives()) as archive:
            assert json.load(archive.extractfile("manifest.json"))[0]["RepoTags"] == [f"docker.io/library/{name}:1"]


@pytest.mark.parametrize("installed", ["docker"], indirect=True)
def test_buildx_is_asked_for_its_platforms(builder, tmp_path, monkeypatch):
    (tmp_path / "cli-plugins").mkdir()
    (tmp_path / "cli-plugins/docker-buildx").symlink_to(program("docker-buildx"))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    with pytest.raises(Failure, match=f"cannot build for windows/amd64, only for .*{NATIVE}"):
        builder.check_platforms([NATIVE, "windows/amd64"])


@daemonless
def test_two_platforms_go_in_one_list_that_a_rebuild_replaces(builder, registry, context, name):
    reference = f"{registry.address}/{name}:1"
    registry.push_image(name, "1")
    builder.read_files(reference, AMD64, [])  # Leaves a plain image under the list's name.
    for user in ("1", "2"):
        folder = context("ARG TARGETARCH", "COPY $TARGETARCH /a", f"USER {user}", amd64="intel", arm64="arm")
        assert builder.build(folder, reference, BOTH, LABELS) == user
    assert [builder.read_files(reference, platform, ["/a"])["/a"] for platform in BOTH] == [b"intel", b"arm"]
    builder.push(reference, BOTH)
    images = registry.configs(name, "1")
    assert [(image["architecture"], image["config"]["User"]) for image in images] == [("amd64", "2"), ("arm64", "2")]
    assert all(image["config"]["Labels"].items() >= LABELS.items() for image in images)


@pytest.mark.parametrize("installed", ["buildah"], indirect=True)
def test_platforms_with_different_users_are_refused(builder, context, name):
    with pytest.raises(Failure, match="'amd64' on linux/amd64, 'arm64' on linux/arm64"):
        builder.build(context("ARG TARGETARCH", "COPY a /a", "USER $TARGETARCH"), f"{name}:1", BOTH, {})


def archive_of(files):
    raw = io.BytesIO()
    with tarfile.open(fileobj=raw, mode="w") as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return raw.getvalue()


def test_an_opaque_folder_hides_only_what_lower_layers_hold(tmp_path):
    """Overlay storage writes these, and the storage of the builders here does not."""
    layers = {
        "1": archive_of({"./etc/old": b"1", "kept": b"1"}),
        "2": archive_of({"etc/+": b"2", "etc/.wh..wh..opq": b""}),
    }
    (tmp_path / "image").write_bytes(archive_of(layers | {"manifest.json": b'[{"Layers": ["1", "2"]}]'}))
    assert files_in_archive(tmp_path / "image", ["/etc/old", "/etc/+", "/kept"]) == {"/etc/+": b"2", "/kept": b"1"}


class StandIns:
    """Programs that are shell scripts, on a PATH with nothing else."""

    def __init__(self, folder):
        self.folder, self._calls = folder, folder / "calls"

    def write(self, name, answers):
        """`answers` maps a shell pattern for the arguments to a script. Any other call succeeds in silence."""
        cases = "".join(f"{pattern.replace(' ', '?')}) {script};;\n" for pattern, script in answers.items())
        script = f'echo "$*" >>{self._calls}\ncase "$*" in\n{cases}esac'
        write_launcher(self.folder / name, ["/bin/sh", "-c", script, name], PATH=os.defpath)

    def builder(self, name, answers, insecure=(), progress=print):
        self.write(name, answers)
        found = find_builder(name, insecure, progress)
        self._calls.unlink()
        return found

    def calls(self):
        return self._calls.read_text().splitlines()


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    use(monkeypatch, no_builder_environment(tmp_path) | {"PATH": str(builder_folder(tmp_path))})
    return StandIns(builder_folder(tmp_path))


def test_with_no_builder_each_candidate_is_accounted_for(stand_ins):
    if reason := why_no_builder("docker"):
        pytest.skip(reason)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.defpath)  # A first install needs apt.
        write_launcher(stand_ins.folder / "docker", [program("docker")])
    (stand_ins.folder / "buildah").unlink()
    with pytest.raises(NoBuilder) as caught:
        find_builder("", [], print)
    docker, podman, buildah = str(caught.value).split("; ")
    assert docker.startswith("docker reaches no daemon")
    assert os.environ["DOCKER_HOST"] in docker
    assert (podman, buildah) == ("podman does not work (turned off for this test)", "buildah is not on PATH")


def test_a_named_builder_has_no_fallback_and_podman_is_not_taken_for_docker(stand_ins):
    stand_ins.write("docker", {"version": "echo 'Client:       Podman Engine'"})
    stand_ins.write("podman", {})
    assert find_builder("", [], print).name == "podman"
    for name, reason in {"docker": "is Podman", "buildah": "turned off", "kaniko": "is not one of"}.items():
        with pytest.raises(NoBuilder, match=reason):
            find_builder(name, [], print)


@pytest.mark.parametrize(
    ("answers", "platforms", "refusal"),
    [
        ({"buildx*": "exit 1"}, [ARM64], None),
        ({"buildx*": "exit 1"}, BOTH, "buildx plugin"),
        ({"buildx inspect": "echo Platforms:"}, BOTH, None),
        ({"buildx inspect": "echo 'Platforms: linux/amd64*, linux/386'; echo 'Platforms: linux/arm64'"}, BOTH, None),
        ({"buildx inspect": "echo 'Platforms: linux/amd64, linux/arm/v7'"}, BOTH, "for linux/arm64, only .* binfmt"),
    ],
)
def test_docker_refuses_only_platforms_that_it_is_known_to_lack(stand_ins, answers, platforms, refusal):
    docker = stand_ins.builder("docker", answers)
    if refusal:
        with pytest.raises(Failure, match=refusal):
            docker.check_platforms(platforms)
    else:
        docker.check_platforms(platforms)
    assert set(stand_ins.calls()) <= {"buildx version", "buildx inspect"}


def imagetools(answer):
    return {"buildx imagetools*": f"echo '{json.dumps(answer)}'"}


def test_docker_pushes_two_platforms_as_it_builds_them(stand_ins, tmp_path, shown):
    log = ["#1 [internal] load", "#5 [linux/arm64 2/3] RUN make", "#5 0.3 noise", "#5 [linux/arm64 2/3] RUN make"]
    answers = {"buildx inspect*": "exit 1", "buildx build*": "; ".join(f"echo '{line}' >&2" for line in log)}
    answers |= imagetools({platform: {"config": {"User": "7"}} for platform in BOTH})
    docker = stand_ins.builder("docker", answers, progress=shown.append)
    assert docker.build(tmp_path, "r.test/a:1", BOTH, {"k": "v"}) == "7"
    docker.push("r.test/a:1", BOTH)
    assert stand_ins.calls() == [
        "buildx inspect jr2-kit",
        "buildx create --name jr2-kit --driver docker-container --driver-opt network=host",
        "buildx build --builder jr2-kit --provenance=false --push --platform linux/amd64,linux/arm64 "
        f"-t r.test/a:1 --label k=v {tmp_path}",
        "buildx imagetools inspect r.test/a:1 --format {{json .Image}}",
    ]
    assert shown == [log[1]]


def test_docker_reads_a_bare_config_and_refuses_different_users(stand_ins, tmp_path):
    docker = stand_ins.builder("docker", imagetools({"os": "linux", "config": {"User": "7"}}))
    assert docker.build(tmp_path, "r.test/a:1", BOTH, {}) == "7"
    stand_ins.write("docker", imagetools({AMD64: {"config": {"User": "7"}}, ARM64: {"config": {}}}))
    with pytest.raises(Failure, match="'7' on linux/amd64, '' on linux/arm64"):
        docker.build(tmp_path, "r.test/a:1", BOTH, {})
    assert not any("create" in call for call in stand_ins.calls())


def test_tls_goes_unverified_only_for_a_listed_registry(stand_ins):
    podman = stand_ins.builder("podman", {}, insecure=["r.test:5000"])
    for host in ("r.test:5000", "r.test"):
        podman.push(f"{host}/a:1", [AMD64])
    assert ["--tls-verify=false" in call for call in stand_ins.calls()] == [True, False]


@pytest.mark.parametrize(("tool", "advice"), [("docker", "daemon's insecure-registries"), ("buildah", "certs.d")])
def test_untrusted_tls_comes_with_the_ways_out(stand_ins, tool, advice):
    builder = stand_ins.builder(tool, {"push*": "echo 'x509: certificate signed by unknown authority'; exit 1"})
    with pytest.raises(Failure, match=f"{advice}.*jr2_insecure_registries"):
        builder.push("r.test/a:1", [AMD64])


@pytest.mark.parametrize("tool", BUILDERS)
def test_loading_needs_a_kind_that_works(stand_ins, tool):
    builder = stand_ins.builder(tool, {})
    with pytest.raises(Failure, match="kind, which is not on PATH"):
        builder.load_into_kind("a:1", "dev")
    stand_ins.write("kind", {"*": "echo no nodes found >&2; exit 1"})
    with pytest.raises(Failure, match=r"(?s)kind failed loading a:1.*no nodes found"):
        builder.load_into_kind("a:1", "dev")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def waits_forever(tmp_path):
    return f"echo $$ >{tmp_path}/pid; echo waiting; exec sleep 600"


def test_a_silent_command_has_a_heartbeat_and_ends_when_we_are_interrupted(stand_ins, tmp_path, monkeypatch, shown):
    def interrupt(line):
        shown.append(line)
        if "pushing" in line and (tmp_path / "pid").exists() and (tmp_path / "pid").read_text():
            raise KeyboardInterrupt

    docker = stand_ins.builder("docker", {"push*": waits_forever(tmp_path)}, progress=interrupt)
    monkeypatch.setattr(builder_commands, "_HEARTBEAT", 0.05)
    with pytest.raises(KeyboardInterrupt):
        docker.push("r.test/a:1", [AMD64])
    assert shown[-1].startswith("Still pushing r.test/a:1")
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_a_command_that_never_ends_is_given_up():
    with pytest.raises(Failure, match=r"Gave up sleeping after 0\.1 s"):
        builder_commands.run_command(["sleep", "600"], "sleeping", print, 0.1, answers=False)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux signals a child when its parent is killed")
def test_a_command_ends_when_we_are_killed(tmp_path):
    command = ["sh", "-c", waits_forever(tmp_path)]
    script = f"import {builder_commands.__name__} as m; m.run_command({command}, '', print, 600, answers=False)"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3] / "collections")}
    with subprocess.Popen([sys.executable, "-c", script], env=environment) as parent:
        try:
            pid = int(wait_for("the command", (tmp_path / "pid").read_text, timeout=30))
        finally:
            parent.kill()
    try:
        assert wait_for("the command to end", lambda: not is_running(pid), timeout=30)
    finally:
        if is_running(pid):
            os.kill(pid, signal.SIGKILL)
