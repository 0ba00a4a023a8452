"""The provider preflight's pods. Each mounts copies of its own, so no live pod sees a key before it passes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._kube.objects import Object
from ..inputs.model_keys import provider_of_model
from ..inputs.placement import HarnessPod, claims, literals
from ..inputs.settings import KeyRef
from ..keys.held_pki import HeldPki, trust_bundles
from ..upstream import release
from . import blocks
from .context import Context
from .custodian import Sidecar, Sources, custodian_files, harness_json
from .instance_harness import harness_inputs

START_SECONDS, MODEL_SECONDS = 300, 360
_APP = "jr2-provider-preflight"


@dataclass(frozen=True)
class Check:
    """One pod stands for all the Harness pods that have its placement and, like it, do or do not hold a secret."""

    pod: HarnessPod
    placement: Object


def checks(context: Context) -> list[Check]:
    groups: dict[tuple[bool, bool], list[HarnessPod]] = {}
    placement = context.settings.sandbox_placement
    for key, pod in context.placement.pods.items():
        groups.setdefault((bool(placement) and key != release.HARNESS_POD_KEY, bool(pod.held)), []).append(pod)
    found = [Check(_merged(context, pods), placement if placed else {}) for (placed, _), pods in groups.items()]
    return [check for check in found if check.pod.models]


def digest(context: Context) -> str:
    """Changes whenever a check could come out differently."""
    settings = context.settings

    def inputs() -> Iterator[str]:
        yield release.compact([settings.images.harness, settings.images.custodian])
        yield release.compact([settings.harness.referenced_env, settings.harness.env_from])
        for check in checks(context):
            yield release.compact([check.pod.models, check.placement])
            yield from harness_inputs(context, check.pod)

    return context.keys.roll_digest(["provider-preflight\n", *inputs()])


def render_check(context: Context, check: Check, run: str, number: int, token: str) -> list[Object]:
    """The pod comes last."""
    settings, pod = context.settings, check.pod
    name, labels = f"{_APP}-{run}-{number}", {release.PREFLIGHT_LABEL: run}
    sources = Sources(KeyRef(name, "token"), name, name, name, f"{name}-tls", f"{name}-ca", name, f"{name}-env")
    pki = HeldPki.kept_or_new(settings.instance.name, pod.hosts, context.now, {}, {}) if pod.held else None
    files = {
        **custodian_files(settings.instance.namespace, pod),
        "program.lua": context.kit.program,
        "harness.json": harness_json(settings.harness),
    }
    return [
        context.config_map(name, files, labels),
        context.config_map(sources.trust, trust_bundles(settings.ca_bundle, pki), labels),
        context.secret(name, {"token": token, **literals(pod.secrets)}, labels),
        context.secret(sources.tls, pki.leaf_data if pki else {}, labels),
        context.secret(sources.harness_env, settings.harness.literal_env, labels),
        context.object(
            "Pod", name, {**labels, "app": _APP}, spec=_spec(context, check, Sidecar(context, pod, sources))
        ),
    ]


def _merged(context: Context, pods: list[HarnessPod]) -> HarnessPod:
    held = {each.secret.name: each for each in pods[0].held}
    by_provider: dict[str, dict[str, None]] = {}
    for pod in pods:
        for model in pod.models:
            by_provider.setdefault(provider_of_model(model), {})[model] = None
            claimed = claims(model, context.settings.harness)
            held |= {each.secret.name: each for each in pod.held if each.secret.name in claimed}
    return HarnessPod(
        "check", tuple(model for models in by_provider.values() for model in models), tuple(held.values())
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
        **check.placement,
        restartPolicy="Never",
        activeDeadlineSeconds=START_SECONDS + 90 + MODEL_SECONDS * len(check.pod.models),
        initContainers=[{**sidecar.container(), "startupProbe": started}],
        containers=[container],
        volumes=sidecar.volumes(),
    )
