"""The shared action, through ansible-playbook: in the worker and as a real module, with one result."""

import base64
import sys
from pathlib import Path

from tests.harness.engine.samples import config_map, secret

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


def test_the_action_group_gives_connection_options_to_every_module(ansible, cluster):
    look = {
        "agentinfra.kube.readiness_info": {"objects": [{"api_version": "v1", "kind": "Namespace", "name": "default"}]}
    }
    block = {
        "block": [look],
        "module_defaults": {"group/agentinfra.kube.kube": {"kubeconfig": str(cluster.kubeconfig)}},
    }
    assert ansible.run([block], env={"KUBECONFIG": "/nowhere"}).last["ready"]


def test_the_tasks_environment_chooses_the_cluster_in_a_process_of_its_own_too(ansible, proxy):
    task = {"agentinfra.kube.substrate_status_info": {}, "environment": {"K8S_AUTH_KUBECONFIG": str(proxy.kubeconfig)}}
    assert ansible.run([task]).last["server"] == proxy.server


def test_a_missing_library_is_named_with_its_interpreter(ansible, kube, tmp_path, no_writes):
    (tmp_path / "jmespath.py").write_text("raise ModuleNotFoundError(name='jmespath')")
    with no_writes():
        message = ansible.fail([task(kube, config_map())], env={"PYTHONPATH": str(tmp_path)})
    assert f"jmespath is missing from {Path(sys.executable).parent}" in message
