"""Values stay as typed, and bad input is refused by its path with no secret in the message."""

import json

import pytest
import yaml
from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.plan import Change
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.report import diff
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.manifests import read_manifests
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.objects import Ref, secret_data
from ansible_collections.agentinfra.kube.plugins.plugin_utils._parsed import bounds_problem, key_warnings

from tests.harness.engine.samples import config_map, nested_aliases, secret
from tests.harness.kube import manifest, workload

CANARY = "CANARY"
SPELLINGS = ["12:30", "2222:22", "0022", "8080", "1.10", "1e3", "0x1F", "0x_", "1_000", "+1", "no", "y", "True", ".inf"]


def text(kind, rest="", metadata="", api_version="v1"):
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: a, {metadata}}}\n{rest}"


def definition(rest):
    return text("CustomResourceDefinition", rest, api_version="apiextensions.k8s.io/v1")


def read(given):
    warnings = []
    source = Input(given, "objects", warn=warnings.append)
    return [body for _, body in read_manifests(source)], source.problems, warnings


def only(given):
    (body,), problems, warnings = read(given)
    assert problems == warnings == []
    return body


@pytest.mark.parametrize("typed", SPELLINGS)
def test_where_text_belongs_it_is_what_was_typed(typed):
    container = {"name": "@", "image": "@", "args": ["@"], "env": [{"name": "@", "value": "@"}]}
    container["volumeMounts"] = [{"name": "@", "subPath": "@"}]
    pod = {"nodeSelector": {"@": "@"}, "tolerations": [{"key": "@", "value": "@"}], "serviceAccountName": "@"}
    pod |= {
        "dnsConfig": {"searches": ["@"]},
        "volumes": [{"projected": {"sources": [{"serviceAccountToken": {"audience": "@"}}]}}],
    }
    schema = {"required": ["@"], "properties": {"default": {"type": "string", "enum": ["@"], "default": "@"}}}
    for body in (
        workload("Deployment", "@", container, pod),
        manifest("ConfigMap", "@", labels={"@": "@"}, data={"@": "@"}),
        manifest(
            "CustomResourceDefinition",
            "a",
            "apiextensions.k8s.io/v1",
            spec={"versions": [{"schema": {"openAPIV3Schema": schema}}]},
        ),
        manifest("Service", "a", spec={"selector": {"a": "@"}}),
        manifest("StorageClass", "a", "storage.k8s.io/v1", parameters={"a": "@"}),
        manifest("Widget", "@", "example.com/v1", labels={"a": "@"}, spec={"@": 1}),
    ):
        quoted = json.loads(json.dumps(body).replace("@", typed))
        assert only(yaml.safe_dump(body).replace("'@'", typed)) == only(quoted)
    assert secret_data(only(text("Secret", f"stringData:\n  a: {typed}"))) == {"a": typed.encode()}


def test_a_definitions_numbers_and_booleans_stay_so():
    rest = "spec: {served: yes, a: {type: integer, enum: [010], default: 8, maximum: 9}, b: @}"
    rest = rest.replace("@", "{type: object, default: {name: 1}}")
    assert only(definition(rest))["spec"] == yaml.safe_load(rest)["spec"]


def test_an_add_on_in_kubernetes_domain_has_its_own_types():
    spec = {"useHostPath": True, "user": 1000, "labels": ["a"], "port": 80, "args": ["1"]}
    given = manifest("Widget", "a", "example.k8s.io/v1", spec={**spec, "port": "80", "args": [1], "gone": None})
    assert only(yaml.safe_dump(given))["spec"] == spec


def test_a_variable_with_nested_aliases_is_found_in_any_expression_and_a_shared_text_is_not():
    variables = {"big": yaml.safe_load(nested_aliases()), "fleet": ["x" * 220_000] * 130}
    for expression in ("{{ big | default({}) }}", "{{ [{'a': {'b': 1}}, big] }}", "{{ lookup('vars', 'big') }}"):
        assert "has aliases that repeat" in bounds_problem(expression, "objects", variables)
    assert bounds_problem("{{ fleet }}", "objects", variables) == ""


def test_a_version_that_looks_like_a_number_is_text():
    assert only(text("Pod", api_version="1"))["apiVersion"] == "1"


def test_numbers_stay_numbers_and_nulls_go_only_from_built_in_kinds():
    rest = "spec: {mode: 0644, value: 010, selector: {matchLabels: }, gone: ~, list: [~], rules: [], ca: ''}\nrules:"
    kept = {"mode": 420, "value": 8, "list": [None], "rules": [], "ca": ""}
    built_in, custom = (
        only(text("Thing", f"{rest}\nstatus: {{a: 1}}", "creationTimestamp: null", api)) for api in ("v1", "a.b/v1")
    )
    assert built_in == manifest("Thing", "a", spec={**kept, "selector": {}}, metadata={"name": "a", "namespace": ""})
    assert custom["spec"] == {**kept, "selector": {"matchLabels": None}, "gone": None}


