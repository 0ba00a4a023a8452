import os

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.walk import Walk, WalkUnavailable, walk

from tests.harness.doubles.orchestrator_package import library, make_instance, write_files
from tests.harness.programs.node import node_environment

SECRET = "never-in-the-walk"
INTERNAL = "node_modules/@jr2/orchestrator/src/internal.ts"
PARTS = "node_modules/@jr2/orchestrator/src/parts.ts"
NAMES_THE_VARIABLES = r"\n.*jr2_workspaces, jr2_menu_models and jr2_effects"


@pytest.fixture(autouse=True)
def node(tmp_path, monkeypatch):
    for name, value in node_environment(tmp_path).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def example(tmp_path):
    return make_instance(tmp_path / "an instance")


def workflow(expression):
    return f"""
import {{ agent, bearer, command, dispatch, file, http, jr2Setup, open, push, secret, workspace }}
  from "@jr2/orchestrator";
const of = (actors: object, states = {{}}) => jr2Setup({{ actors }}).createMachine({{ id: "m", states }});
export const machine = {expression};
"""


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_example(example):
    assert walk(example) == Walk(
        workspaces=[],
        menu_models=["anthropic/claude-sonnet-4-5"],
        instance_harness=True,
        effects=[{"kind": "http", "url": "https://chat.example.com", "secrets": ["CHAT_TOKEN"], "timeoutMs": 30000}],
        workflows=["greet"],
        image_contexts=[],
        config={
            "name": "example",
            "secretNames": ["ANTHROPIC_API_KEY", "CHAT_TOKEN"],
            "gitCredentials": [],
            "harnessEnv": [],
            "harnessEnvFrom": [],
            "caBundle": False,
            "sandbox": {},
        },
    )


def test_an_instance_with_no_config_and_no_workflows_needs_nothing(tmp_path):
    folder = make_instance(tmp_path / "instance", workflows={})
    (folder / "jr2.config.ts").unlink()
    found = walk(folder)
    assert (found.workflows, found.instance_harness, found.effects, found.config["secretNames"]) == ([], False, [], [])


def test_workspaces_and_effects_come_in_the_shapes_of_the_variables(tmp_path):
    task = workflow(f"""workspace(of({{
      coder: agent({{ model: "local/coder" }}),
      ship: push({{ sign: true }}),
      upload: http({{ url: "http://[::1]:8080/reports", body: file("r.txt"), auth: bearer(secret("UPLOAD")) }}),
      publish: command({{ argv: ["publish"], env: {{ TOKEN: secret("PUBLISH") }} }}),
      test: command({{ argv: ["test"] }}),
      peer: dispatch("other", {{ target: {{ url: "https://peer.example.com:8443", token: secret("PEER") }} }}),
      again: dispatch("task"),
    }}, {{
      work: {{ invoke: {{ src: of({{ review: workspace(of({{ ship: push({{ squash: true }}) }}), {{
        repos: {{ perRun: () => "" }} }}) }}) }} }},
    }}), {{ repos: {{ app: "https://me:{SECRET}@git.example.com/acme/app" }}, secrets: ["PACKAGES"] }})""")
    config = {
        "secrets": [{"name": name} for name in ("UPLOAD", "PUBLISH", "PEER", "PACKAGES")],
        "git": {"credentials": [{"match": "*", "token": "GIT", "sign": {"sshKey": "k", "name": "n", "email": "e"}}]},
    }
    found = walk(make_instance(tmp_path / "instance", config=config, workflows={"task": task, "_helper": "throw 1;"}))
    url = "https://git.example.com/acme/app"
    assert found.workspaces == [
        {
            "workflow": "task",
            "route": [],
            "models": ["local/coder"],
            "secrets": ["PACKAGES"],
            "repos": [url],
            "effects": [
                {"kind": "push", "slot": "app", "sign": True, "squash": False, "url": url},
                {"kind": "http", "url": "http://[::1]:8080", "secrets": ["UPLOAD"]},
                {"kind": "command", "secrets": ["PUBLISH"]},
            ],
        },
        {
            "workflow": "task",
            "route": [{"inline": "xstate.invoke.0.m.work"}, "review"],
            "models": [],
            "secrets": [],
            "repos": [],
            "effects": [{"kind": "push", "slot": "perRun", "sign": False, "squash": True}],
        },
    ]
    peer = {"kind": "dispatch", "url": "https://peer.example.com:8443", "secrets": ["PEER"], "timeoutMs": 30000}
    assert (found.effects, found.menu_models, found.instance_harness) == ([peer], [], False)
    assert Walk.from_json(found.to_json()) == found


