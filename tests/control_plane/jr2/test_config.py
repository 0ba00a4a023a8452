"""An Instance folder converges as it is, and so does its pack."""

import json
import shutil

import pytest
import yaml

from tests.harness.cluster.pki import Authority
from tests.harness.jr2.folders import MODEL, MODEL_SECRET, SCAFFOLD, chat, everything_under, make_folder, task
from tests.harness.jr2.instance import ALL_PARTS, MODEL_KEY, changes
from tests.harness.kube import manifest
from tests.harness.operations import failure, succeeded
from tests.harness.playbooks import ROOT

CA = Authority("a private CA").cert_pem
GATEWAY = """{
  secrets: [{ name: "ANTHROPIC_API_KEY", value: process.env.GATEWAY_KEY, paths: ["/v1/messages"] }],
  harness: { catalog: { anthropic: { baseUrl: process.env.GATEWAY_URL ?? "" } } },
}"""
GATEWAY_ENV = {"GATEWAY_KEY": "canary-gateway-key", "GATEWAY_URL": "https://canary-gateway.example.com"}
LOCAL = {"id": "local", "api": "openai-completions", "models": {"qwen": {"maxTokens": 9, "contextWindow": 65536}}}
POOL = {"nodeSelector": {"pool": "agents"}, "tolerations": [{"key": "agents", "operator": "Equal", "value": ""}]}
SIGNER = {"match": "git.example.com/", "token": "GIT_TOKEN", "sign": {"sshKey": "signer", "name": "A", "email": "a@b"}}
SECRET = {"name": "ANTHROPIC_API_KEY", "value": MODEL_KEY}
WORKSPACE = {"workflow": "task", "models": [MODEL], "repos": ["https://git.example.com/acme/app.git"]}
# Each has a config, its Workflows, the environment, and the same Instance in variables alone.
SHAPES = {
    "gateway": (
        GATEWAY,
        {"chat": chat()},
        GATEWAY_ENV,
        {
            "jr2_menu_models": [MODEL],
            "jr2_secrets": [SECRET | {"value": GATEWAY_ENV["GATEWAY_KEY"], "paths": ["/v1/messages"]}],
            "jr2_harness": {"catalog": {"anthropic": {"baseUrl": GATEWAY_ENV["GATEWAY_URL"]}}},
        },
    ),
    "local model": (
        f"""{{ harness: {{
          provider: {{ ...{json.dumps(LOCAL)}, baseUrl: process.env.URL ?? "", apiKey: process.env.KEY }},
          env: [{{ name: "LEVEL", value: "debug" }}, {{ name: "UNSET", value: process.env.UNSET }}],
          caBundle: "certs/ca.crt",
        }} }}""",
        {"chat": chat("local/qwen")},
        {"URL": "https://192.0.2.7:8000/v1", "KEY": "canary-local-key"},
        {
            "jr2_menu_models": ["local/qwen"],
            "jr2_harness": {
                "provider": LOCAL | {"baseUrl": "https://192.0.2.7:8000/v1", "apiKey": "canary-local-key"},
                "env": [{"name": "LEVEL", "value": "debug"}],
            },
            "jr2_ca_bundle": CA,
        },
    ),
    "shared cluster": (
        f"""{{
          secrets: [{MODEL_SECRET}],
          registry: process.env.REGISTRY, kitRegistry: process.env.KIT, platforms: process.env.PLATFORMS?.split(","),
          sandbox: {json.dumps(POOL)}, priorityClasses: {{ control: "high", sandbox: "low" }},
          operator: {{ manage: false }},
        }}""",
        {"task": task()},
        {"ANTHROPIC_API_KEY": MODEL_KEY, "KIT": "mirror.example.com/kit", "PLATFORMS": "linux/arm64"},
        {
            "jr2_workspaces": [WORKSPACE],
            "jr2_secrets": [SECRET],
            "jr2_kit_registry": "mirror.example.com/kit",
            "jr2_sandbox": POOL,
            "jr2_priority_classes": {"control": "high", "sandbox": "low"},
            "jr2_operator_manage": False,
        },
    ),
    "signed pushes": (
        f"{{ secrets: [{MODEL_SECRET}], git: {{ credentials: [{json.dumps(SIGNER)}] }} }}",
        {"task": task('image: "registry.example.com/tools:1"', "ship: push({ sign: true })")},
        {"ANTHROPIC_API_KEY": MODEL_KEY, "GIT_TOKEN": "canary-git-token"},
        {
            "jr2_workspaces": [WORKSPACE | {"effects": [{"kind": "push", "slot": "app", "sign": True}]}],
            "jr2_secrets": [SECRET],
            "jr2_git_credentials": [SIGNER | {"token": None, "tokenValue": "canary-git-token"}],
        },
    ),
}