@pytest.mark.parametrize("separator", ["\u2028", "\u2029", "\x85"])
def test_a_unicode_line_separator_keeps_its_spaces(separator):
    value, joined = f"x {separator}  y\U000f0000", f"x{separator}y"
    typed = f'data:\n  a: {value}\n  b: "{value}"\n  c: |-\n    {value}\n  d: {joined}\n'
    assert only(text("ConfigMap", typed))["data"] == {"a": value, "b": value, "c": value, "d": joined}
    body = config_map(a=value, b=joined, c=f"x{separator}  y")
    assert only(json.dumps(body, ensure_ascii=False))["data"] == body["data"]
    if separator != "\x85":  # PyYAML cannot read that back itself.
        assert only(yaml.safe_dump(body, allow_unicode=True))["data"] == body["data"]


def test_files_that_were_joined_or_saved_on_windows_read_the_same():
    one = text("ConfigMap", "data:\n  a: |\n    x\n    y\n")
    assert read("---\r\n".join(["\ufeff" + one.replace("\n", "\r\n")] * 2)) == read([one, one])


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        (text("ConfigMap", metadata="annotations: [a]"), "objects[0].metadata.annotations: must be a map, not a list"),
        (text("Widget", "", "labels: a", "a.b/v1"), "objects[0].metadata.labels: must be a map, not text"),
        (text("Job", "spec: {template: {metadata: {labels: 1}}}"), "spec.template.metadata.labels: must be a map"),
        (text("ConfigMap", metadata="labels: &a {b: *a}"), "objects[0].metadata.labels: holds itself"),
        (text("Pod", "spec: &a {<<: *a}"), "objects[0].spec: holds itself"),
        (text("Pod", f"spec: {'[' * 600}{']' * 600}"), "objects[0].spec[0][0][0][0][0][0]: is nested more than 100"),
        (text("Pod", f"spec: [&a {'[' * 60}{']' * 60}, {'[' * 60}*a{']' * 60}]"), "is nested more than 100"),
        ('{"spec": ' * 600 + "1" + "}" * 600, "is nested more than 100"),
        ("[" * 1_000_000, "is nested more than 100"),
        ({**config_map(), "data": "[" * 100_000}, "objects.data: is nested more than 100"),
        (text("Pod", f"spec: {nested_aliases()}"), "objects[0].spec.a5: has aliases that repeat more than 250,000"),
        (text("Pod", f"spec: [&a {'x' * 100_000}{', *a' * 300}]"), "objects[0].spec: has aliases that repeat"),
        (text("Pod", "spec: {a: [.nan]}"), "objects[0].spec.a[0]: holds a value that JSON cannot carry"),
        (text("Pod", "spec: {<<: 1}"), "objects[0].spec: merges something that is not a map at line 4"),
        (text("Pod", "spec: {a: {{ b }}}"), "objects[0].spec.a: has a key that is not text at line 4"),
        (text("Pod", "spec:\n\ta: 1"), "is not valid YAML at line 5. Indent it with plain spaces only"),
        (text("Pod").replace(" ", "\xa0", 1), "is not valid YAML at line 2. A space there is not a plain one"),
        (f"```yaml\n{text('Pod')}```", "is not valid YAML at line 1. Remove the Markdown fence"),
        (definition("spec: {group: [a]}"), "objects[0].spec.group: must be text"),
        (definition("spec: {versions: 1}"), "objects[0].spec.versions: must be a list"),
        (definition("spec: {versions: [schema: {openAPIV3Schema: a}]}"), "openAPIV3Schema: must be a map"),
        (text("Pod", "spec: \x1b"), "has a control character at line 4"),
        (text("Pod", "spec: \udce9"), "is not UTF-8 text"),
        (config_map(a="\udce9"), "objects.data: holds a value that JSON cannot carry"),
        (f"[{json.dumps(text('Pod'))}]", "objects[0][0]: must be an object"),
        (text("Secret", f"stringData: {{password:{CANARY}}}"), "objects[0].stringData: the key of entry 1"),
        (text("Secret", f"data: {{a: '', password={CANARY}: ''}}"), "objects[0].data: the key of entry 2"),
        (text("Secret", f"stringData: {{password: a,{CANARY}}}"), "objects[0].stringData: entry 2 is empty"),
        (text("Secret", f"stringData: password:{CANARY}"), "objects[0].stringData: must be a map"),
        (text("Secret", f"stringData: {{a: {{{CANARY}: b}}}}"), "objects[0].stringData.a: must be text"),
        (text("Secret", f"stringData: {{a: {{{CANARY}: &a [*a]}}}}"), "objects[0].stringData: holds itself"),
        (text("Secret", f"stringData: {{a: *{CANARY}}}"), "Quote a value that starts with *"),
        (text("Secret", f"stringData:\n  a: !{CANARY}"), "Quote a value that starts with !"),
        (text("Secret", f"stringData: {{a: !!int {CANARY}}}"), "does not fit its value"),
        (text("Secret", f"stringData:\n  a: b: {CANARY}"), "objects: is not valid YAML at line 5, in stringData"),
        (text("Secret", f"stringdata: {{a: {CANARY}}}"), "stringdata: is not a known key; did you mean stringData?"),
        (text("Secret", f"stringData:\npassword: {CANARY}"), "objects[0].password: is not a known key"),
        (text("Secret", f"type: {{a: {CANARY}}}"), "objects[0].type: must be text"),
        (text("Secret", f"type: Opaque\n  password:{CANARY}"), "objects[0].type: must be one word"),
        (text("Secret", f"strngData: {{a: x,{CANARY}: [}}"), "is not valid YAML at line 4, in strngData"),
        (text("Secret", f"data: {{a: {CANARY}}}\n") + text("ConfigMap"), "is a --- missing?"),
        (text("Secret", f"immutable: {CANARY}"), "objects[0].immutable: must be true or false"),
        (text("Secret", metadata=f"stringData: {{a: {CANARY}}}"), "metadata.stringData: is not a known key"),
        (text("Secret", metadata=f"annotations: {{a:{CANARY}}}"), "metadata.annotations: the key of entry 1"),
        (text("Secret", metadata=f"ownerReferences: [{{a: {CANARY}}}]"), "ownerReferences[0].a: is not a known key"),
        (secret(a=f"{CANARY}\udce9"), "objects.stringData.a: is not UTF-8 text"),
    ],
    ids=lambda value: ascii(value)[-40:],
)
def test_bad_input_is_refused_by_its_path_and_shows_no_secret(given, problem):
    _, (said,), warnings = read(given)
    assert problem in said
    assert CANARY not in said + str(warnings)


