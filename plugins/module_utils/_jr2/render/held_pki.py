"""The held CA, its leaves and the trust bundles."""

from __future__ import annotations

from ..._core.errors import Failure
from ..._kube.apply.plan import Wanted
from ..keys.held_pki import trust_bundles
from ..keys.rotation import ca_rotation, marked
from ..live.sandboxes import users_of
from ..upstream import release
from .context import Context


def render(context: Context) -> list[Wanted]:
    pki, bundles = context.pki, trust_bundles(context.settings.ca_bundle, context.pki)
    wanted = [Wanted(context.config_map(release.TRUST_CONFIG, bundles))] if bundles else []
    if pki is None:
        return wanted
    if context.rotates_ca:
        _guard_rotation(context)
    stored = context.seen.named("Secret", release.HELD_CA_SECRET)
    ca = marked(context.secret(release.HELD_CA_SECRET, pki.ca_data), stored, ca_rotation(context.settings))
    leaves = context.secret(release.HELD_TLS_SECRET, pki.leaf_data)
    return [*wanted, Wanted(ca, is_key=True), Wanted(leaves, is_key=True)]


def _guard_rotation(context: Context) -> None:
    users = ", ".join(
        users_of(context.seen, "Secret", release.HELD_TLS_SECRET)
        or users_of(context.seen, "ConfigMap", release.TRUST_CONFIG)
    )
    if users and not context.settings.force_rotation:
        raise Failure(
            f"The held CA is not rotated while Sandboxes that trust it run: {users}. "
            "Let them end, or set jr2_force_rotation. Their calls that need a held secret, such as a model's key, "
            "can then fail."
        )
    if users:
        context.warnings.append(f"The held CA is rotated by force. These Sandboxes trust the old one: {users}.")
