"""Sizes, placement, images and patches, from the variables to the objects."""

import json

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2 import kit_push
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.render import check_pod
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.render.patching import with_patches
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.checks import takes

from tests.harness.jr2.instance import ALL_PARTS, HARNESS
from tests.harness.operations import call
from tests.unit.jr2_samples import context, rendered, request

ORCHESTRATOR, EFFECTOR, CACHE = "jr2-orchestrator", "jr2-instance-effector", "jr2-repo-cache"
KEYS = {"jr2-instance": {"JR2_SIGNING_KEY": "a" * 44, "JR2_INSTANCE_TOKEN": "i", "JR2_PUBLISH_TOKEN": "p"}}
DIGEST = f"sha256:{'a' * 64}"
ZONE = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}]}
IN_ZONE = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": ZONE}}


def prepared(**variables):
    return context(KEYS, **{**ALL_PARTS, **variables})


def objects(given):
    layers = ("instance", "orchestrator", "instance_harness", "effector")
    return {name: with_patches(given, body) for layer in layers for name, body in rendered(layer, given).items()}


def pods(**variables):
    bodies = objects(prepared(**variables)).values()
    return {body["metadata"]["name"]: body["spec"]["template"] for body in bodies if "template" in body.get("spec", {})}


def checks(**variables):
    """The objects of the Workspace's check, and then of the Harness's."""
    given = prepared(**variables)
    return [check_pod.render_check(given, check, "run", 0, "token") for check in check_pod.checks(given)]


def patch(kind, name="", **fields):
    return {"target": {"kind": kind, **({"name": name} if name else {})}, "patch": fields}


def in_pod(metadata=None, **spec):
    return {"spec": {"template": {"spec": spec, "metadata": metadata or {}}}}


def test_resources_override_amount_by_amount_and_only_in_the_main_container():
    sizes = {
        "instance_harness": {"requests": {"cpu": 0.5}, "limits": {"cpu": 2}},
        "repo_cache": {"limits": {"memory": None}},
        "effector": {"limits": {}},
    }
    plain, sized = pods(), pods(jr2_resources=json.dumps(sizes))
    assert sized[HARNESS]["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "0.5", "memory": "1Gi"},
        "limits": {"cpu": "2", "memory": "1Gi"},
    }
    assert sized[HARNESS]["spec"]["initContainers"] == plain[HARNESS]["spec"]["initContainers"]
    assert sized[CACHE]["spec"]["containers"][0]["resources"]["limits"] == {}
    assert (sized[ORCHESTRATOR], sized[EFFECTOR]) == (plain[ORCHESTRATOR], plain[EFFECTOR])


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"jr2_resources": {"harnes": {"limits": {}}}}, "jr2_resources.harnes: is not a known key"),
        ({"jr2_resources": {"effector": {"cpu": 1}}}, "jr2_resources.effector.cpu: is not a known key"),
        ({"jr2_resources": {"effector": {"limits": {"memory": "1GB"}}}}, "memory: must be a quantity such as 512Mi"),
        ({"jr2_resources": {"effector": {"limits": {"memory": "512m"}}}}, "memory: is less than a megabyte"),
        ({"jr2_resources": {"effector": {"limits": {"memory": 512}}}}, "memory: is less than a megabyte"),
        ({"jr2_resources": {"effector": {"limits": {"cpu": "0,5"}}}}, "cpu: must be a quantity such as 500m"),
        ({"jr2_placement": {"node_selector": {"a": "b"}}}, "did you mean nodeSelector?"),
        (
            {"jr2_placement": json.dumps({"affinity": IN_ZONE}).replace('["a"]', '"a"')},
            "matchExpressions[0].values: must be a list",
        ),
        ({"jr2_kit_images": {"orchestrator": f"a.example/jr2-orchestrator:0.6.0@{DIGEST}"}}, "is tagged as jr2 0.6.0"),
        ({"jr2_kit_images": {"harness": "localhost:5000/harness"}}, "must be a whole reference"),
        ({"jr2_kit_images": {"harness": DIGEST}}, "must be a whole reference"),
        ({"jr2_patches": [{"target": {"kind": "Service", "name": ""}, "patch": {}}]}, "target.name: is empty"),
        ({"jr2_patches": [patch("Secret", stringData={"a": "canary"})]}, "can change only a Secret's metadata"),
        ({"jr2_patches": [patch("PriorityClass", value=1)]}, "cannot be a PriorityClass"),
        ({"jr2_patches": [patch("Namespace", metadata={})]}, "jr2_namespace_labels"),
    ],
)
def test_a_mistake_is_named(variables, said):
    with pytest.raises(Failure) as refusal:
        request(**variables)
    assert said in str(refusal.value)
    assert "canary" not in str(refusal.value)