def held(kube, pod="instance"):
    return json.loads(kube.get("configmap", "jr2-held")["data"][f"held-{pod}.json"])["secrets"]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_folder_and_its_pack_give_the_objects_that_variables_alone_give(shape, by_folder, kube, tmp_path, no_writes):
    settings, workflows, environment, equivalent = SHAPES[shape]
    folder = make_folder(tmp_path / "support", settings, {"certs/ca.crt": CA}, **workflows)
    kube.make_namespace().create(manifest("Secret", "signer", stringData={"identity": "a key"}))
    assert changes(by_folder.converge(jr2_name="support", jr2_env=None, **equivalent))
    pack = succeeded(by_folder.pack(tmp_path / "pack", jr2_instance_path=folder, jr2_env=None))["variables"]
    with no_writes():
        assert changes(by_folder.converge(jr2_instance_path=folder, jr2_env=environment)) == {}
        assert changes(by_folder.converge(**pack, jr2_env=environment)) == {}
        # A playbook that repeats everything, as it once had to.
        repeated = {name: value for name, value in equivalent.items() if name != "jr2_workspaces"}
        assert changes(by_folder.converge(jr2_instance_path=folder, jr2_env=None, **repeated)) == {}


def test_a_value_from_a_variable_keeps_the_configs_binding(by_folder, kube, tmp_path):
    folder = make_folder(tmp_path / "support", GATEWAY, chat=chat())
    url = {"GATEWAY_URL": "https://gateway.example.com"}
    succeeded(by_folder.converge(jr2_instance_path=folder, jr2_env=url, jr2_secrets=[SECRET]))
    (secret,) = held(kube)
    assert ([host["host"] for host in secret["hosts"]], secret["paths"]) == (["gateway.example.com"], ["/v1/messages"])
    assert kube.secret("jr2-held-secrets-instance") == {"ANTHROPIC_API_KEY": MODEL_KEY}


def test_a_secret_with_no_value_is_refused_by_name(by_folder, tmp_path, monkeypatch, no_writes):
    monkeypatch.setenv("ANTHROPIC_API_KEY", MODEL_KEY)
    folder = make_folder(tmp_path / "support", files={".env": f"ANTHROPIC_API_KEY={MODEL_KEY}\n"})
    with no_writes():
        message = failure(by_folder.converge(jr2_instance_path=folder, jr2_env=None))
    assert "jr2.config.ts secrets[0].value (ANTHROPIC_API_KEY): is empty" in message
    assert "reads ANTHROPIC_API_KEY, which jr2_env does not set" in message


def test_a_key_that_is_listed_only_while_it_is_set_is_accepted_and_not_erased_by_omission(by_folder, kube, tmp_path):
    settings = f"{{ secrets: process.env.ANTHROPIC_API_KEY ? [{MODEL_SECRET}] : [] }}"
    by_folder.variables["jr2_instance_path"] = make_folder(tmp_path / "support", settings, chat=chat())
    succeeded(by_folder.converge())
    assert changes(by_folder.converge(jr2_env=None, jr2_secrets=[SECRET])) == {}
    assert "gives no ANTHROPIC_API_KEY, which the Instance holds" in failure(by_folder.converge(jr2_env=None))
    assert [secret["name"] for secret in held(kube)] == ["ANTHROPIC_API_KEY"]
    succeeded(by_folder.converge(jr2_secrets=[]))
    assert held(kube) == []


def test_a_blank_value_does_not_erase_a_providers_key(by_folder, kube, tmp_path):
    settings, workflows, environment, _ = SHAPES["local model"]
    folder = make_folder(tmp_path / "support", settings, {"certs/ca.crt": CA}, **workflows)
    by_folder.variables.update(jr2_instance_path=folder, jr2_env=environment, jr2_harness={"env": []})
    succeeded(by_folder.converge())
    by_folder.variables["jr2_env"] = environment | {"KEY": ""}
    assert "gives no JR2_PROVIDER_API_KEY" in failure(by_folder.converge())
    succeeded(by_folder.converge(jr2_harness={"provider": {"id": "local"}}))
    assert held(kube) == []


