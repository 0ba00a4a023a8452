"""A double of the Orchestrator: it takes Assemblies and checks tokens, and runs no Workflow."""

import argparse
import http.client
import json
import re
import threading
from pathlib import Path

import assembly_rules
import signing
from archive import BadArchive, read_tree
from assembly_store import Store, replace_file
from digests import assembly_hash, mount_digest
from orchestrator_settings import Settings
from run_store import Runs
from serving import serve


class Orchestrator:
    def __init__(self, settings, version):
        self._settings = settings
        self._version = version
        self._store = Store(settings.state / "assemblies", version)
        self._runs = Runs(settings.state / "state.db")
        self._publishing = threading.Lock()

    def respond(self, request):
        current = self._store.current()
        if request.route == "GET /healthz":
            return 200, {"ok": True, "version": self._version} | ({"hash": current["hash"]} if current else {})
        if request.route == "GET /assembly":
            mounts = {name: mount_digest(folder) for name, folder in self._settings.mounts.items()}
            return 200, {"kitVersion": self._version, "current": current, "held": self._store.held(), "mounts": mounts}
        if request.route == "PUT /assembly":
            return self._put(request, current)
        if re.fullmatch(r"GET /agents/[^/]+/surface", request.route):
            sandbox = self._sandbox_of(request.bearer())
            return (200, {"sandbox": sandbox}) if sandbox else (401, {"error": "unknown token"})
        if request.route == "GET /double/peers":
            return 200, self._call_peers()
        if request.route == "POST /double/state":
            allowed = request.bearer() == self._settings.instance_token
            return (200, self._state(json.loads(request.body()), current)) if allowed else (401, {"error": "no token"})
        return None

    def _state(self, orders, current):
        """Stores what running Workflows and their callers would, and answers with all that is stored."""
        assembly, folder = orders.get("assembly") or (current or {}).get("hash"), self._settings.state / "charts"
        for _ in range(orders.get("runs", 0)):
            self._runs.add(assembly, orders.get("status", "live"))
        if orders.get("keepWriting"):
            self._runs.keep_adding(assembly)
        for name, chart in orders.get("charts", {}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            replace_file(folder / f"{name}.chart.json", json.dumps(chart))
        charts = {
            str(path.relative_to(folder)).removesuffix(".chart.json"): json.loads(path.read_text())
            for path in folder.glob("*/*.chart.json")
        }
        return {"runs": self._runs.ids(), "charts": charts}

    def _sandbox_of(self, token):
        name = token.rpartition(".")[0]
        return name if token == signing.sandbox_token(self._settings.signing_key, name) else None

    def _put(self, request, current):
        token, version = request.bearer(), request.headers.get("jr2-kit-version")
        claimed = request.notes["hash"] = request.headers.get("jr2-assembly-hash", "")
        if token == self._settings.instance_token or self._sandbox_of(token):
            return 403, {"error": "only the publish token may publish"}
        if token != self._settings.publish_token:
            return 401, {"error": "unknown or missing token"}
        if version != self._version:
            versions = {"assembly": version, "orchestrator": self._version}
            return 409, {"error": "the Assembly is for another Kit version", "kitVersion": versions}
        if not re.fullmatch("[0-9a-f]{12}", claimed):
            return 400, {"error": "jr2-assembly-hash is not 12 hex digits"}
        if current and current["hash"] == claimed:
            return 200, {**current, "held": self._store.held(), "unchanged": True}
        if not self._publishing.acquire(blocking=False):
            return 409, {"error": "another publish is in progress"}
        try:
            return self._publish(read_tree(request.body()), claimed)
        except BadArchive as refusal:
            return 400, refusal.body
        finally:
            self._publishing.release()

    def _publish(self, tree, claimed):
        if (actual := assembly_hash(tree)) != claimed:
            return 400, {"error": f"the tree's hash is {actual}, not {claimed}"}
        if report := assembly_rules.refusals(tree, self._settings.images().get("sandbox", {})):
            return 422, {"error": "refused", "report": report}
        self._store.publish(claimed, tree, assembly_rules.workflows(tree))
        if assembly_rules.files_named(tree, "FAULT_AT_PUBLISH"):
            return 500, "Internal Server Error"
        return 200, {**self._store.current(), "held": self._store.held()}

    def _call_peers(self):
        """Show whether the Harness and the Effector accept what a Turn and an Effect would present."""
        key = self._settings.signing_key
        return {
            "harness": self._call("jr2-instance-harness", 8080, signing.harness_bearer(key, "jr2-instance-harness")),
            "effector": self._call("jr2-instance-effector", 8082, signing.effector_key(key, "instance")),
        }

    def _call(self, service, port, token):
        connection = http.client.HTTPConnection(f"{service}.{self._settings.namespace}.svc", port, timeout=5)
        try:
            connection.request("GET", "/double/authorized", headers={"authorization": f"Bearer {token}"})
            return connection.getresponse().status
        except OSError as error:
            return str(error)
        finally:
            connection.close()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--kit-version", required=True)
    parser.add_argument("--local", type=Path, help="serve on a free loopback port, with this folder in place of /")
    options = parser.parse_args()
    settings = Settings(options.local or Path("/"))
    respond = Orchestrator(settings, options.kit_version).respond
    if options.local:
        serve(respond, 0, "127.0.0.1")
    else:
        settings.check_cluster()
        serve(respond, 4000)


if __name__ == "__main__":
    main()
