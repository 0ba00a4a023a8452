"""A converge builds, finds, keeps and judges Sandbox images."""

import contextlib
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.doubles.orchestrator_package import write_files
from tests.harness.jr2.folders import DOCKERFILE, SCAFFOLD, everything_under, make_folder, make_scaffold, task, workflow
from tests.harness.jr2.instance import ALL_PARTS, changes
from tests.harness.kube import manifest
from tests.harness.operations import approval_of, failure, succeeded
from tests.harness.programs.builders import no_builder_environment, recording_kind, running_builder, why_no_builder

AMD64 = {"jr2_platforms": ["linux/amd64"]}
SCRATCH = {"images/default/Dockerfile": "FROM scratch\n"}
# What jr2's own code gives for a folder with only that Dockerfile.
DIGEST = "cba99f355e7b"
SSH_PUSH = {"actors": "ship: push()", "repo": "git@git.example.com:acme/app.git"}


@pytest.fixture
def builder(by_folder, tmp_path):
    """`with builder():` makes a real one work for the block."""

    @contextlib.contextmanager
    def working(name="buildah"):
        if reason := why_no_builder(name):
            pytest.skip(reason)
        with running_builder(name, tmp_path):
            yield
        no_builder_environment(tmp_path)

    return working


def add_node(kube, name, architecture, labels=None, **spec):
    """With no kubelet, a new node is tainted as not ready."""
    kube.create(manifest("Node", name, labels=labels))
    status = {"nodeInfo": {"architecture": architecture}, "conditions": [{"type": "Ready", "status": "True"}]}
    kube.patch("node", name, {"status": status}, "--subresource=status")
    kube.patch("node", name, {"spec": {"taints": None, **spec}})


def test_contexts_are_built_once_under_jr2s_names(by_folder, builder, registry, kube, tmp_path, no_writes):
    files = {
        "images/box/Dockerfile": "FROM scratch\nCOPY . /\nUSER 1001:5\n",
        "images/side/Dockerfile": DOCKERFILE + "USER root\n",
    }
    workflows = {
        "task": task('image: context("box"), user: context("side")'),
        "same": task('image: context("default")'),
    }
    folder = make_scaffold(tmp_path / "support", files=files, **workflows)
    by_folder.variables.update(jr2_instance_path=folder, jr2_registry=f"{registry.address}/team/", **AMD64)
    with builder():
        with no_writes():
            checked = succeeded(by_folder.converge(check_mode=True))
        assert registry.writes() == 0
        assert f"Would build images/box as {registry.address}/team/jr2-sandbox-support-box:" in checked["notes"]
        with no_writes():
            refused = by_folder.step("plan", **approval_of(checked), jr2_storage_size="7Gi")
        assert "not one that was approved" in failure(refused) and registry.writes() == 0
        assert refused["plan_review"]["images"][1].startswith(f"images/box as {registry.address}/team/jr2-sandbox-")
        built = succeeded(by_folder.converge(**approval_of(checked)))
    assert built["built_images"] == checked["built_images"] == ["images/default", "images/box", "images/side"]
    images = by_folder.images()
    default, same, box, side = images
    assert (default, images[default]) == ("default", images[same])
    assert [user for _, user in images.values()] == ["", "", "1001:5", "root"]
    assert images[box][0] == f"{registry.address}/team/jr2-sandbox-support-box:{box}-amd64"
    (config,) = registry.configs("team/jr2-sandbox-support-side", f"{side}-amd64")
    assert {"jr2.dev/kind": "sandbox", "jr2.dev/instance": "support"}.items() <= config["config"]["Labels"].items()

    # No builder works from here on.
    with no_writes():
        assert changes(by_folder.converge()) == {}
    kube("delete", "deployment/jr2-orchestrator", "configmap/jr2-images")
    again = succeeded(by_folder.converge())
    assert (again["built_images"], by_folder.images()) == ([], images)
    (folder / "images/box/more").write_text("")
    with no_writes():
        message = failure(by_folder.converge())
    assert "images/box: must be built, and there is no builder" in message
    assert "images/default" not in message


