"""Values are read as the real kubectl reads them, and reach the API server unchanged."""

import itertools
import json

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.field_types import takes_text
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.manifests import read_manifests

from tests.harness.engine.samples import config_map, nested_aliases, secret
from tests.harness.operations import call, failure, outcomes, succeeded

WORDS = """y Y n N yes Yes YES yEs no on On ON oN off OFF true True TRUE tRue false null Null NULL nULL ~ = << .Nan inf
    12:30 2222:22 1:2:3.5 2026-01-01 2026-1-1 2026-01-01T10:00:00Z 2026-13-45 0644 0o644 0O17 0x1F 0X1f 0xG 0b11 089
    1_000 1,000 1.10 1e3 1E+3 1e-7 1e20 1e21 1e999 6.02e23 1.2.3 .5_0 ._5 0x1p2 100m 1Gi ١٢ 9007199254740993
    9223372036854775807 9223372036854775808 -9223372036854775809 18446744073709551616 0xFFFFFFFFFFFFFFFFF""".split()  # noqa: SIM905
# Every short word over the characters that numbers are made of.
NUMBERLIKE = [
    sign + "".join(word)
    for sign in ("", "-", "+")
    for length in (1, 2, 3, 4)
    for word in itertools.product("018_.exo", repeat=length)
]
STRUCTURES = [
    "['010', \"no\", !!str 1, ! 1, !!int '12', !!float 1, !!bool 'yes', !!null '', !!timestamp 2026-01-01, '']",
    "[&a 010, *a, &a {b: [1]}, *a, &c [&c 1], *c, {&k key: 1}, {*k : 2}, *k]",
    "[&a {x: 1, z: 1}, &b {x: 2, w: 2}, {<<: *a, x: 3}, {x: 3, <<: *a}, {<<: [*a, *b]}, {<<: *a, <<: *b}, {'<<': *a}]",
    "[&a {x: {p: 1}}, &b {<<: *a, w: 1}, {<<: *b, x: {q: 2}}, {<<: {}}, {<<: []}]",
    "{a: 1, a: 2, 9000: x, b: , c: [~, {d: null}], e:f}",
    '"\\x41\\u00e9\\U0001F600\\L\\N\\_\\e\\0"',
    "\n  a: |+\n    kept\n\n  b: >-\n    folded\n    twice\n  c: plain\n    goes on # a comment",
]
HEAD = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n"
ITEM = '{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "b"}, "spec": [1.0, 1e3, "\\u00e9"]}'
EMPTY = "---\n---\n# a comment\n--- # another\nnull\n---\n~\n---\n"
STREAMS = {
    "scalars": HEAD + "spec:\n" + "".join(f"- is: {word}\n" for word in (*WORDS, *NUMBERLIKE)),
    "anchors and merge keys": "---\n".join(f"{HEAD}spec: {each}\n" for each in STRUCTURES),
    "empty documents": f"{EMPTY}{HEAD}...\n{EMPTY}{HEAD}{EMPTY}",
    "lists": (
        f"apiVersion: v1\nkind: List\nitems: [&a {ITEM}, *a]\n---\napiVersion: v1\nkind: List\nitems: []\n---\n"
        "apiVersion: example.com/v1\nkind: WidgetList\nitems: [{metadata: {name: c}}]\n---\n"
        "apiVersion: example.com/v1\nkind: AllowList\nmetadata: {name: d}\nspec: {items: [1]}\n"
    ),
    "JSON": ITEM + "\n" + ITEM.replace("u00e9", "ud83d\\ude00\\/"),
}


def as_json(bodies):
    """Unlike Python, this tells true from 1. Go and Python spell a float beyond 64 bits differently."""
    numbers = json.loads(
        json.dumps(bodies), parse_int=lambda text: float(text) if abs(int(text)) >= 2**63 else int(text)
    )
    return json.dumps(numbers, sort_keys=True, indent=0).splitlines()


@pytest.mark.parametrize("stream", STREAMS.values(), ids=STREAMS)
def test_yaml_is_read_as_kubectl_reads_it(cluster, stream):
    printed = cluster.kubectl("label", "--local", "--filename=-", "--output=json", "a=b", input=stream).stdout
    theirs = json.loads("[" + printed.replace("}\n{", "},{") + "]")
    source = Input(stream)
    ours = [body for _, body in read_manifests(source)]
    assert source.problems == []
    for body in (*ours, *theirs):
        body["metadata"] = body["metadata"]["name"]
    assert as_json(ours) == as_json(theirs)


