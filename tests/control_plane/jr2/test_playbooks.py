"""The playbooks and roles, as users run them."""

import base64
import codecs
import functools
import json
import ssl
import subprocess
from pathlib import Path

from tests.harness.cluster.pki import Authority
from tests.harness.jr2.instance import CHAT_TOKEN, MODEL_KEY, NO_PARTS, with_secret
from tests.harness.kube import Kube
from tests.harness.playbooks import ROOT

LAYERS = ("priority_classes", "operator", "held_pki", "orchestrator", "instance_harness", "effector")


def role(name, **variables):
    return {"ansible.builtin.include_role": {"name": f"agentinfra.kube.{name}"}, "vars": variables}


def test_with_nothing_set_it_says_what_to_set(ansible):
    assert "jr2_name" in ansible.fail("site.yml")
    assert "agentinfra_teardown: is required" in ansible.fail("teardown.yml", {"jr2_name": "any"})


def test_a_teardown_of_other_parts_reads_no_jr2_variable_and_still_gives_the_parts(ansible, tmp_path):
    show = {
        "hosts": "localhost",
        "gather_facts": False,
        "tasks": [{"debug": {"msg": "{{ jr2_teardown_result.parts }}"}}],
    }
    (playbook := tmp_path / "ops.yml").write_text(json.dumps([{"import_playbook": "agentinfra.kube.teardown"}, show]))
    variables = {"agentinfra_teardown": "registration", "registration_owner": "nobody", "jr2_version": "9"}
    assert ansible.run(playbook, variables).last["msg"] == ["registration"]


def test_each_layer_runs_alone_in_a_foreign_play_and_names_what_it_lacks(
    empty_cluster, instance, ansible, kube, no_writes
):
    with no_writes():
        assert "depends on priority_classes, held_pki, orchestrator" in ansible.fail(
            [role("effector")], instance.variables
        )
    played = ansible.run([role(name) for name in LAYERS], instance.variables)
    made = [
        {entry["layer"] for entry in result["changes"]} - {"instance"}
        for result in played.results
        if "changes" in result
    ]
    assert made == [{name} for name in LAYERS]
    assert kube.names("lease") == set()
    with no_writes():
        assert ansible.run("site.yml", instance.variables).changed == 0
        rekeyed = {**instance.variables, "jr2_secrets": with_secret("ANTHROPIC_API_KEY", "new-key")}
        assert "depends on orchestrator" in ansible.fail([role("instance_harness")], rekeyed)


def test_tags_prune_only_the_layers_that_ran(instance, ansible, kube):
    instance.converge()
    without = {**instance.variables, "jr2_effects": [], "jr2_menu_models": []}
    ansible.run("site.yml", without, "--skip-tags", "effector,instance_harness")
    assert kube.names("deployment,statefulset") == {"jr2-orchestrator", "jr2-instance-effector", "jr2-instance-harness"}
    ansible.run("site.yml", without, "--tags", "effector")
    assert kube.names("deployment,statefulset") == {"jr2-orchestrator", "jr2-instance-harness"}
    ansible.run("site.yml", without, "--tags", "jr2")
    assert kube.names("deployment,statefulset,lease") == {"jr2-orchestrator"}


def test_two_instances_in_one_play_share_nothing(instance, ansible, cluster, kube):
    other = Kube(cluster, f"{kube.namespace}-other")
    bare = {key: value for key, value in instance.variables.items() if key not in (*NO_PARTS, "jr2_secrets")}
    played = ansible.run([role("jr2", **instance.variables), role("jr2", **{**bare, "jr2_name": other.namespace})])
    assert other.names("deployment,statefulset,daemonset") == {"jr2-orchestrator"}
    assert {entry["namespace"] for entry in played.last["changes"]} <= {other.namespace, ""}
    assert other.secret("jr2-instance") != kube.secret("jr2-instance")


