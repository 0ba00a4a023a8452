"""What the parity cases do not show."""

import ipaddress
import json
import subprocess

from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.render import check_pod

from tests.harness.cluster import program
from tests.harness.cluster.pki import Authority
from tests.unit.jr2_samples import MODEL, context, reference, rendered, texts

PERSON = {"name": "Bot", "email": "bot@example.com"}


def held_file(prepared, key):
    return json.loads(rendered("orchestrator", prepared)["ConfigMap/jr2-held"]["data"][key])


def test_push_secrets_carry_only_what_their_sources_have():
    pushes = [
        {"kind": "push", "slot": "app", **options}
        for options in ({"sign": True}, {"sign": True, "squash": True}, {"squash": True})
    ]
    prepared = context(
        {"ssh": {"identity": "i", "known_hosts": "k"}, "bare": {"identity": "i"}, "gpg": {"private.asc": "p"}},
        jr2_workspaces=[{"workflow": "task", "effects": pushes}],
        jr2_git_credentials=[
            {"match": "nothing/", "sshKey": "bare"},
            {
                "match": "github.com/acme/",
                "sshKey": "ssh",
                "tokenValue": "t",
                "sign": {"gpgKey": "gpg", **PERSON},
                "committer": PERSON,
            },
            {"match": "*", "tokenValue": "t", "sign": {"sshKey": "gone", **PERSON}},
        ],
    )
    data = texts(rendered("orchestrator", prepared)["Secret/jr2-git-push-5bb6f1cd"])
    assert data.pop("entry.json") == (
        '{"match":"github.com/acme/","order":1,"push":["ssh","token"],'
        '"sign":{"format":"gpg","name":"Bot","email":"bot@example.com"},"committer":{"name":"Bot","email":"bot@example.com"}}'
    )
    assert data == {
        "identity": "i",
        "known_hosts": "k",
        "username": "x-access-token",
        "password": "t",
        "sign.private.asc": "p",
    }
    assert len(prepared.warnings) == 2
    assert [(each["order"], each.get("sign")) for each in held_file(prepared, "git-push.json")["entries"]] == [
        (1, "gpg"),
        (2, None),
    ]
    assert held_file(prepared, "effector-ws-b831afbafe7ddc2f.json")["pushes"] == [
        {"slot": "app", "sign": True},
        {"slot": "app", "sign": False, "squash": True},
    ]


def test_only_a_sandbox_effector_groups_the_keys_of_one_secret():
    names = ["B", "A"]
    http = {"kind": "http", "url": "http://Hooks.example.com:8080/x", "secrets": names}
    prepared = context(
        jr2_secrets=[{"name": name, "valueFrom": reference("mine", name.lower())} for name in names],
        jr2_workspaces=[{"workflow": "task", "effects": [http]}],
        jr2_effects=[{**http, "kind": "dispatch", "timeoutMs": 999999}] * 2,
    )
    [grouped] = held_file(prepared, "effector-ws-b831afbafe7ddc2f.json")["sources"]
    assert [item["path"] for item in grouped["secret"]["items"]] == names
    objects = rendered("effector", prepared)
    pod = objects["Deployment/jr2-instance-effector"]["spec"]["template"]["spec"]
    assert (len(pod["volumes"][0]["projected"]["sources"]), pod["terminationGracePeriodSeconds"]) == (2, 30)
    targets = json.loads(texts(objects["Secret/jr2-instance-effector"])["effector.json"])["targets"]
    assert targets == [{"scheme": "http", "host": "hooks.example.com", "port": 8080, "secrets": ["A", "B"]}]


def test_a_harness_that_holds_nothing_has_no_proxy_and_trusts_only_the_bundle():
    bundle = Authority("ours").cert_pem
    prepared = context(jr2_instance_harness=True, jr2_ca_bundle=bundle)
    assert {name: body["data"] for name, body in rendered("held_pki", prepared).items()} == {
        "ConfigMap/jr2-ca": {"ca.crt": bundle}
    }
    objects = rendered("instance_harness", prepared)
    pod = objects["StatefulSet/jr2-instance-harness"]["spec"]["template"]["spec"]
    variables = {each["name"]: each.get("value") for each in pod["containers"][0]["env"]}
    assert (variables["NODE_EXTRA_CA_CERTS"], "HTTPS_PROXY" in variables) == ("/etc/jr2/ca/ca.crt", False)
    assert [volume["name"] for volume in pod["volumes"]] == ["custodian-values", "custodian-config", "ca"]
    resources = json.loads(objects["ConfigMap/jr2-held-custodian"]["data"]["envoy.json"])["static_resources"]
    assert [listener["name"] for listener in resources["listeners"]] == ["control", "health"]