def test_every_field_that_is_taken_for_text_is_text_to_the_api_server(cluster):
    models = json.loads(cluster.kubectl("get", "--raw=/openapi/v2").stdout)["definitions"]

    def fields(model):
        for key, field in model.get("properties", {}).items():
            inner = field.get("items", field)
            yield key, models[inner["$ref"].rpartition("/")[2]] if "$ref" in inner else inner

    built_in = [model for name, model in models.items() if name.startswith("io.k8s.api.")]
    found = {
        (parent, key, field.get("format") or field.get("type"))
        for model in built_in
        for parent, child in (("", model), *fields(model))
        for key, field in fields(child)
        if takes_text(key, parent)
    }
    assert len(found) > 100
    assert [each for each in found if each[2] not in ("string", "byte", "object")] == []


def test_every_character_reaches_the_server_and_the_rerun_is_quiet(apply, kube):
    codes = [*range(0xD800), *range(0xE000, 0x10000), 0x1F600, 0x10FFFF]
    data = {"a": " ".join(map(chr, codes)), "b": " \u2028 \n\u2029\t\x85 "}
    assert outcomes(apply(config_map(**data))) == {"ConfigMap/settings": "created"}
    assert kube.get("configmap", "settings")["data"] == data
    assert outcomes(apply(config_map(**data))) == {"ConfigMap/settings": "unchanged"}


def test_the_servers_refusal_shows_no_character_of_a_secret(apply):
    login = {**secret(**{".dockerconfigjson": "~canary"}), "type": "kubernetes.io/dockerconfigjson"}
    message = failure(apply(login))
    assert "invalid character" in message and "~" not in message


def test_readiness_info_reads_the_same_text_as_apply(cluster):
    text = "apiVersion: v1\nkind: NamespaceList\nitems: [{metadata: {name: default}}]"
    (found,) = succeeded(call("readiness_info", cluster, objects=text))["objects"]
    assert (found["kind"], found["name"], found["state"]) == ("Namespace", "default", "ready")


def test_what_ansible_has_parsed_is_refused_or_warned_of_in_a_real_playbook(ansible, kube, tmp_path):
    def task(fields, kind="ConfigMap"):
        body = f"{{apiVersion: v1, kind: {kind}, metadata: {{name: a}},\n      {fields}}}"
        objects = f"[{{apiVersion: v1, kind: Namespace, metadata: {{name: {kube.namespace}}}}}, {body}]"
        # When a task fails, Ansible prints its first line and the two before it.
        return f"  - agentinfra.kube.apply:\n      {{name: a, namespace: {kube.namespace}, objects: {objects}}}\n\n\n"

    tasks = [
        task(f"data: {nested_aliases().replace('a', 'b')}"),
        task("data: '{{ big }}'"),
        task("spec: &loop [*loop]"),
        "  - agentinfra.kube.registration_converge: {}\n    vars: {registration_ax: '{{ big }}'}\n",
        task("stringData: {password:CANARY}", "Secret"),
        task("stringdata: {password: CANARY}", "Secret"),
        task("data: {umask: 0022, 010: a}"),
    ]
    play = f"- hosts: localhost\n  vars: {{big: {nested_aliases()}}}\n  gather_facts: false\n  ignore_errors: true\n"
    (tmp_path / "play.yml").write_text(f"{play}  tasks:\n{''.join(tasks)}")
    played = ansible.start(tmp_path / "play.yml", {}, "--check", "--diff").finish(seconds=90)
    assert [result["msg"].splitlines()[-1].partition(":")[0] for result in played.results] == [
        "- objects[1].data",
        "- big.a5[2]",
        "- objects[1].spec[0]",
        "- big.a5[2]",
        "- objects[1].stringData",
        "- objects[1].stringdata",
        "2 created",
    ]
    assert "CANARY" not in played.output
    assert 'objects[1].data.umask is a number, and will be stored as "18"' in played.text
    assert "objects[1].data has a key that YAML has read as 8" in played.text
