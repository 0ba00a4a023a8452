"""Works out what a write of each object would do. The server decides what is equal, by dry run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from ..._core.errors import Denied, Unavailable
from ..client.cluster import Cluster, concurrently
from ..client.http import ApiError, Conflict, WebhookDown
from ..client.mutations import DryRuns
from ..comparison import quantity
from ..objects import Object, Ref, dig, is_terminating, namespace_ref
from .definitions import defined_kind, misfits, served_versions
from .handover import Handovers
from .managers import entries_of, is_apply_by
from .missing import misses_its_namespace, misses_one_of
from .ownership import Owner
from .plan import Change, Wanted, dropped_message, is_applied, missing_namespace_message
from .prediction import Predictor, is_immutable
from .yielding import as_admitted, drops_replicas, with_live_replicas, without_placeholders

_IMMUTABLE_ADVICE = (
    "Kubernetes cannot change this in place. Put the old value back, or delete the object yourself once its data is "
    "safe (kubectl delete --cascade=orphan keeps a StatefulSet's pods and claims)"
)


def plan_objects(
    cluster: Cluster, wanted: list[Wanted], live: Mapping[Ref, Object | None], owner: Owner, uids: Mapping[Ref, str]
) -> list[Change]:
    """`uids` is what the inventory recorded."""
    planner = _Planner(cluster, {item.ref for item in wanted if live.get(item.ref) is None})
    handovers = Handovers(cluster, owner)

    def plan(item: Wanted) -> Change:
        current = live.get(item.ref) or planner.in_other_version(item.ref)
        item = planner.fitted(item, current)
        change = Change(item.ref, "updated" if current else "created", item.layer, current, item.body, item)
        if current and not item.shared:
            change.problem = handovers.objection(current, uids.get(item.ref, ""), item.body)
        try:
            if not change.problem:
                planner.predict(change, item)
        except WebhookDown as down:
            change.blocked = str(down)
        return change

    definitions = [item for item in wanted if item.ref.is_a("CustomResourceDefinition")]
    changes = {change.ref: change for change in concurrently(plan, definitions)}
    planner.changing_kinds = {defined_kind(item.body): item.body for item in definitions if changes[item.ref].writes}
    standing = (item.body for item in definitions if not changes[item.ref].writes)
    defined = {(version, defined_kind(body)[1]) for body in standing for version in served_versions(body)}
    for api_version, kind in defined & {(item.ref.api_version, item.ref.kind) for item in wanted}:
        cluster.expect_kind(api_version, kind)
    changes.update((change.ref, change) for change in concurrently(plan, (i for i in wanted if i.ref not in changes)))
    return [changes[item.ref] for item in wanted]


class _Planner:
    def __init__(self, cluster: Cluster, absent: set[Ref]) -> None:
        self._cluster = cluster
        self._dry_runs, self._predictor = DryRuns(cluster), Predictor(cluster)
        self._absent = absent
        self._default_answers = True
        self._lacks_namespace = cache(self._ask_if_namespace_is_missing)
        self.changing_kinds: dict[tuple[str, str], Object] = {}

    def in_other_version(self, ref: Ref) -> Object | None:
        """The object, if it exists although its wanted version is only planned."""
        is_planned = (ref.group, ref.kind) in self.changing_kinds and not self._cluster.resource(
            ref.api_version, ref.kind
        )
        return self._cluster.get_in_any_version(ref) if is_planned else None

    def fitted(self, wanted: Wanted, live: Object | None) -> Wanted:
        managers = wanted.managers(live or wanted.body, live or wanted.body)
        body = without_placeholders(wanted.body, live, managers)
        if live and drops_replicas(body, managers):
            resource = self._cluster.resource(live["apiVersion"], live["kind"])
            body = with_live_replicas(body, live) if resource and resource.scalable else body
        return wanted if body is wanted.body else replace(wanted, body=body)

    def predict(self, change: Change, wanted: Wanted) -> None:
        ref, live = change.ref, change.live
        definition = self.changing_kinds.get((ref.group, ref.kind), {})
        defined_later = bool(definition)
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
            if change.problem and defined_later and not change.is_homeless:
                change.problem, change.denied, change.unvalidated = "", False, True
        if defined_later and (change.unvalidated or ref.api_version not in served_versions(definition)):
            change.problem = "; ".join(misfits(wanted.body, definition))
            if not (change.problem or live) and ref.namespace and self._lacks_namespace(ref.namespace):
                change.problem = missing_namespace_message(ref.namespace)

    def _ask_if_namespace_is_missing(self, name: str) -> bool:
        """No dry run can tell for a kind that is only planned."""
        try:
            return namespace_ref(name) not in self._absent and self._cluster.get(namespace_ref(name)) is None
        except Denied:
            return False

    def _dry_run(self, change: Change, wanted: Wanted) -> None:
        live = change.live
        try:
            change.wanted, change.after = self._predictor.outcome(wanted, live)
        except Conflict:
            raise
        except ApiError as error:
            if not (live and is_immutable(error) and self._fits_as_admitted(change, wanted, live)):
                self._explain(change, wanted, error)
            return
        change.problem = dropped_message(wanted.body, change.after)
        if not live or change.problem:
            return
        if self._predictor.is_no_change(wanted, live, change.after):
            change.outcome, change.after = "unchanged", live
        elif dig(live, "spec", "template") or dig(live, "spec", "jobTemplate"):
            # Or an edit would undo a mirror's images.
            self._fits_as_admitted(change, wanted, live)
        elif _is_as_created(wanted, live):
            trial = replace(change)
            if self._fits_as_admitted(trial, wanted, live) and trial.outcome == "unchanged":
                change.outcome, change.after = "unchanged", live

    def _fits_as_admitted(self, change: Change, wanted: Wanted, live: Object) -> bool:
        """Admission can rewrite an object only as it is created. What it would do again today is no difference."""
        ours = wanted.managers(live, live).ours
        if not ours or as_admitted(wanted.body, live, live, ours) == wanted.body:
            return False
        try:
            body = as_admitted(wanted.body, live, self._dry_runs.create(_renamed(wanted), quiet=True), ours)
            if body == wanted.body:
                return False
            change.wanted, change.after = self._predictor.outcome(replace(wanted, body=body), live)
        except ApiError:
            return False
        if self._predictor.is_no_change(wanted, live, change.after):
            change.outcome, change.after = "unchanged", live
        return True

    def _explain(self, change: Change, wanted: Wanted, error: ApiError) -> None:
        if error.status in (403, 404) and misses_one_of(self._absent, wanted.body, error.detail):
            change.unvalidated = True
        elif misses_its_namespace(change.ref, error.detail):
            change.problem = missing_namespace_message(change.ref.namespace)
        elif not is_immutable(error):
            change.problem, change.denied = error.detail, isinstance(error, Denied)
        elif change.ref.is_a("Job"):
            change.problem = self._fault_as_new(wanted)
            change.recreate = True
        else:
            change.problem = f"{error.detail}. {_IMMUTABLE_ADVICE}"

    def _fault_elsewhere(self, wanted: Wanted) -> str:
        """Its namespace is only planned, but the server's own validation is the same in every other."""
        # The content of these kinds is not for another namespace's webhooks.
        if wanted.ref.is_a("Secret", "ConfigMap") or not self._default_answers:
            return ""
        body = {**wanted.body, "metadata": {**wanted.body["metadata"], "namespace": "default"}}
        try:
            self._dry_runs.create(body, quiet=True)
        except ApiError as error:
            undecodable = error.status == 400 and " cannot be handled as a " in error.detail
            return error.detail if undecodable or (error.status == 422 and error.fields) else ""
        except Unavailable:  # A webhook that is down there says nothing of this object.
            self._default_answers = False
        return ""

    def _fault_as_new(self, wanted: Wanted) -> str:
        """Check the replacement before the old one goes, so that a typo deletes nothing."""
        try:
            self._dry_runs.create(_renamed(wanted))
        except ApiError as error:
            return error.detail
        return ""


def _shrinks(wanted: Wanted, live: Object) -> str:
    if not wanted.ref.is_a("PersistentVolumeClaim"):
        return ""
    new, old = (dig(body, "spec", "resources", "requests", "storage") for body in (wanted.body, live))
    if (new_size := quantity(new)) and (old_size := quantity(old)) and new_size < old_size:
        return f"would shrink from {old} to {new}, and a claim is never shrunk. Ask for at least {old}"
    return ""


def _is_as_created(wanted: Wanted, live: Object) -> bool:
    """A later apply has put back whatever admission had rewritten."""
    times = (entry.get("time", "") for entry in entries_of(live) if is_apply_by(entry, wanted.manager))
    return any(time <= live["metadata"]["creationTimestamp"] for time in times)


def _renamed(wanted: Wanted) -> Object:
    name = f"{wanted.ref.name[:44].rstrip('-.')}-dry-run"
    return {**wanted.body, "metadata": {**wanted.body["metadata"], "name": name}}
