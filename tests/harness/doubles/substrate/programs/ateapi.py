"""The API server in a pod: it migrates PostgreSQL, then serves. It keeps a journal of drains and of label changes.

An actor crashes if its node's version label changes while it is awake or paused there, since its atelet goes.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path

import ateapi_control
import ateapi_server
import startup
import yaml
from ateapi_world import World, key_of
from in_cluster import forever
from kubernetes_client import Kubernetes
from postgres_store import DatabaseError, PostgresStore
from serving import log

BUNDLE = "/run/servicedns.podcert.ate.dev/credential-bundle.pem"
LEDGER = "schema_migrations (id serial, version_id bigint, is_applied boolean, tstamp timestamp DEFAULT now())"
store = PostgresStore(*(startup.variable(f"ATE_API_POSTGRES_{name}") for name in ("CONNECTION_STRING", "SCHEMA")))


def issuer():
    config = yaml.safe_load(startup.read("/etc/ateapi/authentication.yaml"))
    (provider,) = (entry for entry in config["jwtProviders"] if entry["name"] == config["actorIdentityJWTProvider"])
    startup.require(provider["audiences"] == ["api.ate-system.svc"], "the audience is wrong")
    return provider["issuer"]


def await_database():
    for _ in range(100):
        try:
            return store.query("SELECT 1")
        except DatabaseError as error:
            trouble = error
            time.sleep(0.2)
    sys.exit(f"cannot start: {trouble}")


def migrate():
    files = {int(path.name[:6]): path.read_text() for path in sorted(Path("/opt/double/migrations").iterdir())}
    try:
        with store.transaction():
            store.query(f"CREATE TABLE IF NOT EXISTS {LEDGER}")
            current = int(store.query("SELECT coalesce(max(version_id), 0) FROM schema_migrations")[0])
            for version in (version for version in files if version > current):
                store.query(
                    f"{files[version]}; INSERT INTO schema_migrations (version_id, is_applied) VALUES ({version}, true)"
                )
    except DatabaseError as error:
        log(msg="PostgreSQL migrations failed", latest_version=max(files), error=str(error))
        sys.exit(1)
    log(msg="PostgreSQL migrations ready", current_version=max(current, *files), latest_version=max(files))


def note(event, node, **details):
    store.put("journal", f"{time.time():017.6f}", {"event": event, "node": node, **details})


def version_of(node):
    return node["metadata"]["labels"].get("ate.dev/substrate-version", "")


def follow_labels(kubernetes):
    with store.transaction():
        for node in kubernetes.watched("/api/v1/nodes"):
            name, version = node["metadata"]["name"], version_of(node)
            if (store.get("label", name) or {}).get("version") != version:
                if store.get("label", name):
                    note("label", name, version=version)
                    crash_actors_on(name)
                store.put("label", name, {"version": version})


def crash_actors_on(node):
    for actor in store.list("actor"):
        paused = actor["status"].get("local_snapshot_info", {}).get("node_vms_with_local_snapshots", [])
        if node in (*paused, actor["status"].get("worker_assignment", {}).get("node_name")):
            World(store).set_state(key_of(actor["metadata"]), "CRASHED")


class Control(ateapi_control.Control):
    def DrainWorker(self, request):
        worker = super().DrainWorker(request)
        version = version_of(watcher.call(f"/api/v1/nodes/{worker['node_name']}"))
        note("drain", worker["node_name"], pool=worker["worker_pool"], version=version)
        return worker

    def report_capacity(self, request):
        """What a node's atelet passes on for its workers."""
        for worker in store.list("worker"):
            if worker["node_name"] == request["node"] and "capacity" not in worker["status"]:
                World(store).report_capacity(worker)


# As upstream does, with any password in it.
log(msg="Final flag values", **{"postgres-connection-string": os.environ["ATE_API_POSTGRES_CONNECTION_STRING"]})
(authority,) = json.loads(startup.read("/run/pools/jwt"))["Authorities"]
startup.require(authority["Algorithm"] == "ES256" and json.loads(startup.read("/run/pools/ca"))["CAs"], "wrong pools")
startup.require(os.environ["ATE_STORAGE_BACKEND"] != "s3" or os.environ.get("AWS_SECRET_ACCESS_KEY"), "no S3 key")
await_database()
migrate()
# Upstream logs the reply of every RPC. This one is not served here, so the line stands in for a call.
log(msg="Handle RPC", method="MintJWT", resp={"actor_jwt": "eyJhbGciOiJFUzI1NiJ9.eyJzdWIiOiJhIn0.canary"})
watcher = Kubernetes()
threading.Thread(
    target=forever, args=(lambda: follow_labels(watcher), 0.4, (OSError, DatabaseError)), daemon=True
).start()
ateapi_server.Control = Control
options = [f"--tls-cert={BUNDLE}", f"--tls-key={BUNDLE}", f"--issuer={issuer()}", "--follow-pods"]
ateapi_server.serve(ateapi_server.option_parser().parse_args(options), store)
