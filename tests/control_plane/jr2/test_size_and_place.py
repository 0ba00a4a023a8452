"""Sizes, placement and patches on a real API server, and the examples of their guide."""

import yaml

from tests.harness.cluster.processes import wait_for
from tests.harness.jr2.instance import HARNESS, NO_PARTS, Instance, changes
from tests.harness.kube import Kube, manifest
from tests.harness.operations import failure, succeeded
from tests.harness.playbooks import ROOT

EXAMPLES = ROOT / "examples" / "jr2"
ORCHESTRATOR, EFFECTOR, OPERATOR = "jr2-orchestrator", "jr2-instance-effector", "jr2-controller-manager"


def labelled(kind, team, **target):
    return {"target": {"kind": kind, **target}, "patch": {"metadata": {"labels": {"team": team}}}}


def test_the_examples_converge_and_taking_them_away_gives_upstreams_pods_again(instance, ansible, kube, no_writes):
    instance.variables["jr2_operator_manage"] = False
    access = succeeded(instance.converge())["orchestrator"]
    upstreams = instance.templates()
    variables, patches = dict(instance.variables), []
    for name in ("size-and-place", "cost-labels", "service-mesh", "http-proxy"):
        example = yaml.safe_load((EXAMPLES / f"{name}.yml").read_text())
        patches += example.pop("jr2_patches", [])
        variables |= {**example, "jr2_patches": patches}
    ansible.run("site.yml", variables)
    with no_writes():
        rerun = ansible.run("site.yml", variables)
    assert (rerun.changed, rerun.last["orchestrator"]) == (0, access)

    pods = instance.templates()
    assert {pod["metadata"]["labels"]["cost-center"] for pod in pods.values()} == {"4711"}
    assert kube.get("pvc", "jr2-state")["metadata"]["labels"]["team"] == "support"
    assert pods[ORCHESTRATOR]["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "1", "memory": "2Gi"}
    assert pods[HARNESS]["spec"]["nodeSelector"] == {"pool": "agents"}
    assert "proxy.istio.io/config" in pods[ORCHESTRATOR]["metadata"]["annotations"]
    assert {"JR2_EFFECTOR_KEY", "HTTPS_PROXY"} < {
        each["name"] for each in pods[EFFECTOR]["spec"]["containers"][0]["env"]
    }

    kube("apply", f"--filename={EXAMPLES / 'ingress.yml'}")
    backend = kube.get("ingress", ORCHESTRATOR)["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]
    (port,) = kube.get("service", access["service"])["spec"]["ports"]
    assert backend == {"name": access["service"], "port": {"number": port["port"]}}
    assert access["url"] == f"http://{backend['name']}.{kube.namespace}.svc:{port['port']}"
    assert kube.secret(access["token_from"]["name"])[access["token_from"]["key"]] not in rerun.output

    succeeded(instance.converge())
    assert instance.templates() == upstreams
    assert kube.names("pvc,service,deployment", "--selector=team") == set()


def test_a_label_that_a_key_was_made_with_goes_with_its_patch(instance, kube, no_writes):
    succeeded(instance.step("held_pki", jr2_patches=[labelled("Secret", "a")]))
    assert kube.names("secret", "--selector=team") == {"jr2-instance", "jr2-held-ca", "jr2-held-tls"}
    keys = instance.keys()
    succeeded(instance.step("held_pki"))
    assert (kube.names("secret", "--selector=team"), instance.keys()) == (set(), keys)
    with no_writes():
        succeeded(instance.step("held_pki"))


def test_a_quantity_is_unchanged_however_it_is_spelled(instance, no_writes):
    instance.variables.update(NO_PARTS)

    def sized(request, limit, memory):
        main = {"name": "orchestrator", "resources": {"limits": {"cpu": limit}}}
        patch = {"spec": {"template": {"spec": {"containers": [main]}}}}
        return {
            "jr2_resources": {"orchestrator": {"requests": {"cpu": request, "memory": memory}}},
            "jr2_patches": [{"target": {"kind": "Deployment", "name": ORCHESTRATOR}, "patch": patch}],
        }

    succeeded(instance.converge(**sized(0.5, 1, "1024Mi")))
    with no_writes():
        for spelling in ((0.5, 1, "1024Mi"), ("500m", "1000m", "1Gi"), (".5", 1.0, "1.0Gi")):
            assert not succeeded(instance.converge(**sized(*spelling)))["any_changed"]
        assert "less than or equal to memory limit of 1Gi" in failure(instance.converge(**sized(1, 1, "2Gi")))


def test_a_patch_is_judged_over_the_whole_instance_by_a_layer_that_runs_alone(instance, no_writes):
    of_others = [labelled("StatefulSet", "a"), labelled("Deployment", "a", name=OPERATOR), labelled("Pod", "a")]
    succeeded(instance.step("priority_classes", jr2_patches=of_others))
    wrong = [
        labelled("Deployment", "a", name="jr2-orchestratr"),
        labelled("Service", "a", namespace="elsewhere"),
        {"target": {"kind": "StatefulSet"}, "patch": {"metadata": {"name": "mine"}}},
    ]
    with no_writes():
        for result in (instance.step("held_pki", jr2_patches=wrong), instance.converge(jr2_patches=wrong)):
            assert failure(result).splitlines() == [
                "jr2_patches does not fit the Instance, so nothing was changed:",
                "- jr2_patches[0]: matches no object; did you mean jr2-orchestrator?",
                "- jr2_patches[1]: matches no object; no Service is in the namespace elsewhere",
                "- jr2_patches[2]: cannot change an object's kind, name or namespace",
            ]
        assert "[0]: matches no object" in failure(instance.converge(jr2_patches=of_others, **NO_PARTS))


def test_only_its_owner_patches_the_operator_and_no_other_instance_undoes_that(empty_cluster, instance, no_writes):
    system, second = Kube(empty_cluster, "jr2-system"), Instance(empty_cluster, Kube(empty_cluster, "second"))
    for each in (instance, second):
        succeeded(each.converge(**NO_PARTS))
        each.variables.update(NO_PARTS)

    def of_team(team):
        return system.names("deployment,serviceaccount", f"--selector=team={team}")

    theirs = [labelled("Deployment", "b"), labelled("ServiceAccount", "b")]
    result = second.converge(jr2_patches=theirs)
    assert changes(result).keys() == {f"Deployment/{ORCHESTRATOR}", f"ServiceAccount/{ORCHESTRATOR}"}
    assert "operator" not in result["warnings"]
    # A mark left on the operator's Deployment would let the next run's patches through.
    assert changes(second.converge(jr2_patches=theirs[1:])).keys() == {f"Deployment/{ORCHESTRATOR}"}
    succeeded(second.converge(jr2_patches=theirs))

    ours = [labelled("Deployment", "a"), labelled("ServiceAccount", "a")]
    assert {f"Deployment/{OPERATOR}", f"ServiceAccount/{OPERATOR}"} < changes(
        instance.converge(jr2_patches=ours)
    ).keys()
    with no_writes():
        assert not succeeded(instance.converge(jr2_patches=ours))["any_changed"]
        result = second.converge(jr2_patches=[*theirs, labelled("Deployment", "b", name=OPERATOR)])
    assert "so it does not get jr2_patches[2]." in result["warnings"]
    succeeded(second.converge())
    assert (of_team("a"), of_team("b")) == ({OPERATOR}, set())
    succeeded(instance.converge())
    assert of_team("a") == set()
    assert "agentinfra.kube/patched" not in system.get("deployment", OPERATOR)["metadata"]["annotations"]


def test_a_check_pod_is_admitted_under_a_quota_that_the_harness_meets(instance, kube):
    kube.make_namespace(**{"jr2.dev/instance": kube.namespace})
    kube.create(manifest("ResourceQuota", "cpu", spec={"hard": {"limits.cpu": "8"}}))
    wait_for("the quota to count", lambda: kube.get("resourcequota", "cpu")["status"].get("used"))
    succeeded(instance.step("priority_classes"))
    instance.variables.update(agentinfra_wait=True, agentinfra_timeout=1, jr2_workspaces=[])
    assert "must specify limits.cpu for: check,custodian" in failure(instance.step("provider_preflight"))
    custodian = {"initContainers": [{"name": "custodian", "resources": {"limits": {"cpu": "200m"}}}]}
    sized = {
        "jr2_resources": {"instance_harness": {"limits": {"cpu": 1}}},
        "jr2_patches": [{"target": {"kind": "StatefulSet"}, "patch": {"spec": {"template": {"spec": custodian}}}}],
    }
    assert "the check did not start" in failure(instance.step("provider_preflight", **sized))