def test_a_git_token_comes_from_jr2_env_and_then_from_the_controller(by_folder, kube, tmp_path, monkeypatch):
    def stored():
        (name,) = kube.names("secret", "--selector=jr2.dev/git-clone")
        return kube.secret(name)["password"]

    by_folder.variables["jr2_instance_path"] = make_folder(tmp_path / "support", task=task())
    monkeypatch.setenv("JR2_GIT_TOKEN", "from-the-controller")
    succeeded(by_folder.converge())
    assert stored() == "from-the-controller"
    succeeded(by_folder.converge(jr2_env={**by_folder.variables["jr2_env"], "JR2_GIT_TOKEN": "from-jr2-env"}))
    assert stored() == "from-jr2-env"
    monkeypatch.delenv("JR2_GIT_TOKEN")
    assert "the stored token would be erased" in failure(by_folder.converge())


def test_what_the_orchestrator_could_not_follow_is_refused(by_folder, tmp_path, no_writes):
    settings = f"{{ ...{SCAFFOLD}, sandbox: {{ nodeSelector: {{ pool: process.env.POOL ?? 'all' }} }} }}"
    by_folder.variables["jr2_instance_path"] = make_folder(tmp_path / "support", settings, task=task())
    with no_writes():
        message = failure(by_folder.converge(jr2_env={"ANTHROPIC_API_KEY": MODEL_KEY, "POOL": "canary-pool"}))
        assert "sandbox.nodeSelector changes with jr2_env" in message
        assert 'It would see {"pool":"all"}' in message
        assert "canary" not in message
        extra = [{"name": "EXTRA", "value": "some value"}]
        environment = {"ANTHROPIC_API_KEY": MODEL_KEY, "POOL": "all"}
        message = failure(by_folder.converge(jr2_env=environment, jr2_git_credentials=[], jr2_secrets=extra))
    assert 'The variables give nothing, and the config gives [{"match":"*"' in message
    assert "only one has EXTRA" in message


def test_the_playbooks_take_the_name_from_the_config_and_show_no_value(by_folder, ansible, kube, tmp_path):
    folder = make_folder(tmp_path / "a folder", f'{{ ...{GATEWAY}, name: "{kube.namespace}", mcp: {{}} }}', chat=chat())
    (folder / "prod.values").write_text(f"GATEWAY_KEY={GATEWAY_ENV['GATEWAY_KEY']}\nGATEWAY_URL=overridden\n")
    variables = {name: value for name, value in by_folder.variables.items() if name != "jr2_namespace"} | {
        "jr2_instance_path": folder,
        "jr2_env_file": folder / "prod.values",
        "jr2_env": {"GATEWAY_URL": GATEWAY_ENV["GATEWAY_URL"]},
    }
    # As a module, the run's result is printed before the action has seen it.
    as_module = {"ansible_python_interpreter": f"{ansible.program.parent}/./python"}
    runs = [
        ansible.run("site.yml", variables | as_module, "-vvv", "--diff", "--check"),
        ansible.run("site.yml", variables, "-vvv", "--diff"),
        ansible.run("jr2_pack.yml", variables | {"jr2_pack_path": tmp_path / "pack"}, "-vvv", "--diff"),
        # As the guide has it: the pack's variables beside the file that names the folder.
        ansible.run("site.yml", variables, "-vvv", "--diff", "-e", f"@{tmp_path}/pack/vars.yml"),
    ]
    assert [run.changed for run in runs][2:] == [1, 0]
    assert held(kube)[0]["hosts"][0]["host"] == "canary-gateway.example.com"
    assert "jr2.config.ts: mcp is not known" in runs[1].text
    assert "********" in runs[1].output
    assert [run.output.count("canary") for run in runs] == [0, 0, 0, 0]
    assert b"canary" not in everything_under(tmp_path / "cache", tmp_path / "pack")

    no_vault = variables | {"jr2_env": {"GATEWAY_URL": "{{ vault_gateway_url }}"}}
    assert f"The jr2 Instance {kube.namespace} is not ready" in ansible.fail("status.yml", no_vault)
    from_pack = ansible.fail("status.yml", {}, "-e", f"@{tmp_path}/pack/vars.yml")
    assert f"The jr2 Instance {kube.namespace} is not ready" in from_pack
    ansible.run("teardown.yml", no_vault | {"agentinfra_teardown": ["jr2"]})
    assert kube.names("deployment,statefulset") == set()


def test_a_name_that_needs_a_missing_value_is_not_guessed(by_folder, ansible, tmp_path):
    folder = make_folder(tmp_path / "support", '{ name: process.env.NAME ?? "other" }', chat=chat())
    variables = {"jr2_instance_path": folder, "jr2_env": {"NAME": "{{ vault_name }}"}, "agentinfra_teardown": ["jr2"]}
    assert "jr2_env: NAME cannot be resolved" in ansible.fail("teardown.yml", variables)


