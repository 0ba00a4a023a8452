import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml
from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._core.variables import names_read_by
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.inputs.settings import Settings
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.live import keys
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.names import version_suffix
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.render.install import Facts, render
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.render.patches import Installed
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.render.pools import live_name

from tests.harness.doubles.substrate import IMAGE_NAMES, MANIFESTS, source_files
from tests.harness.kube import workload

ROOT = Path(__file__).parents[2]
FILES = {path.removeprefix(f"{MANIFESTS}/"): text for path, text in source_files().items() if MANIFESTS in path}
IMAGES = {name: f"mirror/{name}@sha256:{'a' * 64}" for name in IMAGE_NAMES}
KEYS = keys.complete({}, datetime.now(UTC))


def read(**variables):
    source = Input({f"substrate_{name}": value for name, value in {"images": IMAGES, **variables}.items()})
    return Settings.read(source, "1234567890123"), source.problems


def rendered(files=None, on_gke=False, secrets=KEYS, installed=None, **variables):
    settings, problems = read(**variables)
    assert problems == []
    facts = Facts("https://issuer", on_gke, lambda _: on_gke, secrets, installed=installed or Installed())
    return render({**FILES, **(files or {})}, settings, facts)


def find(result, kind, name):
    (item,) = (item for item in result.items if item.ref.kind == kind and item.ref.name.startswith(name))
    return item


def container(result, kind, name):
    return find(result, kind, name).body["spec"]["template"]["spec"]["containers"][0]


def test_objects_are_sorted_by_what_they_are_whatever_their_files_are_called():
    shuffled = {
        f"{number}.yaml": text
        for number, (name, text) in enumerate(FILES.items())
        if "kind/" not in name and "sds" not in name
    }
    result = rendered({**dict.fromkeys(FILES, ""), **shuffled})
    assert result.problems == result.unmet == []
    expected = {
        ("ClusterRole", "ate-controller"): "definitions",
        ("ServiceAccount", "ate-client"): "definitions",
        ("ConfigMap", "ate-otel"): "settings",
        ("ConfigMap", "postgres"): "database",
        ("SandboxConfig", "gvisor"): "sandbox",
        ("Service", "api"): "api",
        ("Deployment", "atenet-egress"): "egress",
    }
    assert {key: find(result, *key).stage for key in expected} == expected


def test_a_version_of_digits_stays_text_and_scripts_keep_their_variables():
    result = rendered()
    daemon = find(result, "DaemonSet", "atelet-123456789012").body
    assert daemon["spec"]["template"]["spec"]["nodeSelector"] == {"ate.dev/substrate-version": "123456789012"}
    assert "${CERT}" in find(result, "ConfigMap", "postgres-config").body["data"]["start"]
    assert container(result, "Deployment", "atenet-egress")["image"] == IMAGES["envoy-dataplane"]
    shell = workload("Deployment", "extra", {"command": ["/bin/sh", "-c"], "args": ["echo ${HOME}"]})
    assert rendered({"extra.yaml": json.dumps(shell)}).problems == []


@pytest.mark.parametrize(
    ("version", "suffix"),
    [("v0.1.0-gke.1", "v0-1-0-gke-1"), ("0ab30264bcac18b312ed49222e40d7ea42a0aa6b", "v935f09ab56")],
)
def test_the_suffix_is_upstreams(version, suffix):
    assert version_suffix(version) == suffix


def test_what_only_gke_has_is_kept_only_there():
    for on_gke in (True, False):
        result = rendered(on_gke=on_gke)
        assert container(result, "DaemonSet", "atelet")["args"] == [f"--gcp-auth-for-image-pulls={str(on_gke).lower()}"]
        assert any(item.ref.kind == "PodMonitoring" for item in result.items) == on_gke


@pytest.mark.parametrize("key", ["postgres", "postgres:17-alpine"])
def test_a_floating_tag_warns_until_it_is_overridden(key):
    assert "postgres:17-alpine has a floating tag" in rendered(on_gke=True).warnings[0]
    result = rendered(on_gke=True, images={**IMAGES, key: IMAGES["atelet"]})
    assert result.warnings == result.problems == []
    assert container(result, "StatefulSet", "postgres")["image"] == result.asset_image == IMAGES["atelet"]


