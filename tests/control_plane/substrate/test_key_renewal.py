"""A key renewal with waits off, where the test plays the signer and the kubelets, and is slow about it."""

import base64
import contextlib
import json
import uuid
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.live import keys
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.steps.run import Run
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.stored.release import pack, unpack

from tests.harness.kube import manifest
from tests.harness.operations import consent_to, failure, outcomes, succeeded
from tests.harness.substrate import key_pools
from tests.harness.substrate.key_pools import CA_POOLS, SIGNERS
from tests.harness.substrate.kills import killed_until_done

SIGNER = "podcertificate-controller"
# Who trusts whose roots. The database cannot be asked to reload here, so it must be restarted.
READERS = {
    "ate-api-server": tuple(SIGNERS),
    "postgres": ("pod-identity-ca-pool",),
    "atenet-egress": tuple(CA_POOLS),
}


class Pods:
    """A stand-in pod on a node for some workloads. Each knows the roots that were there when it started."""

    def __init__(self, install):
        self._install, self._kube = install, install.kube
        self._templates, self._bundles, self.trusted, self.starts = {}, {}, {}, []

    def roll(self):
        """Replaces the pods whose template has changed."""
        found = self._kube.get("deployments,statefulsets", "--all-namespaces")["items"]
        workloads = {each["metadata"]["name"]: each for each in found}
        for name in (SIGNER, *READERS):
            if self._templates.get(name) != workloads[name]["spec"]["template"]:
                self._start(name, workloads[name])

    def remove(self, selector="stand-in", namespaces=()):
        for namespace in namespaces or set(CA_POOLS.values()):
            self._install.cluster.kubectl("delete", "pods", "-n", namespace, "--force", f"--selector={selector}")

    def _start(self, name, workload):
        template = self._templates[name] = workload["spec"]["template"]
        self.remove(f"stand-in={name}", [workload["metadata"]["namespace"]])
        metadata = {**template["metadata"], "name": f"{name}-{uuid.uuid4().hex[:8]}x"}
        metadata |= {"namespace": workload["metadata"]["namespace"], "labels": {**metadata["labels"], "stand-in": name}}
        spec = {**template["spec"], "nodeName": "node1"}
        spec["volumes"] = [*spec["volumes"], {"name": "data", "emptyDir": {}}]
        self._kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        self.starts.append(name)
        if name == SIGNER:
            self.publish()
        else:
            self.trusted[name] = "".join([*self._bundles.values(), self._kube.secret("actor-id-ca-certs")["ca.crt"]])

    def publish(self):
        roots = key_pools.all_roots(self._install)
        self._bundles = {signer: "".join(roots[name]) for name, signer in SIGNERS.items()}
        bundles = (
            manifest(
                "ClusterTrustBundle",
                f"{signer.replace('/', ':')}:primary-bundle",
                "certificates.k8s.io/v1beta1",
                {"podcert.ate.dev/canarying": "live"},
                spec={"signerName": signer, "trustBundle": text},
            )
            for signer, text in self._bundles.items()
        )
        self._kube.apply(*bundles)


@pytest.fixture
def pods(installed):
    pods = Pods(installed)
    pods.roll()
    yield pods
    pods.remove()
    installed.cluster.kubectl("delete", "clustertrustbundles", "--selector=podcert.ate.dev/canarying=live")


