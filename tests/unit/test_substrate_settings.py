"""Pull secrets, telemetry, login providers, the snapshot store and patches, from the variables to the objects."""

import json
from dataclasses import replace

import pytest
import yaml
from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.inputs.settings import Settings
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.live.workloads import pod_spec
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.render.authentication import own_issuer
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.render.patches import Installed

from tests.unit.test_substrate_render import container, find, read, rendered

GOOGLE = {"name": "google", "issuer": "https://accounts.google.com", "audiences": ["325.apps.example.org"]}
PLUGINS, STATE = {"name": "plugins", "mountPath": "/plugins"}, {"name": "state", "mountPath": "/state"}
CACHE = {"name": "state", "mountPath": "/cache", "subPath": "cache"}
REGION = {"env": [{"name": "AWS_REGION", "value": "here"}]}


def patch(kind, name, **body):
    return {"target": {"kind": kind, "name": name}, "patch": body}


def pod_patch(name="atelet", **pod):
    return patch("DaemonSet" if name == "atelet" else "Deployment", name, spec={"template": {"spec": pod}})


def container_patch(name="atelet", **fields):
    return pod_patch(name, containers=[{"name": name, **fields}])


def on_record(result, merged_by_keys=False):
    items = [replace(item, body=json.loads(json.dumps(item.body, sort_keys=True))) for item in result.items]
    return Installed(items, "123456789012", merged_by_keys)


def changed_stages(before, after):
    return {new.stage for old, new in zip(before.items, after.items, strict=True) if old != new and pod_spec(new.body)}


def test_a_secret_is_refused_as_a_target_also_in_json_text():
    entry = {"target": {"kind": "Secret"}, "patch": {}}
    _, problems = read(patches=[entry, json.dumps(entry), {**entry, "target": json.dumps(entry["target"])}])
    assert len([each for each in problems if "cannot be a Secret" in each]) == 3


def test_a_target_with_no_name_is_every_object_of_its_kind():
    result = rendered(patches=[{"target": {"kind": "Deployment"}, "patch": {"metadata": {"labels": {"team": "a"}}}}])
    labelled = [item.ref for item in result.items if "team" in item.body["metadata"].get("labels", {})]
    assert (result.problems, len(labelled) > 3) == ([], True)
    assert labelled == [item.ref for item in result.items if item.ref.kind == "Deployment"]


@pytest.mark.parametrize("given", [["a", "b"], "a, b,a", '["a", "b"]', [{"name": "a"}, "b"]])
def test_every_pod_gets_the_pull_secrets_beside_a_patchs(given):
    result = rendered(image_pull_secrets=given, patches=[pod_patch(imagePullSecrets=[{"name": "b"}, {"name": "c"}])])
    pods = {item.stage: pod["imagePullSecrets"] for item in result.items if (pod := pod_spec(item.body))}
    assert pods.pop("atelet") == [{"name": name} for name in "abc"]
    others = ("signer", "database", "api", "controller", "router", "egress")
    assert pods == {stage: [{"name": "a"}, {"name": "b"}] for stage in others}


def test_empty_values_change_no_object_and_are_not_recorded():
    empty = {"image_pull_secrets": "[]", "jwt_providers": [], "telemetry_endpoint": "default", "patches": " [ ]"}
    assert rendered(**empty).items == rendered().items
    assert "imagePullSecrets" not in json.dumps([item.body for item in rendered().items])
    assert read(**empty)[0].given == ()


def test_the_collector_rolls_the_pods_that_report_to_it():
    result = rendered(telemetry_endpoint="http://otel.monitoring:4317")
    assert find(result, "ConfigMap", "ate-otel").body["data"] == {
        "OTEL_EXPORTER_OTLP_ENDPOINT": "http://otel.monitoring:4317"
    }
    assert (
        {"controller", "api", "atelet"}
        <= changed_stages(rendered(), result)
        <= {"controller", "api", "atelet", "router"}
    )
    (problem,) = rendered(telemetry_endpoint="http://otel", exclude=["ate-otel-config.yaml"]).problems
    assert problem.startswith("substrate_telemetry_endpoint: no ConfigMap of the install sets")


