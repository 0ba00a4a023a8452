"""jr2.config.ts as the source of the settings, and the values that it is given."""

import codecs
import json

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.config.environment import read_environment
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.config.evaluation import evaluate
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.config.probing import make_template
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.config.source import Config, config_of_folder
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.config.template import Template
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.folder.node import NodeUnavailable
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.inputs.overlay import overlay

from tests.harness.doubles.orchestrator_package import library, write_files
from tests.harness.programs.node import node_environment

CANARY = "canary-value"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Writes a config from an expression, in which `env` is `process.env`."""
    for name, value in node_environment(tmp_path).items():
        monkeypatch.setenv(name, value)

    def write(expression, before="const env = process.env;"):
        (tmp_path / "jr2.config.ts").write_text(f"{before}\nexport default {expression};\n")
        return tmp_path

    return write


def environment(tmp_path, content=None, **values):
    file = tmp_path / "values.env"
    if content is not None:
        file.write_bytes(content)
    variables = Input({"jr2_env": values})
    found = read_environment(variables, None if content is None else file)
    variables.finish()
    return found


@pytest.mark.parametrize(
    "content",
    [
        b"A=one\nB=$A ${A}\n",
        codecs.BOM_UTF8 + b"A=one\r\nB='$A ${A}'\r\n",
        b'# keys\n\nexport A = one  # a remark\nB="$A ${A}"',
    ],
)
def test_a_file_of_values_is_read_as_people_save_it_and_nothing_is_expanded(tmp_path, content):
    assert environment(tmp_path, content) == {"A": "one", "B": "$A ${A}"}
    assert environment(tmp_path, content, A="two", B=None) == {"A": "two", "B": "$A ${A}"}


@pytest.mark.parametrize(
    ("content", "values", "message"),
    [
        (f"A=one\n\nB: {CANARY}\n".encode(), {}, "line 3 of"),
        (f'A="{CANARY}\nB=two\n'.encode(), {}, "line 1 of"),
        (f"A=one\n{CANARY}\n".encode(), {}, "line 2 of"),
        (f"A={CANARY}".encode("utf-16"), {}, "is not UTF-8"),
        (b"$ANSIBLE_VAULT;1.1;AES256\n6638", {}, "is encrypted"),
        (None, {f"A:{CANARY}": None}, "Is a space missing"),
        (None, {"A": 123}, "jr2_env.A: must be text, not a number; quote it"),
    ],
)
def test_bad_values_are_refused_without_being_shown(tmp_path, content, values, message):
    with pytest.raises(Failure, match=message) as failure:
        environment(tmp_path, content, **values)
    assert CANARY not in str(failure.value)


def test_the_config_sees_only_what_it_is_given(folder, monkeypatch):
    monkeypatch.setenv("AMBIENT", CANARY)
    path = folder(
        "{ platforms: [env.GIVEN, env.AMBIENT, env.HOME, env.PATH, env.IN_FILE] }",
        'import { env } from "node:process";',
    )
    (path / ".env").write_text(f"IN_FILE={CANARY}\n")
    found = evaluate(path, {"GIVEN": "a\n'b\" é", "UNREAD": "c"})
    assert found.config == {"platforms": ["a\n'b\" é", None, None, None, None]}
    assert found.read == ("GIVEN", "AMBIENT", "HOME", "PATH", "IN_FILE")


def test_jr2_is_loaded_only_for_a_config_that_takes_more_from_it_than_define_config(folder):
    path = folder('defineConfig({ name: "a" })', 'import { defineConfig, type JR2Config } from "@jr2/orchestrator";')
    assert evaluate(path, {}).config == {"name": "a"}
    path = folder("defineConfig({})", 'import { defineConfig, secret } from "@jr2/orchestrator";')
    with pytest.raises(NodeUnavailable, match="dependencies installed"):
        evaluate(path, {})


def test_an_error_that_could_quote_a_value_is_shown_only_by_its_place(folder):
    path = folder('{ name: JSON.parse(env.A ?? "{oops") }')
    with pytest.raises(Failure, match=r"jr2\.config\.ts:2:.*Check A in jr2_env") as failure:
        evaluate(path, {"A": CANARY})
    assert "canary" not in str(failure.value)
    with pytest.raises(Failure, match="JSON at position"):
        evaluate(path, {})


def test_unknown_keys_draw_warnings_and_are_dropped(folder):
    found = evaluate(folder(f'{{ mcp: {{ key: "{CANARY}" }}, harness: {{ provider: {{ baseURL: "x" }} }} }}'), {})
    assert found.config == {"harness": {"provider": {}}}
    assert [warning.split()[1] for warning in found.warnings] == ["mcp", "harness.provider.baseURL"]
    assert "did you mean baseUrl?" in found.warnings[1]


KEY = {"name": "KEY", "value": "old", "hosts": ["a.example.com"], "paths": ["/v1"]}
OTHER = {"name": "OTHER", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}
HARNESS = {"provider": {"id": "local", "baseUrl": "https://a"}, "env": [{"name": "A", "value": "1"}]}


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("jr2_secrets", None, [KEY, OTHER]),
        ("jr2_secrets", [], []),
        ("jr2_secrets", [{"name": "KEY", "value": "new"}], [KEY | {"value": "new"}, OTHER]),
        ("jr2_secrets", '[{"name": "OTHER", "value": "new"}]', [KEY, {"name": "OTHER", "value": "new"}]),
        ("jr2_secrets", [{"name": "KEY", "paths": ["/v2"]}], [KEY | {"paths": ["/v2"]}, OTHER]),
        ("jr2_secrets", [{"name": "OTHER"}, {"name": "KEY"}], [OTHER, KEY]),
        ("jr2_harness", {}, {}),
        ("jr2_harness", {"env": []}, HARNESS | {"env": []}),
        ("jr2_harness", {"provider": {"baseUrl": "b"}}, HARNESS | {"provider": {"id": "local", "baseUrl": "b"}}),
        ("jr2_name", "", "from-config"),
        ("jr2_name", "mine", "mine"),
        ("jr2_operator_manage", None, False),
        ("jr2_operator_manage", True, True),
    ],
)
def test_a_variable_overrides_the_config_key_by_key(name, given, expected):
    values = {"name": "from-config", "secrets": [KEY, OTHER], "harness": HARNESS, "operator": {"manage": False}}
    assert overlay(Input({name: given}), Config(values, "folder"))[name].value == expected


def test_what_came_from_the_environment_is_masked_wherever_it_shows():
    values = {
        "harness": {
            "catalog": {"a": {"baseUrl": "https://Gate.example.com/x"}},
            "env": [{"name": "L", "value": "debug"}],
        }
    }
    given = {"URL": "https://Gate.example.com/x", "LEVEL": "debug", "UNREAD": "example"}
    shown = []
    task = Task({}, progress=shown.append)
    task.hide(Config(values, "", read=["URL", "LEVEL"]).values_on_show(Input({}), given))
    task.progress("to gate.example.com:443")
    result = task.run(lambda task: task.result.update(diff=[{"after": "https://Gate.example.com/x debug example"}]))
    assert (shown, result["diff"]) == (["to ********:443"], [{"after": "******** debug example"}])


def test_a_value_is_masked_as_a_key_and_when_a_package_reads_it(folder):
    path = folder("{ harness: { provider: { models: { [model]: {} } } } }", 'import { model } from "shared";')
    write_files(path / "node_modules/shared", library("shared", "export const model = process.env.MODEL;").contents())
    config = config_of_folder(path, {"MODEL": CANARY}, with_ca_bundle=False)
    assert set(config.values_on_show(Input({}), {"MODEL": CANARY})) == {CANARY}


def test_a_text_made_of_an_unset_variable_is_no_key_and_no_address(folder):
    path = folder('{ secrets: [{ name: "K", value: `B ${env.A}` }], harness: { provider: { baseUrl: `//${env.A}` } } }')
    assert config_of_folder(path, {}, False).values == {"secrets": [{"name": "K"}], "harness": {"provider": {}}}
    assert config_of_folder(path, {"A": "a"}, False).values["secrets"] == [{"name": "K", "value": "B a"}]


def packed(path, real):
    """As it is read back from a pack."""
    text = json.dumps(make_template(path, real).to_record())
    assert "canary" not in text
    assert ".invalid" not in text
    return Template.from_record(Input(json.loads(text)))


@pytest.mark.parametrize(
    "expression",
    [
        '{ secrets: [{ name: "KEY", value: env.A }], harness: { catalog: { a: { baseUrl: env.B ?? "" } } } }',
        '{ name: env.A || "plain", secrets: [{ name: "KEY", value: env.A ?? env.B }] }',
        '{ secrets: [...(env.A ? [{ name: "KEY", value: env.A, hosts: ["h"] }] : []), { name: "L", value: env.B }] }',
        '{ harness: env.A ? { provider: { id: "local", baseUrl: env.A, apiKey: env.B } } : undefined }',
        '{ harness: { env: [{ name: "X", value: env.A }, { name: "Y", value: "plain" }] }, kitRegistry: env.B }',
    ],
)
def test_a_template_gives_what_the_config_gives_where_settings_are_exactly_variables(folder, expression):
    path = folder(expression)
    template = packed(path, {})
    assert (template.gaps, template.unfollowed) == ([], [])
    for given in ({}, {"A": "first"}, {"B": "second"}, {"A": "first", "B": "second"}):
        assert template.fill(given) == evaluate(path, given).config


@pytest.mark.parametrize(
    ("expression", "variable", "causes"),
    [
        ("{ harness: { catalog: { a: { baseUrl: `https://${env.A}/v1` } } } }", "jr2_harness.catalog.a.baseUrl", ["A"]),
        ("{ kitRegistry: env.A?.trim() }", "jr2_kit_registry", ["A"]),
        ("{ harness: { provider: { maxTokens: Number(env.A ?? 5) } } }", "jr2_harness.provider.maxTokens", ["A"]),
        ('{ harness: { provider: { models: { [env.A ?? "m"]: {} } } } }', "jr2_harness.provider.models", ["A"]),
        ('{ secrets: [{ name: "KEY", value: env.B, hosts: env.A?.split(",") }] }', "jr2_secrets.KEY.hosts", ["A"]),
        (f'{{ name: env.A === "{CANARY}" ? "prod" : "dev" }}', "jr2_name", ["A"]),
        ("{ harness: { caBundle: env.A } }", "jr2_ca_bundle", ["A"]),
        (f'{{ harness: {{ provider: {{ apiKey: "{CANARY}" }} }} }}', "jr2_harness.provider.apiKey", []),
    ],
)
def test_any_other_dependence_names_the_variable_that_must_supply_it(folder, expression, variable, causes):
    template = packed(folder(expression), {"A": CANARY})
    (gap,) = template.open_gaps(Input({}), {})
    assert (gap.advice.partition(":")[0], gap.causes) == (variable, causes)
    name, *keys = variable.split(".")
    value = "given"
    for key in reversed(keys):
        value = [{"name": key, **value}] if key == "KEY" else {key: value}
    assert list(template.open_gaps(Input({name: value}), {})) == []


def test_a_variable_whose_effect_was_not_seen_is_refused_once_it_is_set(folder):
    template = packed(folder('{ name: { prod: "a" }[env.STAGE] ?? "b" }'), {})
    assert list(template.refusals({})) == []
    assert [line.partition(":")[0] for line in template.refusals({"STAGE": "prod"})] == ["jr2_env.STAGE"]


def test_a_variable_that_is_a_value_and_also_chooses_a_setting_is_followed_in_both(folder):
    harness = '{ env: [{ name: "S", value: stage }], catalog: stage === "prod" ? { a: { baseUrl: "b" } } : undefined }'
    template = packed(folder(f"{{ harness: {harness} }}", "const stage = process.env.STAGE;"), {})
    assert [gap.place for gap in template.open_gaps(Input({}), {"STAGE": "prod"})] == [("harness", "catalog")]


def test_an_optional_setting_that_is_computed_is_needed_only_while_its_variable_is_set(folder):
    template = packed(folder("{ kitRegistry: env.A && `${env.A}/kit` }"), {})
    assert [len(list(template.open_gaps(Input({}), given))) for given in ({}, {"A": "x"})] == [0, 1]
