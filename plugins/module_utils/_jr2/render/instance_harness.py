"""The Harness that runs the Agents which have no Workspace."""

from __future__ import annotations

from collections.abc import Iterator

from ..._kube.apply.plan import Wanted
from ..._kube.objects import Object, dig
from ..inputs.placement import HarnessPod
from ..inputs.settings import KeyRef
from ..upstream import release
from . import blocks
from .context import Context
from .custodian import Sidecar, Sources, custodian_files, harness_json

_PORT = 8080
_VOLUME, _FOLDER = "conversations", "/conversations"
_NEVER_EVICTED = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"}


def render(context: Context) -> list[Wanted]:
    pod = context.placement.pods.get(release.HARNESS_POD_KEY)
    if pod is None:
        return []
    name, instance = release.HARNESS, context.settings.instance
    files = custodian_files(instance.namespace, pod)
    templates = dig(context.seen.named("StatefulSet", name), "spec", "volumeClaimTemplates") or [None]
    claim = {"metadata": {"name": _VOLUME, "labels": instance.labels}, "spec": blocks.claim_spec(context, templates[0])}
    existing = context.seen.named("PersistentVolumeClaim", release.HARNESS_CLAIM)
    if existing and not blocks.claim_spec(context, existing).items() <= existing["spec"].items():
        context.warnings.append(
            f"{release.HARNESS_CLAIM} has another class or size than jr2_storage_class and jr2_storage_size. "
            "A StatefulSet never changes a claim that it has made, so the claim stays as it is. "
            "To grow it, see docs/jr2.md, Real clusters."
        )
    stateful_set = blocks.workload(
        context,
        "StatefulSet",
        name,
        {"jr2.dev/held-digest": context.keys.roll_digest(_read_at_start(context, pod, files)), **_NEVER_EVICTED},
        _pod(context, pod),
        replicas=1,
        serviceName=release.HARNESS_PODS,
        persistentVolumeClaimRetentionPolicy={"whenDeleted": "Delete", "whenScaled": "Retain"},
        volumeClaimTemplates=[claim],
    )
    bodies = [
        context.config_map(release.CUSTODIAN_CONFIG, files),
        stateful_set,
        blocks.service(context, name, name, _PORT),
        blocks.service(context, release.HARNESS_PODS, name, _PORT, clusterIP="None"),
    ]
    return [Wanted(body) for body in bodies]


def outline(context: Context, pod: HarnessPod) -> Object:
    """The StatefulSet, with no more than what decides how its pod runs."""
    return blocks.workload(context, "StatefulSet", release.HARNESS, {}, _pod(context, pod))


def harness_inputs(context: Context, pod: HarnessPod) -> Iterator[str]:
    """What decides how a pod reaches its models. jr2's own digest leaves out the last three, and its pod goes stale."""
    settings = context.settings
    yield release.compact(pod.manifest)
    yield from context.digest_of_values(pod.secrets, pod.secrets)
    yield context.kit.program
    yield release.compact(
        [harness_json(settings.harness), sorted(settings.harness.literal_env.items()), settings.ca_bundle]
    )


def _read_at_start(context: Context, pod: HarnessPod, files: dict[str, str]) -> Iterator[str]:
    yield from harness_inputs(context, pod)
    if context.pki:
        yield from sorted(f"{host.stem}:{context.pki.leaves[host.stem].fingerprint}" for host in pod.hosts)
    yield from files.values()


def _pod(context: Context, pod: HarnessPod) -> Object:
    sources = Sources(
        token=KeyRef(release.INSTANCE_SECRET, "JR2_INSTANCE_HARNESS_TOKEN"),
        values=pod.values_secret,
        config=release.CUSTODIAN_CONFIG,
        program=release.HELD_CONFIG,
        tls=release.HELD_TLS_SECRET,
        trust=release.TRUST_CONFIG,
        harness_config=release.HARNESS_CONFIG,
        harness_env=release.HARNESS_ENV_SECRET,
    )
    sidecar = Sidecar(context, pod, sources)
    own = blocks.env(
        JR2_CONVERSATIONS_DIR=_FOLDER, JR2_HARNESS_TOKEN_SHA256=context.keys.harness_token_digest(release.HARNESS)
    )
    harness = blocks.container(
        "harness",
        context.settings.images.harness,
        "250m",
        "1Gi",
        ports=[{"containerPort": _PORT}],
        env=sidecar.harness_env(JR2_MENU_ONLY="1") + own,
        envFrom=sidecar.harness_env_from(),
        volumeMounts=[blocks.mount(_VOLUME, _FOLDER, read_only=False), *sidecar.harness_mounts()],
        readinessProbe=blocks.probe(_PORT, **blocks.STARTS_QUICKLY),
        securityContext=blocks.HARDENED,
    )
    return blocks.pod_spec(
        context,
        "sandbox",
        **blocks.UNPRIVILEGED_POD,
        terminationGracePeriodSeconds=release.HARNESS_DRAIN_SECONDS,
        initContainers=[sidecar.container()],
        containers=[harness],
        volumes=sidecar.volumes(),
    )