def test_the_config_is_read_as_the_orchestrator_reads_it_and_no_value_is_kept(tmp_path, monkeypatch):
    config = f"""export default {{
      name: process.env.INSTANCE_NAME ?? "unnamed",
      secrets: [{{ name: "KEY", value: "{SECRET}" }}],
      git: {{ credentials: [{{ match: "*", token: "GIT", push: {{ token: "PUSH", tokenValue: "{SECRET}" }} }}] }},
      harness: {{
        provider: {{ apiKey: "{SECRET}" }},
        env: [{{ name: "A", value: "{SECRET}" }}, {{ name: "B", valueFrom: {{ fieldRef: {{ fieldPath: "x" }} }} }}],
        envFrom: [{{ secretRef: {{ name: "agent-env" }} }}],
        caBundle: "ca.pem",
      }},
      sandbox: {{ nodeSelector: {{ pool: "agents" }} }},
      priorityClasses: {{ control: "high", sandbox: "low" }},
    }};"""
    folder = make_instance(tmp_path / "instance", config=config, workflows={})
    # As a release would that accepts more keys than this one.
    edit(folder / "node_modules/@jr2/orchestrator/src/instance.ts", "listOf(credential)", "listOf(having({}))")
    write_files(folder, {".env": f"INSTANCE_NAME={SECRET}\n"})
    monkeypatch.setenv("INSTANCE_NAME", SECRET)
    assert walk(folder).config == {
        "name": "unnamed",
        "secretNames": ["KEY"],
        "gitCredentials": [{"match": "*", "token": "GIT", "push": {"token": "PUSH"}}],
        "harnessEnv": [{"name": "B", "valueFrom": {"fieldRef": {"fieldPath": "x"}}}],
        "harnessEnvFrom": [{"secretRef": {"name": "agent-env"}}],
        "caBundle": True,
        "sandbox": {"nodeSelector": {"pool": "agents"}},
        "sandboxClass": "low",
    }
    (record,) = (tmp_path / "cache/agentinfra-kube").rglob("*.json")
    assert SECRET not in record.read_text()


def test_each_workspace_has_its_images_and_each_context_is_listed_once(tmp_path):
    boxes = workflow("""of(Object.fromEntries([
      { image: import.meta.resolve("../images/a box/"), effector: { image: "registry.example/git:1" } },
      { user: { image: import.meta.resolve("../images/sshd") } },
      { image: "busybox:1", effector: { image: import.meta.resolve("../images/a box") }, user: "busybox:2" },
    ].map((images, index) => [`w${index}`, workspace(of({}), { repos: { app: "a:b" }, ...images })])))""")
    found = walk(make_instance(tmp_path / "an instance", workflows={"a": boxes, "b": boxes}))
    box = {"path": "images/a box"}
    assert found.image_contexts == [{"name": "a box", **box}, {"name": "sshd", "path": "images/sshd"}]
    assert [each["route"] for each in found.workspaces] == [["w0"], ["w1"], ["w2"]] * 2
    assert found.workspace_images == 2 * [
        {"sandbox": box, "effector": {"ref": "registry.example/git:1"}},
        {"sandbox": None, "effector": None},
        {"sandbox": {"ref": "busybox:1"}, "effector": box},
    ]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("{ image })", "{ image: { url: image } })", "'image' is missing"), ('"file:"', '"dir:"', "does not list file:")],
)
def test_an_image_in_a_new_shape_is_not_taken_for_a_reference(tmp_path, old, new, reason):
    boxed = workflow('workspace(of({}), { repos: { app: "a:b" }, image: import.meta.resolve("../images/box") })')
    folder = make_instance(tmp_path / "instance", workflows={"w": boxed})
    edit(folder / PARTS, old, new)
    with pytest.raises(WalkUnavailable, match=reason):
        walk(folder)


def test_an_unchanged_folder_starts_no_node(example, tmp_path, monkeypatch):
    first = walk(example)
    monkeypatch.setenv("PATH", str(tmp_path))
    os.utime(example / "workflows/greet.ts", (1, 1))
    write_files(example, {".env": "A=rotated"})
    assert walk(example) == first
    write_files(example, {"workflows/new.ts": ""})
    with pytest.raises(WalkUnavailable, match="no node on PATH" + NAMES_THE_VARIABLES):
        walk(example)