def test_no_secret_shows_at_any_verbosity_in_the_worker_or_as_a_module(instance, ansible, cluster, kube):
    # The same virtualenv by another spelling, which the action takes for another Python.
    other_python = f"{Path(ansible.program).parent}/./python"
    outputs = [ansible.run("site.yml", instance.variables, "-vvv", "--diff").output]
    changed = {**instance.variables, "jr2_secrets": with_secret("CHAT_TOKEN", "canary-second-token")}
    outputs.append(
        ansible.run("site.yml", {**changed, "ansible_python_interpreter": other_python}, "-vvv", "--diff").output
    )
    outputs.append(ansible.run([role("jr2")], {**changed, "jr2_version": "0.4"}, "-vvv", check=False).output)
    assert "Using module file" in outputs[1]
    assert "+  secret.CHAT_TOKEN: '(hidden: new value)'" in outputs[1]
    stored = [value for data in instance.keys().values() for key, value in data.items() if not key.endswith(".crt")]
    for value in (MODEL_KEY, CHAT_TOKEN, "canary-second-token", cluster.token, *stored):
        for form in (value.strip().splitlines()[:2][-1], base64.b64encode(value.encode()).decode()):
            assert not any(form in output for output in outputs)


def test_secrets_are_stored_byte_for_byte(instance, ansible, kube, tmp_path):
    values = {"VAULTED": "a{{b-12345", "UNSAFE": "x{%y-12345", "LOOKED_UP": "ab{#cd#}ef", "SAME": kube.namespace}
    (tmp_path / "password").write_text("vault password")
    (tmp_path / "value").write_text(values["LOOKED_UP"])
    command = [
        Path(ansible.program).with_name("ansible-vault"),
        "encrypt_string",
        "--vault-password-file",
        tmp_path / "password",
        values["VAULTED"],
    ]
    vaulted = subprocess.run(command, capture_output=True, text=True, check=True, stdin=subprocess.DEVNULL).stdout
    (tmp_path / "secrets.yml").write_text(
        f"by_name: {vaulted}\n"
        "jr2_secrets:\n"
        f"  - name: VAULTED\n    value: {vaulted}\n"
        "  - {name: INDIRECT, value: '{{ by_name }}'}\n"
        f"  - {{name: UNSAFE, value: !unsafe '{values['UNSAFE']}'}}\n"
        f"  - {{name: LOOKED_UP, value: \"{{{{ lookup('file', '{tmp_path}/value') }}}}\"}}\n"
        "  - {name: SAME, value: '{{ jr2_name }}'}\n"
    )
    values["INDIRECT"] = values["VAULTED"]
    effect = {"kind": "http", "url": "https://chat.example.com", "secrets": list(values)}
    variables = {**instance.variables, **NO_PARTS, "jr2_effects": [effect]}
    arguments = ("-e", f"@{tmp_path}/secrets.yml", "--vault-password-file", tmp_path / "password")
    played = ansible.run("site.yml", variables, *arguments)
    assert {name: kube.secret("jr2-instance-effector")[f"secret.{name}"] for name in values} == values
    assert kube.namespace in {entry["namespace"] for entry in played.last["changes"]}
    # S4: the same values as built-in types, with no Ansible in between, give the same objects and digests.
    listed = [{"name": name, "value": values[name]} for name in ("VAULTED", "INDIRECT", "UNSAFE", "LOOKED_UP", "SAME")]
    assert not instance.converge(**{**variables, "jr2_secrets": listed})["any_changed"]


def test_a_variable_that_cannot_be_resolved_is_named_and_not_quoted(instance, ansible, no_writes):
    with no_writes():
        broken = {**instance.variables, "jr2_secrets": with_secret("CHAT_TOKEN", "canary{{b")}
        played = ansible.run("site.yml", broken, "-vvv", check=False)
        assert "jr2_secrets cannot be resolved" in played.failure
        assert "canary" not in played.output
        undefined = {**instance.variables, "jr2_secrets": with_secret("CHAT_TOKEN", "{{ vault_typo }}")}
        assert "'vault_typo' is undefined" in ansible.fail("site.yml", undefined)


