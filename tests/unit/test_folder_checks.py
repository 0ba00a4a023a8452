import json
import shutil
import subprocess

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder import typecheck as compiler
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.source import fingerprint
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.typecheck import typecheck
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.walk import WalkUnavailable, walk

from tests.harness.doubles.orchestrator_package import make_instance, write_files
from tests.harness.programs.node import node_environment, npm_package

SECRET = "never-shown"
LIBRARY = "node_modules/@jr2/orchestrator/src"
CHART = {"initial": "done", "states": {"done": {"type": "final"}}}
TSCONFIG = {"compilerOptions": {"lib": ["es5"], "types": [], "skipLibCheck": True}, "files": ["typed.ts"]}


@pytest.fixture(scope="session")
def typescript():
    return npm_package("typescript", "5.9.3") / "typescript"


@pytest.fixture(autouse=True)
def node(tmp_path, monkeypatch):
    for name, value in node_environment(tmp_path).items():
        monkeypatch.setenv(name, value)


def workflow(expression):
    return f"""
import {{ agent, bearer, chartSchema, dispatch, http, jr2Setup, open, openBody, push, secret, workspace }}
  from "@jr2/orchestrator";
import {{ z }} from "zod";
const of = (actors: object, config = {{}}) => jr2Setup({{ actors }}).createMachine({{ id: "m", ...config }});
const repos = {{ app: "https://me:{SECRET}@git.example.com/acme/app" }};
export const machine = {expression};
"""


WRAPPER = workflow("""of({ body: openBody({
  lends: {}, allows: { models: ["a/b"], workspace: ["none"] }, ceilings: { size: 1000 },
}) }, { input: z.object({ chart: chartSchema }) })""")
TINY = workflow('workspace(of({}), { repos, resources: { limits: { memory: "319Mi" } } })')
LOST = workflow('of({ go: dispatch("nowhere") })')
UNBOUND = workflow("of({ coder: agent({ model: open }), post: http({ url: open }) })")
UNLISTED = workflow('of({ post: http({ url: "https://chat.example.com", auth: bearer(secret("CHAT")) }) })')


def instance(tmp_path, config=None, files=None, **workflows):
    folder = make_instance(tmp_path / "instance", config=config or {}, workflows=workflows)
    write_files(folder, files or {})
    return folder


def replace_exports(folder, code):
    """A module's own exports hide those of its `export *`."""
    with (folder / LIBRARY / "internal.ts").open("a") as internal:
        internal.write(code)
    return folder


def refusals(folder):
    with pytest.raises(Failure, match="jr2 refuses the Instance") as failure:
        walk(folder)
    assert not isinstance(failure.value, WalkUnavailable)
    return [line.removeprefix("- ") for line in str(failure.value).splitlines()[1:-1]]


@pytest.mark.parametrize("gone", ["", "assemblyRefusals"])
def test_all_refusals_come_together_once_each_and_name_their_place(tmp_path, gone):
    charts = {
        "workflows/plan/cut.chart.json": "{",
        "workflows/plan/good.chart.json": json.dumps(CHART),
        "workflows/plan/greedy.chart.json": json.dumps({**CHART, "states": {"done": {"invoke": {"src": "deploy"}}}}),
        "workflows/stray/one.chart.json": json.dumps(CHART),
    }
    folder = instance(tmp_path, files=charts, plan=WRAPPER, tiny=TINY, lost=LOST, unbound=UNBOUND, unlisted=UNLISTED)
    expected = [
        'workflow "unbound" has not bound "coder"',
        'workflow "unbound" has not bound "post"',
        "workflows/plan/cut.chart.json: it is not JSON",
        'workflows/plan/greedy.chart.json: chart.done invokes "deploy"',
        "workflows/stray/one.chart.json: there is no Workflow",
        'workflow "lost" dispatches "nowhere"',
        'workflow "unlisted": the Effect "post" uses CHAT',
        'workflow "tiny": the machine\'s Size keeps 255Mi',
    ]
    found = refusals(replace_exports(folder, gone and f"export let {gone};"))
    assert [line[: len(start)] for line, start in zip(found, expected, strict=True)] == expected