def test_a_change_to_an_installed_package_is_noticed(tmp_path):
    uses = 'import { model } from "models";' + workflow('of({ a: agent({ model, workspace: "none" }) })')
    models = library("models", 'export const model = "a/old";')
    folder = make_instance(tmp_path / "instance", workflows={"w": uses}, packages=[models])
    assert walk(folder).menu_models == ["a/old"]
    edit(folder / "node_modules/models/index.js", "old", "new")
    assert walk(folder).menu_models == ["a/new"]


def test_a_package_upgraded_by_moving_a_link_is_noticed(tmp_path):
    uses = 'import { model } from "models";' + workflow('of({ a: agent({ model, workspace: "none" }) })')
    folder = make_instance(tmp_path / "instance", workflows={"w": uses})
    for version in ("a/old", "a/new"):
        write_files(tmp_path / version, library("models", f'export const model = "{version}";').contents())
        (folder / "node_modules/models").unlink(missing_ok=True)
        (folder / "node_modules/models").symlink_to(tmp_path / version)
        assert walk(folder).menu_models == [version]


def test_a_workflow_may_print_and_leave_a_timer_running(tmp_path):
    noisy = 'console.log("{"); setInterval(() => {}, 1000);' + workflow("of({})")
    assert walk(make_instance(tmp_path / "instance", workflows={"noisy": noisy})).workflows == ["noisy"]


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        ("node_modules/@jr2/orchestrator/package.json", '"./internal"', '"./private"', "cannot be loaded"),
        (INTERNAL, '* from "./parts', '{ partsOf } from "./parts', "does not export placementWalkOf"),
        (PARTS, "(workflows: Workflow[]) {", "({ workflows }) {", "has changed"),
        (PARTS, "    workspaces: walks", "    // walks", "has changed: 'workspaces' is missing"),
        (PARTS, "{ instanceHarness:", "{ menuHarness:", "has changed: it now reports menuHarness"),
        (PARTS, "...actor.data }", '...actor.data, kind: "mcp" }', "unknown kind 'mcp'"),
        (PARTS, "...actor.data }", '...actor.data, secrets: [{ name: "A" }] }', "no longer a list of names"),
    ],
)
def test_a_changed_library_names_the_variables_to_set(example, file, old, new, reason):
    edit(example / file, old, new)
    # A real release would change its own checks to match.
    edit(example / INTERNAL, "// The", "export let refuseEffectSecrets, assemblyRefusals; // The")
    with pytest.raises(WalkUnavailable) as failure:
        walk(example)
    assert reason in str(failure.value)
    failure.match(NAMES_THE_VARIABLES)


def test_a_folder_that_is_not_installed_says_so(example):
    (example / "node_modules").rename(example.parent / "elsewhere")
    with pytest.raises(WalkUnavailable, match="dependencies installed"):
        walk(example)


def test_an_old_node_is_named(example, tmp_path, monkeypatch):
    write_files(tmp_path, {"old.cjs": 'Object.defineProperty(process.versions, "node", { value: "22.1.0" });'})
    monkeypatch.setenv("NODE_OPTIONS", f'--require "{tmp_path}/old.cjs"')
    with pytest.raises(WalkUnavailable, match=r"Node 24 or later, and the node on PATH is 22\.1\.0"):
        walk(example)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('\nthrow new TypeError("no good");', r"no good \(at file:.*/workflows/w\.ts:2:"),
        (f'const key = "{SECRET}" oops;', r"workflows/w\.ts: "),
        (workflow("of({}, { a: { invoke: { src: agent({}) } } })"), "invokes a Part inline"),
        (workflow(f'workspace(of({{}}), {{ repos: {{ a: "https://me:{SECRET}@host" }} }})'), '"https://host" is not'),
        (workflow('workspace(of({ go: push() }), { repos: { a: "a:b", b: () => "" } })'), "'go' .* names no Repo Slot"),
    ],
)
def test_a_mistake_in_the_instance_is_not_blamed_on_the_library(tmp_path, source, message):
    with pytest.raises(Failure, match=message) as failure:
        walk(make_instance(tmp_path / "instance", workflows={"w": source}))
    assert not isinstance(failure.value, WalkUnavailable)
    assert SECRET not in str(failure.value)


@pytest.mark.parametrize(
    "text", ["", "[]", '{"format": 1}', Walk([], [], False, [], [], [], {}).to_json().replace("1", "2")]
)
def test_a_saved_walk_that_is_not_ours_is_refused(text):
    with pytest.raises(Failure, match=r"Run jr2_pack\.yml again"):
        Walk.from_json(text)
