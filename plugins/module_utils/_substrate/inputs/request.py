"""What the variables ask for: the verified source and the settings, rendered for one cluster."""

from __future__ import annotations

import base64
import json
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from ..._core.errors import Failure, refuse
from ..._core.inputs import Input
from ..._kube.client.cluster import Cluster
from ..._kube.client.http import ApiError
from ..._kube.objects import Object, Ref, dig
from ..._upstream.schema import SUBSTRATE_PROTO, load_schema
from ..._upstream.source import Pin, open_source, read_substrate_pin
from ..guards.stores import Intent
from ..live import keys
from ..live.workloads import Need, pod_spec
from ..names import API_PROGRAM, MANIFESTS, version_suffix
from ..render.authentication import IN_CLUSTER_ISSUER
from ..render.install import Facts, render
from ..render.manifests import Item, is_manifest
from ..render.patches import Installed
from ..renewal.replacement import with_marks
from ..steps.run import Run
from ..stored.release import Release
from .omissions import forgotten, unset_variables
from .settings import Settings


@dataclass(frozen=True)
class InstallRequest:
    pin: Pin
    settings: Settings
    unset: set[str]
    allowed: tuple[str, ...]
    manifests: dict[str, str]
    migrations: dict[str, str]
    descriptors: str

    @classmethod
    def read(cls, variables: Input) -> InstallRequest:
        """Ends the reading of the variables, and so reports every mistake in them."""
        pin = read_substrate_pin(variables)
        settings, allowed = Settings.read(variables, pin.commit), read_allowed(variables)
        variables.finish()
        with open_source(pin) as source:
            files = {posixpath.relpath(path, MANIFESTS): data for path, data in source.files(MANIFESTS).items()}
            if not files:
                raise Failure(f"Commit {pin.commit} of {pin.shown} has no {MANIFESTS}. Is it Substrate's source?")
            scripts = source.files(API_PROGRAM, ".sql").items()
            migrations = {path: data for path, data in scripts if "/migrations/" in path and "/testdata/" not in path}
            schema = load_schema(source, SUBSTRATE_PROTO)
        return cls(
            pin,
            settings,
            unset_variables(variables),
            allowed,
            manifests={name: data.decode(errors="replace") for name, data in files.items() if is_manifest(name)},
            migrations={posixpath.basename(path): data.decode(errors="replace") for path, data in migrations.items()},
            descriptors=base64.b64encode(schema.descriptor_set).decode(),
        )

    @property
    def intent(self) -> Intent:
        emptied = not self.settings.jwt_providers and "substrate_jwt_providers" not in self.unset
        return Intent(self.allowed, drops_providers=emptied)

    def render(
        self, run: Run, pool_suffix: str, *, writes_keys: bool, restored: Mapping[Ref, Object] | None = None
    ) -> tuple[Release, list[Item]]:
        """The release, and the key Secrets, which are no part of any. `restored` pools take the live ones' place."""
        cluster, settings = run.cluster, self.settings
        now = datetime.fromtimestamp(cluster.client.now(), UTC)
        live_keys = cluster.get_many(keys.KEYS)
        pools = keys.complete({**live_keys, **(restored or {})}, now, settings.key_rotation)
        # An unfinished upgrade has its target on record already.
        recorded = run.record.releases.get(settings.version) or run.record.releases.get(run.record.installed)
        if writes_keys:
            pools = with_marks(cluster, recorded, live_keys, pools)
        facts = Facts(
            issuer=settings.token_issuer or _issuer(run),
            on_gke="-gke." in cluster.version().get("gitVersion", ""),
            serves=lambda ref: cluster.resource(ref.api_version, ref.kind) is not None,
            keys=pools,
            pool_suffix=pool_suffix,
            installed=_installed(recorded),
        )
        rendered = render(self.manifests, settings, facts)
        problems = [*rendered.problems, *_unmet(cluster, rendered.unmet), *self._forgotten(run, recorded)]
        if not writes_keys:
            problems += [
                f"{ref} is not a key pool. Restore it, or run site.yml to see what replacing it costs"
                for ref in keys.POOLS
                if (pool := live_keys[ref]) and not keys.is_readable(ref, pool)
            ]
        refuse(
            "Substrate's manifests and your variables do not make a whole install, so nothing was changed:", problems
        )
        for warning in (*rendered.warnings, *_useless_pull_secrets(cluster, rendered.items, settings.pull_secrets)):
            run.task.warn(warning)
        for note in rendered.notes:
            run.task.note(note)
        release = Release(
            version=settings.version,
            commit=self.pin.commit,
            tree=self.pin.tree,
            images=rendered.built_images,
            items=rendered.items,
            migrations=self.migrations,
            descriptors=self.descriptors,
            node_selector=settings.node_selector,
            asset_image=rendered.asset_image,
            database_schema=settings.database.schema,
            pool_suffix=pool_suffix,
            given=list(settings.given),
            pull_secrets=settings.pull_secrets,
            merged_by_keys=rendered.merged_by_keys and bool(settings.patches),
        )
        if recorded and recorded.items_digest == release.items_digest:  # The mark alone is no reason to write.
            release = replace(release, merged_by_keys=recorded.merged_by_keys)
        return release, [Item("keys", body) for body in pools.values()]

    def _forgotten(self, run: Run, recorded: Release | None) -> Iterable[str]:
        # A teardown leaves the database, but no pool, no node's label and no credentials.
        unset = self.unset & {"substrate_database"} if run.record.torn_down else self.unset
        return forgotten(unset, recorded.given, recorded.node_selector) if recorded else ()