def test_each_size_is_split_with_the_configs_default_and_the_user_container(tmp_path):
    sized = workflow("""of({
      inherits: workspace(of({}), { repos }),
      fits: workspace(of({}), { repos, resources: { limits: { memory: "320Mi" } } }),
      shared: workspace(of({}), {
        repos, resources: { limits: { cpu: 1 } }, user: { image: "sshd:1", resources: { limits: { cpu: "950m" } } },
      }),
    })""")
    assert refusals(instance(tmp_path, {"sandbox": {"resources": {"limits": {"memory": "128Mi"}}}}, w=sized)) == [
        'workflow "w", at inherits: the instance\'s Size keeps 64Mi for the Harness, which needs 256Mi',
        'workflow "w", at shared: the machine\'s Size keeps no cpu for the Harness',
    ]


def test_a_push_that_cannot_work_is_refused_without_the_login_in_its_url(tmp_path):
    config = {"git": {"credentials": [{"match": "git.example.com/", "token": "GIT"}]}}
    folder = instance(tmp_path, config, w=workflow("workspace(of({ ship: push({ sign: true }) }), { repos })"))
    assert refusals(folder) == [
        'workflow "w": the push "ship" to (https://git.example.com/acme/app) has no key to sign with'
    ]


def test_the_publish_is_checked_with_the_config_that_the_orchestrator_sees(tmp_path, monkeypatch):
    monkeypatch.setenv("CHAT", SECRET)
    config = 'export default { secrets: [{ name: process.env.CHAT ? "CHAT" : "OTHER" }] };'
    folder = replace_exports(instance(tmp_path, config, w=UNLISTED), "export let refuseEffectSecrets;")
    assert refusals(folder) == ['workflow "w": the Effect "post" uses CHAT, which secrets does not list']


def test_machines_charts_and_a_dispatch_to_a_runtime_chart_only_warn(tmp_path):
    ambiguous = workflow("""workspace(of({ coder: agent({ model: "a/b" }) }, { states: { work: {
      invoke: { src: "coder" }, on: { done: "a", "agent.fault": "b" }, states: { inner: { on: { done: "b" } } },
    } } }), { repos })""")
    caller = workflow('of({ filed: dispatch("plan/filed"), later: dispatch("plan/later") })')
    files = {"workflows/plan/filed.chart.json": json.dumps(CHART), "workflows/plan/notes.md": ""}
    folder = instance(tmp_path, files=files, plan=WRAPPER, caller=caller, task=ambiguous)
    found = walk(folder)
    assert found.warnings == [
        "workflows/plan/notes.md is ignored, as it is no Chart file",
        'workflow "caller" dispatches "plan/later", which has no Chart file and must be a runtime Chart',
        'workflow "task": "done" means one thing in m.work and another in m.work.inner',
    ]
    assert found.menu_models == ["a/b"]
    assert walk(folder) == found


def test_a_later_load_charts_gets_the_workflows_for_their_image_contexts(tmp_path):
    later = """export async function loadCharts(root, workflows, warn) {
      warn(workflows.map(({ name, machine }) => `${name} is a ${machine.is}`).join());
      return [];
    }"""
    assert walk(replace_exports(instance(tmp_path, plan=WRAPPER), later)).warnings == ["plan is a machine"]


def test_a_missing_export_skips_only_its_own_check(tmp_path):
    gone = "export let splitSize, loadCharts, machineBodies, assemblyRefusals;"
    folder = replace_exports(instance(tmp_path, tiny=TINY, lost=LOST), gone)
    assert refusals(folder) == ['workflow "lost" dispatches "nowhere", but there is no such Workflow']
    (folder / "workflows/lost.ts").unlink()
    assert walk(folder).warnings == []


def test_open_parts_are_refused_even_with_no_check_in_the_library(tmp_path):
    folder = replace_exports(instance(tmp_path, w=UNBOUND), "export let openPartRefusals, assemblyRefusals;")
    with pytest.raises(Failure, match="open: coder in w, post in w"):
        walk(folder)


def test_a_changed_call_warns_that_its_check_did_not_run(tmp_path):
    changed = """
      export const openPartRefusals = () => [{ line: "a new shape" }];
      export const loadCharts = async () => ({ files: [] });
      export const dispatchRefusals = () => [];
      export const refuseEffectSecrets = ({ config }) => config.secrets;
      export const machineBodies = () => [{ findings: [] }];
      export const resolveSize = ({ machine }) => machine.limits;
      export const assemblyRefusals = async (workflows) => workflows.map(String);
    """
    found = walk(replace_exports(instance(tmp_path, a=TINY, b=TINY), changed))
    subjects = "open parts, Chart files, dispatches, secrets and pushes, the Machines' warnings, Sizes, the Assembly"
    assert [warning.partition(", because")[0] for warning in found.warnings] == [
        f"The check of {subject} did not run" for subject in subjects.split(", ")
    ]
    assert found.workflows == ["a", "b"]


