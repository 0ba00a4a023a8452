"""Every refusal that the variables decide, by the path that it names."""

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.inputs.git_rules import Repo
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.inputs.hosts import parse_host

from tests.unit.jr2_samples import MODEL, reference, request

VALUE = "canary-value"
PROVIDER = {"id": "local", "api": "openai-completions", "baseUrl": "https://llm.example.com/v1", "apiKey": VALUE}


def held(name="TOKEN", **fields):
    secret = {"name": name, "value": VALUE, "hosts": ["api.example.com"], **fields}
    entry = {key: value for key, value in secret.items() if value is not None}
    return {"jr2_secrets": [entry], "jr2_workspaces": [{"workflow": "task", "secrets": [name], "models": [MODEL]}]}


def env(name, **fields):
    return {"jr2_harness": {"env": [{"name": name, **(fields or {"value": "x"})}]}}


def effect(value):
    http = {"kind": "http", "url": "https://a.example.com", "secrets": ["T"]}
    return {"jr2_secrets": [{"name": "T", "value": value}], "jr2_effects": [http]}


def push(url, entries, **options):
    workspace = {"workflow": "task", "effects": [{"kind": "push", "slot": "app", "url": url, **options}]}
    return {"jr2_workspaces": [workspace], "jr2_git_credentials": entries}