def read_allowed(variables: Input) -> tuple[str, ...]:
    return tuple(item.text(required=True) for item in variables["substrate_allow_incompatible"].words())


def _installed(recorded: Release | None) -> Installed:
    if not recorded:
        return Installed()
    return Installed(recorded.items, version_suffix(recorded.version), recorded.merged_by_keys)


def _issuer(run: Run) -> str:
    try:
        return str(json.loads(run.cluster.client.request("GET", "/.well-known/openid-configuration"))["issuer"])
    except (ApiError, KeyError, ValueError):
        run.task.warn(
            f"The cluster does not publish its token issuer, so {IN_CLUSTER_ISSUER} is assumed. "
            "If that is wrong, set substrate_token_issuer."
        )
        return IN_CLUSTER_ISSUER


def _useless_pull_secrets(cluster: Cluster, items: list[Item], names: tuple[str, ...]) -> Iterator[str]:
    """No reason to refuse, since a Secret cannot be made before its namespace, and the run makes those."""
    namespaces = {item.ref.namespace for item in items if pod_spec(item.body) or item.ref.kind == "WorkerPool"}
    live = cluster.get_many(Ref("v1", "Secret", name, namespace) for name in names for namespace in sorted(namespaces))
    for name in names:
        if lacking := [ref.namespace for ref, secret in live.items() if ref.name == name and not secret]:
            yield (
                f"The Secret {name}, named by substrate_image_pull_secrets, does not exist in {', '.join(lacking)}. "
                "Pods there cannot pull with it until you create it."
            )
    for ref, secret in live.items():
        if secret and secret.get("type") not in ("kubernetes.io/dockerconfigjson", "kubernetes.io/dockercfg"):
            yield f"{ref} is not of the type kubernetes.io/dockerconfigjson, so no image is pulled with it."


def _unmet(cluster: Cluster, unmet: list[tuple[Ref, Need]]) -> list[str]:
    live = cluster.get_many(need.ref for _, need in unmet)
    return [problem for user, need in unmet if (problem := _lack(user, need, live[need.ref]))]


def _lack(user: Ref, need: Need, live: Object | None) -> str:
    present = {*(dig(live, "data") or {}), *(dig(live, "binaryData") or {})}
    missing = [key for key in need.keys if key not in present]
    if live and not missing:
        return ""
    what = f"the key {missing[0]} of {need.ref}" if live else str(need.ref)
    return f"{user} needs {what}, and nothing provides it. Create it, or use substrate_patches or substrate_exclude"