def test_a_pack_asks_for_what_it_cannot_hold(by_folder, kube, tmp_path):
    settings = GATEWAY.replace('process.env.GATEWAY_URL ?? ""', "`https://${process.env.HOST}`")
    folder = make_folder(tmp_path / "support", settings, chat=chat())
    by_folder.variables["jr2_env"] = {"GATEWAY_KEY": MODEL_KEY, "HOST": "canary.example.com"}
    packed = succeeded(by_folder.pack(tmp_path / "pack", jr2_instance_path=folder))
    advice = "jr2_harness.catalog.anthropic.baseUrl: must be given in full with this pack"
    assert advice in packed["notes"][0]
    assert b"canary" not in everything_under(tmp_path / "pack")
    assert advice in failure(by_folder.converge(**packed["variables"]))
    given = {"catalog": {"anthropic": {"baseUrl": "https://gateway.example.com"}}}
    succeeded(by_folder.converge(**packed["variables"], jr2_harness=given))
    assert held(kube)[0]["hosts"][0]["host"] == "gateway.example.com"


def test_a_pack_of_format_1_converges_with_everything_repeated(instance, kube):
    released = ROOT / "tests/released/format-1"
    packed = yaml.safe_load((released / "pack/vars.yml").read_text())
    instance.variables.update(packed, **{name: released / packed[name] for name in ("jr2_assembly", "jr2_kit_path")})
    assert "jr2_sandbox.nodeSelector: disagrees" in failure(instance.converge())
    repeated = {
        "jr2_sandbox": {"nodeSelector": {"pool": "agents"}},
        "jr2_git_credentials": [{"match": "*", "sshKey": "deploy-key"}],
    }
    assert succeeded(instance.converge(**repeated))["instance"] == kube.namespace
    assert kube.names("daemonset,statefulset") == {"jr2-repo-cache", "jr2-instance-harness"}


def test_a_pack_of_format_2_converges_with_only_its_environment(instance, kube):
    released = ROOT / "tests/released/format-2"
    packed = yaml.safe_load((released / "pack/vars.yml").read_text())
    instance.variables.update(packed, **{name: released / packed[name] for name in ("jr2_assembly", "jr2_kit_path")})
    del instance.variables["jr2_name"], instance.variables["jr2_secrets"]
    assert succeeded(instance.converge(jr2_namespace=kube.namespace, jr2_env=GATEWAY_ENV))["instance"] == "support"
    assert held(kube)[0]["hosts"][0]["host"] == "canary-gateway.example.com"
    assert kube.get("daemonset", "jr2-repo-cache")["spec"]["template"]["spec"]["nodeSelector"] == {"pool": "agents"}


def test_a_folder_that_cannot_be_read_at_all_is_no_reason_to_remove_anything(by_folder, tmp_path):
    folder = make_folder(tmp_path / "support", files={"jr2.config.ts": 'import "zod";\nexport default {};\n'})
    by_folder.variables.update(ALL_PARTS, jr2_name="support")
    succeeded(by_folder.converge(jr2_git_credentials=[{"match": "*", "tokenValue": "a token"}]))
    shutil.rmtree(folder / "node_modules")
    assert "jr2_git_credentials: is unset" in failure(by_folder.converge(jr2_instance_path=folder))
    result = succeeded(by_folder.converge(jr2_instance_path=folder, jr2_git_credentials=[]))
    assert "jr2.config.ts cannot be read either" in result["warnings"]


def test_a_newer_instance_is_never_moved_backwards(instance, kube, no_writes):
    succeeded(instance.converge())
    kube("label", "deployment", "jr2-orchestrator", "jr2.dev/version=0.6.0", "--overwrite")
    with no_writes():
        for result in (instance.converge(), instance.converge(check_mode=True), instance.step("held_pki")):
            assert "runs jr2 0.6.0, which is newer than 0.5.1" in failure(result)


def test_the_limit_of_an_assembly_follows_from_its_volume(by_folder, tmp_path, no_writes):
    folder = make_folder(tmp_path / "support", files={"data": "x" * (4 << 20)}, chat=chat())
    with no_writes():
        message = failure(by_folder.converge(jr2_instance_path=folder, jr2_storage_size="10Mi"))
    assert "has 4 MiB, and the limit is 3 MiB on a volume of 10Mi" in message
    succeeded(by_folder.converge(jr2_instance_path=folder, jr2_storage_size="20Mi"))
    (folder / "more").write_text("x" * (3 << 20))
    assert "on a volume of 20Mi" in failure(by_folder.converge(jr2_instance_path=folder))
