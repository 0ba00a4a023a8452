"""Works out what a write of each object would do. The server decides what is equal, by dry run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ..._core.errors import Denied, Failure, Unavailable, refuse
from ..client.cluster import Cluster, concurrently
from ..client.http import ApiError, Conflict
from ..client.mutations import FIELD_MANAGER, DryRuns
from ..comparison import content, dropped_fields, quantity
from ..objects import Object, Ref, dig, is_terminating, namespace_ref
from .definitions import defined_kind, misfits
from .fieldsets import is_exactly_applied
from .managers import Managers
from .ownership import Owner

Outcome = Literal["created", "updated", "unchanged", "deleted", "kept"]

_IMMUTABLE = (
    "immutable",
    "updates to statefulset spec",
    "cannot change roleRef",
    "may not be changed",
    "may not change",
)
_IMMUTABLE_ADVICE = (
    "Kubernetes cannot change this in place. Put the old value back, or delete the object yourself once its data is "
    "safe (kubectl delete --cascade=orphan keeps a StatefulSet's pods and claims)"
)


@dataclass
class Wanted:
    body: Object
    layer: str = ""
    # Not one owner's: known by its name, and never inventoried.
    shared: bool = False
    # A key. It is made by a real create, which no API server turns into an update.
    is_key: bool = False
    # Only some fields are ours, under this manager, and nothing else on the object is touched.
    partial_manager: str = ""
    # Its renderer has found it as it should be, so not even the right to a dry run is needed.
    satisfied: bool = False
    # If the live object is being deleted, wait until it is gone and make another.
    succeeds_terminating: bool = False

    @cached_property
    def ref(self) -> Ref:
        return Ref.of(self.body)

    @property
    def manager(self) -> str:
        return self.partial_manager or FIELD_MANAGER

    def managers(self, body: Object, live: Object) -> Managers:
        first_apply = not Managers.of(live, self.manager, take=False).ours
        return Managers.of(body, self.manager, take=not self.partial_manager, first_apply=first_apply)


@dataclass
class Change:
    ref: Ref
    outcome: Outcome
    layer: str = ""
    live: Object | None = None
    after: Object | None = None
    wanted: Wanted | None = None
    reason: str = ""
    problem: str = ""
    # The problem is a 403.
    denied: bool = False
    # It needs something that is itself only planned, so the server could not judge it yet.
    unvalidated: bool = False
    recreate: bool = False
    # Kept only for now, so it stays in the inventory.
    postponed: bool = False

    @property
    def writes(self) -> bool:
        return self.outcome in ("created", "updated", "deleted")


def plan_objects(
    cluster: Cluster, wanted: list[Wanted], live: Mapping[Ref, Object | None], owner: Owner, uids: Mapping[Ref, str]
) -> list[Change]:
    """`uids` is what the inventory recorded."""
    planner = _Planner(cluster, {item.ref for item in wanted if live.get(item.ref) is None})

    def plan(item: Wanted) -> Change:
        current = live.get(item.ref)
        change = Change(item.ref, "updated" if current else "created", item.layer, current, item.body, item)
        if current and not item.shared:
            change.problem = owner.objection(current, uids.get(item.ref, ""), item.body)
        if not change.problem:
            planner.predict(change, item)
        return change

    definitions = [item for item in wanted if item.ref.is_a("CustomResourceDefinition")]
    changes = {change.ref: change for change in concurrently(plan, definitions)}
    planner.changing_kinds = {defined_kind(item.body): item.body for item in definitions if changes[item.ref].writes}
    changes.update((change.ref, change) for change in concurrently(plan, (i for i in wanted if i.ref not in changes)))
    return [changes[item.ref] for item in wanted]


def refuse_problems(changes: Sequence[Change], more: Iterable[str] = ()) -> None:
    problems = [*more, *(f"{change.ref}: {change.problem}" for change in changes if change.problem)]
    kind = Denied if any(change.denied for change in changes) else Failure
    refuse("The plan was refused, so none of these objects was written:", problems, kind)


def dropped_message(sent: Object, stored: Object) -> str:
    dropped = ", ".join(dropped_fields(sent, stored))
    return dropped and f"the API server dropped {dropped}. Its feature gate may be off, or its version too old"


class _Planner:
    def __init__(self, cluster: Cluster, absent: set[Ref]) -> None:
        self._cluster = cluster
        self._dry_runs = DryRuns(cluster)
        self._absent = absent
        self.changing_kinds: dict[tuple[str, str], Object] = {}

    def predict(self, change: Change, wanted: Wanted) -> None:
        ref, live = change.ref, change.live
        defined_later = (ref.group, ref.kind) in self.changing_kinds
        if is_terminating(live) and wanted.succeeds_terminating:
            change.outcome, change.recreate = "created", True
        elif is_terminating(live):
            change.problem = "is being deleted. Run again once it is gone"
        elif self._cluster.resource(ref.api_version, ref.kind) is None:
            change.unvalidated = defined_later
            change.problem = "" if defined_later else f"the cluster does not serve {ref.kind} in {ref.api_version}"
        elif namespace_ref(ref.namespace) in self._absent:
            change.unvalidated, change.problem = True, "" if defined_later else self._fault_elsewhere(wanted)
        elif live and (wanted.satisfied or is_applied(wanted, live)):
            change.outcome, change.after = "unchanged", live
        elif live and (shrinks := _shrinks(wanted, live)):
            change.problem = shrinks
        else:
            self._dry_run(change, wanted)
            if change.problem and defined_later:
                change.problem, change.unvalidated = "", True
        if change.unvalidated and defined_later:
            change.problem = "; ".join(misfits(wanted.body, self.changing_kinds[ref.group, ref.kind]))

    def _dry_run(self, change: Change, wanted: Wanted) -> None:
        try:
            change.after = self._result(wanted, change.live)
        except Conflict:
            raise
        except ApiError as error:
            self._explain(change, wanted, error)
            return
        change.problem = dropped_message(wanted.body, change.after)
        if change.live and not change.problem and content(change.after) == content(change.live):
            change.outcome = "unchanged"

    def _result(self, wanted: Wanted, live: Object | None) -> Object:
        try:
            applied = self._dry_runs.apply(wanted.body, wanted.manager)
        except ApiError as error:
            # Ours and a stray field can exclude each other, as two kinds of probe do. The stray will be gone.
            if error.status == 422 and live and wanted.managers(live, live).taken and not _is_immutable(error):
                return self._as_replaced(wanted.ref, live, {**wanted.body, "metadata": live["metadata"]})
            raise
        if live is None:
            return applied
        # A dry run cannot follow a takeover, and the server must say which of the strays are only its defaults.
        trimmed = wanted.managers(applied, live).without_strays(applied)
        result = applied if trimmed == applied else self._as_replaced(wanted.ref, live, trimmed)
        # The status and the controllers' annotations move between our read and the dry run, which is no change.
        moved_on = applied["metadata"]["resourceVersion"] != live["metadata"]["resourceVersion"]
        if moved_on and content(result) != content(live):
            fresh = self._cluster.get(wanted.ref)
            if fresh and content(fresh) == content(result):
                return live
        return result

    def _as_replaced(self, ref: Ref, live: Object, body: Object) -> Object:
        new, old = content(body), content(live)
        patch: list[Object] = [{"op": "remove", "path": f"/{key}"} for key in old.keys() - new.keys()]
        patch += [{"op": "add", "path": f"/{key}", "value": new[key]} for key in new.keys() - {"metadata"}]
        for key in ("labels", "annotations"):
            patch.append({"op": "add", "path": f"/metadata/{key}", "value": new["metadata"].get(key, {})})
        return self._dry_runs.json_patch(ref, patch)

    def _explain(self, change: Change, wanted: Wanted, error: ApiError) -> None:
        if error.status in (403, 404) and self._names_planned_object(error.detail, change.ref):
            change.unvalidated = True
        elif not _is_immutable(error):
            change.problem, change.denied = error.detail, isinstance(error, Denied)
        elif change.ref.is_a("Job"):
            change.problem = self._fault_as_new(wanted)
            change.recreate = True
        else:
            change.problem = f"{error.detail}. {_IMMUTABLE_ADVICE}"

    def _names_planned_object(self, detail: str, subject: Ref) -> bool:
        return any(
            f'"{ref.name}" not found' in detail or f"no {ref.kind} with name {ref.name} " in detail
            for ref in self._absent - {subject}
        )

    def _fault_elsewhere(self, wanted: Wanted) -> str:
        """Its namespace is only planned, but the server's own validation is the same in every other."""
        if wanted.ref.is_a("Secret", "ConfigMap"):  # Their content is not for another namespace's webhooks.
            return ""
        body = {**wanted.body, "metadata": {**wanted.body["metadata"], "namespace": "default"}}
        try:
            self._dry_runs.create(body, quiet=True)
        except ApiError as error:
            undecodable = error.status == 400 and " cannot be handled as a " in error.detail
            return error.detail if undecodable or (error.status == 422 and error.fields) else ""
        except Unavailable:  # A webhook that is down there says nothing of this object.
            return ""
        return ""

    def _fault_as_new(self, wanted: Wanted) -> str:
        """Check the replacement before the old one goes, so that a typo deletes nothing."""
        name = f"{wanted.ref.name[:50].rstrip('-.')}-dry-run"
        try:
            self._dry_runs.create({**wanted.body, "metadata": {**wanted.body["metadata"], "name": name}})
        except ApiError as error:
            return error.detail
        return ""


def is_applied(wanted: Wanted, live: Object) -> bool:
    managers = wanted.managers(live, live)
    body = {key: value for key, value in wanted.body.items() if key not in ("apiVersion", "kind", "metadata")}
    if metadata := {key: value for key, value in wanted.body["metadata"].items() if key not in ("name", "namespace")}:
        body["metadata"] = metadata
    return bool(managers.ours) and not managers.taken and is_exactly_applied(body, live, managers.ours)


def _shrinks(wanted: Wanted, live: Object) -> str:
    if not wanted.ref.is_a("PersistentVolumeClaim"):
        return ""
    new, old = (dig(body, "spec", "resources", "requests", "storage") for body in (wanted.body, live))
    if (new_size := quantity(new)) and (old_size := quantity(old)) and new_size < old_size:
        return f"would shrink from {old} to {new}, and a claim is never shrunk. Ask for at least {old}"
    return ""


def _is_immutable(error: ApiError) -> bool:
    return error.status == 422 and any(word in text for text in (error.detail, *error.causes) for word in _IMMUTABLE)