def test_gkes_collector_draws_a_note_only_where_it_is_used_off_gke():
    def noted(**variables):
        return "set substrate_telemetry_endpoint" in str(rendered(**variables).notes)

    by_patch = patch("ConfigMap", "ate-otel-config", data={"OTEL_EXPORTER_OTLP_ENDPOINT": ""})
    assert noted()
    assert not any((noted(on_gke=True), noted(telemetry_endpoint="http://otel"), noted(patches=[by_patch])))


def test_providers_follow_the_clusters_own_and_their_words_stay_text():
    awkward = {
        "name": "y",
        "issuer": "https://sso.example.org:8443/realms/a/",
        "audiences": ["1e3", "issuer: x", "a\n- name: b", "é😀 " * 60],
        "certificateAuthorityFile": "/etc/sso/ca.pem",
    }
    result = rendered(jwt_providers=[GOOGLE, awkward])
    config = find(result, "ConfigMap", "ate-api-auth").body
    text = config["data"]["authentication.yaml"]
    parsed = yaml.safe_load(text)
    assert (parsed["actorIdentityJWTProvider"], parsed["jwtProviders"][0]["name"]) == ("kubernetes", "kubernetes")
    assert parsed["jwtProviders"][1:] == [GOOGLE, awkward]
    assert '"y"' in text and '"1e3"' in text
    assert own_issuer(config) == "https://issuer"
    assert changed_stages(rendered(), result) == {"api"}
    (problem,) = rendered(jwt_providers=[{**GOOGLE, "issuer": "https://issuer"}]).problems
    assert problem.startswith("substrate_jwt_providers[0].issuer: is the cluster's own")


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"image_pull_secrets": ["ate-system/registry"]}, "image_pull_secrets[0]: must be a Secret's name"),
        ({"telemetry_endpoint": "otel:4317"}, "telemetry_endpoint: must be the URL"),
        ({"telemetry_endpoint": "http://me:canary@otel:4317"}, "telemetry_endpoint: must be the URL"),
        ({"jwt_providers": GOOGLE}, "jwt_providers: must be a list"),
        ({"jwt_providers": [{**GOOGLE, "name": "kubernetes"}]}, "jwt_providers[0].name: is that of the cluster's own"),
        ({"jwt_providers": [{**GOOGLE, "name": ""}]}, "jwt_providers[0].name: is required"),
        ({"jwt_providers": [{**GOOGLE, "issuer": "http://a"}]}, "jwt_providers[0].issuer: must be an https"),
        ({"jwt_providers": [{**GOOGLE, "issuer": "https://a?b"}]}, "jwt_providers[0].issuer: must be an https"),
        (
            {"jwt_providers": [{**GOOGLE, "issuer": "https://a/.well-known/openid-configuration"}]},
            "jwt_providers[0].issuer: must be what its tokens have",
        ),
        ({"jwt_providers": [{**GOOGLE, "audiences": []}]}, "jwt_providers[0].audiences: needs at least one"),
        ({"jwt_providers": [{**GOOGLE, "audiences": [""]}]}, "jwt_providers[0].audiences[0]: is required"),
        ({"jwt_providers": [{**GOOGLE, "audience": "a"}]}, "jwt_providers[0].audience: is not a known key; did you"),
        ({"jwt_providers": [GOOGLE, {**GOOGLE, "name": "b"}]}, "jwt_providers[1].issuer: is that of an earlier"),
        ({"jwt_providers": [GOOGLE, {**GOOGLE, "issuer": "https://b"}]}, "jwt_providers[1].name: is that of an"),
        (
            {"jwt_providers": [{**GOOGLE, "certificateAuthorityFile": "-----BEGIN"}]},
            "jwt_providers[0].certificateAuthorityFile: must be a path",
        ),
        ({"snapshots": {"backend": "s3", "endpoint": "minio:9000"}}, "snapshots.endpoint: must be an http"),
        ({"snapshots": {"backend": "s3", "endpoint": "https://me:canary@s3"}}, "snapshots.endpoint: must be an http"),
        ({"snapshots": {"backend": "s3", "region": "EU (Ireland)"}}, "snapshots.region: must be a region's name"),
        (
            {"snapshots": {"backend": "s3", "accessKeyId": "a", "secretAccessKey": "canary\n"}},
            "snapshots.secretAccessKey: starts or ends with a space",
        ),
        ({"snapshots": {"credentialsJson": "/canary/key.json"}}, "snapshots.credentialsJson: must be the JSON text"),
    ],
)
def test_a_value_that_cannot_work_is_refused_once_and_not_shown(variables, said):
    (problem,) = read(**variables)[1]
    assert problem.startswith(f"substrate_{said}")
    assert "canary" not in problem