REFERENCED = held(value=None, valueFrom=reference("mine", "token"))
ANY_TOKEN = [{"match": "*", "tokenValue": VALUE}]
BAD_HOSTS = (
    *("*", "*.example.com", "http://a.example.com", f"https://me:{VALUE}@a.example.com", "a.example.com/path"),
    *(
        "a.example.com?x",
        "a.example.com:0",
        "a.example.com:65536",
        "a.example.com:",
        "a_b.example.com",
        "[::1",
        "-a.com",
    ),
)
BAD_HEADERS = ("Authorization", "x y", "proxy-authorization", "host", "cookie", "te", "content-length")
BAD_PATHS = ("repos", "/a b", "/a/../b", "/a%2Eb", "/a%2fb", "/a%5Cb", '/a"b', "/a?b")
KIT_SECRETS = (
    "jr2-instance",
    "jr2-held-ca",
    "jr2-held-secrets-instance",
    "jr2-git-0",
    "jr2-effector-x",
    "ws-1-effector",
)
REFUSALS = [
    ({"jr2_secrets": [{"name": "A", "value": VALUE}] * 2}, "jr2_secrets[1].name: A is listed twice"),
    ({**held(), "jr2_secrets": []}, "jr2_workspaces[0].secrets: TOKEN is not in jr2_secrets"),
    ({**effect(VALUE), "jr2_secrets": []}, "jr2_effects[0].secrets: T is not in jr2_secrets"),
    (effect("canary"), "T is shorter than 8"),
    (effect(f"{VALUE}\n"), "printable ASCII"),
    (env("OPENAI_API_KEY"), "jr2_harness.env[0]: OPENAI_API_KEY is a model key"),
    (held("lower"), "jr2_secrets[0].name: lower must be capitals"),
    *((held(name), f"{name} is reserved") for name in ("JR2_TOKEN", "HTTPS_PROXY")),
    ({**held(), **env("TOKEN")}, "TOKEN is also a held secret"),
    (held(valueFrom=reference("a", "b")), "both value and valueFrom"),
    (held(value=None), "needs a value or a valueFrom"),
    (held(value=None, **{f"value:{VALUE}": "x"}), "Is a space missing after a colon?"),
    (held(value=""), "jr2_secrets[0].value (TOKEN): is empty"),
    (held(hosts=["api.example.com\nb.example.com"]), "hosts[0]: has a line break or a tab inside it"),
    ({"jr2_harness": {"provider": {**PROVIDER, "baseUrl": "https://a\r\nb/v1"}}}, "baseUrl: has a line break"),
    ({"jr2_harness": {"provider": {**PROVIDER, "baseUrl": "https://a\u2028b/v1"}}}, "baseUrl: has a line break"),
    (held(value=12345678), "must be text, not a number; quote it"),
    *((held(value=value), "printable ASCII") for value in (f" {VALUE}", f"{VALUE} ", f"{VALUE}é", f"{VALUE}\tx")),
    *((held(hosts=["ok.example.com", entry]), "jr2_secrets[0].hosts[1]: ") for entry in BAD_HOSTS),
    (held(hosts=[]), "jr2_secrets[0].hosts: is empty"),
    *((held(name, hosts=None), "has no single default host") for name in ("TOKEN", "MOONSHOT_API_KEY")),
    (
        {
            **held("OPENCODE_API_KEY", hosts=None),
            "jr2_harness": {"catalog": {"opencode": {"baseUrl": "https://a.example.com"}}},
        },
        "has no single default host",
    ),
    *((held(headers=[header]), "jr2_secrets[0].headers[0]: ") for header in BAD_HEADERS),
    (held(headers=["x-key", "x-key"]), "headers[1]: x-key is listed twice"),
    ({"jr2_harness": {"catalog": {"mine": {"baseUrl": "https://a.example.com"}}}}, "catalog.mine: is not a provider"),
    (
        {
            "jr2_harness": {
                "provider": {**PROVIDER, "id": "openai"},
                "catalog": {"openai": {"baseUrl": "https://a.example.com"}},
            }
        },
        "is also jr2_harness.provider.id",
    ),
    ({"jr2_harness": {"catalog": {"openai": {"baseUrl": "http://a.example.com"}}}}, "openai.baseUrl: must be https"),
    (
        {"jr2_harness": {"provider": {**PROVIDER, "baseUrl": "http://llm"}}, "jr2_menu_models": ["local/coder"]},
        "jr2_harness.provider.baseUrl: must be https",
    ),
    ({"jr2_harness": {"provider": {**PROVIDER, "api": "anthropic"}}}, "jr2_harness.provider.api"),
    (held("ANTHROPIC_API_KEY"), "leaves out api.anthropic.com:443"),
    ({**held(), **env("no_proxy")}, "no_proxy is set by the Custodian"),
    *((held(paths=[path]), "jr2_secrets[0].paths[0]: ") for path in BAD_PATHS),
    *((env("X", valueFrom=reference(name, "k")), "one of jr2's own Secrets") for name in KIT_SECRETS),
    ({"jr2_harness": {"envFrom": [{"secretRef": {"name": "jr2-held-tls"}}]}}, "one of jr2's own Secrets"),
    ({**REFERENCED, **env("X", valueFrom=reference("mine", "token"))}, "would show Agents the held secret TOKEN"),
    ({**REFERENCED, "jr2_harness": {"envFrom": [{"secretRef": {"name": "mine"}}]}}, "the held secret TOKEN"),
    ({**held(), **env("X", value=VALUE)}, "would show Agents the held secret TOKEN"),
    *(
        (push(url, ANY_TOKEN), "must go over https or ssh")
        for url in ("/srv/app", "git://a.com/app", "http://a.com/app")
    ),
    (push(f"https://{VALUE}@a.com/app", [{"match": "b.com/"}]), "the push to a.com/app matches no entry"),
    (push("git@a.com:app.git", ANY_TOKEN), "has no sshKey"),
    (push("https://a.com/app", [{**ANY_TOKEN[0], "push": {"sshKey": "k"}}]), "has no token"),
    (push("https://a.com/app", [{"match": "*", "token": "GIT_TOKEN"}]), "GIT_TOKEN is not set"),
    (push("https://a.com/app", ANY_TOKEN, sign=True), "has no sign"),
    (push("https://a.com/app", ANY_TOKEN, squash=True), "neither sign nor committer"),
    ({"jr2_git_credentials": [{"match": "*", "token": VALUE}]}, "a token itself goes in tokenValue"),
    ({"jr2_git_credentials": ANY_TOKEN * 2}, "repeats jr2_git_credentials[0].match"),
    ({"jr2_workspaces": [{"workflow": "task"}] * 2}, "has the same workflow and route"),
    ({"jr2_effects": [{"kind": "push", "slot": "app"}]}, "jr2_effects[0].kind: is not a known choice"),
    ({"jr2_sandbox": {"resources": {"requests": {}}}}, "jr2_sandbox.resources.requests: is not a known key"),
    ({"jr2_version": "0.5.2"}, "jr2_version: must be 0.5.1"),
    ({"jr2_name": "Not_A_Namespace"}, "jr2_name: must be a namespace's name"),
    ({"jr2_ca_bundle": "certs/ca.pem"}, "jr2_ca_bundle: must be the PEM text"),
    ({"jr2_kit_registry": "https://mirror.example.com"}, "jr2_kit_registry: must be written as"),
    ({"jr2_storage_size": 10}, "jr2_storage_size: must be a size"),
    ({"jr2_sandbox_images": {"default": {"ref": 1.10}}}, "quote it"),
]