def test_a_number_in_a_patch_where_text_belongs_draws_a_warning():
    patch = {"target": {"kind": "Deployment", "name": "ate-controller"}, "patch": {"metadata": {"labels": {"a": 8}}}}
    warnings = []
    settings = Settings.read(
        Input({"substrate_images": IMAGES, "substrate_patches": [patch]}, warn=warnings.append), "1"
    )
    render(FILES, settings, Facts("https://issuer", False, lambda _: False, KEYS))
    (warning,) = warnings
    assert warning.startswith('substrate_patches[0].patch.metadata.labels.a is a number, and will be stored as "8"')


def test_surprises_are_named_with_a_way_out():
    problems = rendered(
        {"twin.yaml": FILES["ate-otel-config.yaml"].replace("4317", "1"), "broken.yaml": "a: [", "atelet.yaml": ""},
        images={**IMAGES, "ate-api": IMAGES["atelet"]},
        exclude=["atenet-ruoter.yaml"],
        patches=[{"target": {"kind": "Deployment", "name": "ate-controler"}, "patch": {"a": 1}}],
    ).problems
    for words in (
        "ate-otel-config.yaml and twin.yaml both define ConfigMap ate-system/ate-otel-config",
        "broken.yaml: is not valid YAML",
        "no atelet workload",
        "substrate_images.ate-api: is not an image of this source; did you mean ateapi?",
        "did you mean atenet-router.yaml?",
        "substrate_patches[0]: matches no object; did you mean ate-controller?",
    ):
        assert words in "\n".join(problems)


def test_a_patch_merges_by_name_and_finds_atelet_without_its_suffix():
    change = {"name": "atelet", "args": None, "env": [{"name": "LEVEL", "value": 3}]}
    pod = {"containers": [change], "volumes": [{"name": "plugins", "$patch": "delete"}]}
    result = rendered(
        patches=[{"target": {"kind": "DaemonSet", "name": "atelet"}, "patch": {"spec": {"template": {"spec": pod}}}}]
    )
    atelet = container(result, "DaemonSet", "atelet")
    assert atelet["env"] == [{"name": "ATE_STORAGE_BACKEND", "value": "gcs"}, {"name": "LEVEL", "value": "3"}]
    assert "args" not in atelet
    assert len(find(result, "DaemonSet", "atelet").body["spec"]["template"]["spec"]["volumes"]) == 2


@pytest.mark.parametrize(("kind", "name"), [("DaemonSet", "atelet"), ("Deployment", "ate-api-server")])
def test_snapshot_storage_is_set_on_both_programs(kind, name):
    def environment(result):
        return {entry["name"]: entry.get("value", entry) for entry in container(result, kind, name)["env"]}

    s3 = rendered(snapshots={"backend": "s3", "endpoint": "http://store", "pathStyle": "true", "secretName": "mine"})
    found = environment(s3)
    assert (found["ATE_STORAGE_BACKEND"], found["AWS_ENDPOINT_URL"], found["AWS_S3_USE_PATH_STYLE"]) == (
        "s3",
        "http://store",
        "true",
    )
    assert {need.ref.name for _, need in s3.unmet} == {"mine"}
    gcs = rendered(snapshots={"credentialsJson": "{}"})
    assert environment(gcs)["GOOGLE_APPLICATION_CREDENTIALS"].endswith("credentials.json")
    assert gcs.unmet == []
    identity = rendered(snapshots={"serviceAccountAnnotations": {"role": "snapshots"}})
    assert find(identity, "ServiceAccount", name).body["metadata"]["annotations"] == {"role": "snapshots"}