def test_doubtful_values_draw_warnings():
    warnings = []
    provider = {**GOOGLE, "discoveryTokenFile": "/var/run/secrets/kubernetes.io/serviceaccount/token"}
    variables = {"substrate_telemetry_endpoint": "https://otel:4318", "substrate_jwt_providers": [provider]}
    Settings.read(source := Input(variables, warn=warnings.append), "1")
    assert source.problems == []
    for warning, words in zip(warnings, ("plain text", "port 4317", "the API server's own token"), strict=True):
        assert words in warning
    assert "Envoy's tracing off, and atelet's relay does not start" in warnings[0]


@pytest.mark.parametrize(
    ("snapshots", "patches", "works"),
    [
        ({}, [], False),
        ({"endpoint": "http://store"}, [], False),
        ({}, [container_patch("ate-api-server", **REGION)], False),
        ({}, [container_patch(env={"AWS_REGION": "here"})], None),
        ({"region": "here"}, [container_patch(env=[{"name": "AWS_REGION", "$patch": "delete"}])], False),
        ({"region": "here", "endpoint": "http://$(NODE_IP):9000"}, [], True),
        ({}, [container_patch(**REGION)], True),
        ({}, [container_patch(env=[{"name": "AWS_DEFAULT_REGION", "valueFrom": {"fieldRef": {}}}])], True),
        ({}, [container_patch(envFrom=[{"secretRef": {"name": "mine"}}])], True),
        ({}, [container_patch(volumeMounts=[{"name": "aws", "mountPath": "/root/.aws"}])], True),
        ({}, [patch("ConfigMap", "ate-otel-config", data={"AWS_REGION": "here"})], True),
        ({"serviceAccountAnnotations": {"eks.amazonaws.com/role-arn": "arn"}}, [], True),
    ],
)
def test_s3_needs_a_region_from_somewhere(snapshots, patches, works):
    """None is for a patch that only the server can refuse."""
    problems = rendered(snapshots={"backend": "s3", **snapshots}, patches=patches).problems
    assert [each.partition(":")[0] for each in problems] == (["substrate_snapshots.region"] if works is False else [])


def test_a_store_that_only_may_not_work_draws_a_warning():
    only_atelet = rendered(snapshots={"backend": "s3"}, patches=[container_patch(**REGION)])
    assert "Deployment ate-system/ate-api-server has no region" in str(only_atelet.warnings)
    assert "GCS with no credentials" in str(rendered().warnings)
    for result in (rendered(on_gke=True), rendered(snapshots={"secretName": "mine"})):
        assert "GCS" not in str(result.warnings)


@pytest.mark.parametrize(
    ("mounts", "expected"),
    [
        ([CACHE], [PLUGINS, STATE, CACHE]),
        ([{**STATE, "readOnly": True}, CACHE], [PLUGINS, {**STATE, "readOnly": True}, CACHE]),
        ([{"name": "other", "mountPath": "/state"}], [PLUGINS, {**STATE, "name": "other"}]),
        ([{"mountPath": "/state", "$patch": "delete"}, CACHE], [PLUGINS, CACHE]),
        ([CACHE, {"$patch": "replace"}], [CACHE]),
        # These named no path, and meant the same before.
        ([{"name": "state", "readOnly": True}], [PLUGINS, {**STATE, "readOnly": True}]),
        ([{"name": "state", "$patch": "delete"}], [PLUGINS]),
        ([], []),
    ],
)
def test_mounts_merge_by_their_path(mounts, expected):
    result = rendered(patches=[container_patch(volumeMounts=mounts)])
    assert container(result, "DaemonSet", "atelet")["volumeMounts"] == expected


