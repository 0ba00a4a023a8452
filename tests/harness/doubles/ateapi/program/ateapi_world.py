"""Records, and what happens to them with no RPC: workers come and go, actors move, golden snapshots are made."""

import uuid
from datetime import UTC, datetime

from ateapi_rules import snapshot_config
from rpc_server import Refusal

GOLDEN = "ate-golden"
ACTIVE, DRAINING = "WORKER_STATE_ACTIVE", "WORKER_STATE_DRAINING"
_AWAKE = ("RESUMING", "RUNNING", "SUSPENDING", "PAUSING")


def key_of(ref):
    return f"{ref.get('atespace', '')}/{ref.get('name', '')}"


def ref_of(record):
    return {part: record["metadata"].get(part, "") for part in ("atespace", "name")}


def parse_ref(text):
    atespace, _, name = text.rpartition("/")
    return {"atespace": atespace, "name": name}


class World:
    """Call its methods inside one of the store's transactions."""

    def __init__(self, store):
        self.store = store
        self.golden_mode, self.golden_error = "build", ""
        # For how many reads of its template a golden actor warms up. A clock would make tests a matter of luck.
        self.golden_looks = 0

    def get(self, kind, ref):
        record = self.store.get(kind, key_of(ref))
        if record is None:
            raise Refusal("NOT_FOUND", f"{kind} {key_of(ref)} not found")
        return record

    def create(self, kind, record):
        if self.store.get(kind, key_of(ref_of(record))):
            raise Refusal("ALREADY_EXISTS", f"{kind} {key_of(ref_of(record))} already exists")
        record["metadata"] = {**ref_of(record), "uid": str(uuid.uuid4()), "version": 0, "create_time": _now()}
        return self.save(kind, record)

    def save(self, kind, record):
        record["metadata"].update(version=record["metadata"]["version"] + 1, update_time=_now())
        self.store.put(kind, key_of(record["metadata"]), record)
        return record

    def actors_on(self, worker):
        name = worker["metadata"]["name"]
        actors = self.store.list("actor")
        return [a for a in actors if a["status"].get("worker_assignment", {}).get("worker", {}).get("name") == name]

    def with_load(self, worker):
        worker["status"] |= {"allocated": {"actors": len(self.actors_on(worker))}}
        return worker

    def add_worker(self, name, node="node1", pool="pool", namespace="default", labels=None, capacity=100, **fields):
        """With a capacity of 0 it is a worker that has registered, and has not yet reported."""
        worker = {"worker_namespace": namespace, "worker_pool": pool, "worker_pod": name, "worker_pod_uid": name}
        worker |= {"node_name": node, "labels": labels or {}, "sandbox_class": "gvisor", **fields}
        status = {"state": ACTIVE, **({"capacity": {"actors": capacity}} if capacity else {})}
        return self.create("worker", {**worker, "metadata": {"name": name}, "status": status})

    def report_capacity(self, worker, actors=100):
        worker["status"]["capacity"] = {"actors": actors}
        return self.save("worker", worker)

    def drain(self, worker):
        if worker["status"]["state"] != DRAINING:
            worker["status"]["state"] = DRAINING
            self.save("worker", worker)
        return worker

    def remove_worker(self, name):
        """Whoever is still awake on it crashes."""
        for actor in self.actors_on(self.get("worker", {"name": name})):
            self.set_state(key_of(actor["metadata"]), "CRASHED")
        self.store.delete("worker", key_of({"name": name}))

    def add_actor(self, actor, template, state="SUSPENDED", node="", volumes=()):
        uid = self.get("template", parse_ref(template))["metadata"]["uid"]
        disks = [{"volume_name": name, "storage_volume_id": name, "status": "STATUS_CREATED"} for name in volumes]
        status = {"state": "ACTOR_STATE_SUSPENDED", "current_actor_template_uid": uid, "actor_volumes": disks}
        self.create("actor", {"metadata": parse_ref(actor), "actor_template": parse_ref(template), "status": status})
        return self.set_state(actor, state, node)

    def seed_actor(self, actor, template, tag=""):
        """A new actor borrows a Tag's snapshot, by default the golden one, until it is first suspended."""
        uid = self.get("template", parse_ref(template))["metadata"]["uid"]
        source = self.get("tag", parse_ref(tag or f"{GOLDEN}/{uid}"))["status"]
        if source["actor_template_uid"] != uid:
            raise Refusal("FAILED_PRECONDITION", "the tag was taken under another template")
        status = {"state": "ACTOR_STATE_SUSPENDED", "external_snapshot": source["snapshot"]}
        fields = {"metadata": parse_ref(actor), "actor_template": parse_ref(template), "status": status}
        return self.create("actor", {**fields, "borrows": tag or f"{GOLDEN}/{uid}"})

    def repoint(self, actor, template):
        return self.save("actor", {**self.get("actor", parse_ref(actor)), "actor_template": parse_ref(template)})

    def add_tag(self, tag, actor):
        """It has a copy of the actor's snapshot, and outlives the actor."""
        snapshot = self.get("actor", parse_ref(actor))["status"]["external_snapshot"]
        copied = {**snapshot, "snapshot_uri": f"{snapshot['snapshot_uri']}/tags/{tag}"}
        status = {"snapshot": copied, "actor_template_uid": snapshot["actor_template_uid"]}
        return self.create("tag", {"metadata": parse_ref(tag), "source_actor": parse_ref(actor), "status": status})

    def set_state(self, actor, state, node=""):
        """An actor that wakes or pauses takes an active worker that fits its template, on `node` if that is given."""
        record = self.get("actor", parse_ref(actor))
        status = record["status"]
        template = self.store.get("template", key_of(record["actor_template"]))
        if template is None and state != "CRASHED":
            raise Refusal("FAILED_PRECONDITION", "the actor's template is gone")
        if "borrows" in record and state != "CRASHED" and not self.store.get("tag", record["borrows"]):
            raise Refusal("FAILED_PRECONDITION", "the snapshot that the actor borrows is gone")
        if state in ("RESUMING", "SUSPENDED"):
            status["current_actor_template_uid"] = template["metadata"]["uid"]
        paused_on = status.pop("local_snapshot_info", {}).get("node_vms_with_local_snapshots", [""])[0]
        if state in (*_AWAKE, "PAUSED") and "worker_assignment" not in status:
            status["worker_assignment"] = _assignment(self._place(template, node or paused_on))
        if state == "PAUSED":
            nodes = [status["worker_assignment"]["node_name"]]
            status["local_snapshot_info"] = {"snapshot_name": actor, "node_vms_with_local_snapshots": nodes}
        if state == "SUSPENDED":
            record.pop("borrows", None)
            status["external_snapshot"] = _snapshot(template, f"{actor}/{record['metadata']['version']}")
        if state not in _AWAKE:
            status.pop("worker_assignment", None)
        status["state"] = f"ACTOR_STATE_{state}"
        return self.save("actor", record)

    def build_golden_snapshots(self):
        for template in self.store.list("template"):
            ended = template["status"]["golden_snapshot_status"].keys() & {"golden_tag", "error_message"}
            if not ended and self._fitting(template):
                self._build(template)

    def look_at(self, templates):
        """Time passes for their golden actors. The reader still gets what it read."""
        for template in templates:
            if template.get("looks_left"):
                later = self.get("template", template["metadata"])
                later["looks_left"] -= 1
                self.store.put("template", key_of(later["metadata"]), later)
                self._build(later)

    def delete_template(self, template):
        """Like upstream, it does not ask who depends on it."""
        for kind in ("actor", "tag"):
            self.store.delete(kind, f"{GOLDEN}/{template['metadata']['uid']}")
        self.store.delete("template", key_of(template["metadata"]))

    def _build(self, template):
        uid, status = template["metadata"]["uid"], template["status"]["golden_snapshot_status"]
        golden = f"{GOLDEN}/{uid}"
        if template.setdefault("looks_left", self.golden_looks) or self.golden_mode == "hold":
            if not self.store.get("actor", golden):
                self.add_actor(golden, key_of(template["metadata"]), "RUNNING")
                status["take_golden_snapshot_at"] = _now()
                self.save("template", template)
            return
        del template["looks_left"]
        self.store.delete("actor", golden)
        if self.golden_mode == "fail":
            status["error_message"] = self.golden_error
        else:
            tag = {"snapshot": _snapshot(template, golden), "actor_template_uid": uid}
            status["golden_tag"] = ref_of(self.create("tag", {"metadata": parse_ref(golden), "status": tag}))
        self.save("template", template)

    def _fitting(self, template):
        wanted = template.get("worker_selector", {}).get("match_labels", {}).items()
        sandbox = template["sandbox_config"]["sandbox_class"].removeprefix("SANDBOX_CLASS_").lower()
        reported = (worker for worker in self.store.list("worker") if "capacity" in worker["status"])
        active = (worker for worker in reported if worker["status"]["state"] == ACTIVE)
        return [
            worker for worker in active if wanted <= worker["labels"].items() and worker["sandbox_class"] == sandbox
        ]

    def _place(self, template, node):
        workers = [worker for worker in self._fitting(template) if node in ("", worker["node_name"])]
        if not workers:
            raise Refusal("FAILED_PRECONDITION", "no free workers available")
        return min(workers, key=lambda worker: len(self.actors_on(worker)))


def _assignment(worker):
    copied = ("worker_namespace", "worker_pool", "worker_pod", "worker_pod_uid", "node_name")
    return {**{name: worker[name] for name in copied}, "worker": ref_of(worker)}


def _snapshot(template, path):
    location = snapshot_config(template)["storage_location"].rstrip("/")
    return {"snapshot_uri": f"{location}/{path}", "actor_template_uid": template["metadata"]["uid"]}


def _now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
