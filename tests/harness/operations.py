"""Calls a module's function in this process, which saves a test the second that Ansible takes to start."""

import copy
import importlib

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task


def call(module, cluster=None, *, check_mode=False, diff=False, around=None, **params):
    """`around` stands for an action that does more than run the function once."""
    operation = importlib.import_module(f"ansible_collections.agentinfra.kube.plugins.modules.{module}").OPERATION
    connection = {"kubeconfig": str(cluster.kubeconfig)} if cluster else {}
    validated = ArgumentSpecValidator(operation.argument_spec).validate({**connection, **copy.deepcopy(params)})
    assert not validated.error_messages
    task = Task(validated.validated_parameters, check_mode, diff)
    return task.run(lambda task: around(task, lambda: operation.run(task))) if around else operation.run(task)


def succeeded(result):
    assert not result.get("failed"), result["msg"]
    return result


def failure(result):
    assert result.get("failed"), result
    return result["msg"]


def consent_to(refused):
    """The variable that a user would paste from the refusal's last line."""
    pasted = yaml.safe_load(failure(refused).splitlines()[-1])
    assert list(pasted) == ["agentinfra_accept_loss"], refused["msg"]
    return pasted


def approval_of(*planned):
    """The variable that approves these results' plans."""
    return {"agentinfra_expect_plan": [succeeded(result)["plan_digest"] for result in planned]}


def outcomes(result):
    return {f"{entry['kind']}/{entry['name']}": entry["outcome"] for entry in succeeded(result)["objects"]}
