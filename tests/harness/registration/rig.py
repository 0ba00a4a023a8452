"""Both doubles, their sources and a cluster, with short ways to run the product against them."""

import json

from tests.harness.kube import Kube
from tests.harness.operations import call, succeeded

HOME = "agentinfra-registration"
PERMITTED_WRITES = {
    *("CreateActorTemplate", "DeleteActorTemplate"),
    *(verb + kind for verb in ("Update", "Delete") for kind in ("Workspace", "Gateway", "Model")),
}


def outcomes(result):
    return {entry["name"]: entry["outcome"] for entry in succeeded(result)["records"]}


def states(result):
    return {each["evidence"]["name"]: each["state"] for each in succeeded(result)["components"]}


class Rig:
    def __init__(self, cluster, api, ax, sources):
        self.cluster, self.api, self.ax, self.sources = cluster, api, ax, sources
        self.kube = Kube(cluster, HOME)

    def reset_servers(self):
        self.api.rpc(name="DebugClear")
        self.api.add_atespace(name="billing")
        self.api.add_worker(name="worker-1", labels={"tier": "general"})
        self.api.golden(mode="build", looks=1)
        self.api.largest_page(size=1000)
        self.api.issuer(url="https://kubernetes.default.svc")
        self.api.more_defaults(fields={})
        self.api.probe_path(path="")
        self.ax.flush()

    def variables(self, templates=None, ax=None, owner="team-a", **more):
        endpoints = {"registration_substrate_endpoint": self.api.endpoint, "registration_ax_endpoint": self.ax.endpoint}
        lists = {"registration_actor_templates": templates, "registration_ax": ax}
        given = {name: documents for name, documents in lists.items() if documents is not None}
        return {**self.sources, **endpoints, **given, "registration_owner": owner, **more}

    def converge(self, templates=None, ax=None, check_mode=False, diff=False, **more):
        variables = self.variables(templates, ax, **more)
        return call("registration_converge", self.cluster, variables=variables, check_mode=check_mode, diff=diff)

    def status(self, templates=None, ax=None, **more):
        return call("registration_status_info", self.cluster, variables=self.variables(templates, ax, **more))

    def teardown(self, check_mode=False, **more):
        return call("registration_teardown", self.cluster, variables=self.variables(**more), check_mode=check_mode)

    def options(self, module, **more):
        options = {"source": self.sources["substrate_source"], "commit": self.sources["substrate_commit"]}
        if module.startswith("actor_template"):
            options |= {"tree": self.sources["substrate_tree"], "endpoint": self.api.endpoint}
        owner = {} if module.endswith("_info") else {"owner": "team-a"}
        return {"endpoint": self.ax.endpoint, **options, **owner, **more}

    def module(self, module, **more):
        return call(module, self.cluster, **self.options(module, **more))

    def ledger(self):
        stored = self.kube.get("configmap", "ledger")
        return {row["name"]: row for row in json.loads(stored["data"]["ledger.json"])} if stored else {}

    def stored(self):
        """Every record on either server, by name."""
        records = self.api.records(kind="template")
        records += [record for kind in ("Workspace", "Gateway", "Model") for record in self.ax.records(kind=kind)]
        return {record["metadata"]["name"]: record for record in records}

    def writes(self):
        return self.ax.writes() + self.api.writes()

    def forget_calls(self):
        """No test may ever have sent anything else, least of all for an Actor, a Task or a Worker."""
        assert {rpc for rpc, _ in self.writes()} <= PERMITTED_WRITES
        for double in (self.api, self.ax):
            double.reset_calls()

    def clear_faults(self):
        for double in (self.api, self.ax):
            double.clear_faults()

    def clear_ledger(self):
        self.kube("delete", "configmap/ledger", "lease/ledger", "--ignore-not-found", "--wait=false")