def test_a_renewal_killed_after_each_write_is_finished_and_never_signs_too_early(installed, pods, no_writes):
    old, digests = key_pools.all_roots(installed), key_pools.config_digests(installed)
    backup = key_pools.pools(installed)
    record = installed.kube.get("configmap", "agentinfra.substrate")["data"]
    variables = {**installed.old, "substrate_key_rotation": "2027"}

    def check_trust():
        secrets = key_pools.pools(installed)
        for reader, names in READERS.items():
            assert all(key_pools.roots(secrets[name])[0] in pods.trusted[reader] for name in names)
        return secrets

    def step():
        """The steps of the pools, once a run finds nothing to write."""
        succeeded(killed_until_done(lambda: installed.call("converge", variables), between=check_trust)[0])
        secrets = check_trust()
        pods.roll()
        return {key_pools.renewal(secret).get("step") for secret in secrets.values()}

    def run_until(wanted):
        assert any(step() == {wanted} for _ in range(40))

    with no_writes():
        checked = installed.converge(check_mode=True, substrate_key_rotation="2027")
    assert {name for name, outcome in outcomes(checked).items() if outcome == "updated"} == {
        f"Secret/{name}" for name in CA_POOLS
    }
    pods.starts.clear()
    run_until("signing")
    both = key_pools.all_roots(installed)
    assert {name: roots[1:] for name, roots in both.items()} == old
    assert sorted(pods.starts) == sorted([SIGNER, SIGNER, *READERS])

    del variables["substrate_key_rotation"]  # A renewal that has begun goes on without it.
    key_pools.let_hours_pass(installed, 24)
    assert step() == {"signing"}
    key_pools.let_hours_pass(installed, 2)
    run_until(None)
    assert key_pools.all_roots(installed) == {name: roots[:1] for name, roots in both.items()}
    with no_writes():
        for value in ("2027", None):
            assert not succeeded(installed.converge(substrate_key_rotation=value))["changed"]
    # So a rollback, which applies the templates on record, finds them as they are.
    assert key_pools.config_digests(installed) == digests
    assert installed.kube.get("configmap", "agentinfra.substrate")["data"] == record

    # The backup gives the digests of before, and a signer that reloads its pools leaves no trace in the bundles.
    for name, secret in backup.items():
        key_pools.patch(installed, name, {"data": secret["data"]})
    pods.publish()
    pods.starts.clear()
    succeeded(killed_until_done(installed.converge, every=3)[0])
    pods.roll()
    assert pods.starts == [SIGNER, *READERS]
    with no_writes():
        succeeded(installed.converge())


@pytest.mark.parametrize("signer_reloads", [True, False])
def test_a_pool_that_is_replaced_by_hand_restarts_the_database_once(installed, pods, no_writes, signer_reloads):
    ref, before = keys.SIGNER_POOLS[SIGNERS["pod-identity-ca-pool"]], key_pools.config_digests(installed)
    own = {"data": keys.ca_pool(ref, datetime.now(UTC))["data"], "metadata": {"annotations": None}}
    key_pools.patch(installed, ref.name, own)
    if signer_reloads:
        pods.publish()
    else:  # Only the bundle can tell.
        installed.cluster.kubectl("delete", "deployment", SIGNER, "--namespace", ref.namespace)
    with no_writes():
        assert outcomes(installed.converge(check_mode=True))[f"Secret/{ref.name}"] == "updated"
    succeeded(installed.converge())
    assert key_pools.config_digests(installed)["postgres"] != before["postgres"]
    pods.roll()
    with no_writes():
        succeeded(installed.converge())


def test_a_pool_that_is_replaced_after_a_teardown_restarts_the_retained_database(installed, pods):
    ref, before = keys.SIGNER_POOLS[SIGNERS["pod-identity-ca-pool"]], key_pools.config_digests(installed)
    succeeded(installed.teardown())
    own = {"data": keys.ca_pool(ref, datetime.now(UTC))["data"], "metadata": {"annotations": None}}
    key_pools.patch(installed, ref.name, own)
    succeeded(installed.converge())
    assert key_pools.config_digests(installed)["postgres"] != before["postgres"]
    pods.roll()


def stored_notes(install, **changes):
    inventory = json.loads(install.kube.get("configmap", "agentinfra.substrate")["data"]["inventory.json"])
    if changes:
        inventory["notes"] |= changes
        patch = json.dumps({"data": {"inventory.json": json.dumps(inventory)}})
        install.kube("patch", "configmap", "agentinfra.substrate", "--type=merge", "-p", patch)
    return inventory["notes"]


def test_a_renewal_after_an_upgrade_changes_no_template_of_the_version_before(installed):
    digests, notes = key_pools.config_digests(installed), stored_notes(installed)
    # No move can run here. An upgrade leaves the earlier version on record, and a rollback makes it the only one.
    (release,) = unpack(notes["releases"])["releases"]
    releases = {**unpack(notes["releases"]), "releases": [{**release, "version": "v0"}, release]}
    state = {**json.loads(notes["state"]), "previous": "v0"}
    stored_notes(installed, releases=pack(releases), state=json.dumps(state))
    succeeded(installed.converge(substrate_telemetry_endpoint="http://collector:4317", substrate_key_rotation="up"))
    assert key_pools.config_digests(installed)["ate-controller"] != digests["ate-controller"]
    stored_notes(installed, **notes)
    succeeded(installed.converge())
    assert key_pools.config_digests(installed) == digests