@pytest.mark.parametrize(
    ("dockerfile", "expected"),
    [
        ("FROM scratch\nCOPY absent-file /\n", r"images/default: was not built(?s:.*)absent-file"),
        (DOCKERFILE + "USER node\n", "images/default: its user is node"),
    ],
)
def test_a_bad_image_is_neither_pushed_nor_written(
    dockerfile, expected, by_folder, builder, registry, tmp_path, no_writes
):
    folder = make_scaffold(tmp_path / "support", files={"images/default/Dockerfile": dockerfile})
    with builder(), no_writes():
        message = failure(by_folder.converge(jr2_instance_path=folder, jr2_registry=registry.address, **AMD64))
    assert re.search(expected, message)
    assert registry.writes() == 0


def test_what_cannot_be_built_is_refused_with_the_ways_out(by_folder, registry, tmp_path, no_writes):
    folder = by_folder.variables["jr2_instance_path"] = make_scaffold(tmp_path / "support")
    pushed = {"jr2_registry": registry.address}
    with no_writes():
        for check_mode in (False, True):
            message = failure(by_folder.converge(check_mode=check_mode))
            assert "images/default: must be built, and there is no registry" in message
            assert "jr2_sandbox_images, under the key default" in message
        refusal = failure(by_folder.converge(**pushed))
        assert "images/default: it is built for the nodes' platforms, and no node" in refusal
        message = failure(by_folder.converge(**pushed, jr2_platforms="linux/s390x"))
        assert "images/default: jr2_platforms, or platforms in the config, must list linux/amd64" in message
        assert "name in lower case" in failure(by_folder.converge(**pushed, **AMD64, jr2_name="Support"))
        (folder / "images/default/Dockerfile").rename(folder / "images/default/Containerfile")
        assert "images/default: has no Dockerfile" in failure(by_folder.converge(**pushed, **AMD64))


def test_with_nothing_to_build_no_platform_rule_applies(by_folder, tmp_path):
    folder = make_scaffold(tmp_path / "support", '{ platforms: ["linux/s390x"] }', plain=workflow("of({})"))
    succeeded(by_folder.converge(jr2_instance_path=folder))
    assert by_folder.images() == {}


def test_the_platforms_are_those_of_the_nodes_that_jr2_can_use(empty_cluster, by_folder, registry, kube, tmp_path):
    add_node(kube, "plain", "amd64")
    add_node(kube, "odd", "s390x")
    add_node(kube, "cordoned", "arm64", unschedulable=True)
    add_node(kube, "pool", "arm64", {"pool": "agents"}, taints=[{"key": "agents", "effect": "NoSchedule"}])
    for tag in ("amd64", "amd64-arm64"):
        registry.push_image("jr2-sandbox-support-default", f"{DIGEST}-{tag}", user="7")
    name = f"{registry.address}/jr2-sandbox-support-default:{DIGEST}"
    by_folder.variables["jr2_registry"] = registry.address
    plain = succeeded(by_folder.converge(jr2_instance_path=make_folder(tmp_path / "a/support", files=SCRATCH)))
    assert "No image is built for the nodes of linux/s390x" in plain["warnings"]
    assert by_folder.images() == {"default": (f"{name}-amd64", "7")}

    pool = '{ nodeSelector: { pool: "agents" }, tolerations: [{ key: "agents", operator: "Exists" }] }'
    folder = make_folder(tmp_path / "b/support", f"{{ ...{SCAFFOLD}, sandbox: {pool} }}", SCRATCH)
    succeeded(by_folder.converge(jr2_instance_path=folder))
    assert by_folder.images() == {"default": (f"{name}-amd64-arm64", "7")}
    kube("delete", "node", "--all")
    assert changes(by_folder.converge(jr2_instance_path=folder)) == {}


def test_only_the_orchestrators_layer_obtains_images_when_it_runs_alone(by_folder, registry, tmp_path):
    folder = make_folder(tmp_path / "support", task=task())
    by_folder.variables.update(jr2_instance_path=folder, jr2_registry=registry.address, **AMD64)
    succeeded(by_folder.converge())
    write_files(folder, SCRATCH)
    succeeded(by_folder.step("held_pki"))
    assert "depends on orchestrator" in failure(by_folder.step("effector"))
    registry.push_image("jr2-sandbox-support-default", f"{DIGEST}-amd64", user="7")
    succeeded(by_folder.step("orchestrator"))
    assert by_folder.images()["default"][1] == "7"