def test_the_repo_cache_and_each_check_follow_the_pods_that_they_serve():
    beside = {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}
    own = {"nodeSelector": {"pool": "own"}, "tolerations": [{"operator": "Exists"}], "affinity": IN_ZONE}
    asked = {**own, "affinity": {**IN_ZONE, "podAffinity": beside}}

    def placement(pod):
        return {key: pod["spec"][key] for key in own if key in pod["spec"]}

    for sandbox in ({}, {"nodeSelector": {"pool": "sandboxes"}}):
        variables = {"jr2_placement": asked, "jr2_sandbox": sandbox}
        found = {name: placement(pod) for name, pod in pods(**variables).items()}
        assert found == {ORCHESTRATOR: asked, HARNESS: asked, EFFECTOR: asked, CACHE: sandbox}
        assert [placement(bodies[-1]) for bodies in checks(**variables)] == [sandbox, own]
    assert len(checks()) == 1


def test_the_harnesss_check_gets_what_patches_give_the_harness_and_keeps_its_own_copies():
    theirs = {"configMapRef": {"name": "theirs"}}
    main = {
        "name": "harness",
        "env": [{"name": "TZ", "value": "UTC"}],
        "envFrom": [{"secretRef": {"name": "jr2-harness-env"}}, theirs],
        "readinessProbe": {"periodSeconds": 9},
    }
    volumes = [{"name": "custodian-values", "projected": {"defaultMode": 0o400}}, {"name": "more", "emptyDir": {}}]
    aliases = [{"ip": "192.0.2.1", "hostnames": ["api.anthropic.com"]}]
    patches = [
        patch("StatefulSet", **in_pod({"labels": {"a": "b"}}, containers=[main], volumes=volumes, hostAliases=aliases)),
        patch("Pod", metadata={"annotations": {"c": "d"}}),
        patch("ConfigMap", "jr2-harness", data={"harness.json": '{"catalog": {}}'}),
        patch("Secret", metadata={"labels": {"e": "f"}}),
    ]
    (*_, of_sandboxes), (files, _, secret, *_, pod) = checks(jr2_patches=patches)
    (check,), name = pod["spec"]["containers"], pod["metadata"]["name"]
    assert (pod["metadata"]["labels"]["a"], pod["spec"]["hostAliases"]) == ("b", aliases)
    assert (check["env"][-1], "readinessProbe" in check) == (main["env"][0], False)
    assert check["envFrom"] == [{"secretRef": {"name": f"{name}-env"}}, theirs]
    assert pod["spec"]["volumes"] == [*of_sandboxes["spec"]["volumes"], volumes[1]]
    assert "hostAliases" not in of_sandboxes["spec"]
    assert pod["metadata"]["annotations"] == of_sandboxes["metadata"]["annotations"] == {"c": "d"}
    assert (files["data"]["harness.json"], secret["metadata"]["labels"]["e"]) == ('{"catalog": {}}', "f")
    digests = {check_pod.digest(prepared(jr2_patches=each)) for each in ([], *([one] for one in patches[:3]))}
    assert len(digests) == 4


def test_a_check_states_each_amount_that_the_harness_does_and_is_never_larger():
    sizes = {"instance_harness": {"requests": {"cpu": "50m"}, "limits": {"cpu": "80m", "memory": "8Gi", "a.b/gpu": 1}}}
    ((*_, pod),) = checks(jr2_resources=sizes)
    assert pod["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "50m", "memory": "512Mi"},
        "limits": {"cpu": "80m", "memory": "512Mi"},
    }
    assert check_pod.digest(prepared(jr2_resources=sizes)) == check_pod.digest(prepared())


def test_a_check_asks_for_no_more_than_the_limit_that_it_takes():
    ((*_, pod),) = checks(jr2_resources={"instance_harness": {"requests": {"cpu": None}, "limits": {"cpu": "50m"}}})
    assert [side["cpu"] for side in pod["spec"]["containers"][0]["resources"].values()] == ["50m", "50m"]


