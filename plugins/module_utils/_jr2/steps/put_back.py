"""After a refused publish, puts back what the run changed for the new Workflows, so that the old ones go on working.

Keys, tokens, the CA and a secret's replaced value never go back: the old one may have leaked or been revoked.
"""

from __future__ import annotations

import contextlib
import copy
import json
import secrets
from collections.abc import Iterator

from ..._core.errors import Failure, some
from ..._kube.apply.inventory import Entry
from ..._kube.apply.plan import Change, Wanted, refuse_problems
from ..._kube.apply.planner import plan_objects
from ..._kube.apply.prune import plan_removal
from ..._kube.apply.reconciler import Plan
from ..._kube.client.cluster import Cluster
from ..._kube.objects import Object, annotations_of, dig, encode_data
from ..inputs.hosts import Host
from ..keys.held_pki import HeldPki, trust_bundles
from ..live.before_publish import BeforePublish, key_of
from ..live.belongings import DATA_AND_KEYS
from ..live.observation import BEFORE_PUBLISH, local_ref, owner_of
from ..live.orchestrator import Orchestrator, current_if_same
from ..live.sandboxes import mounts
from ..render.context import Context
from ..render.patching import with_patches
from ..upstream import release
from . import rollout
from .instance_plan import InstancePlan
from .layer_run import LayerRun

# The one entry of a Secret that is no secret's value.
_SETTINGS = "effector.json"
# Git's Secrets, and their lists in jr2-held, follow the credentials and not the Workflows.
_GIT_SECRET, _GIT_LIST = "jr2-git-", "git-"
# These follow from the CA and the hosts, so they are derived again and not stored.
_DERIVED = (release.HELD_TLS_SECRET, release.TRUST_CONFIG)
_FROM_THE_SIGNING_KEY = "JR2_HARNESS_TOKEN_SHA256"


def remember(run: LayerRun, plan: InstancePlan) -> None:
    seen, upcoming = plan.context.seen, run.request.assembly_hash
    changes = [change for change in plan.changes if change.writes and change.wanted and not change.wanted.shared]
    serves = seen.named("Deployment", release.ORCHESTRATOR) and not seen.older_version
    if not (upcoming and changes and serves and run.request.options.wait):
        return
    current = ""
    with contextlib.suppress(Failure):
        state = Orchestrator(run.cluster, seen.instance.namespace).state()
        if not state["current"] or current_if_same(state, {"hash": upcoming}):
            return
        current = state["current"]["hash"]
    before, today = BeforePublish.read(seen, current), _todays_values(run.cluster, plan.context)
    before.upcoming = upcoming
    for change in changes:
        _add(before, change, today, plan.context)
    if before.objects:
        ref = plan.context.ref("Secret", BEFORE_PUBLISH)
        run.reconciler.writer.store(ref, seen.objects.get(ref), {"data": before.as_data()}, seen.instance.labels)


def forget(run: LayerRun) -> None:
    ref = local_ref(run.request.settings.instance, "Secret", BEFORE_PUBLISH)
    if live := run.cluster.get(ref):
        run.reconciler.reconcile(lambda: Plan(needs_lock=True), lambda _plan: run.reconciler.writer.delete(live))


def restore(run: LayerRun) -> str:
    """Returns what to tell the user, or "" if there was nothing to put back."""
    moved: list[str] = []

    def plan() -> Plan:
        whole = run.plan_every_layer()
        current = ""
        with contextlib.suppress(Failure):
            current = dig(Orchestrator(run.cluster, whole.context.seen.instance.namespace).state(), "current", "hash")
        before = BeforePublish.read(whole.context.seen, current or "")
        moved[:] = before.objects
        return _plan(run, whole, before)

    def write(planned: Plan) -> None:
        if planned.inventory:
            run.reconciler.writer.write(planned.changes, planned.inventory)
            run.reconciler.writer.prune(planned.removals, planned.inventory, await_seconds=release.REMOVAL_SECONDS)

    try:
        done = run.reconciler.reconcile(plan, write)
        rollout.await_changes(run, (change for change in done.changes if change.writes), "assembly")
        forget(run)
    except Failure as failure:
        return (
            f"What the run changed for the new Workflows could not be put back: {failure}\n"
            "These no longer fit the Workflows that still serve, which may therefore fail: "
            f"{some(moved, 30) or 'whatever the run reported'}. "
            "status.yml shows the Assembly as skewed until a converge from a folder or pack succeeds."
        )
    restored = [change.ref for change in (*done.changes, *done.removals) if change.writes]
    if not restored:
        return ""
    return (
        f"Put back as they were, to fit the Workflows that still serve: {some(restored, 30)}. "
        "New keys and new values of secrets stay."
    )


