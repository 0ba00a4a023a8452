"""The documentation parses, is current, and says what the code does."""

import importlib
import json
import re
import sys
from pathlib import Path

import pytest
import yaml
from ansible_collections.agentinfra.kube.plugins.module_utils._core.variables import VARIABLES
from ansible_collections.agentinfra.kube.plugins.modules import jr2_converge

from tests.harness.cluster.processes import run
from tests.harness.playbooks import ROOT, Ansible
from tools import argument_specs, layer_tasks, reference

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("roles/*/README.md"), *ROOT.glob("examples/*/*.md")]


@pytest.fixture(scope="module")
def ansible_doc(tmp_path_factory):
    def read(kind, names):
        command = [Path(sys.executable).with_name("ansible-doc"), "--json", "--type", kind]
        environment = Ansible(tmp_path_factory.mktemp("doc")).environment
        found = json.loads(
            run(*command, *(f"agentinfra.kube.{name}" for name in names), cwd=ROOT, env=environment).stdout
        )
        return {name: found[f"agentinfra.kube.{name}"] for name in names}

    return read


def outline(options):
    return {
        name: (each["type"], each.get("default"), sorted(each.get("aliases", []))) for name, each in options.items()
    }


def test_ansible_doc_reads_every_module_and_shows_its_real_options(ansible_doc):
    group = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]["kube"]
    for name, found in ansible_doc("module", [path.stem for path in reference.MODULES]).items():
        spec = importlib.import_module(
            f"ansible_collections.agentinfra.kube.plugins.modules.{name}"
        ).OPERATION.argument_spec
        assert outline(found["doc"]["options"]) == outline(spec), name
        assert yaml.safe_load(found["examples"]), name
        assert (name in group) == ("kubeconfig" in spec), name


def test_ansible_doc_reads_every_role(ansible_doc):
    for name, found in ansible_doc("role", reference.ROLES).items():
        tasks = {path.stem for path in (ROOT / "roles" / name / "tasks").iterdir()}
        assert "main" in found["entry_points"], name
        assert found["entry_points"].keys() <= tasks, name
        assert (ROOT / "roles" / name / "README.md").is_file()


def test_the_roles_document_every_variable_that_is_read():
    read = {name for name, variable in VARIABLES.items() if variable.read_by}
    specs = (entry for role in reference.ROLES for entry in reference.entry_points(role).values())
    assert read - {name for entry in specs for name in entry.get("options", {})} == set()


def test_the_connection_options_come_from_kubernetes_core_without_its_slow_client():
    script = f"import sys, {jr2_converge.__name__} as module; module.load(); print(*sys.modules)"
    loaded = run(sys.executable, "-c", script, cwd=ROOT / "collections").stdout.split()
    assert "ansible_collections.kubernetes.core.plugins.module_utils.args_common" in loaded
    assert not {"kubernetes", "socks"} & set(loaded)


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.page(), "run `make docs`"


@pytest.mark.parametrize("role", reference.ROLES)
def test_the_argument_specs_are_current(role):
    assert argument_specs.path(role).read_text() == argument_specs.text(role), "run `make docs`"


def test_the_roles_and_the_modules_steps_follow_the_table_of_layers():
    assert layer_tasks.PATH.read_text() == layer_tasks.text(), "run `make docs`"
    steps = ["plan", *layer_tasks.ROLE_LAYERS, "finish"]
    assert jr2_converge.OPERATION.argument_spec["step"]["choices"] == steps
    assert set(layer_tasks.ROLE_LAYERS) < set(reference.ROLES)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    links = [(page, target) for page in PAGES for target in re.findall(r"\]\((?!https?:)([^)]+)", page.read_text())]
    assert links
    broken = []
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert broken == []


def test_the_pages_commands_name_variables_and_examples_that_exist():
    blocks = (block for page in PAGES for block in re.findall(r"^```.*?^```", page.read_text(), re.M | re.S))
    commands = [line for block in blocks for line in re.findall(r"ansible-playbook .*", block.replace("\\\n", ""))]
    assert commands
    for command in commands:
        assert set(re.findall(r"-e (\w+)=", command)) <= VARIABLES.keys(), command
        assert all((ROOT / path).exists() for path in re.findall(r"\bexamples/\S+", command)), command


def test_the_changelog_begins_with_this_version():
    newest = re.findall(r"^## (\d\S+)", (ROOT / "CHANGELOG.md").read_text(), re.M)[0]
    assert newest == yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"]