def test_the_harnesss_check_loses_what_a_patch_takes_from_the_harness():
    main = {"name": "harness", "securityContext": {"seccompProfile": None}}
    removals = in_pod(securityContext={"fsGroup": None}, priorityClassName=None, containers=[main])
    (*_, of_sandboxes), (*_, pod) = checks(jr2_patches=[patch("StatefulSet", **removals)])

    def has(spec):
        own = spec["containers"][0]["securityContext"]
        return {"fsGroup" in spec["securityContext"], "priorityClassName" in spec, "seccompProfile" in own}

    assert (has(of_sandboxes["spec"]), has(pod["spec"])) == ({True}, {False})


@pytest.mark.parametrize(
    "spec",
    [
        {"volumes": {"name": "a"}},
        {"volumes": [{"name": "a", "secret": "mine"}]},
        {"volumes": [{"name": "a", "configMap": {"name": "mine", "items": ["a", {"path": "b"}]}}]},
        {"volumes": [{"name": "a", "projected": {"sources": {"secret": {"name": "mine"}}}}]},
        {"containers": [{"name": "harness", "env": [{"name": "A", "valueFrom": {"secretKeyRef": "mine"}}]}]},
    ],
)
def test_a_patch_of_the_wrong_shape_gets_as_far_as_the_api_server_which_names_the_field(spec):
    patches = [patch("StatefulSet", **in_pod(**spec)), patch("ConfigMap", metadata={"labels": {"a": "b"}})]
    assert pods(jr2_patches=patches)[HARNESS]["spec"] != pods()[HARNESS]["spec"]
    assert len(checks(jr2_patches=patches)) >= 1


def test_an_init_container_needs_a_name():
    given = prepared(jr2_patches=[patch("StatefulSet", **in_pod(initContainers=[{"image": "a"}]))])
    objects(given)
    assert given.problems == ["jr2_patches[0]: each entry of initContainers needs a name"]


def test_kit_images_reach_every_pod_and_new_sandboxes():
    images = {part: f"own.example/{part}@{DIGEST}" for part in ("orchestrator", "harness", "operator")}
    variables = {"jr2_kit_images": images, "jr2_kit_registry": "mirror.example"}
    assert {name: pod["spec"]["containers"][0]["image"] for name, pod in pods(**variables).items()} == {
        ORCHESTRATOR: images["orchestrator"],
        HARNESS: images["harness"],
        EFFECTOR: images["harness"],
        CACHE: images["operator"],
    }
    assert checks(**variables)[0][-1]["spec"]["containers"][0]["image"] == images["harness"]
    record = json.loads(objects(prepared(**variables))["ConfigMap/jr2-images"]["data"]["images.json"])
    assert images.items() <= record.items()
    assert record["custodian"].startswith("mirror.example/")


def test_the_mirror_never_writes_to_a_chosen_image_and_names_one_that_it_does_not_serve(monkeypatch):
    def mirror(pairs, **_):
        return [{"target": target, "digest": DIGEST, "outcome": "unchanged"} for _, target in pairs]

    monkeypatch.setattr(kit_push, "mirror_images", mirror)
    images = {"harness": "m.example/jr2-harness:0.5.1-own", "operator": f"m.example/jr2-operator@{DIGEST}"}
    result = call("jr2_kit_push", variables={"jr2_kit_registry": "m.example", "jr2_kit_images": images})
    assert not {each["target"] for each in result["copies"]} & set(images.values())
    (warning,) = result["warnings"]
    assert warning.startswith("jr2_kit_images.harness is m.example/jr2-harness:0.5.1-own, which this does not copy")


def test_a_patch_with_no_name_labels_every_object_of_its_kind_and_changes_nothing_else():
    plain = prepared()
    before = objects(plain)
    kinds = {body["kind"] for body in before.values()} - {"Namespace"}
    given = prepared(jr2_patches=[patch(kind, metadata={"labels": {"team": "a"}}) for kind in kinds])
    given.pki = plain.pki
    after = objects(given)
    assert {body["kind"] for body in after.values() if body["metadata"]["labels"].pop("team", "")} == kinds
    assert (after, given.problems, given.warnings) == (before, [], [])


def main_container(name, **fields):
    return in_pod(containers=[{"name": name, **fields}])


