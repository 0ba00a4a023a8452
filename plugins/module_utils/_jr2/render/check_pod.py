"""The provider preflight's pods. Each mounts copies of its own, so no live pod sees a key before it passes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._kube.merging import KUBERNETES, merged
from ..._kube.objects import Object, labels_of
from ..inputs.model_keys import provider_of_model
from ..inputs.placement import HarnessPod, claims, literals
from ..inputs.settings import KeyRef
from ..keys.held_pki import HeldPki, trust_bundles
from ..upstream import release
from . import blocks
from .context import Context
from .custodian import Sidecar, Sources, custodian_files, harness_json
from .instance_harness import harness_inputs
from .likeness import like_the_harness, within_the_harness_size
from .patching import patched_data, with_patched_metadata, with_patches

START_SECONDS, MODEL_SECONDS = 300, 360
_APP = "jr2-provider-preflight"


@dataclass(frozen=True)
class Check:
    """One pod stands for all the Harness pods that have its placement and, like it, do or do not hold a secret."""

    pod: HarnessPod
    # As a pod's `metadata` and `spec`: what those pods have that decides where they run and what they reach.
    likeness: Object


def checks(context: Context) -> list[Check]:
    groups: dict[tuple[str, bool], tuple[Object, list[HarnessPod]]] = {}
    placement = context.settings.sandbox_placement
    of_sandboxes = {"spec": placement} if placement else {}
    for key, pod in context.placement.pods.items():
        likeness = like_the_harness(context) if key == release.HARNESS_POD_KEY else of_sandboxes
        groups.setdefault((release.compact(likeness), bool(pod.held)), (likeness, []))[1].append(pod)
    found = [Check(_merged(context, pods), likeness) for likeness, pods in groups.values()]
    return [check for check in found if check.pod.models]


def digest(context: Context) -> str:
    """Changes whenever a check could come out differently."""
    settings = context.settings

    def inputs() -> Iterator[str]:
        yield release.compact([settings.images.harness, settings.images.custodian])
        yield release.compact([settings.harness.referenced_env, settings.harness.env_from])
        for check in checks(context):
            yield release.compact([check.pod.models, check.likeness.get("spec", {})])
            yield from harness_inputs(context, check.pod)
            patched = [check.likeness.get("metadata"), *_patched_files(context, check)]
            patched += [patch.patch for patch in settings.patches if patch.kind == "Pod"]
            yield release.compact(patched) if any(patched) else ""

    return context.keys.roll_digest(["provider-preflight\n", *inputs()])


def render_check(context: Context, check: Check, run: str, number: int, token: str) -> list[Object]:
    """The pod comes last."""
    settings, pod = context.settings, check.pod
    name, labels = f"{_APP}-{run}-{number}", {release.PREFLIGHT_LABEL: run}
    sources = _sources(name)
    pki = HeldPki.kept_or_new(settings.instance.name, pod.hosts, context.now, {}, {}) if pod.held else None
    files = {
        **custodian_files(settings.instance.namespace, pod),
        "program.lua": context.kit.program,
        "harness.json": harness_json(settings.harness),
    }
    patched_files, patched_trust = _patched_files(context, check)
    body = outline(context, check, name)
    body["metadata"] |= {"name": name, "labels": {**labels_of(body), **labels}}
    copies = [
        context.config_map(name, merged(files, patched_files, {}), labels),
        context.config_map(sources.trust, merged(trust_bundles(settings.ca_bundle, pki), patched_trust, {}), labels),
        context.secret(name, {"token": token, **literals(pod.secrets)}, labels),
        context.secret(sources.tls, pki.leaf_data if pki else {}, labels),
        context.secret(sources.harness_env, settings.harness.literal_env, labels),
    ]
    return [*(with_patched_metadata(context, copy) for copy in copies), body]


def outline(context: Context, check: Check, name: str = _APP) -> Object:
    """The pod, under the name by which a patch finds it. `name` is that of the copies which it mounts."""
    spec = _spec(context, check, Sidecar(context, check.pod, _sources(name)))
    body = merged(context.object("Pod", _APP, {"app": _APP}, spec=spec), check.likeness, KUBERNETES)
    # A merge replaces this list, and the likeness has only what was added to it.
    own, main = spec["containers"][0]["envFrom"], body["spec"]["containers"][0]
    main["envFrom"] = [*own, *(source for source in main["envFrom"] if source not in own)]
    return with_patches(context, within_the_harness_size(context, body))


def _sources(name: str) -> Sources:
    return Sources(KeyRef(name, "token"), name, name, name, f"{name}-tls", f"{name}-ca", name, f"{name}-env")


def _patched_files(context: Context, check: Check) -> tuple[Object, Object]:
    """What patches do to the files that the check has copies of: the settings, and the trust bundles."""

    def of(name: str) -> Object:
        return patched_data(context, context.ref("ConfigMap", name))

    program = {key: text for key, text in of(release.HELD_CONFIG).items() if key == "program.lua"}
    custodian = of(release.CUSTODIAN_CONFIG) if check.pod.key == release.HARNESS_POD_KEY else {}
    return {**custodian, **program, **of(release.HARNESS_CONFIG)}, of(release.TRUST_CONFIG)


def _merged(context: Context, pods: list[HarnessPod]) -> HarnessPod:
    held = {each.secret.name: each for each in pods[0].held}
    by_provider: dict[str, dict[str, None]] = {}
    for pod in pods:
        for model in pod.models:
            by_provider.setdefault(provider_of_model(model), {})[model] = None
            claimed = claims(model, context.settings.harness)
            held |= {each.secret.name: each for each in pod.held if each.secret.name in claimed}
    return HarnessPod(
        pods[-1].key, tuple(model for models in by_provider.values() for model in models), tuple(held.values())
    )


def _spec(context: Context, check: Check, sidecar: Sidecar) -> Object:
    container = blocks.container(
        "check",
        context.settings.images.harness,
        "100m",
        "512Mi",
        command=[
            "/opt/jr2/bin/tini",
            "--",
            "/opt/jr2/bin/node",
            "/opt/jr2/src/provider-preflight.ts",
            *check.pod.models,
        ],
        env=sidecar.harness_env(),
        envFrom=sidecar.harness_env_from(),
        volumeMounts=sidecar.harness_mounts(),
        securityContext=blocks.HARDENED,
    )
    started = blocks.probe(release.HEALTH_PORT, periodSeconds=1, failureThreshold=60)
    return blocks.pod_spec(
        context,
        "sandbox",
        **blocks.UNPRIVILEGED_POD,
        restartPolicy="Never",
        activeDeadlineSeconds=START_SECONDS + 90 + MODEL_SECONDS * len(check.pod.models),
        initContainers=[{**sidecar.container(), "startupProbe": started}],
        containers=[container],
        volumes=sidecar.volumes(),
    )
