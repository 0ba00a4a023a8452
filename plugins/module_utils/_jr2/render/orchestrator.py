"""The Orchestrator, and everything that it reads to make Sandboxes."""

from __future__ import annotations

from ..._kube.apply.plan import Wanted
from ..._kube.objects import Object, dig
from ..inputs.placement import literals
from ..inputs.settings import Settings
from ..keys.rotation import marked, rotations
from ..live.sandboxes import users_of
from ..upstream import release
from . import blocks
from .context import Context
from .custodian import harness_json
from .effector import sandbox_effector
from .git import missing_deploy_keys, render_git
from .repo_cache import render_repo_cache

_RULES = (
    ("core.jr2.dev", ["sandboxes", "repos"], ["*"]),
    *(("", [resource], ["create", "patch"]) for resource in ("secrets", "configmaps", "services")),
)


def render(context: Context) -> list[Wanted]:
    settings, name = context.settings, release.ORCHESTRATOR
    images = images_json(settings)
    held, secrets = _held_material(context)
    claim = blocks.claim_spec(context, context.seen.named("PersistentVolumeClaim", release.STATE_CLAIM))
    sandboxes = {"matchExpressions": [{"key": release.SANDBOX_POD_LABEL, "operator": "Exists"}]}
    bodies = [
        *blocks.identity(context, name, _RULES),
        context.config_map(release.HARNESS_CONFIG, {"harness.json": harness_json(settings.harness)}),
        context.config_map(release.IMAGES_CONFIG, {"images.json": images}),
        context.config_map(release.HELD_CONFIG, {**_still_mounted(context, held), **held}),
        *secrets,
        context.secret(release.HARNESS_ENV_SECRET, settings.harness.literal_env),
        _deployment(context, images),
        blocks.service(context, name, name, release.ORCHESTRATOR_PORT),
        blocks.only_from_orchestrator(context, "jr2-sandbox-ingress", sandboxes),
        blocks.only_from_orchestrator(context, f"{release.HARNESS}-ingress", {"matchLabels": {"app": release.HARNESS}}),
        *(render_repo_cache(context) if settings.sandboxed else ()),
    ]
    # One that is being deleted is a loss, so the gate decides whether it may have a successor.
    state = Wanted(context.object("PersistentVolumeClaim", release.STATE_CLAIM, spec=claim), succeeds_terminating=True)
    return [state, *map(Wanted, bodies), *missing_deploy_keys(context)]


def images_json(settings: Settings) -> str:
    images, built = settings.images, settings.sandbox_images if settings.sandboxed else {}
    record = {
        "harness": images.harness,
        "custodian": images.custodian,
        "orchestrator": images.orchestrator,
        "sandbox": {key: image["ref"] for key, image in built.items()},
        "sandboxUser": {key: image["user"] for key, image in built.items() if "user" in image},
    }
    if settings.manage_operator or settings.sandboxed:
        record["operator"] = images.operator
    return release.pretty(record)


def _held_material(context: Context) -> tuple[dict[str, str], list[Object]]:
    """The data of `jr2-held`, and the Secrets that it speaks of."""
    git = render_git(context)
    data, secrets = {"program.lua": context.kit.program, **git.manifests}, git.secrets
    for key, pod in context.placement.pods.items():
        data[f"held-{key}.json"] = release.pretty(pod.manifest)
        if values := literals(pod.secrets):
            secrets.append(context.secret(pod.values_secret, values, {release.HELD_POD_LABEL: key}))
    for key, effector in context.placement.effectors.items():
        if key != release.HARNESS_POD_KEY:
            secret, data[f"effector-{key}.json"] = sandbox_effector(context, key, effector)
            secrets.append(secret)
    return data, secrets


def _still_mounted(context: Context, wanted: dict[str, str]) -> dict[str, str]:
    """Sandboxes from before 0.5 mount keys of `jr2-held` that it no longer has."""
    kept = {}
    for key, text in (dig(context.seen.named("ConfigMap", release.HELD_CONFIG), "data") or {}).items():
        if key not in wanted and (users := users_of(context.seen, "ConfigMap", release.HELD_CONFIG, key)):
            context.notes.append(
                f"Kept the key {key} of {release.HELD_CONFIG}: the Sandboxes {', '.join(users)} mount it."
            )
            kept[key] = text
    return kept


def _deployment(context: Context, images: str) -> Object:
    port = release.ORCHESTRATOR_PORT
    container = blocks.container(
        "orchestrator",
        context.settings.images.orchestrator,
        "500m",
        "1Gi",
        ports=[{"containerPort": port}],
        envFrom=[{"secretRef": {"name": release.INSTANCE_SECRET}}],
        env=[
            *blocks.env_from_fields(JR2_NAMESPACE="metadata.namespace"),
            *blocks.env(NODE_EXTRA_CA_CERTS="/var/run/secrets/kubernetes.io/serviceaccount/ca.crt"),
        ],
        volumeMounts=[
            blocks.mount("state", "/instance/.jr2", read_only=False),
            blocks.mount("images", "/etc/jr2/images"),
            blocks.mount("held", "/etc/jr2/held"),
        ],
        readinessProbe=blocks.probe(port, **blocks.STARTS_QUICKLY),
        livenessProbe=blocks.probe(port, periodSeconds=10, failureThreshold=30),
    )
    volumes = [
        {"name": "state", "persistentVolumeClaim": {"claimName": release.STATE_CLAIM}},
        {"name": "images", "configMap": {"name": release.IMAGES_CONFIG}},
        {"name": "held", "configMap": {"name": release.HELD_CONFIG}},
    ]
    pod = blocks.pod_spec(
        context, "control", serviceAccountName=release.ORCHESTRATOR, containers=[container], volumes=volumes
    )
    digest = {"jr2.dev/secret-digest": context.keys.instance_secret_digest()}
    body = blocks.workload(
        context, "Deployment", release.ORCHESTRATOR, digest, pod, replicas=1, strategy={"type": "Recreate"}
    )
    body["metadata"]["annotations"] = {release.IMAGES_ANNOTATION: images}
    # Until this is written, the Orchestrator goes on making Sandboxes with the old signing key.
    _, signing_key = rotations(context.settings)
    return marked(body, context.seen.named("Secret", release.INSTANCE_SECRET), signing_key)
