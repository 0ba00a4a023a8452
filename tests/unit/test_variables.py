"""The table of variables agrees with the readers, and the specs made from it accept what the readers do."""

import datetime
import json
import re
from collections import defaultdict

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._core.variables import VARIABLES, names_read_by
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.images.catalog import BUILDERS, PLATFORMS
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.inputs.variables import read_settings
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.upstream.release import VERSION
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.run_options import CHECKS
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.inputs.settings import Settings

from tests.harness.jr2.cases import CASES, case_variables
from tests.harness.playbooks import ROOT
from tools import reference

SPECS = {
    f"{role} {name}": entry["options"]
    for role in reference.ROLES
    for name, entry in reference.entry_points(role).items()
}
FORMS = {
    "text": ["a", 7, datetime.date(2026, 1, 2)],
    "flag": [True, False, "yes", "On", " off ", "1", 0],
    "number": [20, "20", " 20 "],
    "words": [[], ["a"], ("a",), "a,b", "a b", '["a"]', ["a", {"name": "b"}]],
    "list": [[], [{"name": "a"}], ("a/b",), '[{"name": "a, b"}]'],
    "map": [{}, {"a": 1}, '{"a": 1}'],
    "text or map": ["~/.kube/config", "kind: Config\n", {"kind": "Config"}],
    "text or list": ["kind: Model\n", [{"kind": "Model"}, "kind: Model\n"], {"kind": "Model"}],
}


def validated(options, variables):
    given = {name: value for name, value in variables.items() if name in options}
    return ArgumentSpecValidator(options).validate(given, validate_role_argument_spec=True)


@pytest.mark.parametrize("entry", SPECS)
def test_a_spec_accepts_every_form_that_the_readers_take(entry):
    options = SPECS[entry]
    for number in range(2 + max(map(len, FORMS.values()))):
        forms = {name: [None, "", *FORMS[VARIABLES[name].type]] for name in options}
        variables = {name: each[number % len(each)] for name, each in forms.items()}
        assert validated(options, variables).error_messages == []


def test_the_specs_accept_the_parity_cases_and_the_examples():
    def read(path):
        return yaml.safe_load((ROOT / "examples" / path).read_text())

    hosts = (read(f"{name}/inventory.yml")["all"]["hosts"]["localhost"] for name in ("awx", "registration"))
    samples = [*map(case_variables, CASES), read("jr2/vars.yml"), read("substrate/vars.yml"), *hosts]
    for sample in samples:
        as_json = {name: json.dumps(value) for name, value in sample.items()}
        for options in SPECS.values():
            assert validated(options, sample).error_messages == []
            assert validated(options, as_json).error_messages == []


def test_validation_neither_quotes_a_wrong_value_nor_masks_words():
    for options in SPECS.values():
        for wrong in ("canary", ["canary"], {"canary": "canary"}):
            result = validated(options, dict.fromkeys(options, wrong))
            assert "canary" not in str(result.error_messages)
            assert not result._no_log_values


@pytest.mark.parametrize(
    "verb",
    ["jr2 status", "jr2 teardown", "jr2 kit_push", "substrate status", "substrate rollback", "substrate teardown"],
)
def test_a_verb_that_needs_no_secret_resolves_none(verb):
    secret = {"jr2_env", "jr2_secrets", "jr2_harness", "jr2_git_credentials"}
    secret |= {"substrate_database", "substrate_snapshots"}
    assert secret.isdisjoint(names_read_by(verb))
    assert secret.isdisjoint(SPECS[verb])


def test_the_choices_are_those_of_the_readers():
    assert {name: variable.choices for name, variable in VARIABLES.items() if variable.choices} == {
        "agentinfra_skip_checks": CHECKS,
        "agentinfra_teardown": ("jr2", "operator", "registration", "substrate"),
        "agentinfra_backup": ("jr2", "substrate"),
        "jr2_version": (VERSION,),
        "jr2_platforms": PLATFORMS,
        "jr2_builder": BUILDERS,
    }


def listed_paths():
    """The type of each variable and nested option, by its path."""
    types = {}
    for name, variable in VARIABLES.items():
        types[name,] = variable.type
        for option in variable.options:
            path = (name, *option.path.split("."))
            types[path] = option.type
            types |= {(*path, key): "map" for key in option.keys}
    return types


def probe(path, types, kind):
    """Variables that reach this path and put a map there, so that a reader which checks its keys shows itself."""
    value = {"probe": 1}
    for end in range(len(path), 0, -1):
        if types.get(path[:end]) in ("list", "words"):
            # An Effect's keys depend on its kind.
            value = [{"kind": kind, **value} if path[end - 1].endswith("effects") else value]
        value = {path[end - 1]: value}
    return value


def test_the_nested_options_are_those_that_the_readers_accept(monkeypatch):
    types, listed, accepted = listed_paths(), defaultdict(set), defaultdict(set)
    for path in types:
        for end in range(1, len(path)):
            if path[end] != "*":
                listed[".".join(path[:end])].add(path[end])

    def fields(source, *known):
        # The probe is also taken for a name of the user's choice.
        place = re.sub(r"\[\d+\]", "", source.path).replace("probe", "*")
        if known and place.partition(".")[0] in VARIABLES:  # The same readers also read a pack's config.
            accepted[place].update(known)
        return source

    monkeypatch.setattr(Input, "fields", fields)
    for path in types:
        for kind in ("push", "http", "command", "dispatch") if "effects" in ".".join(path) else ("",):
            read_settings(Input(probe(path, types, kind)), {})
            Settings.read(Input(probe(path, types, kind)), "0" * 40)

    # These two are known only so that their refusal can say where they went.
    accepted["jr2_harness"] -= {"heldSecrets", "caBundle"}
    # Upstream's CRD judges a template's keys.
    del listed["substrate_worker_pools.template"]
    assert listed == accepted
