"""The RPCs of `ateapi.Control` and `ateapi.Debug`. Each runs in one transaction."""

from ateapi_rules import admit_template, require, require_label
from ateapi_world import key_of, ref_of
from rpc_server import Refusal


class Control:
    def __init__(self, world):
        self._world, self._store = world, world.store
        self.largest_page = 1000
        self.more_defaults, self.probe_path = {}, ""

    def CreateAtespace(self, request):
        metadata = request.get("atespace", {}).get("metadata", {})
        require_label(metadata.get("name"), "metadata.name")
        require("atespace" not in metadata, "metadata.atespace: Forbidden")
        return self._world.create("atespace", {"metadata": metadata})

    def GetAtespace(self, request):
        return self._get("atespace", request.get("atespace"))

    def ListAtespaces(self, request):
        return self._page("atespaces", self._store.list("atespace"), request)

    def CreateActorTemplate(self, request):
        template = {**self.more_defaults, **request.get("actor_template", {})}
        admit_template(template, self.probe_path)
        if not self._store.get("atespace", key_of({"name": template["metadata"]["atespace"]})):
            raise Refusal("FAILED_PRECONDITION", "the atespace does not exist")
        return self._world.create("template", {**template, "status": {"golden_snapshot_status": {}}})

    def GetActorTemplate(self, request):
        template = self._get("template", request.get("actor_template"))
        self._world.look_at([template])
        return template

    def ListActorTemplates(self, request):
        page = self._page("actor_templates", self._store.list("template"), request)
        self._world.look_at(page["actor_templates"])
        return page

    def DeleteActorTemplate(self, request):
        template = self._get("template", request.get("actor_template"))
        if request.get("options", {}).get("uid") not in (None, template["metadata"]["uid"]):
            raise Refusal("ABORTED", "the uid does not match")
        self._world.delete_template(template)
        return template

    def GetWorker(self, request):
        return self._world.with_load(self._get("worker", request.get("worker")))

    def ListWorkers(self, request):
        return self._page("workers", [self._world.with_load(worker) for worker in self._store.list("worker")], request)

    def DrainWorker(self, request):
        return self._world.drain(self.GetWorker(request))

    def ListWorkerActorAssignments(self, request):
        assignments = [
            {"actor": ref_of(actor), "actor_uid": actor["metadata"]["uid"], "metadata": actor["metadata"]}
            for actor in self._world.actors_on(self.GetWorker(request))
        ]
        return self._page("actor_assignments", assignments, request)

    def GetActor(self, request):
        return self._get("actor", request.get("actor"))

    def ListActors(self, request):
        return self._page("actors", self._store.list("actor"), request)

    def SuspendActor(self, request):
        return {"actor": self._world.set_state(key_of(self.GetActor(request)["metadata"]), "SUSPENDED")}

    def GetTag(self, request):
        return self._get("tag", request.get("tag"))

    def ListTags(self, request):
        return self._page("tags", self._store.list("tag"), request)

    def DebugClear(self, _request):
        for kind in ("atespace", "template", "worker", "actor", "tag"):
            for record in self._store.list(kind):
                self._store.delete(kind, key_of(record["metadata"]))
        return {}

    def _get(self, kind, ref):
        require(ref and ref.get("name"), "name: Required value")
        require(("atespace" in ref) != (kind in ("atespace", "worker")), "atespace: wrong for this kind")
        return self._world.get(kind, ref)

    def _page(self, field, records, request):
        size, atespace = request.get("page_size", 0), request.get("atespace", "")
        require(size >= 0, "page_size: must not be negative")
        scope = f"{field}:{atespace}:"
        token = request.get("page_token", scope)
        if not token.startswith(scope):
            raise Refusal("INTERNAL", "bad page token")
        inside = [record for record in records if atespace in ("", record["metadata"].get("atespace"))]
        left = [record for record in inside if key_of(record["metadata"]) > token.removeprefix(scope)]
        page = left[: min(size or 1000, self.largest_page)]
        return {field: page, "next_page_token": scope + key_of(page[-1]["metadata"]) if len(left) > len(page) else ""}
