"""An Instance's whole life on real nodes, through the playbooks."""

import json
import re
import shutil

import pytest

from tests.harness.doubles import logged_requests
from tests.harness.doubles.orchestrator_package import make_instance
from tests.harness.jr2.folders import everything_under, make_scaffold
from tests.harness.jr2.instance import CHAT_TOKEN, MODEL_KEY, NO_PARTS, ON_NODES, Instance
from tests.harness.kube import Kube
from tests.harness.operations import failure, succeeded
from tests.harness.programs.builders import builder_folder, running_builder
from tests.harness.programs.node import node_environment
from tests.harness.programs.registry import running_registry

pytestmark = pytest.mark.usefixtures("nodes")
VOLUMES = {"deployment/jr2-orchestrator": "/instance/.jr2", "jr2-instance-harness-0": "/conversations"}


def publishes(kube):
    return [
        each["status"]
        for each in logged_requests(kube("logs", "deployment/jr2-orchestrator"))
        if each["method"] == "PUT"
    ]


def test_publish_check_tear_down_and_resume(instance, ansible, kube, cluster, tmp_path, no_writes):
    folder = make_instance(tmp_path / "instance")
    (folder / ".env").write_text(f"CHAT_TOKEN={CHAT_TOKEN}\n")
    settings = {key: value for key, value in instance.variables.items() if key not in (*NO_PARTS, "jr2_kit_path")}
    variables = {**settings, "jr2_instance_path": folder}
    with_node = {"env": node_environment(tmp_path)}
    neighbour = Instance(cluster, Kube(cluster, f"{kube.namespace}-neighbour"))
    succeeded(neighbour.converge(**NO_PARTS))

    planned = ansible.run("site.yml", variables, "--check", **with_node)
    assert "Workflows that come: greet Other work: The provider preflight" in planned.text
    approved = {**variables, "agentinfra_expect_plan": planned.digests}
    assembly = ansible.run("site.yml", approved, **with_node).last["assembly"]
    assert (assembly["outcome"], assembly["workflows"]) == ("published", ["greet"])
    peers = "import urllib.request as u; print(u.urlopen('http://127.0.0.1:4000/double/peers').read().decode())"
    assert json.loads(kube("exec", "deployment/jr2-orchestrator", "--", "python3", "-c", peers)) == {
        "harness": 200,
        "effector": 200,
    }
    with no_writes():
        assert ansible.run("site.yml", variables, **with_node).changed == 0
        status = ansible.run("status.yml", {"jr2_name": kube.namespace})
    assert publishes(kube) == [200]
    assert status.last["assembly"] == {"hash": assembly["hash"], "workflows": ["greet"]}
    assert re.search(r"jr2 objects: (\d\d) of \1 are in order", status.output)
    assert re.search(r"jr2 last change: \S+Z by tester\n", status.output)
    for line in ("orchestrator: ready", "instance_harness: ready", "effector: ready", "held_ca: ready: 3649 days left"):
        assert f"jr2 {line}" in status.output

    # The pack is all that a controller with no Node and an empty cache needs.
    (folder / "workflows" / "again.ts").write_text((folder / "workflows" / "greet.ts").read_text())
    ansible.run("jr2_pack.yml", {"jr2_instance_path": folder, "jr2_pack_path": tmp_path / "pack"}, **with_node)
    packed = b"".join(path.read_bytes() for path in (tmp_path / "pack").rglob("*") if path.is_file())
    assert CHAT_TOKEN.encode() not in packed
    assert MODEL_KEY.encode() not in packed
    (nothing := tmp_path / "nothing").mkdir()
    bare = {"env": {"PATH": str(nothing), "XDG_CACHE_HOME": str(nothing)}}
    from_pack = ("site.yml", settings, "-e", f"@{tmp_path}/pack/vars.yml")
    published = ansible.run(*from_pack, **bare)
    assert published.last["assembly"]["workflows"] == ["again", "greet"]
    assert "Workflows that come: again Other work:" in published.text
    assert list(nothing.iterdir()) == []

    (folder / "REFUSE_AT_PUBLISH").write_text("the Chart is broken\n")
    assert "the Chart is broken" in ansible.fail("site.yml", variables, **with_node)
    assert instance.status()["assembly"]["workflows"] == ["again", "greet"]
    shutil.rmtree(folder)

    for pod, path in VOLUMES.items():
        kube("exec", pod, "--", "sh", "-c", f"echo kept > {path}/mark")
    ansible.run("teardown.yml", {"jr2_name": kube.namespace, "agentinfra_teardown": ["jr2"]})
    assert kube.names("pod") == set()
    assert ansible.run(*from_pack, **bare).last["assembly"]["outcome"] == "unchanged"
    for pod, path in VOLUMES.items():
        assert kube("exec", pod, "--", "cat", f"{path}/mark") == "kept\n"

    succeeded(instance.teardown("jr2", "operator", agentinfra_purge=True))
    assert kube.get("namespace", kube.namespace) is None
    states = {each["name"]: each["state"] for each in neighbour.status()["components"]}
    assert states == {"operator": "ready", "orchestrator": "ready", "assembly": "absent"}
    succeeded(neighbour.teardown(agentinfra_purge=True, agentinfra_wait=False))


