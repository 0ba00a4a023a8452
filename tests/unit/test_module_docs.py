"""What `ansible-doc` shows of each module, plugin and variable is whole, and agrees with the rest."""

import re

import pytest
import yaml
from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._core.variables import VARIABLES
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.inputs.settings import Settings

from tests.harness.playbooks import ROOT
from tests.harness.released import released_names
from tests.unit.test_docs import ansible_doc  # noqa: F401
from tools import reference

TYPES = {"str": str, "int": int, "bool": bool, "list": list, "dict": dict}
RELEASED = released_names()


@pytest.fixture(scope="module")
def modules(ansible_doc):  # noqa: F811
    return ansible_doc("module", [path.stem for path in reference.MODULES])


def results(modules):
    return [(name, key, result) for name, found in modules.items() for key, result in found["return"].items()]


def is_marked_new(entry):
    return entry.get("version_added", "0.1.0") != "0.1.0"


def test_every_result_has_a_sample_of_its_type(modules):
    for name, key, result in results(modules):
        assert type(result.get("sample")) is TYPES[result["type"]], (name, key)
        if "elements" in result:
            assert {type(each) for each in result["sample"]} == {TYPES[result["elements"]]}, (name, key)


def test_every_module_refers_to_others_that_exist(modules):
    for name, found in modules.items():
        named = {each.get("module", "") for each in found["doc"]["seealso"]}
        ours = {each.removeprefix("agentinfra.kube.") for each in named if each.startswith("agentinfra.")}
        assert ours and ours <= modules.keys() - {name}, name


def test_a_module_claims_a_diff_exactly_if_it_reports_what_became_of_objects_or_records(modules):
    """The code that gives an object or a record its `outcome` is the only code that makes a diff."""
    for name, found in modules.items():
        modes, returned = found["doc"]["attributes"], found["return"]
        lists = (returned[key]["sample"] for key in ("objects", "records") if key in returned)
        has_outcomes = any(isinstance(each, list) and "outcome" in each[0] for each in lists)
        changes_nothing = name.endswith("_info") or name == "fail_on_change"
        expected = {"N/A"} if changes_nothing else {"full", "partial"} if has_outcomes else {"none"}
        assert modes["diff_mode"]["support"] in expected, name
        assert modes["check_mode"]["support"] == "full", name  # `Operation` declares it for every module.
        assert all(mode["description"] and mode["details"] for mode in modes.values()), name


def test_whatever_no_release_has_says_which_release_adds_it(modules):
    unmarked = []
    for name, found in modules.items():
        if not any(place == f"{name} options" for place, _ in RELEASED):
            unmarked += [] if is_marked_new(found["doc"]) else [name]
        elif not is_marked_new(found["doc"]):
            for place, entries in ((f"{name} options", found["doc"]["options"]), (f"{name} results", found["return"])):
                new = (key for key in entries if (place, key) not in RELEASED)
                unmarked += [f"{place}: {key}" for key in new if not is_marked_new(entries[key])]
    variables = {name for place, name in RELEASED if place.endswith(" variables")}
    for role in reference.ROLES:
        for name, entry in reference.entry_points(role).items():
            if (f"{role} tasks_from", name) not in RELEASED and not is_marked_new(entry):
                unmarked.append(f"{role}: {name}")
            unmarked += [
                key for key, each in entry["options"].items() if key not in variables and not is_marked_new(each)
            ]
    assert unmarked == []


@pytest.mark.parametrize("kind", ["filter", "lookup"])
def test_the_plugins_are_newer_than_the_first_release_and_show_a_sample(ansible_doc, kind):  # noqa: F811
    names = [path.stem for path in (ROOT / "plugins" / kind).glob("*.py")]
    for name, found in ansible_doc(kind, names).items():
        assert is_marked_new(found["doc"]), name
        assert all("sample" in result for result in found["return"].values()), name


def test_every_variable_has_a_default_or_says_what_requires_it():
    assert [name for name, each in VARIABLES.items() if not each.default and "require" not in each.meaning] == []


def test_the_reference_describes_substrate_install_as_the_playbooks_switch():
    (row,) = re.findall(r"^\| `substrate_install` \|.*", reference.page(), re.MULTILINE)
    meaning, readers = row.split(" | ")[2:]
    assert "install Substrate" in meaning and "registration" not in meaning.lower()
    for playbook in ("site.yml", "status.yml"):
        assert playbook in readers and "substrate_install" in (ROOT / "playbooks" / playbook).read_text()


@pytest.mark.parametrize("role", reference.ROLES)
def test_a_roles_readme_has_a_whole_playbook_that_sets_only_variables_which_the_role_reads(role):
    text = (ROOT / "roles" / role / "README.md").read_text()
    (play,) = yaml.safe_load(re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1])
    (task,) = (task for task in play["tasks"] if "ansible.builtin.include_role" in task)
    assert play["hosts"] and task["ansible.builtin.include_role"]["name"] == f"agentinfra.kube.{role}"
    assert task["ansible.builtin.include_role"]["rolespec_validate"] is False  # Validation can quote a secret.
    assert task["vars"].keys() <= reference.entry_points(role)["main"]["options"].keys()


def test_the_install_accepts_the_variables_that_its_pages_show():
    text = (ROOT / "docs/substrate.md").read_text() + (ROOT / "roles/substrate/README.md").read_text()
    text = text.replace("DIGEST", "0" * 64)
    blocks = [yaml.safe_load(block) for block in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)]
    examples = [block for block in blocks if isinstance(block, dict)] + [blocks[-1][0]["tasks"][0]["vars"]]
    assert len(examples) > 4
    for example in examples:
        assert example.keys() <= VARIABLES.keys()
        variables = Input(example)
        Settings.read(variables, "0" * 40)
        assert variables.problems == []


def test_every_message_that_the_troubleshooting_page_quotes_is_in_the_source():
    sources = (path for folder in ("plugins", "playbooks") for path in (ROOT / folder).rglob("*.[py][ym]*"))
    source = re.sub(r'"\s*f?"', "", "".join(path.read_text() for path in sources if path.suffix != ".pyc"))
    cells = re.findall(r"^\| (.*?) \|", (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    phrases = [phrase for cell in cells for phrase in re.findall("`([^`]+)`", cell)]
    assert len(phrases) > 50
    assert [phrase for phrase in phrases if phrase not in source] == []