def _add(before: BeforePublish, change: Change, today: dict[str, str], context: Context) -> None:
    """What an earlier, unfinished run stored is older, and so wins, unless it is a secret's value."""
    ref, live, key = change.ref, change.live, key_of(change.ref)
    old, new = dig(live, "data") or {}, dig(change.after, "data") or {}
    back = old
    if ref.name == release.HARNESS_ENV_SECRET:  # Agents can read it, so no held value may get there.
        today = {}
    if ref.is_a("Secret"):
        back = {name: today.get(name, value) for name, value in old.items() if name == _SETTINGS or name not in new}
        before.new_values |= any({**new, **back}[name] != value for name, value in old.items())
    if ref.name in (*DATA_AND_KEYS, release.TRUST_CONFIG) or ref.name.startswith(_GIT_SECRET):
        return
    if live is None:
        if ref not in context.seen.inventory.entries:  # Otherwise it is a repair, which the old Workflows need too.
            before.objects.setdefault(key, None)
    elif ref.is_a(*release.WORKLOAD_KINDS) and ref.name != release.ORCHESTRATOR:
        before.objects.setdefault(key, {"template": live["spec"]["template"]})
    elif ref.is_a("Secret", "ConfigMap") and ref.name not in _DERIVED:
        stored = before.objects.setdefault(key, {"keys": list(old), "data": {}})
        if stored:
            newer_values = {name: value for name, value in back.items() if ref.is_a("Secret") and name != _SETTINGS}
            stored["data"] = {**back, **stored["data"], **newer_values}


def _todays_values(cluster: Cluster, context: Context) -> dict[str, str]:
    """By a Secret's entry. A secret that the new Workflows drop can have a new value all the same."""
    seen, settings = context.seen, context.settings
    seen.read_also(cluster, (context.ref("Secret", each.source.secret) for each in settings.secrets if each.source))
    values = {each.name: seen.stored_value(each.source) if each.source else each.value for each in settings.secrets}
    values[release.PROVIDER_KEY] = settings.harness.api_key
    given = encode_data({name: value for name, value in values.items() if value})
    return given | {f"secret.{name}": value for name, value in given.items()}


def _plan(run: LayerRun, whole: InstancePlan, before: BeforePublish) -> Plan:
    context, seen = whole.context, whole.context.seen
    rendered = [change.wanted for change in whole.changes if change.wanted]
    today = _todays_values(run.cluster, context)
    wanted = [_with_old_data(item, old, today, context) for item in rendered if (old := _stored(before, item, "keys"))]
    # Of jr2-held, workloads read only the Custodian's program.
    restored = [
        item.ref
        for item in wanted
        if item.ref.name != release.HELD_CONFIG and item.body.get("data") != dig(seen.objects.get(item.ref), "data")
    ]
    for item in rendered:
        live = dig(seen.objects.get(item.ref), "spec", "template")
        if live and (old := _stored(before, item, "template")):
            reads_restored = any(mounts(live, ref.kind, ref.name) for ref in restored)
            if reads_restored or live["spec"] != old["template"]["spec"]:
                wanted.append(_with_old_template(item, old["template"], live, before.new_values))
    wanted += list(_following(wanted, rendered, context))

    owner = owner_of(seen.instance)
    seen.read_also(run.cluster, (item.ref for item in wanted))
    changes = plan_objects(run.cluster, wanted, seen.objects, owner, seen.inventory.uids)
    refuse_problems(changes)
    made = [item for item in rendered if before.objects.get(key_of(item.ref), {}) is None]
    removals = [plan_removal(item.ref, Entry(item.layer), seen.objects.get(item.ref), owner) for item in made]
    return Plan(changes=changes, removals=removals, inventory=seen.inventory)