def test_the_custodian_never_trusts_the_held_ca():
    prepared = context(jr2_secrets=[{"name": "ANTHROPIC_API_KEY", "value": "k"}], jr2_menu_models=[MODEL])
    bundles, ours = rendered("held_pki", prepared)["ConfigMap/jr2-ca"]["data"], prepared.pki.ca.certificate_pem.decode()
    assert bundles["bundle.crt"] == bundles["upstream.crt"] + ours
    assert ours not in bundles["upstream.crt"]
    assert bundles["upstream.crt"].count("BEGIN CERTIFICATE") > 50


def test_real_envoy_accepts_addresses_as_hosts_and_the_guard_covers_the_local_ranges(tmp_path):
    secret = {
        "name": "ANTHROPIC_API_KEY",
        "value": "k",
        "hosts": ["api.anthropic.com", "192.0.2.1:8443", "2001:db8::1"],
    }
    prepared = context(jr2_secrets=[secret], jr2_menu_models=[MODEL])
    files = rendered("instance_harness", prepared)["ConfigMap/jr2-held-custodian"]["data"]
    assert 'HELD.targets["[2001:db8::1]:443"] = { HELD.secrets[2] }' in files["custodian.lua"]
    for name, content in {
        **prepared.pki.leaf_data,
        "upstream.crt": prepared.pki.ca.certificate_pem,
        "custodian.lua": b"--",
    }.items():
        (tmp_path / name).write_bytes(content)
    text = files["envoy.json"]
    for folder in ("/etc/jr2/custodian/tls", "/etc/jr2/custodian/config", "/etc/jr2/ca"):
        text = text.replace(folder, str(tmp_path))
    (tmp_path / "envoy.json").write_text(text)
    # This mode opens no socket.
    checked = subprocess.run(
        [program("envoy"), "--mode", "validate", "-c", tmp_path / "envoy.json"], capture_output=True, text=True
    )
    assert checked.returncode == 0, checked.stderr

    egress = json.loads(text)["static_resources"]["listeners"][2]["filter_chains"][0]["filters"][0]["typed_config"]
    rules = egress["http_filters"][2]["typed_config"]["rules"]
    prefixes = (each["matcher"]["typed_config"]["upstream_ip"] for each in rules["policies"]["guard"]["permissions"])
    networks = [ipaddress.ip_network((each["address_prefix"], each["prefix_len"])) for each in prefixes]
    guarded = ["127.0.0.1", "0.0.0.0", "169.254.169.254", "::1", "fe80::1", "fd00:ec2::254", "::ffff:169.254.169.254"]
    denied = [text for text in (*guarded, "10.0.0.1") if any(ipaddress.ip_address(text) in each for each in networks)]
    assert (rules["action"], denied) == ("DENY", guarded)


def test_checks_group_pods_by_placement_and_by_whether_they_hold():
    workspaces = [
        {"workflow": "a", "models": ["openai/z", MODEL]},
        {"workflow": "b", "models": ["groq/g", "anthropic/other"]},
        {"workflow": "keyless", "models": ["xai/x"]},
        {"workflow": "idle"},
    ]
    variables = {
        "jr2_secrets": [{"name": f"{name}_API_KEY", "value": "k"} for name in ("GROQ", "ANTHROPIC", "OPENAI")],
        "jr2_workspaces": workspaces,
        "jr2_menu_models": [MODEL],
    }
    checks = check_pod.checks(context(**variables, jr2_sandbox={"nodeSelector": {"pool": "agents"}}))
    assert [(check.pod.models, bool(check.likeness)) for check in checks] == [
        ((MODEL, "anthropic/other", "openai/z", "groq/g"), True),
        (("xai/x",), True),
        ((MODEL,), False),
    ]
    assert [secret.name for secret in checks[0].pod.secrets] == ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GROQ_API_KEY"]
    assert len(check_pod.checks(context(**variables))) == 2