@pytest.mark.parametrize(
    ("config", "place"),
    [
        ({"secrets": [{"name": "A", "host": "a.example"}]}, r"secrets\[0\]\.host"),
        ({"sandbox": {"resources": {"limits": {}, "requests": {}}}}, r"sandbox\.resources\.requests"),
    ],
)
def test_a_config_that_jr2_cannot_load_is_refused_by_its_key(tmp_path, config, place):
    with pytest.raises(Failure, match=rf"jr2\.config\.ts at {place} is not accepted"):
        walk(instance(tmp_path, config))


def test_the_example_routes_its_agents_fault(tmp_path):
    folder = make_instance(tmp_path / "example")
    assert walk(folder).warnings == []
    greet = folder / "workflows/greet.ts"
    greet.write_text(greet.read_text().replace('"agent.fault"', "other"))
    with pytest.raises(Failure, match=r'no route for "agent\.fault"'):
        walk(folder)


def test_the_example_is_checked_with_jr2s_compiler_options(tmp_path, typescript):
    folder = make_instance(tmp_path / "example")
    command = ["node", typescript / "bin/tsc", "--showConfig"]
    shown = json.loads(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)
    assert sorted(shown["files"]) == ["./jr2.config.ts", "./workflows/greet.ts"]
    assert shown["compilerOptions"]["allowImportingTsExtensions"]


def test_a_type_error_warns_and_an_unchanged_folder_runs_no_compiler(tmp_path, typescript, monkeypatch):
    mistakes = "".join(f'const n{index}: number = "";\n' for index in range(30))
    folder = instance(tmp_path, files={"tsconfig.json": json.dumps(TSCONFIG), "typed.ts": mistakes})
    assert walk(folder).warnings == []
    (folder / "node_modules/typescript").symlink_to(typescript)
    (warning,) = walk(folder).warnings
    summary, *lines = warning.splitlines()
    assert "has type errors" in summary
    assert [line.partition(": Type")[0] for line in lines] == [f"typed.ts({n},7): error TS2322" for n in range(1, 11)]
    monkeypatch.setenv("PATH", str(tmp_path))
    assert walk(folder).warnings == [warning]


def test_a_compiler_above_the_folder_is_found_and_writes_nothing(tmp_path, typescript):
    tsconfig = {**TSCONFIG, "compilerOptions": {**TSCONFIG["compilerOptions"], "composite": True}}
    folder = tmp_path / "member"
    write_files(folder, {"typed.ts": "export const n: number = 1;\n"})
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/typescript").symlink_to(typescript)
    (warning,) = typecheck(folder)
    assert "has no tsconfig.json" in warning
    write_files(folder, {"tsconfig.json": json.dumps(tsconfig)})
    before = fingerprint(folder)
    assert typecheck(folder) == []
    assert fingerprint(folder) == before


def with_launcher(folder, script, mode=0o755):
    write_files(folder, {"tsconfig.json": "{}", "node_modules/.bin/tsc": f"#!/bin/sh\n{script}\n"})
    (folder / "node_modules/.bin/tsc").chmod(mode)
    return folder


def test_a_compiler_that_crashes_warns_and_saw_no_variable_of_the_controller(tmp_path, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", SECRET)
    (warning,) = typecheck(with_launcher(tmp_path, 'echo "key=$MODEL_KEY $1 $2 $3" >&2; exit 134'))
    assert "ended with status 134" in warning
    assert warning.splitlines()[1:] == ["key= --noEmit --pretty false"]


def test_a_compiler_that_cannot_start_warns(tmp_path):
    (warning,) = typecheck(with_launcher(tmp_path, "", mode=0o644))
    assert "did not start" in warning


def test_a_compiler_that_never_ends_warns(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "_TIMEOUT", 0.1)
    (warning,) = typecheck(with_launcher(tmp_path, f"exec {shutil.which('sleep')} 600"))
    assert "took over 0.1 s" in warning