def _stored(before: BeforePublish, item: Wanted, part: str) -> Object | None:
    old = before.objects.get(key_of(item.ref))
    return old if old and part in old and not item.shared else None


def _with_old_data(item: Wanted, old: Object, today: dict[str, str], context: Context) -> Wanted:
    known = {**(dig(context.seen.objects.get(item.ref), "data") or {}), **old["data"]}
    if item.ref.name == release.HARNESS_ENV_SECRET:  # A variable that has become a held secret stays out.
        known = {name: value for name, value in known.items() if name not in today} | item.body.get("data", {})
    elif item.ref.is_a("Secret"):  # What was stored can be from an earlier run, with other values.
        known |= today | {name: value for name, value in item.body.get("data", {}).items() if name != _SETTINGS}
    elif item.ref.name == release.HELD_CONFIG:
        known |= {name: text for name, text in item.body["data"].items() if name.startswith(_GIT_LIST)}
    body = {key: value for key, value in item.body.items() if key != "data"}
    if data := {name: known[name] for name in old["keys"] if name in known}:
        body["data"] = data
    return Wanted(body, item.layer)


def _with_old_template(item: Wanted, old: Object, live: Object, new_values: bool) -> Wanted:
    template = copy.deepcopy(old)
    now = {each["name"]: each for box in live["spec"]["containers"] for each in box.get("env", [])}
    for variable in (each for box in template["spec"]["containers"] for each in box.get("env", [])):
        if variable["name"] == _FROM_THE_SIGNING_KEY:
            variable.update(now.get(_FROM_THE_SIGNING_KEY, {}))
    annotations = dig(template, "metadata", "annotations") or {}
    for name in annotations:
        # The old digest stands for the old values. A return to those would otherwise restart nothing.
        if new_values and name.startswith("jr2.dev/") and name.endswith("-digest"):
            annotations[name] = secrets.token_hex(16)
    return Wanted({**item.body, "spec": {**item.body["spec"], "template": template}}, item.layer)


def _following(wanted: list[Wanted], rendered: list[Wanted], context: Context) -> Iterator[Wanted]:
    """What must agree with the ConfigMaps that go back."""
    data = {item.ref.name: item.body.get("data", {}) for item in wanted if item.ref.is_a("ConfigMap")}
    if images := dig(data, release.IMAGES_CONFIG, "images.json"):
        item = next(each for each in rendered if each.ref == context.ref("Deployment", release.ORCHESTRATOR))
        annotations = {**annotations_of(item.body), release.IMAGES_ANNOTATION: images}
        metadata = {**item.body["metadata"], "annotations": annotations}
        yield Wanted({**item.body, "metadata": metadata}, item.layer)
    if hosts := list(dict.fromkeys(_held_hosts(data.get(release.HELD_CONFIG, {})))):
        seen, settings = context.seen, context.settings
        stored_ca, leaves = seen.secret(release.HELD_CA_SECRET), seen.secret(release.HELD_TLS_SECRET)
        pki = HeldPki.kept_or_new(settings.instance.name, hosts, context.now, stored_ca, leaves)
        if stored_ca and not pki.replaced_because:
            tls = context.secret(release.HELD_TLS_SECRET, pki.leaf_data)
            trust = context.config_map(release.TRUST_CONFIG, trust_bundles(settings.ca_bundle, pki))
            yield Wanted(with_patches(context, tls), "held_pki", is_key=True)
            yield Wanted(with_patches(context, trust), "held_pki")


def _held_hosts(files: dict[str, str]) -> Iterator[Host]:
    for name, text in files.items():
        if name.startswith("held-"):
            with contextlib.suppress(ValueError, KeyError, TypeError):
                yield from [
                    Host(host["host"], host["port"]) for each in json.loads(text)["secrets"] for host in each["hosts"]
                ]