def test_the_other_lists_merge_by_kubernetes_keys_or_as_before():
    def spread(skew, key="zone", otherwise="DoNotSchedule"):
        return {"maxSkew": skew, "topologyKey": key, "whenUnsatisfiable": otherwise}

    udp, tolerations = {"containerPort": 9090, "protocol": "UDP"}, [{"operator": "Exists"}]
    result = rendered(
        patches=[
            container_patch(ports=[{"containerPort": "9090", "name": "metrics"}, udp]),
            container_patch(ports=[{"name": "metrics", "containerPort": 9091}]),
            pod_patch(hostAliases=[{"ip": "10.0.0.1"}], topologySpreadConstraints=[spread(1)], tolerations=tolerations),
            pod_patch(hostAliases=[{"ip": "10.0.0.2"}], topologySpreadConstraints=[spread(2), spread(3, "rack")]),
            *(patch("Service", "api", metadata={"finalizers": [name]}) for name in ("a/a", "a/b")),
            patch("Service", "api", spec={"ports": [{"port": 80, "name": "b"}, {"port": 443, "name": "a"}]}),
            patch("ClusterRoleBinding", "atelet", subjects=[{"kind": "Group", "name": "more"}]),
        ]
    )
    pod, service = pod_spec(find(result, "DaemonSet", "atelet").body), find(result, "Service", "api").body
    assert pod["containers"][0]["ports"] == [{"containerPort": 9091, "hostPort": 9090, "name": "metrics"}, udp]
    assert pod["hostAliases"] == [{"ip": "10.0.0.1"}, {"ip": "10.0.0.2"}]
    assert (pod["topologySpreadConstraints"], pod["tolerations"]) == ([spread(2), spread(3, "rack")], tolerations)
    assert service["spec"]["ports"] == [{"port": 443, "name": "a"}, {"port": 80, "name": "b"}]
    assert service["metadata"]["finalizers"] == ["a/a", "a/b"]
    assert [each["name"] for each in find(result, "ClusterRoleBinding", "atelet").body["subjects"]] == [
        "atelet",
        "more",
    ]


@pytest.mark.parametrize(
    ("field", "given", "installed"),
    [("volumeMounts", [CACHE], [PLUGINS, CACHE]), ("ports", [{"containerPort": 1}], [{"containerPort": 1}])],
)
def test_what_an_earlier_release_made_of_a_patch_stays_until_the_patch_says_what_it_means(field, given, installed):
    def with_entries(entries, recorded=None):
        return rendered(on_gke=True, patches=[container_patch(**{field: entries})], installed=recorded)

    earlier = with_entries([*installed, {"$patch": "replace"}])
    recorded = on_record(earlier)
    kept = with_entries(given, recorded)
    assert kept.items == earlier.items != with_entries(given).items
    assert f"keeps its {field} as they are installed" in kept.warnings[0]
    explicit = with_entries([*given, {"$patch": "replace"}], recorded)
    assert container(explicit, "DaemonSet", "atelet")[field] == given
    assert "keeps its" not in str(explicit.warnings)
    assert explicit.merged_by_keys and not kept.merged_by_keys


MOVED = {"name": "state", "mountPath": "/moved"}


@pytest.mark.parametrize("change", [{"version": "next"}, {"snapshots": {"secretName": "mine"}}])
def test_a_released_patch_keeps_its_meaning_when_something_else_changes(change):
    earlier = rendered(patches=[container_patch(volumeMounts=[PLUGINS, MOVED, {"$patch": "replace"}])])
    result = rendered(patches=[container_patch(volumeMounts=[MOVED])], installed=on_record(earlier), **change)
    mounts = container(result, "DaemonSet", "atelet")["volumeMounts"]
    assert MOVED in mounts and STATE not in mounts
    assert "keeps its volumeMounts" in str(result.warnings)


def test_a_patch_that_was_never_installed_by_name_merges_by_keys_and_says_so_once():
    patches = [container_patch(volumeMounts=[MOVED])]
    for installed in (None, on_record(rendered())):
        result = rendered(on_gke=True, patches=patches, installed=installed)
        assert container(result, "DaemonSet", "atelet")["volumeMounts"] == [PLUGINS, STATE, MOVED]
        assert "Earlier releases merged them by name" in result.warnings[0]
    assert "Earlier releases" not in str(rendered(patches=patches, installed=on_record(result)).warnings)