def test_the_api_is_not_restarted_while_an_actor_is_in_flight(installed, pods, monkeypatch):
    worker = manifest("Pod", "worker", labels={"ate.dev/worker-pool": "general", "stand-in": "worker"})
    installed.kube.create({**worker, "spec": {"nodeName": "node1", "containers": [{"name": "w", "image": "w"}]}})
    actor = SimpleNamespace(name="billing/bot", state="SUSPENDING")
    api = SimpleNamespace(actors=lambda *_: [actor], require=lambda *_: None, workers=lambda *_: [])
    monkeypatch.setattr(Run, "substrate", lambda _run: contextlib.nullcontext(api))

    def is_held():
        warnings = succeeded(installed.converge(substrate_key_rotation="up"))["warnings"]
        pods.roll()
        return any("billing/bot (SUSPENDING)" in line for line in warnings)

    pods.starts.clear()
    assert any(is_held() or "ate-api-server" in pods.starts for _ in range(40))
    assert "ate-api-server" not in pods.starts
    actor.state = "RUNNING"
    assert not is_held()
    assert "ate-api-server" in pods.starts


def test_a_new_pool_takes_the_value_and_a_pool_that_changes_under_a_run_is_read_again(installed, proxy):
    for name, namespace in CA_POOLS.items():
        installed.cluster.kubectl("delete", "secret", name, "--namespace", namespace)
    succeeded(installed.converge(substrate_key_rotation="first"))
    assert {len(roots) for roots in key_pools.all_roots(installed).values()} == {1}

    name, edits = "service-dns-ca-pool", ["by hand"]

    def edit_first(request):
        if request.writes and f"/secrets/{name}" in request.path and edits:
            pool = {**key_pools.content(key_pools.pools(installed)[name]), "Note": edits.pop()}
            key_pools.patch(installed, name, {"stringData": {"pool": json.dumps(pool)}})

    proxy.fault = edit_first
    variables = {**installed.old, "substrate_key_rotation": "second"}
    result = succeeded(installed.call("converge", variables, kubeconfig=str(proxy.kubeconfig), diff=True))
    assert "Run site.yml again to go on" in result["warnings"][-1]
    after = key_pools.content(key_pools.pools(installed)[name])
    assert (after["Note"], len(after["CAs"])) == ("by hand", 2)
    encoded = [secret["data"][key] for secret in key_pools.pools(installed).values() for key in ("pool", "tls.key")]
    texts, output = [*encoded, *(entry["SigningKeyPKCS8"] for entry in after["CAs"])], json.dumps(result)
    assert result["diff"]
    assert not any(text[start : start + 24] in output for text in texts for start in range(0, len(text) - 24, 8))


def test_a_pool_in_pem_form_is_kept_and_one_with_a_wrong_key_takes_consent(installed):
    name, now = "actor-id-ca-pool", datetime.now(UTC)
    aged, other = (keys.ca_pool(keys.ACTOR_CA_POOL, now - timedelta(days=350))["data"] for _ in range(2))

    def store(key):
        pems = {"SigningKeyPEM": key, "RootCertificatePEM": aged["tls.crt"]}
        entry = {"ID": "own", **{field: base64.b64decode(text).decode() for field, text in pems.items()}}
        key_pools.patch(installed, name, {"stringData": {"pool": json.dumps({"CAs": [entry]})}})
        return key_pools.pools(installed)[name]["data"]

    stored = store(aged["tls.key"])
    succeeded(installed.converge())
    status = installed.call("status_info", {}, components=["keys"])
    assert status["ready"]
    assert "Set substrate_key_rotation to a new value" in status["warnings"][0]
    assert key_pools.pools(installed)[name]["data"] == stored

    stored = store(other["tls.key"])
    assert installed.verdict("keys", name)[0] == "failed"
    refused = installed.converge(substrate_key_rotation="third")
    assert "its private key does not match its root" in failure(refused)
    assert key_pools.pools(installed)[name]["data"] == stored
    succeeded(installed.converge(**consent_to(refused)))
    assert installed.verdict("keys", name)[0] == "ready"