@pytest.mark.parametrize(
    ("kind", "name", "fields", "said"),
    [
        ("Service", "", {"metadata": {"name": "other"}}, "an object's kind, name or namespace"),
        ("Service", "", {"metadata": {"namespace": None}}, "an object's kind, name or namespace"),
        ("Service", "", {"spec": {"selector": {"a": "b"}}}, "spec.selector"),
        ("Service", "", {"spec": {"ports": [{"port": 80}, {"$patch": "replace"}]}}, "the port"),
        ("Secret", "", {"metadata": {"labels": {"jr2.dev/instance": "other"}}}, "the label jr2.dev/instance"),
        ("Secret", "", {"metadata": {"labels": None}}, "the label app.kubernetes.io/managed-by"),
        ("Secret", "", {"metadata": {"annotations": {"agentinfra.kube/token-rotation": "1"}}}, "the annotation"),
        ("Secret", "", {"metadata": {"annotations": {"meta.helm.sh/release-name": "a"}}}, "the owner"),
        ("Secret", "", {"metadata": {"ownerReferences": [{"uid": "1"}]}}, "metadata.ownerReferences"),
        ("NetworkPolicy", "", {"spec": {"podSelector": {"matchLabels": {"a": "b"}}}}, "spec.podSelector"),
        ("ConfigMap", "", {"immutable": True}, "immutable"),
        ("ConfigMap", "jr2-images", {"data": {"images.json": "{}"}}, "data of"),
        ("Deployment", "", in_pod({"labels": {"app": "mine"}}), "the label app"),
        ("Deployment", "", in_pod({"labels": {"sandbox.jr2.dev/name": "a"}}), "the label sandbox.jr2.dev/name"),
        ("Deployment", "", in_pod({"annotations": None}), "the annotation jr2.dev/secret-digest"),
        ("Deployment", "", {"spec": {"template": "text"}}, "the label app"),
        ("Deployment", ORCHESTRATOR, {"spec": {"replicas": 2}}, "spec.replicas"),
        ("Deployment", ORCHESTRATOR, {"spec": {"strategy": {"type": "RollingUpdate"}}}, "spec.strategy"),
        ("Deployment", ORCHESTRATOR, in_pod(volumes=[{"name": "state", "$patch": "delete"}]), "the volume"),
        ("Deployment", ORCHESTRATOR, main_container("orchestrator", volumeMounts=[]), "the mount /instance/.jr2"),
        ("Deployment", ORCHESTRATOR, main_container("orchestrator", image="a:0.6.0"), "the image of orchestrator"),
        ("Deployment", ORCHESTRATOR, main_container("orchestrator", envFrom=[{"prefix": "a"}]), "what orchestrator"),
        ("StatefulSet", "", main_container("harness", env=[{"name": "HTTPS_PROXY", "value": "a"}]), "the variable"),
        ("StatefulSet", "", {"spec": {"persistentVolumeClaimRetentionPolicy": None}}, "spec.persistentVolume"),
    ],
)
def test_a_patch_that_would_break_the_instance_is_refused(kind, name, fields, said):
    given = prepared(jr2_patches=[patch(kind, name, **fields)])
    objects(given)
    assert any(problem.startswith(f"jr2_patches[0]: cannot change {said}") for problem in given.problems)


@pytest.mark.parametrize(
    ("name", "key", "readers"),
    [
        ("jr2-held-custodian", "envoy.json", {HARNESS}),
        ("jr2-harness", "harness.json", {HARNESS}),
        ("jr2-held", "program.lua", {HARNESS, ORCHESTRATOR}),
        ("jr2-held", "other", {ORCHESTRATOR}),
    ],
)
def test_a_patched_config_map_rolls_the_pods_that_read_it(name, key, readers):
    def templates(*texts):
        found = pods(jr2_patches=[patch("ConfigMap", name, data={key: text}) for text in texts])
        found[HARNESS]["metadata"]["annotations"].pop("jr2.dev/held-digest")  # Each rendering draws a CA.
        return found

    plain, first, second = templates(), templates("a"), templates("b")
    for one, other in ((plain, first), (first, second)):
        assert {name for name in one if one[name] != other[name]} == readers


@pytest.mark.parametrize(
    ("operator", "key", "values", "fits"),
    [
        ("In", "zone", ["a"], True),
        ("In", "zone", ["b"], False),
        ("NotIn", "zone", ["a"], False),
        ("NotIn", "other", ["a"], True),
        ("Exists", "other", [], False),
        ("DoesNotExist", "other", [], True),
        ("Gt", "cores", ["4"], True),
        ("Lt", "cores", ["4"], False),
    ],
)
def test_a_node_is_judged_by_the_required_affinity(operator, key, values, fits):
    node = {"metadata": {"name": "n", "labels": {"zone": "a", "cores": "16"}}}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": operator, "values": values}]}]}
    assert (
        takes(node, {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}}) == fits
    )
