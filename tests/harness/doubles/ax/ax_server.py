"""A double of AX's server: no TLS, no authentication, no reflection, and the last writer wins."""

import argparse
import copy
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from rpc_server import Refusal, RpcServer

_LARGEST_TASK_PAGE = 50


class Store:
    def __init__(self):
        self._records, self._sandboxes = {}, {}

    def get(self, kind, request):
        record = self._records.get(_key(kind, request))
        if record is None:
            raise Refusal("NOT_FOUND", f"{kind.lower()} not found")
        return record

    def list(self, kind, request):
        return {f"{kind.lower()}s": self.records(kind, request.get("atespace", ""))}

    def list_tasks(self, request):
        start, size = int(request.get("offset", 0)), min(int(request.get("limit", 0)) or 50, _LARGEST_TASK_PAGE)
        return {"tasks": self.records("Task", request.get("atespace", ""))[::-1][start : start + size]}

    def update(self, kind, request):
        if kind.lower() not in request:
            raise Refusal("INVALID_ARGUMENT", f"{kind.lower()} is required")
        self.put({"kind": kind, **request[kind.lower()]}, kind)
        return request[kind.lower()]

    def delete(self, kind, request):
        self._records.pop(_key(kind, request), None)
        return {}

    def records(self, kind, atespace=""):
        stored = list(self._records.items())
        return [record for key, record in stored if key[0] == kind and atespace in ("", "*", key[1])]

    def put(self, document, kind=None):
        record = copy.deepcopy(document)
        metadata = record.setdefault("metadata", {})
        if not metadata.get("name"):
            raise Refusal("INTERNAL", "a name is required")
        key = _key(kind or record["kind"], metadata)
        record["api_version"] = record.pop("apiVersion", record.get("api_version", "ax.io/v1alpha1"))
        earlier = self._records.get(key, {}).get("metadata", {}).get("creation_timestamp")
        metadata.setdefault("creation_timestamp", earlier or datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"))
        metadata["atespace"] = key[1]
        self._records[key] = record
        if key[0] == "Task":
            self._sandboxes[key] = self._reconcile(key[1], record.get("spec", {}))

    def sandbox(self, **named):
        return self._sandboxes[_key("Task", named)]

    def flush(self):
        self._records.clear()

    def _reconcile(self, atespace, task):
        """Only a write of the Task does this. What is missing is skipped, and no allowlist means open egress."""

        def spec(kind, reference):
            return self._records.get((kind, atespace, reference.get("name")), {}).get("spec", {})

        allowlist = spec("Gateway", task.get("gateway", {})).get("egress", {}).get("allowlist")
        keys = (model.get("spec", {}).get("secret_key") for model in self.records("Model", atespace))
        return {
            "egress": ["*"] if allowlist is None else [rule["host"] for rule in allowlist.get("hosts", [])],
            "folders": {bound["name"]: spec("Workspace", bound) for bound in task.get("workspaces", [])},
            "template_env": [f"the value of {key['name']}/{key['key']}" for key in keys if key],
        }


def _key(kind, named):
    return kind, named.get("atespace") or "default", named.get("name", "")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--descriptors", default=str(Path(__file__).with_name("ax.pb")))
    parser.add_argument("--listen", default="0.0.0.0:8080")
    parser.add_argument("--http", default="0.0.0.0:9090")
    options = parser.parse_args()
    server, store = RpcServer(Path(options.descriptors).read_bytes()), Store()
    rpcs = {"ListTasks": store.list_tasks, "UpdateTask": partial(store.update, "Task")}
    for kind in ("Workspace", "Gateway", "Model"):
        verbs = {f"Get{kind}": store.get, f"List{kind}s": store.list}
        verbs |= {f"Update{kind}": store.update, f"Delete{kind}": store.delete}
        rpcs |= {name: partial(method, kind) for name, method in verbs.items()}
    server.add_service("ax.v1alpha1.AX", SimpleNamespace(**rpcs))
    server.orders |= {"records": store.records, "put": store.put, "flush": store.flush, "sandbox": store.sandbox}
    server.orders["delete"] = lambda kind, **named: store.delete(kind, named)
    server.serve(options.listen, options.http)


if __name__ == "__main__":
    main()
