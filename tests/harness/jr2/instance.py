"""A test's jr2 Instance."""

import copy
import json
from pathlib import Path

import yaml
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.images.two_passes import run_with_images
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.inputs.controller import Controller

from tests.harness.cluster import NodeCluster
from tests.harness.doubles import CUSTODIAN_IMAGE, REGISTRY
from tests.harness.kube import manifest
from tests.harness.operations import call

from .cases import OFFLINE

MODEL_KEY, CHAT_TOKEN = "canary-model-key", "canary-chat-token"
ALL_PARTS = {
    "jr2_secrets": [{"name": "ANTHROPIC_API_KEY", "value": MODEL_KEY}, {"name": "CHAT_TOKEN", "value": CHAT_TOKEN}],
    "jr2_menu_models": ["anthropic/claude-sonnet-4-5"],
    "jr2_workspaces": [{"workflow": "task", "models": ["anthropic/claude-sonnet-4-5"]}],
    "jr2_effects": [{"kind": "http", "url": "https://chat.example.com/api/post", "secrets": ["CHAT_TOKEN"]}],
}
NO_PARTS = {"jr2_menu_models": [], "jr2_workspaces": [], "jr2_effects": []}
ON_NODES = {"agentinfra_wait": True, "jr2_kit_registry": REGISTRY, "jr2_custodian_image": CUSTODIAN_IMAGE}
HARNESS = "jr2-instance-harness"
CONVERSATIONS = f"conversations-{HARNESS}-0"
WORKLOADS = "deployment,statefulset,daemonset"
EVERYTHING = f"{WORKLOADS},secret,configmap,service,pvc,serviceaccount,role,rolebinding,networkpolicy,lease"


def with_secret(name, value):
    return [{**each, "value": value} if each["name"] == name else each for each in ALL_PARTS["jr2_secrets"]]


class Instance:
    """Its methods call the modules as the roles do, without Ansible. `variables` is for running a real playbook."""

    def __init__(self, cluster, kube):
        self.cluster, self.kube = cluster, kube
        on_nodes = ON_NODES if isinstance(cluster, NodeCluster) else {}
        self.variables = copy.deepcopy({"jr2_name": kube.namespace, **OFFLINE, **on_nodes, **ALL_PARTS})

    def converge(self, *, check_mode=False, **overrides):
        """The last step's result, with the warnings and notes of all."""
        said = {"warnings": [], "notes": []}

        def step(name, run):
            result = self.step(name, run=run, check_mode=check_mode, may_finish=True, **overrides)
            for key, lines in said.items():
                lines += result.get(key, [])
            return result

        result = step("plan", {})
        for name in [*result.get("run", {}).get("pending", []), "finish"]:
            if "run" in result:
                result = step(name, result["run"])
        return {**result, **{key: "\n".join(lines) for key, lines in said.items()}}

    def step(self, name, *, run=None, check_mode=False, may_finish=False, **overrides):
        variables = self._merged(overrides)
        controller = Controller(variables, Path).for_converge(name, alone=not run)
        options = {"step": name, "run": run or {}, "variables": variables, "controller": controller}
        options["may_finish"] = may_finish
        return call("jr2_converge", self.cluster, check_mode=check_mode, around=run_with_images, **options)

    def teardown(self, *parts, check_mode=False, **overrides):
        variables = self._merged({"agentinfra_teardown": list(parts or ["jr2"]), **overrides})
        controller = Controller(variables, Path).kit()
        return call("jr2_teardown", self.cluster, check_mode=check_mode, variables=variables, controller=controller)

    def pack(self, target, *, check_mode=False, **overrides):
        """The result, with the pack's `variables` if it was written."""
        variables = self._merged({"jr2_pack_path": target, **overrides})
        controller = Controller(variables, Path).for_pack()
        result = call("jr2_pack", check_mode=check_mode, variables=variables, controller=controller)
        written = Path(target, "vars.yml")
        return {**result, "variables": yaml.safe_load(written.read_text()) if written.exists() else None}

    def images(self):
        """The live map of Sandbox images, as `{key: (ref, user)}`."""
        record = json.loads(self.kube.get("configmap", "jr2-images")["data"]["images.json"])
        return {key: (ref, record["sandboxUser"].get(key)) for key, ref in record["sandbox"].items()}

    def status(self):
        return call("jr2_status_info", self.cluster, variables=self._merged({}))

    def templates(self):
        return {body["metadata"]["name"]: body["spec"]["template"] for body in self.kube.get(WORKLOADS)["items"]}

    def rolled_by(self, **overrides):
        """The workloads whose pod template a converge with these variables changes."""
        before = self.templates()
        assert changes(self.converge(**overrides))
        self.variables.update(overrides)
        return {name for name, template in self.templates().items() if template != before[name]}

    def keys(self):
        return {name: self.kube.secret(name) for name in ("jr2-instance", "jr2-held-ca", "jr2-held-tls")}

    def start_sandbox(self, name="ws-1", volumes=()):
        """A pod as the operator would make it. No node takes it, so its volumes need not exist."""
        spec = {"containers": [{"name": "harness", "image": "x"}], "volumes": list(volumes), "schedulerName": "none"}
        self.kube.create(manifest("Pod", name, labels={"sandbox.jr2.dev/name": name}, spec=spec))

    def _merged(self, overrides):
        return json.loads(json.dumps({**self.variables, **overrides}, default=str))


def changes(result):
    assert not result.get("failed"), result["msg"]
    return {f"{entry['kind']}/{entry['name']}": entry["outcome"] for entry in result["changes"]}
