"""From the source's manifests and the variables to every object of an install."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ..._core.inputs import suggestion
from ..._kube.objects import Object, Ref, namespace_ref, skeleton
from ..inputs.settings import Settings
from ..live.workloads import Need, pod_spec
from ..names import (
    API_VERSION,
    ASSET_IMAGE,
    NAMESPACE,
    SANDBOX_CLASSES,
    version_suffix,
    worker_image_name,
)
from .authentication import authentication
from .config_digest import tie_to_configuration
from .database import connection_objects, network_policy, postgres_container, size_bundled
from .manifests import Item, load
from .patches import Installed, apply_patches
from .placeholders import Images, fill_images, fill_version, image_names, unfilled
from .pools import worker_pool
from .storage import check_storage, configure_storage
from .telemetry import collector_notes, set_collector

_ESSENTIAL = ("signer", "api", "controller", "atelet")


@dataclass(frozen=True)
class Facts:
    """What rendering needs to know of the cluster."""

    issuer: str
    on_gke: bool
    serves: Callable[[Ref], bool]
    # The key pools, which are made and kept apart from everything else.
    keys: Mapping[Ref, Object]
    pool_suffix: str = ""
    installed: Installed = field(default_factory=Installed)


@dataclass
class Rendered:
    items: list[Item] = field(default_factory=list)
    built_images: dict[str, str] = field(default_factory=dict)
    asset_image: str = ""
    merged_by_keys: bool = True
    # What pods need and no object here provides, each with the workload that needs it.
    unmet: list[tuple[Ref, Need]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def render(files: Mapping[str, str], settings: Settings, facts: Facts) -> Rendered:
    result, images = Rendered(), Images(settings.images)
    items = _served(load(files, settings.exclude, result.problems), facts, result)
    for item in items:
        item.body = fill_version(item.body, settings.version)
    workloads = {item.stage: item.body for item in reversed(items) if pod_spec(item.body)}
    for stage in (*_ESSENTIAL, *(() if settings.database.url else ("database",))):
        if stage not in workloads:
            result.problems.append(f"The manifests have no {stage} workload. Check the source and substrate_exclude")
    result.asset_image = _asset_image(workloads.get("database"), settings, result)
    items = _with_database(items, workloads, settings)
    items += configure_storage(items, settings.snapshots, on_gke=facts.on_gke)
    items.append(authentication(settings.token_issuer or facts.issuer, settings.jwt_providers, result.problems))
    items += _users_objects(items, settings, images, facts.pool_suffix, result.problems)
    items = list({item.ref: item for item in items}.values())
    set_collector(items, settings.telemetry_endpoint, result.problems)
    _add_pull_secrets(items, settings.pull_secrets)
    suffix = version_suffix(settings.version)
    result.merged_by_keys = apply_patches(
        items, settings.patches, suffix, facts.installed, result.problems, result.warnings
    )
    # Only now, since a patch can give what the variables do not.
    check_storage(items, result.problems, result.warnings, on_gke=facts.on_gke)
    result.notes += collector_notes(items, on_gke=facts.on_gke)
    for item in items:
        item.body = fill_images(item.body, images)
        result.problems += unfilled(item) if item.file else ()
    _report_images(files, images, result)
    result.items, result.built_images = items, images.built
    result.unmet = tie_to_configuration(items, facts.keys)
    return result


def _served(items: list[Item], facts: Facts, result: Rendered) -> list[Item]:
    unserved = [item for item in items if item.ref.group.startswith("monitoring.") and not facts.serves(item.ref)]
    result.notes += [f"Left out {item.ref}: the cluster does not serve that kind." for item in unserved]
    return [item for item in items if item not in unserved]


def _add_pull_secrets(items: list[Item], names: tuple[str, ...]) -> None:
    """The asset check's pods take atelet's."""
    for pod in filter(None, (pod_spec(item.body) for item in items)) if names else ():
        present = pod.get("imagePullSecrets") or []
        pod["imagePullSecrets"] = [*present, *({"name": name} for name in names if {"name": name} not in present)]


def _asset_image(database: Object | None, settings: Settings, result: Rendered) -> str:
    """Upstream pins its PostgreSQL image by digest, and it is the only one of them with a shell."""
    if ASSET_IMAGE in settings.images:
        return settings.images[ASSET_IMAGE]
    if database:
        return Images(settings.images).third_party(postgres_container(database)["image"])
    result.problems.append(
        f"substrate_images.{ASSET_IMAGE}: is required; any image with sh, find and sha256sum will do"
    )
    return ""


def _with_database(items: list[Item], workloads: Mapping[str, Object], settings: Settings) -> list[Item]:
    added = connection_objects(settings.database)
    if settings.database.url:
        return [item for item in items if item.stage != "database"] + added
    if "database" in workloads:
        size_bundled(workloads["database"], settings.database)
        if settings.network_policy and "api" in workloads:
            added.append(network_policy(workloads["database"], workloads["api"]))
    return items + added


def _users_objects(
    items: list[Item], settings: Settings, images: Images, suffix: str, problems: list[str]
) -> list[Item]:
    present, added = {item.ref: item for item in items}, []
    for name, spec in settings.sandbox_configs.items():
        ref = Ref(API_VERSION, "SandboxConfig", name)
        if ref in present:
            problems.append(
                f"substrate_sandbox_configs: {name} is also in {present[ref].file}. "
                "Choose another name, or put that file in substrate_exclude"
            )
        added.append(Item("sandbox", {**skeleton(ref), "spec": spec}))
    for pool in settings.pools:
        image = images.of(worker_image_name(pool.sandbox_class))
        added.append(Item("pools", worker_pool(pool, settings.version, image, suffix)))
    for name in sorted({NAMESPACE, *(pool.namespace for pool in settings.pools)}):
        if namespace_ref(name) not in present:
            added.append(Item("definitions", skeleton(namespace_ref(name))))
    return added


def _report_images(files: Mapping[str, str], images: Images, result: Rendered) -> None:
    known = {ASSET_IMAGE, *map(worker_image_name, SANDBOX_CLASSES)}.union(*map(image_names, files.values()))
    for name in sorted(images.given.keys() - known):
        short = sorted(other for other in known if "@" not in other)
        result.problems.append(f"substrate_images.{name}: is not an image of this source; {suggestion(name, short)}")
    for name in sorted(images.missing):
        result.problems.append(f"substrate_images.{name}: is required, as a reference with a digest")
    for image in sorted(images.floating):
        result.warnings.append(
            f"The image {image} has a floating tag, so nodes can come to run different programs. "
            f"Pin it with the key {image} in substrate_images."
        )
