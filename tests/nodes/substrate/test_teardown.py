"""A teardown revokes every access, and a new install finds every record."""

import json

import yaml

from tests.harness.cluster.processes import wait_for
from tests.harness.kube import Kube, manifest
from tests.harness.operations import succeeded
from tests.harness.playbooks import ROOT
from tests.harness.substrate.install import is_ready
from tests.harness.substrate.kills import killed_until_done

NAMESPACES = ("ate-system", "podcertificate-controller-system", "workers")
CALL = """
import grpc, sys
address, token, roots = sys.argv[1:]
name = [("grpc.ssl_target_name_override", "api.ate-system.svc")]
channel = grpc.secure_channel(f"{address}:443", grpc.ssl_channel_credentials(roots.encode()), name)
call = channel.unary_unary("/ateapi.Control/ListAtespaces")
print(call.future(b"", timeout=3, metadata=[("authorization", f"Bearer {token}")]).code().name)
"""


def start_caller(site):
    """A pod of someone else's that holds a token. Returns a function that calls an address from it."""
    token = site.kube("create", "token", "ate-client", "--audience=api.ate-system.svc").strip()
    roots = "".join(bundle["spec"]["trustBundle"] for bundle in site.kube.get("clustertrustbundles")["items"])
    container = {"name": "main", "image": site.old["substrate_images"]["ateapi"], "command": ["sleep", "600"]}
    spec = {"containers": [{**container, "workingDir": "/opt/double"}], "terminationGracePeriodSeconds": 0}
    site.workers.create(manifest("Pod", "caller", spec=spec))
    wait_for("the caller", lambda: is_ready(site.workers.get("pod", "caller")))
    return lambda address: site.workers("exec", "caller", "--", "python3", "-c", CALL, address, token, roots).strip()


def may_read_secrets(site, account):
    spec = {
        "user": f"system:serviceaccount:ate-system:{account}",
        "resourceAttributes": {"resource": "secrets", "verb": "get"},
    }
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec}
    return json.loads(site.kube("create", "--output=json", "-f-", input=json.dumps(review)))["status"]["allowed"]


def copied_files(site):
    """As the runbook says, with an image that the test's nodes have."""
    reader = yaml.safe_load((ROOT / "examples/substrate/database-reader.yml").read_text())
    reader["spec"]["containers"][0]["image"] = site.old["substrate_images"]["postgres"]
    site.kube.create(reader)
    site.kube("wait", "--for=condition=Ready", "pod/database-reader")
    names = site.kube("exec", "database-reader", "--", "sh", "-c", "tar -C /data -c . | tar -t").split()
    site.kube("delete", "pod", "database-reader")
    return names


def test_a_teardown_and_an_install_that_are_killed_again_and_again_keep_the_actors(site):
    site.add_actors(asleep=("SUSPENDED", ""))
    result, kills = killed_until_done(lambda: succeeded(site.teardown()))
    assert any("DrainWorker" in write for write in kills)
    assert len(result["revoked"]) == 3
    assert site.kube.names("pods", "--all-namespaces") == {"postgres-0"}
    killed_until_done(lambda: succeeded(site.converge()), every=5)
    assert site.actors() == {"asleep": "SUSPENDED"}


def test_teardown_revokes_access_and_keeps_data(site, ansible, no_writes):
    site.add_actors(asleep=("SUSPENDED", ""), busy=("RUNNING", "node1"))
    snapshot = site.state_folder("node1") / "snapshot"
    snapshot.write_text("an actor's memory")
    places = [Kube(site.cluster, namespace) for namespace in NAMESPACES]
    for place in places:
        place.create(manifest("ConfigMap", "theirs", data={"a": "b"}))
    theirs = [place.get("configmap", "theirs") for place in places]
    call_api = start_caller(site)
    addresses = site.kube.get("pod", site.pod("ate-api-server"))["status"]["podIP"], "api.ate-system.svc.cluster.local"
    assert set(map(call_api, addresses)) == {"OK"}
    assert may_read_secrets(site, "ate-controller")

    parts = {**site.old, "agentinfra_teardown": ["registration", "substrate"], "registration_owner": "team-a"}
    with no_writes():
        assert "would crash billing/busy" in ansible.fail("teardown.yml", parts)
        site.suspend("busy")
        assert succeeded(site.teardown(check_mode=True))["changed"]
    played = ansible.run("teardown.yml", {**parts, "agentinfra_purge": True})

    assert set(map(call_api, addresses)) <= {"UNAVAILABLE", "DEADLINE_EXCEEDED"}
    assert not any(may_read_secrets(site, account) for account in ("ate-controller", "ate-api-server", "atelet"))
    assert site.kube.names("pods", "--all-namespaces") == {"postgres-0", "caller"}
    assert site.kube.names("secrets") == {"actor-id-ca-certs", "actor-id-ca-pool", "actor-id-jwt-pool"}
    assert [name.partition(":")[0] for name in site.kube.names("clustertrustbundles")] == ["kubernetes.io"]
    assert site.kube.names("sandboxconfigs") == {"gvisor-default"}
    assert site.node_versions() == {"node1": None, "node2": None}
    assert [place.get("configmap", "theirs") for place in places] == theirs
    assert snapshot.read_text() == "an actor's memory"
    for line in (
        "Revoked protocol access",
        "Revoked egress",
        "Revoked Secret access",
        "Kept the buckets s3://snapshots",
    ):
        assert line in played.text
    assert "Kept SandboxConfig gvisor-default: the retained templates billing/bot name it" in played.text
    assert "Kept PersistentVolumeClaim ate-system/data-postgres-0" in played.text
    with no_writes():
        assert not succeeded(site.teardown())["changed"]

    site.workers("delete", "pod", "caller")
    assert "once that stops it cannot start until site.yml runs again" in played.text
    assert "billing/asleep" in site.sql("SELECT key FROM records")
    site.kube("delete", "pod", "postgres-0")
    assert "./pg/PG_VERSION" in copied_files(site)
    assert not is_ready(site.kube.get("pod", "postgres-0"))

    succeeded(site.converge())
    assert site.actors() == {"asleep": "SUSPENDED", "busy": "SUSPENDED"}
    assert [template["metadata"]["name"] for template in site.api.records(kind="template")] == ["bot"]