def test_on_kind_with_no_registry_the_image_is_loaded(by_folder, builder, cluster, tmp_path):
    kind, kubeconfig = recording_kind(tmp_path), shutil.copy(cluster.kubeconfig, tmp_path / "kubeconfig")
    current = cluster.kubectl("config", "current-context", f"--kubeconfig={kubeconfig}").stdout.strip()
    cluster.kubectl("config", "rename-context", current, "kind-dev", f"--kubeconfig={kubeconfig}")
    by_folder.variables.update(jr2_instance_path=make_scaffold(tmp_path / "support"), agentinfra_kubeconfig=kubeconfig)
    with builder():
        assert "kind can load only one platform" in failure(by_folder.converge(jr2_platforms="linux/amd64,linux/arm64"))
        succeeded(by_folder.converge(**AMD64))
    assert changes(by_folder.converge(**AMD64)) == {}
    ((*load, _, _, name),) = kind.calls()
    assert (load, name) == (["load", "image-archive"], "dev")
    assert by_folder.images()["default"][0].startswith("jr2-sandbox-support-default:")


def test_a_push_that_its_image_cannot_make_is_refused(by_folder, builder, registry, kube, tmp_path, no_writes):
    folder = make_folder(tmp_path / "support", task=task(**SSH_PUSH))
    by_folder.variables.update(jr2_instance_path=folder, jr2_registry=registry.address, **AMD64)
    with no_writes():
        assert "needs ssh, and would run in jr2's stock image" in failure(by_folder.converge())

    context, pushes = folder / "images/default", (folder / "workflows/task.ts").read_text()
    write_files(context, {"Dockerfile": "FROM scratch\nCOPY root /\n", "root/etc/passwd": "root:x:0:0::/:/bin/sh\n"})
    write_files(folder, {"workflows/task.ts": task()})
    with builder():
        succeeded(by_folder.converge())
        # The image is live and unchanged, and only the Workflow is new.
        write_files(folder, {"workflows/task.ts": pushes})
        with no_writes():
            message = failure(by_folder.converge())
        assert "images/default: the ssh push to git.example.com/acme/app in the Workflow task needs ssh" in message
        assert "needs a line in /etc/passwd for the user 1000" in message
        write_files(context / "root", {"usr/bin/ssh": "", "etc/passwd": "app:x:1000:1000::/:/bin/sh\n"})
        succeeded(by_folder.converge())
    with no_writes():
        rerun = by_folder.converge()
    assert (changes(rerun), "was not checked" in rerun["warnings"]) == ({}, False)


def test_a_pack_builds_so_that_its_converge_needs_no_builder(by_folder, builder, registry, tmp_path):
    settings = f"{{ ...{SCAFFOLD}, registry: process.env.REGISTRY }}"
    secret_files = dict.fromkeys(("images/default/.env", "images/default/.npmrc"), "canary")
    folder = make_scaffold(tmp_path / "support", settings, secret_files)
    values = folder / "images/default/values"
    values.write_text(f"REGISTRY={registry.address}/canary-team\n")
    by_folder.variables["jr2_env_file"] = values
    packing = {"target": tmp_path / "pack", "jr2_instance_path": folder, **AMD64}
    assert "images/default: must be built, and there is no builder" in failure(by_folder.pack(**packing))
    with builder():
        packed = succeeded(by_folder.pack(**packing))
    assert (packed["built_images"], by_folder.pack(**packing)["changed"]) == (["images/default"], False)
    assert b"canary" not in everything_under(tmp_path / "pack", tmp_path / "cache") + json.dumps(packed).encode()

    converged = succeeded(by_folder.converge(**packed["variables"]))
    assert "canary" not in json.dumps(converged)
    ((reference, user),) = by_folder.images().values()
    repository, _, tag = reference.removeprefix(f"{registry.address}/").partition(":")
    assert (repository, user) == ("canary-team/jr2-sandbox-support-default", "")
    assert registry.files(repository, tag) == {"context/Dockerfile"}


def test_a_pack_made_with_none_of_the_image_variables_leaves_them_to_the_converge(by_folder, tmp_path):
    folder = make_folder(
        tmp_path / "support", files={"images/box/Dockerfile": "FROM scratch\n"}, task=task('image: context("box")')
    )
    packed = succeeded(by_folder.pack(tmp_path / "pack", jr2_instance_path=folder, jr2_env=None))
    assert f"under the key {DIGEST}" in packed["warnings"][0]
    assert "images/box: must be built" in failure(by_folder.converge(**packed["variables"]))
    given = {DIGEST: {"ref": "registry.example.com/box:1", "user": "5"}}
    succeeded(by_folder.converge(**packed["variables"], jr2_sandbox_images=given))
    assert by_folder.images() == {DIGEST: ("registry.example.com/box:1", "5")}