def test_a_whole_secret_is_kept():
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "u", "controller": True}
    metadata = {
        "name": "a",
        "namespace": "b",
        "labels": {"a.b/c": "d"},
        "finalizers": ["e/f"],
        "ownerReferences": [owner],
    }
    body = manifest("Secret", "a", metadata=metadata, type="a/b", immutable=True, data={".key": "YQ==", "none": ""})
    assert only(body) == body


def test_a_diff_shows_only_the_known_structure_of_a_secret():
    body = manifest("Secret", "a", type="Opaque", data={"a": CANARY}, stringData={"a": CANARY}, other=CANARY)
    body["metadata"]["other"] = CANARY
    shown = diff(Change(Ref.of(body), "created", after=body))["after"]
    assert yaml.safe_load(shown) == manifest("Secret", "a", type="Opaque", data={"a": "(hidden)"})


def test_a_key_that_is_set_twice_draws_a_warning():
    _, problems, (warning,) = read(text("ConfigMap", "data: {a: b}\ndata: {a: c}"))
    assert problems == [] and "objects sets a key a second time at line 5" in warning
    only(text("ConfigMap", "data: {<<: {a: b}, a: c, d: e, d: e}"))


def test_a_number_that_ansible_has_parsed_is_stored_with_a_warning():
    hidden = {**secret(), "metadata": {"name": "a", "annotations": {"pin": 4711}}}
    (body, _), problems, warnings = read([config_map(umask=0o22), hidden])
    assert (body["data"], problems) == ({"umask": "18"}, [])
    assert warnings == [
        'objects[0].data.umask is a number, and will be stored as "18". Quote it, or YAML may change it.',
        "objects[1].metadata.annotations.pin is a number, and will be stored in its decimal form. "
        "Quote it, or YAML may change it.",
    ]


def test_a_key_that_ansible_has_parsed_draws_a_warning_unless_it_can_be_a_secrets_end():
    (warning,) = key_warnings(yaml.safe_load("variables: {a: [{on: x, pin: 12,34}]}"))
    assert warning.startswith("a[0] has a key that YAML has read as True")


def test_parsed_data_is_measured_through_the_variables_that_it_names():
    variables = yaml.safe_load(f"{{big: {nested_aliases()}, via: '{{{{ big | list }}}}', loop: '{{{{ loop }}}}'}}")
    assert bounds_problem(["{{ via }}"], "objects", variables).startswith("big.a5[2]: has aliases that repeat")
    assert bounds_problem(["big {{ bigger }} big", [config_map()] * 1000], "objects", variables) == ""
    deep = yaml.safe_load(f"[&a {'[' * 60}{']' * 60}, {'[' * 60}*a{']' * 60}]")
    assert "is nested more than 100" in bounds_problem(deep, "objects", {})
