"""Names and digests that jr2's own programs compute too, against values from upstream's functions and rules."""

import itertools

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.inputs.hosts import Host
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.inputs.settings import KeyRef
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.keys.tokens import Keys
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.upstream.release import Images, version_order

from tests.unit.jr2_samples import context, reference, rendered, request

STORED = {
    "JR2_SIGNING_KEY": b"AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=",
    "JR2_INSTANCE_TOKEN": b"a" * 48,
    "JR2_PUBLISH_TOKEN": b"b" * 48,
}
KEYS = Keys.kept_or_new(STORED)
HARNESS = "jr2-instance-harness"


def test_tokens():
    assert KEYS.sandbox_token(HARNESS) == f"{HARNESS}.Bv2B-P63MqNQlDoQgVrH5UV4_L3Ra21OrCd1jrRYQUw"
    assert KEYS.harness_bearer(HARNESS) == "zlbta6RxwCX9o-pepIZfhIHv8iUzVE1tmsT51dMEOQ4"
    assert KEYS.harness_token_digest(HARNESS) == "dm3NFYQ_cVUrEMBN1KPf92Qk3RcAuzGuEF_BEe_xB60"
    assert KEYS.effector_key("instance") == "UWvAqORNRduOXVai62NS3d-Rc2z7KrhJ6CULmLtrQaU"


def test_digests_of_secrets():
    assert KEYS.instance_secret_digest() == "jD6fP3s5PC753oDo9dhe08sEtsJjiuecWtNOuSS8irM"
    stored = KEYS.stored_value_digest(KeyRef("my-secret", "token"), b"hello-world")
    assert stored == "MXLwlcSZ0w8R1A7ZcHh9ZpiuQ_VG4dhRyzt5yryXV6w"


def test_the_effectors_digest():
    prepared = context(
        {"jr2-instance": STORED, "my-secret": {"token": "hello-world"}},
        jr2_secrets=[{"name": "A", "value": "12345678"}, {"name": "B", "valueFrom": reference("my-secret", "token")}],
        jr2_effects=[{"kind": "http", "url": "https://api.example.com", "secrets": ["B", "A"], "timeoutMs": 30000}],
    )
    template = rendered("effector", prepared)["Deployment/jr2-instance-effector"]["spec"]["template"]
    assert template["metadata"]["annotations"] == {"jr2.dev/effector-digest": "P27qn6o2-9sSIaIxziSE60B_DOl8PbVY"}


def test_each_key_is_kept_or_drawn_by_itself():
    keys = Keys.kept_or_new({**STORED, "JR2_PUBLISH_TOKEN": b""})
    assert (keys.signing_key, keys.instance_token) == (KEYS.signing_key, KEYS.instance_token)
    assert len(bytes.fromhex(keys.publish_token.decode())) == 24
    assert len(Keys.kept_or_new({}).signing_key) == 44


@pytest.mark.parametrize(
    ("route", "key"),
    [
        ([], "ws-b831afbafe7ddc2f"),
        (["review"], "ws-1a0da5ffd4bdd88e"),
        ([{"inline": "xstate.invoke.0.task.work"}], "ws-c204360741dc5817"),
    ],
)
def test_pod_keys(route, key):
    assert list(request(jr2_workspaces=[{"workflow": "task", "route": route}]).placement.pods) == [key]


def test_derived_names():
    assert Host("api.anthropic.com").stem == "07e8376ecba1f8dc"
    acme, anything = request(jr2_git_credentials=[{"match": "github.com/acme/"}, {"match": "*"}]).settings.git
    assert (acme.clone_secret, acme.push_secret) == ("jr2-git-5bb6f1cd", "jr2-git-push-5bb6f1cd")
    assert anything.clone_secret == "jr2-git-684888c0"


def test_images():
    assert Images.at().custodian.startswith("docker.io/envoyproxy/envoy:distroless-v1.39.1@sha256:eb2c01c1")
    assert Images.at("mirror.example.com/jr2//").operator == "mirror.example.com/jr2/jr2-operator:0.5.1"


def test_versions_are_ordered_as_jr2_orders_them():
    ascending = ["", "0.3.0", "0.5.1", "0.5.1-rc.1", "0.10"]
    assert all(version_order(older) < version_order(newer) for older, newer in itertools.pairwise(ascending))
    assert version_order("0.5.1.0") == version_order("0.5.1")