def test_survey_answers(instance, ansible, kube, no_writes):
    answers = (
        "-e",
        "agentinfra_wait=false jr2_namespace='' agentinfra_timeout=20 agentinfra_skip_checks=kubernetes_version",
    )
    assert (
        "Did you mean jr2_storage_size"
        in ansible.run("site.yml", {**instance.variables, "jr2_storage_sise": 1}, *answers).text
    )
    with no_writes():
        for blank in (None, ""):
            assert "(CHAT_TOKEN): is empty" in instance.converge(jr2_secrets=with_secret("CHAT_TOKEN", blank))["msg"]
            assert not instance.converge(jr2_namespace=blank)["any_changed"]
    # Neither needs the secret variables.
    unresolvable = {**instance.variables, "jr2_secrets": "{{ not_here }}"}
    ansible.run("teardown.yml", unresolvable, "-e", "agentinfra_teardown=jr2 agentinfra_purge=false")
    assert {"jr2-state", "jr2-instance"} <= kube.names("pvc,secret")
    assert "orchestrator is absent" in ansible.fail("status.yml", unresolvable)


def test_a_clone_works_under_any_name_with_localhost_in_the_inventory(instance, ansible, tmp_path):
    clone = tmp_path / "any name"
    clone.mkdir()
    parts = ["ansible.cfg", "site.yml", "collections", "meta", "playbooks", "plugins", "roles"]
    subprocess.run(["cp", "-a", *parts, clone], cwd=ROOT, check=True)
    (tmp_path / "grpc.py").write_text("raise ModuleNotFoundError(name='grpc')")
    played = ansible.run(
        "site.yml", instance.variables, "-i", "localhost,", "--check", folder=clone, env={"PYTHONPATH": str(tmp_path)}
    )
    assert "Deployment/jr2-orchestrator" in played.outcomes("created")


def test_files_saved_on_windows_work(instance, ansible, kube, tmp_path):
    pem = Authority("ours").cert_pem.replace("\n", "\r\n")
    (tmp_path / "ca.pem").write_bytes(codecs.BOM_UTF8 + pem.encode())
    lines = [
        "jr2_ca_bundle: \"{{ lookup('file', folder ~ '/ca.pem') }}\"",
        f"folder: {tmp_path}",
        "jr2_storage_size: 2Gi",
    ]
    (tmp_path / "vars.yml").write_bytes(codecs.BOM_UTF8 + "\r\n".join(lines).encode())
    ansible.run("site.yml", instance.variables, "-e", f"@{tmp_path}/vars.yml")
    bundles = kube.get("configmap", "jr2-ca")["data"]
    assert bundles["ca.crt"] == pem.strip()
    assert ssl.create_default_context(cadata=bundles["extra.crt"]).cert_store_stats()["x509_ca"] == 2
    assert kube.get("pvc", "jr2-state")["spec"]["resources"]["requests"] == {"storage": "2Gi"}


def test_input_beyond_a_limit_is_refused_by_name(instance, ansible, tmp_path, no_writes):
    with (tmp_path / "huge.tar").open("wb") as sparse:
        sparse.truncate(1 << 30)
    nested = functools.reduce(lambda inner, _: [inner], range(120), [])
    with no_writes():
        assert "the limit is 1000 MiB" in instance.converge(jr2_assembly=tmp_path / "huge.tar")["msg"]
        large = {"env": [{"name": "LARGE", "value": "x" * (1 << 21)}]}
        assert "jr2-harness-env: holds 2097" in instance.converge(jr2_harness=large)["msg"]
        assert "jr2_sandbox is nested more than 100" in ansible.fail(
            "site.yml", {**instance.variables, "jr2_sandbox": nested}
        )