@pytest.mark.parametrize(
    ("make", "name", "options", "warning"),
    [(make_scaffold, "Capitals", {}, "name in lower case"), (make_folder, "support", SSH_PUSH, "stock image")],
)
def test_such_a_pack_only_warns_of_what_a_given_image_would_mend(make, name, options, warning, by_folder, tmp_path):
    folder = make(tmp_path / name, task=task(**options))
    assert (
        warning in succeeded(by_folder.pack(tmp_path / "pack", jr2_instance_path=folder, jr2_env=None))["warnings"][0]
    )


def test_a_pack_names_the_variable_for_a_computed_registry(by_folder, registry, tmp_path):
    settings = f"{{ ...{SCAFFOLD}, registry: `{registry.address}/${{process.env.TEAM}}` }}"
    registry.push_image("team/jr2-sandbox-support-default", f"{DIGEST}-amd64")
    by_folder.variables["jr2_env"] |= {"TEAM": "team"}
    folder = make_folder(tmp_path / "support", settings, SCRATCH)
    packed = succeeded(by_folder.pack(tmp_path / "pack", jr2_instance_path=folder, **AMD64))["variables"]
    assert "jr2_registry: must be given in full" in failure(by_folder.converge(**packed, check_mode=True))
    succeeded(by_folder.converge(**packed, jr2_registry=f"{registry.address}/team", check_mode=True))


def test_runs_at_once_build_an_image_once(by_folder, builder, registry, tmp_path):
    variables = {"jr2_instance_path": make_scaffold(tmp_path / "support"), "jr2_registry": registry.address}
    variables["jr2_platforms"] = ["linux/amd64", "linux/arm64"]
    with builder(), ThreadPoolExecutor(3) as pool:
        packs = list(pool.map(lambda name: succeeded(by_folder.pack(tmp_path / name, **variables)), "abc"))
    assert sorted(pack["built_images"] for pack in packs) == [[], [], ["images/default"]]


def test_a_given_image_overrides_its_context_and_is_not_erased_by_omission(by_folder, tmp_path):
    given = {"default": {"ref": "registry.example.com/mine:1", "user": "5"}}
    folder = by_folder.variables["jr2_instance_path"] = make_scaffold(tmp_path / "support")
    succeeded(by_folder.converge(jr2_sandbox_images=given))
    assert "images/default: must be built" in failure(by_folder.converge())
    shutil.rmtree(folder / "images")
    for variables in ({}, {"jr2_instance_path": None, "jr2_name": "support", **ALL_PARTS}):
        kept = by_folder.converge(**variables)
        assert "Kept the Sandbox image default" in succeeded(kept)["notes"]
        assert by_folder.images() == {"default": ("registry.example.com/mine:1", "5")}
    succeeded(by_folder.converge(jr2_sandbox_images={}))
    assert by_folder.images() == {}


def test_the_registry_is_asked_only_for_what_is_not_given(instance, registry, no_writes):
    def image(tag, **user):
        return {"jr2_sandbox_images": {"default": {"ref": f"{registry.address}/tools:{tag}", **user}}}

    for tag, user in (("plain", None), ("named", "node")):
        registry.push_image("tools", tag, user=user)
    with no_writes():
        assert "its user is node" in failure(instance.converge(**image("named")))
        assert "its user is 0:0" in failure(instance.converge(**image("plain", user="0:0")))
        assert "jr2_sandbox_images.default: the registry has no" in failure(instance.converge(**image("never")))
        waiting = instance.converge(**image("never", user="5"), agentinfra_wait=True, check_mode=True)
        assert "the registry has no" in failure(waiting)
    for variables, user in ((image("plain"), ""), (image("named", user="5"), "5"), (image("never", user="6"), "6")):
        succeeded(instance.converge(**variables))
        assert instance.images()["default"][1] == user
    succeeded(instance.converge(**image("never", user="6"), agentinfra_wait=True, check_mode=True))
    silent = instance.converge(jr2_sandbox_images={"default": {"ref": "127.0.0.1:1/tools:1"}})
    assert "has no user, and it cannot be looked up" in succeeded(silent)["warnings"]
