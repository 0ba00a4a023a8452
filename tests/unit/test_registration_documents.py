"""Reading users' documents, and their canonical digest."""

import hashlib
import json
import random

import pytest
import yaml
from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._registration.canonical import (
    differing_fields,
    digest_of,
    shown,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._registration.inputs.ax_documents import (
    ax_record,
    read_ax_record,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._registration.inputs.documents import read_documents
from ansible_collections.agentinfra.kube.plugins.module_utils._registration.inputs.parsing import (
    fill,
    is_map,
    is_repeated,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._registration.inputs.template_documents import (
    read_template,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.schema import Schema
from google.protobuf import json_format

from tests.harness.doubles.ateapi import compile_proto
from tests.harness.doubles.ax import AX_PROTO
from tests.harness.engine.samples import nested_aliases
from tests.harness.registration.documents import CANARY, IMAGE, ax, model, template, workspace

SUBSTRATE, AX = Schema(compile_proto()), Schema(compile_proto(AX_PROTO, "ax.proto"))
KINDS = [
    SUBSTRATE.message("ateapi.ActorTemplate"),
    *(AX.message(f"ax.v1alpha1.{k}") for k in ("Workspace", "Gateway", "Model")),
]


def read(given):
    source = Input(given, "docs")
    found = [
        read_ax_record(AX, each) if "kind" in each else read_template(SUBSTRATE, each)
        for each in read_documents(source)
    ]
    return found, source.problems


def record(given):
    (found,), problems = read(given)
    assert problems == []
    return found


def random_document(rng, descriptor):
    """Keyed by field descriptors, so that it can be spelled in many ways."""

    def value(field):
        if field.enum_type:
            return rng.choice(field.enum_type.values[1:])
        if not field.message_type:
            return rng.randrange(1, 9999) if field.type == field.TYPE_INT32 else f"é{rng.randrange(999)}"
        if field.message_type.name == "Struct":
            return {"n": rng.randrange(1, 9), "f": rng.random(), "deep": {"list": [1, "1", True, None], "b": False}}
        return random_document(rng, field.message_type)

    def shaped(field):
        if is_map(field):
            return {f"k{number}": f"v{rng.randrange(9)}" for number in range(rng.randint(1, 4))}
        return [value(field) for _ in range(rng.randint(1, 2))] if is_repeated(field) else value(field)

    chosen = [field for field in descriptor.fields if field.name not in ("metadata", "status") and rng.random() < 0.8]
    return {field: shaped(field) for field in chosen}


def spelled(rng, value):
    if isinstance(value, list):
        return [spelled(rng, item) for item in value]
    if hasattr(value, "number"):
        return rng.choice([value.name, value.number])
    if type(value) is int:
        return rng.choice([value, float(value)])
    if not isinstance(value, dict):
        return value
    pairs = [(key, spelled(rng, item)) for key, item in value.items()]
    for owner in {key.containing_type for key in value if not isinstance(key, str)}:
        for field in (field for field in owner.fields if field not in value and rng.random() < 0.5):
            empty = {} if is_map(field) else [] if is_repeated(field) else field.default_value
            pairs.append((field, rng.choice([None, empty])))
    rng.shuffle(pairs)
    return {key if isinstance(key, str) else rng.choice([key.name, key.json_name]): item for key, item in pairs}


def one_change(value):
    """Every document that differs from this one in one value."""
    if isinstance(value, dict):
        for key in value:
            yield from ({**value, key: changed} for changed in one_change(value[key]))
    elif isinstance(value, list):
        yield [*value, value[0]]
        for index, item in enumerate(value):
            yield from ([*value[:index], changed, *value[index + 1 :]] for changed in one_change(item))
    elif hasattr(value, "number"):
        yield value.type.values_by_number[1 if value.number > 1 else 2]
    elif isinstance(value, bool) or value is None:
        yield int(bool(value))
    else:
        yield value + ("x" if isinstance(value, str) else 1)


def filled(kind, document):
    message, source = kind(), Input(document)
    fill(message, source)
    assert source.problems == []
    return message


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_equal_meaning_gives_an_equal_digest(kind):
    for seed in range(60):
        rng = random.Random(seed)
        document = random_document(rng, kind.DESCRIPTOR)
        spellings = [spelled(rng, document) for _ in range(4)]
        messages = [filled(kind, spelling) for spelling in spellings]
        # Protobuf's own parser is the judge of what a document means.
        messages.append(kind.FromString(json_format.ParseDict(spellings[0], kind()).SerializeToString()))
        assert len(set(map(digest_of, messages))) == 1, seed


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_any_changed_field_gives_another_digest(kind):
    for seed in range(12):
        rng = random.Random(seed)
        document = random_document(rng, kind.DESCRIPTOR)
        first, *others = (filled(kind, spelled(rng, each)) for each in (document, *one_change(document)))
        assert len({digest_of(first), *map(digest_of, others)}) == 1 + len(others), seed
        assert all(differing_fields(first, other) for other in others), seed


def test_the_digest_never_changes_between_releases():
    """Every ledger holds digests, so a change here makes every record a conflict."""
    canonical = (
        '{"1": "ax.io/v1alpha1", "2": "Model", "3": {"1": "planner", "2": "billing"}, '
        '"4": {"1": "google", "2": "one", "7": {"topK": 1}}}'
    )
    assert record(model()).digest == f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"
    assert record(template()).digest == "sha256:44d592468f762f1c2141b155af4bdacb56d114a32b09cdcd72de5f414fd7b76b"


def container(**fields):
    return template(containers=[{"name": "c", "image": IMAGE, **fields}])


def mounting(*paths):
    mounts = [{"name": "v", "mountPath": path} for path in paths]
    return {**container(volumeMounts=mounts), "volumes": [{"name": "v", "durableDir": {}}]}


FULL = "SNAPSHOT_CONTENT_SCOPE_FULL"
SNAPSHOTS = {**template()["snapshotConfig"], "onPause": FULL, "on_commit": 1, "onResume": {"fromData": 1}}
EXPORTED = {"metadata": {**template()["metadata"], "uid": "u", "version": "3", "createTime": "x"}, "status": {"a": 1}}
SECRET = {"name": "llm", "key": "llm"}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (template(), template(snapshotConfig=SNAPSHOTS, resources={"limits": []}, volumes=[])),
        (template(), template(**EXPORTED)),
        (
            container(wakeupProbe={"httpGet": {"port": 80}}),
            container(readyz={"httpGet": {"port": "80", "path": "/"}, "timeoutSeconds": 30}),
        ),
        (ax("Model", "m", "default"), {"kind": "Model", "metadata": {"name": "m"}}),
        (model(secretKey=SECRET), model(secretKey="llm")),
        (model(secretKey=SECRET), model(secretKeyRef=SECRET)),
        (model(secretKey=SECRET), model(apiKey={"secretKeyRef": SECRET})),
        (ax("Workspace", "w", mcp={"servers": [{"name": "a"}]}), ax("Workspace", "w", mcp=[{"name": "a"}])),
    ],
)
def test_defaults_and_shorthands_do_not_change_the_digest(first, second):
    assert record(first).digest == record(second).digest


def test_the_servers_rules_let_through_all_that_they_allow():
    document = mounting("/a", "/ab", "/.hidden/..x")
    limits = [{"name": "cpu", "quantity": ".5"}, {"name": "memory", "quantity": "1e9"}]
    document["containers"][0] |= {
        "env": [{"name": "a.b-c d"}],
        "securityContext": {"capabilities": {"add": ["NET_BIND_SERVICE"], "drop": ["ALL"]}},
        "resources": {"limits": limits},
    }
    files = [
        {"actorMetadata": {"items": [{"field": 1, "path": "id/name"}]}},
        {"trustBundle": {"name": "n", "path": "c"}},
    ]
    document["volumes"] += [
        {"name": "info", "systemInfo": {"dataSources": files}},
        {"name": "tools", "image": {"reference": IMAGE}},
        {"name": "disk", "externalVolumeTemplate": {"capacity": "10Gi", "storageClassName": "fast"}},
    ]
    assert read({**document, "workerSelector": {"matchLabels": {"example.org/Tier": "a_b", "spare": ""}}})[1] == []


def test_presence_counts_where_it_can_mean_something():
    assert record(ax("Gateway", "g")).digest != record(ax("Gateway", "g", egress={"allowlist": {}})).digest
    durable, info = (record(template(volumes=[{"name": "v", source: {}}])) for source in ("durableDir", "systemInfo"))
    assert durable.digest != info.digest
    assert record(template("a")).digest != record(template("b")).digest
    assert ax_record("Model", record(model()).message).digest == record(model()).digest


def test_text_is_read_as_users_save_it():
    text = yaml.safe_dump_all([workspace(), model(model="😀")])
    digests = [each.digest for each in read([workspace(), model(model="😀")])[0]]
    forms = [text, "\ufeff" + text.replace("\n", "\r\n"), f"---\n# none\n---\n{text}---\n"]
    for form in (*forms, json.dumps([workspace(), model(model="😀")], indent="\t"), [[text]]):
        assert [each.digest for each in read(form)[0]] == digests
    plain = (
        "{kind: Model, metadata: {name: 010}, spec: {model: no, parameters: {<<: {a: 1e-3}, b: 12:30, c: 2026-01-01}}}"
    )
    found = shown(record(plain).message)
    assert (found["metadata"]["name"], found["spec"]["model"]) == ("010", "no")
    assert found["spec"]["parameters"] == {"a": 0.001, "b": "12:30", "c": "2026-01-01"}


def test_where_text_belongs_it_is_what_was_typed():
    typed = "{kind: Model, metadata: {name: 1.10}, spec: {model: True, secretKey: 12, parameters: {a: 1, <<: {a: 2}}}}"
    spec = {"model": "True", "secretKey": "12", "parameters": {"a": 1}}
    assert record(typed).digest == record({"kind": "Model", "metadata": {"name": "1.10"}, "spec": spec}).digest


def test_the_warning_of_a_parsed_number_does_not_show_an_env_value():
    warnings = []
    read_template(SUBSTRATE, Input(container(args=[8], env=[{"name": "PIN", "value": 4711}]), warn=warnings.append))
    assert ['as "8"' in warnings[0], "decimal form" in warnings[1], "4711" in warnings[1]] == [True, True, False]


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        (container(env=[{"name": "A", "valueFrom": CANARY}]), "docs.containers[0].env[0].valueFrom: is not a known"),
        (container(env=[{"name": "A", "value": "x", CANARY: None}]), "env[0]: has a key with no value"),
        (container(env=[{"name": "A", "value": 1.10}]), "value: must be text, not a decimal number; quote it"),
        (container(env=[{"name": "A", "value": [CANARY]}]), "value: must be text, not a list"),
        (container(env=[{"name": "A", "value": "\udc80"}]), "is not valid UTF-8"),
        (container(args=[None]), "args[0]: is null"),
        (container(readyz={}, wakeupProbe={}), "sets wakeup_probe a second time"),
        (container(readyz={"httpGet": {"port": 2**31}}), "port: must be less than"),
        (container(readyz={"httpGet": {"port": 1.5}}), "port: must be a whole number"),
        (container(volumeMounts=[{"name": "v"}]), "is not among the volumes"),
        (template(volumes=[{"name": "v", "durableDir": None}]), "needs exactly one source"),
        (template(sandboxConfig={"sandboxClass": "gvisor"}), "SANDBOX_CLASS_GVISOR"),
        (container(name="Bad_Name"), "containers[0].name: must be lowercase"),
        (template(containers=container()["containers"] * 2), "containers: has two entries with the same name"),
        (container(args=["x"] * 65), "args: has more than 64"),
        (container(command=[CANARY * 300]), "command: has an entry of more than 4096"),
        (container(env=[{"name": f"A={CANARY}"}]), "env[0].name: must be printable"),
        (container(env=[{"name": "A", "value": CANARY * 3000}]), "env[0].value: is longer"),
        (container(env=[{"name": "A"}] * 2), "env: has two entries"),
        (container(readyz={}), "wakeupProbe.httpGet.port: must be from 1"),
        (container(readyz={"httpGet": {"port": 80, "path": "up"}}), "path: must start with /"),
        (container(readyz={"httpGet": {"port": 80}, "timeoutSeconds": 3601}), "timeoutSeconds: must be"),
        (container(securityContext={"capabilities": {"add": ["ALL"]}}), "only drop takes ALL"),
        (container(securityContext={"capabilities": {"drop": ["CAP_CHOWN"]}}), "with no CAP_"),
        (container(resources={"limits": [{"name": "gpu", "quantity": "1"}]}), "must be cpu or memory"),
        (template(resources={"limits": [{"name": "cpu", "quantity": "0m"}]}), "must be a positive quantity"),
        (template(resources={"limits": [{"name": "memory", "quantity": "1GB"}]}), "must be a positive quantity"),
        (mounting("/"), "mountPath: must be a clean absolute path"),
        (mounting("/a/../b"), "mountPath: must be a clean absolute path"),
        (mounting("/a", "/a/b"), "volumeMounts[1].mountPath: is inside another"),
        (mounting("/a", "/a"), "the same mount path"),
        (template(volumes=[{"name": "V", "durableDir": {}}]), "volumes[0].name: must be lowercase"),
        (template(volumes=[{"name": "v", "image": {"reference": "a:1"}}]), "reference: must end in a digest"),
        (template(volumes=[{"name": "v", "externalVolumeTemplate": {"capacity": "1Gi"}}]), "storageClassName: is"),
        (template(volumes=[{"name": "v", "systemInfo": {"dataSources": [{}]}}]), "needs exactly one source"),
        (template(volumes=[{"name": "v", "systemInfo": {"dataSources": [{"trustBundle": {"path": "/a"}}]}}]), "clean"),
        (template(workerSelector={"matchLabels": {"tier": "a b"}}), "must hold Kubernetes labels"),
        (template(snapshotConfig={"storageLocation": f"s3://me:{CANARY}@bucket"}), "must be a bucket's URI"),
        (template(""), "metadata.name: is required"),
        (model(""), "metadata.name: is required"),
        (template("Bot"), "metadata.name: must be"),
        (template(metadata={**template()["metadata"], "labels": {}}), "metadata.labels: is not a known field"),
        ({"apiVersion": "ate.dev/v1alpha1", "spec": {}}, "is a Kubernetes manifest"),
        (model(apiKey=CANARY), "belongs in a Secret"),
        (model(secretKey=f"AIza_{CANARY}"), "must give the name of a Kubernetes Secret"),
        (model(secretKey="a", secretKeyRef="b"), "more than once"),
        (model(parameters={"seed": 2**60}), "parameters.seed: is a value that JSON cannot carry exactly"),
        (model(parameters={"t": float("nan")}), "JSON cannot carry"),
        (model(atespace="*"), "metadata.atespace: must be"),
        ({**model(), "apiVersion": "v1"}, "apiVersion: must be ax.io/v1alpha1"),
        ({**model(), "kind": ["Model"]}, "kind: must be text"),
        (f"kind: Model\nkind: {CANARY}", "repeats a key (is a --- missing?) at line 2"),
        (f"a: [{CANARY}\nb: c", "is not valid YAML at line 2"),
        ("&a {kind: Model, spec: {parameters: *a}}", "holds itself"),
        (f"kind: Model\nspec: {{parameters: {nested_aliases()}}}", "spec.parameters.a5: has aliases that repeat"),
        (f"kind: Model\nspec: {'[' * 600}{']' * 600}", "is nested more than 100"),
        (f"kind: Model\nspec: {{apiKey:{CANARY}}}", "docs.spec: has a key with no value"),
        ("files/ax.yaml", "holds no document"),
        ("kind: Model".encode("utf-16").decode(errors="replace"), "UTF-8"),
        ([None], "docs[0]: must be a document"),
    ],
)
def test_a_mistake_is_named_by_its_path_and_shows_no_value(given, problem):
    (said,) = read(given)[1]
    assert problem in said and CANARY not in said


def test_env_values_and_logins_are_hidden_but_a_change_is_marked():
    old, new = (record(template(value=value)).message for value in (CANARY, "x"))
    assert shown(new, old, "(new)")["containers"][0]["env"] == [{"name": "TOKEN", "value": "(new)"}]
    assert shown(old)["containers"][0]["env"] == [{"name": "TOKEN", "value": "(hidden)"}]
    private = record(ax("Workspace", "w", git=[{"repo": f"https://me:{CANARY}@git.example.org/a"}]))
    assert shown(private.message)["spec"]["git"] == [{"repo": "https://(hidden)@git.example.org/a"}]
    assert CANARY not in repr(record(template()))