def test_the_database_is_sized_and_fenced_off_or_left_out():
    result = rendered(database={"size": "5Gi", "storageClass": "fast"})
    claim = find(result, "StatefulSet", "postgres").body["spec"]["volumeClaimTemplates"][0]["spec"]
    assert (claim["storageClassName"], claim["resources"]) == ("fast", {"requests": {"storage": "5Gi"}})
    (rule,) = find(result, "NetworkPolicy", "postgres").body["spec"]["ingress"]
    assert rule["from"] == [{"podSelector": {"matchLabels": {"app": "ate-api-server"}}}]
    external = rendered(database={"url": "postgresql://db/ate", "schema": "ate"})
    assert not [item for item in external.items if item.stage == "database"]
    secret = keys.secret_data(find(external, "Secret", "ate-api-server").body)
    assert secret == {"ATE_API_POSTGRES_CONNECTION_STRING": b"postgresql://db/ate", "ATE_API_POSTGRES_SCHEMA": b"ate"}


def test_a_public_issuer_is_not_sent_the_pods_token():
    text = find(rendered(), "ConfigMap", "ate-api-auth").body["data"]["authentication.yaml"]
    assert yaml.safe_load(text)["jwtProviders"] == [
        {"name": "kubernetes", "issuer": "https://issuer", "audiences": ["api.ate-system.svc"]}
    ]


def test_a_new_signing_pool_rolls_the_signer_and_every_pod_with_its_certificates():
    ref = keys.SIGNER_POOLS["servicedns.podcert.ate.dev/identity"]
    renewed = rendered(secrets={**KEYS, ref: keys.ca_pool(ref, datetime.now(UTC))})
    rolled = {new.stage for old, new in zip(rendered().items, renewed.items, strict=True) if old != new}
    assert rolled == {"signer", "database", "api"}


def test_each_term_of_a_pools_affinity_respects_the_fence():
    terms = [{"matchExpressions": [{"key": key, "operator": "Exists"}]} for key in "ab"]
    template = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    result = rendered(
        worker_pools=[{"name": "p", "namespace": "n", "replicas": "2", "template": template}], version="v1"
    )
    spec = find(result, "WorkerPool", "p").body["spec"]
    assert (spec["replicas"], spec["template"]["nodeSelector"]) == (2, {"ate.dev/substrate-version": "v1"})
    assert json.dumps(spec).count("agentinfra.kube/fenced") == 2


def test_the_copies_of_long_names_fit_and_stay_apart():
    names = {live_name("x" * 62 + last, "v" * 30) for last in "ab"}
    assert [len(name) for name in names] == [63, 63]


def test_every_mistake_is_reported_with_its_path_and_no_secret():
    _, problems = read(
        version=1.10,
        images={"ateapi": "ateapi:latest"},
        database={"url": "canary", "size": "1Gi"},
        snapshots={"backend": "s3", "accessKeyId": "canary", "secretAccessKey": ""},
        worker_pools=[{"name": "P", "replica": 1, "template": {"nodeSelector": {"ate.dev/substrate-version": "x"}}}],
        patches=[{"target": {"kind": "Secret", "name": "x"}}],
    )
    assert "canary" not in str(problems)
    assert [problem.partition(":")[0].removeprefix("substrate_") for problem in problems] == [
        *("version", "images.ateapi", "database.url", "database.size", "snapshots.secretAccessKey"),
        *("worker_pools[0].replica", "worker_pools[0].name", "worker_pools[0].namespace"),
        *("worker_pools[0].template.nodeSelector.ate.dev/substrate-version", "patches[0].patch", "patches[0].target"),
    ]


def test_the_example_renders():
    variables = yaml.safe_load((ROOT / "examples/substrate/vars.yml").read_text())
    assert rendered(**{name.removeprefix("substrate_"): value for name, value in variables.items()}).problems == []


def test_the_role_documents_the_variables_that_it_reads():
    specs = yaml.safe_load((ROOT / "roles/substrate/meta/argument_specs.yml").read_text())["argument_specs"]
    for entry, names in {
        "main": names_read_by("substrate converge"),
        "status": names_read_by("substrate status"),
        "upgrade": names_read_by("substrate upgrade"),
        "rollback": names_read_by("substrate rollback"),
    }.items():
        assert specs[entry]["options"].keys() == set(names)
