"""Status judges every object of the install, and says who changed it."""

import re

from tests.harness.cluster.processes import wait_for
from tests.harness.operations import call, succeeded

ONLY = {"components": ["objects"]}


def objects(install, variables=None, **options):
    report = succeeded(install.call("status_info", variables or {}, **ONLY, **options))
    found = {each["subject"]: each for each in report["components"] if each["name"] == "objects"}
    assert report["ready"] == (not any(each["wanted"] for each in found.values()))
    return report, found


def test_a_broken_object_is_named_and_an_unreadable_one_is_no_fault(installed, ansible, no_writes):
    kube = installed.kube
    report, found = objects(installed)
    (claim,) = found  # Nothing provisions volumes here.
    assert claim.startswith("PersistentVolumeClaim ate-system/")
    assert (report["version"], report["last_change"]["user"]) == ("v1", "tester")
    assert not objects(installed, {"agentinfra_skip_checks": ["substrate_database"]})[1][claim]["wanted"]

    kube("delete", "service/api", "clusterrolebinding/ate-controller")
    kube("scale", "deployment/atenet-router", "--replicas=0")
    kube.patch("secret", "actor-id-ca-certs", {"data": {"ca.crt": "eA=="}})
    with no_writes():
        report, found = objects(installed)
    assert {subject: each["state"] for subject, each in found.items() if subject != claim} == {
        "Service ate-system/api": "absent",
        "ClusterRoleBinding ate-controller": "absent",
        "Deployment ate-system/atenet-router": "failed",
        "Secret ate-system/actor-id-ca-certs": "failed",
    }
    assert "objects (Service ate-system/api) is absent" in report["msg"]

    kube("create", "role", "viewer", "--verb=get", "--resource=configmaps")
    kube("create", "rolebinding", "viewer", "--role=viewer", "--user=viewer")
    report, found = objects(installed, impersonate_user="viewer")
    assert found == {}
    assert "not judged, since this account may not read them" in report["warnings"][0]

    kube("scale", "deployment/ate-api-server", "--replicas=0")
    for name in ("ate-api-server", "atenet-router"):
        wait_for(f"{name} to have no pod", lambda name=name: not kube.get("deployment", name)["status"].get("replicas"))
    said = installed.call("status_info", {}, components=["api", "router"])["msg"]
    assert "ate-api-server) is failed: it is scaled to zero. site.yml scales it up again" in said
    (advice,) = re.findall("site.yml leaves its replicas alone, so run `kubectl (.*)`", said)
    kube(*advice.split())
    assert succeeded(installed.converge(awx_job_id=7))["changed"]
    report, found = objects(installed)
    assert (found.keys(), report["last_change"]["awx_job"]) == ({claim}, "7")
    with no_writes():
        assert not succeeded(installed.converge())["changed"]
        listing = ansible.run("status.yml")
    assert f"substrate: installed, version v1, last change {report['last_change']['time']} by tester" in listing.output
    kube("delete", "configmap", "agentinfra.substrate")
    assert call("platforms_info", installed.cluster)["substrate"]["state"] == "installed by another tool"
    succeeded(installed.converge())


def test_a_root_with_too_few_days_left_fails_it(installed):
    def roots(days):
        report = installed.call("status_info", {"agentinfra_min_days": days}, components=["keys"])
        failed = [each for each in report["components"] if each["state"] == "failed"]
        assert report["ready"] == (not failed)
        return [each["evidence"]["days_left"] for each in failed]

    assert (roots(364), roots(365)) == ([], [364] * 3)
