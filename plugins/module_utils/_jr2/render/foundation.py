"""What every layer stands on: the namespace, the Instance's keys, and the pull secrets that Sandboxes inherit."""

from __future__ import annotations

from ..._kube.apply.managers import Managers
from ..._kube.apply.ownership import CREATED_BY
from ..._kube.apply.plan import Wanted
from ..._kube.default_account import with_pull_secrets
from ..._kube.objects import DOMAIN, annotations_of, labels_of, namespace_ref, skeleton
from ..keys.rotation import marked, rotations
from ..live.observation import Observation
from ..upstream import release
from .context import Context

MANAGER = f"{DOMAIN}/jr2"
_PULL_SECRETS = f"{DOMAIN}/pull-secrets"


def render(context: Context) -> list[Wanted]:
    in_use = context.seen.named("Deployment", release.ORCHESTRATOR) or context.seen.sandbox_pods
    on_record = context.seen.inventory.uid_of(context.ref("Secret", release.INSTANCE_SECRET))
    if in_use and not on_record and not context.seen.secret(release.INSTANCE_SECRET).get("JR2_SIGNING_KEY"):
        context.warnings.append(
            f"The signing key is missing from {release.INSTANCE_SECRET}. A new one cuts off every running Sandbox."
        )
    keys = context.secret(release.INSTANCE_SECRET, context.keys.data)
    stored = context.seen.named("Secret", release.INSTANCE_SECRET)
    return [
        namespace(context.seen, context.settings.namespace_labels),
        Wanted(marked(keys, stored, *rotations(context.settings)), is_key=True),
        *default_account(context.seen, context.settings.pull_secrets),
    ]


def namespace(seen: Observation, asked: dict[str, str]) -> Wanted:
    live, labels = seen.namespace, {**asked, release.INSTANCE_LABEL: seen.instance.name}
    never_ours = live is not None and not Managers.of(live, MANAGER, take=False).ours
    # An administrator's namespace, which the Instance's owner may have no right to patch.
    prepared = never_ours and labels.items() <= labels_of(live).items() and CREATED_BY not in annotations_of(live)
    body = skeleton(namespace_ref(seen.instance.namespace), labels=labels)
    return Wanted(body, shared=True, partial_manager=MANAGER, satisfied=prepared)


def default_account(seen: Observation, asked: tuple[str, ...]) -> list[Wanted]:
    body = with_pull_secrets(seen.instance.namespace, seen.named("ServiceAccount", "default"), asked, _PULL_SECRETS)
    return [Wanted(body, shared=True, partial_manager=MANAGER)] if body else []