@pytest.mark.parametrize(("variables", "words"), REFUSALS)
def test_refusal(variables, words):
    with pytest.raises(Failure) as failure:
        request(**variables)
    assert words in str(failure.value)
    assert "canary" not in str(failure.value)


def test_mistakes_come_together_and_suggest_the_nearest_key():
    with pytest.raises(Failure) as failure:
        request(jr2_harness={"env_from": []}, jr2_menu_models=["claude"], agentinfra_wait="perhaps", jr2_sandbox=[1])
    assert str(failure.value).splitlines()[1:] == [
        "- agentinfra_wait: must be true or false",
        "- jr2_menu_models[0]: must be written as provider/model",
        "- jr2_harness.env_from: is not a known key; did you mean envFrom?",
        "- jr2_sandbox: must be a map, not a list",
    ]


@pytest.mark.parametrize(
    "variables",
    [
        held(paths=["/repos/acme/", "/a%20b"], headers=["x-token"]),
        {**REFERENCED, **env("X", valueFrom=reference("mine", "other"))},
        env("HTTPS_PROXY"),
        held(hosts=["api.example.com\n"]),
        {"jr2_secrets": [{"name": "UNUSED", "value": ""}]},
        {**effect(VALUE), "jr2_secrets": [{"name": "T", "value": VALUE, "hosts": ["*"]}]},
        {"jr2_harness": {"provider": {**PROVIDER, "baseUrl": "http://llm"}}},
        push(
            "https://a.com/app",
            [{**ANY_TOKEN[0], "committer": {"name": "Bot", "email": "bot@example.com"}}],
            squash=True,
        ),
        {"jr2_effects": "[]", "jr2_operator_manage": "false", "agentinfra_timeout": "2", "jr2_namespace": ""},
    ],
)
def test_what_the_rules_allow(variables):
    assert request(**variables).settings.instance.namespace == "demo"


def test_a_number_where_text_belongs_is_stored_with_a_warning():
    asked = request(**env("UMASK", value=0o22))
    assert asked.settings.harness.env[0].value == "18"
    assert 'jr2_harness.env[0].value is a number, and will be stored as "18". Quote it' in "".join(asked.warnings)


def test_warnings():
    warnings = "\n".join(
        request(
            jr2_secrets=[{"name": "unused", "value": " breaks the rules "}],
            jr2_harness={"provider": PROVIDER, **env("AWS_PROFILE")["jr2_harness"]},
            jr2_workspaces=[{"workflow": "task", "repos": ["git@a.com:app"]}],
        ).warnings
    )
    for words in (
        "uses unused",
        "no model uses this provider",
        "Agents can read AWS_PROFILE",
        "a.com/app is cloned over ssh",
    ):
        assert words in warnings


@pytest.mark.parametrize(
    ("entry", "authority"),
    [
        ("API.Example.com.", "api.example.com:443"),
        ("https://a.example.com:8443/v1?x=1", "a.example.com:8443"),
        ("2001:DB8:0:0::1", "[2001:db8::1]:443"),
        ("[2001:db8::1]:8443", "[2001:db8::1]:8443"),
        ("[::ffff:192.0.2.1]", "[::ffff:c000:201]:443"),
        ("192.0.2.1:1", "192.0.2.1:1"),
    ],
)
def test_the_normal_form_of_a_host(entry, authority):
    assert parse_host(entry).authority == authority


@pytest.mark.parametrize(
    ("url", "match"),
    [
        ("https://Git.example.com:443/acme//app.git", "git.example.com/acme/"),
        ("git@git.example.com:other/app", "git.example.com/"),
        ("ssh://git@git.example.com:2222/acme/app", "*"),
    ],
)
def test_the_longest_match_serves_a_repository(url, match):
    entries = [{"match": text} for text in ("*", "git.example.com/", "git.example.com/acme/")]
    assert Repo.parse(url).credential(request(jr2_git_credentials=entries).settings.git).match == match
