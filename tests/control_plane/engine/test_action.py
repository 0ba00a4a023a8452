"""The shared action, through ansible-playbook: in the worker and as a real module, with one result."""

import base64
import shutil
import sys
from pathlib import Path

from ansible.parsing.vault import VaultLib, VaultSecret

from tests.harness.engine.samples import config_map, secret
from tests.harness.playbooks import ROOT
from tests.harness.proxy import write_kubeconfig

# The same virtualenv under another name, which the action takes for another Python.
OTHER_PYTHON = str(Path(sys.executable).with_name("python3" if Path(sys.executable).name == "python" else "python"))
LAUNCH = "Using module file"


def task(kube, *objects, **keywords):
    options = {"name": "web", "namespace": kube.namespace, "objects": list(objects)}
    return {"agentinfra.kube.apply": options, **keywords}


def test_both_ways_agree_and_neither_shows_a_secret(ansible, kube, cluster):
    kube.make_namespace().apply(secret(key="canary-before"))
    objects = secret(key="canary-after", same=kube.namespace), config_map()
    first = task(kube, *objects)
    first["agentinfra.kube.apply"] |= {"adopt": True, "api_key": cluster.token}
    results = []
    for variables, launches in (({}, 0), ({"ansible_python_interpreter": OTHER_PYTHON}, 1)):
        played = ansible.run([first], variables, "-vvv", "--diff", "--check")
        assert played.output.count(LAUNCH) == launches
        for value in ("canary-before", "canary-after", cluster.token):
            assert value not in played.output
            assert base64.b64encode(value.encode()).decode() not in played.output
        results.append({key: played.last[key] for key in ("changed", "objects", "msg", "server")})
    assert results[0] == results[1]
    assert {entry["namespace"] for entry in results[0]["objects"]} == {kube.namespace}


def test_async_runs_the_module_and_environment_is_honoured_both_ways(ansible, kube, cluster):
    kube.make_namespace()
    environment = {"environment": {"KUBECONFIG": "{{ path }}"}}
    tasks = [
        task(kube, config_map(), **environment),
        task(kube, config_map(a="2"), **environment, **{"async": 60, "poll": 1}),
    ]
    variables = {"path": cluster.kubeconfig, "ansible_async_dir": ansible.environment["ANSIBLE_HOME"]}
    played = ansible.run(tasks, variables, env={"KUBECONFIG": "/nowhere"})
    assert played.changed == 2
    assert kube.get("configmap", "settings")["data"] == {"a": "2"}


def test_the_action_groups_give_connection_options_and_only_all_covers_kubernetes_core(ansible, cluster):
    namespace = {"api_version": "v1", "kind": "Namespace", "name": "default"}
    tasks = [{"agentinfra.kube.readiness_info": {"objects": [namespace]}}, {"kubernetes.core.k8s_info": namespace}]
    defaults = {"kubeconfig": str(cluster.kubeconfig)}
    groups = ("group/agentinfra.kube.all", "group/agentinfra.kube.kube")
    blocks = [{"block": tasks, "module_defaults": {group: defaults}} for group in groups]
    played = ansible.run(blocks, env={"KUBECONFIG": "/nowhere"}, check=False)
    assert [result["failed"] for result in played.results] == [False, False, False, True], played.output


def test_a_kubeconfig_is_found_in_files_and_decrypted(ansible, cluster, tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "password").write_text("open sesame")
    shutil.copy(cluster.ca_file, tmp_path / "files" / "beside.crt")
    plain = write_kubeconfig(tmp_path / "files" / "plain", cluster, {"certificate-authority": "beside.crt"})
    for name, password in (("sealed", b"open sesame"), ("other", b"another")):
        plain.with_name(name).write_bytes(VaultLib().encrypt(plain.read_text(), VaultSecret(password)))
    look = {"objects": [{"api_version": "v1", "kind": "Namespace", "name": "default"}]}
    as_a_module = {"vars": {"ansible_python_interpreter": OTHER_PYTHON}}
    tasks = [
        {"agentinfra.kube.readiness_info": {**look, "kubeconfig": "missing:plain"}},
        {"agentinfra.kube.readiness_info": {**look, "kubeconfig": "sealed"}, **as_a_module},
        {"agentinfra.kube.jr2_status_info": {}, "vars": {"jr2_name": "any", "agentinfra_kubeconfig": "sealed"}},
        {"agentinfra.kube.readiness_info": {**look, "kubeconfig": "other"}},
    ]
    arguments = ("-vvv", "--vault-password-file", tmp_path / "password")
    played = ansible.run(tasks, None, *arguments, env={"KUBECONFIG": "/nowhere"}, check=False)
    assert [result.get("server") for result in played.results] == [*[cluster.server] * 3, None], played.output
    assert "files/other is encrypted with Ansible Vault" in played.failure
    assert LAUNCH in played.output
    assert cluster.token not in played.output


def test_the_tasks_environment_chooses_the_cluster_in_a_process_of_its_own_too(ansible, proxy):
    task = {"agentinfra.kube.substrate_status_info": {}, "environment": {"K8S_AUTH_KUBECONFIG": str(proxy.kubeconfig)}}
    assert ansible.run([task]).last["server"] == proxy.server


def test_a_missing_library_is_named_with_its_interpreter(ansible, kube, tmp_path, no_writes):
    (tmp_path / "jmespath.py").write_text("raise ModuleNotFoundError(name='jmespath')")
    with no_writes():
        message = ansible.fail([task(kube, config_map())], env={"PYTHONPATH": str(tmp_path)})
    assert f"jmespath is missing from {Path(sys.executable).parent}" in message


def test_a_missing_kubernetes_core_is_named(ansible, kube):
    only_ours = {"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections"), "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false"}
    assert "ansible-galaxy collection install kubernetes.core" in ansible.fail([task(kube)], env=only_ours)