def test_a_scaffold_goes_from_nothing_to_published_with_two_variables_and_a_registry(
    instance, ansible, kube, tmp_path, no_writes
):
    secrets = dict.fromkeys((".env", "images/default/.env"), f"ANTHROPIC_API_KEY={MODEL_KEY}\n")
    folder = make_scaffold(tmp_path / kube.namespace, files=secrets)
    # These only put the doubles in the place of jr2's images, on a cluster below its floor.
    variables = {name: instance.variables[name] for name in (*ON_NODES, "agentinfra_skip_checks")}
    variables |= {"jr2_instance_path": folder, "jr2_env": {"ANTHROPIC_API_KEY": MODEL_KEY}}
    node = node_environment(tmp_path)
    with running_registry(tmp_path / "registry") as registry:
        variables["jr2_registry"] = registry.address
        with running_builder("docker", tmp_path) as docker:
            environment = node | docker | {"PATH": f"{builder_folder(tmp_path)}:{node['PATH']}"}
            first = ansible.run("site.yml", variables, "-vvv", "--diff", env=environment)
        ((reference, user),) = instance.images().values()
        repository, _, tag = reference.removeprefix(f"{registry.address}/").partition(":")
        assert (repository, user) == (f"jr2-sandbox-{kube.namespace}-default", "")
        assert registry.files(repository, tag) == {"context/Dockerfile"}
    assert (first.last["assembly"]["workflows"], first.last["built_images"]) == (["chat", "task"], ["images/default"])
    assert f"Building images/default as {reference}, with docker" in first.output
    assert MODEL_KEY.encode() not in first.output.encode() + everything_under(tmp_path / "cache")

    # The builder and the registry are gone.
    with no_writes():
        assert ansible.run("site.yml", variables, env=environment).changed == 0
        status = ansible.run("status.yml", variables, env=environment)
    for part in ("orchestrator", "repo_cache", "instance_harness", "assembly"):
        assert f"jr2 {part}: ready" in status.output
    succeeded(instance.teardown(agentinfra_purge=True, agentinfra_wait=False))


def test_a_wrong_image_fails_early_and_the_next_run_mends_it(instance, kube):
    instance.variables.update(jr2_effects=[], jr2_provider_preflight=False)
    message = failure(instance.converge(jr2_custodian_image="localhost/nothing:1", agentinfra_timeout=900))
    assert "pod jr2-instance-harness-0, container custodian, image localhost/nothing:1" in message
    assert "Likely cause: the image does not exist" in message
    assert kube.names("lease") == set()
    succeeded(instance.converge())

    kube("set", "image", "pod/jr2-instance-harness-0", "harness=localhost/jr2/../jr2/jr2-harness:0.5.1")
    assert {each["name"]: each["state"] for each in instance.status()["components"]}["instance_harness"] != "ready"
    assert "jr2/../jr2" in failure(instance.converge(agentinfra_timeout=60))
