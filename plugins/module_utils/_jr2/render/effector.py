"""The Instance Effector, and what the Orchestrator needs to add one to a Sandbox."""

from __future__ import annotations

import math

from ..._kube.apply.plan import Wanted
from ..._kube.objects import Object
from ..inputs.placement import Effector, literals
from ..upstream import release
from . import blocks
from .context import Context

_PORT = 8082
_RUN = "/run/jr2"
_PREFIX = "secret."


def render(context: Context) -> list[Wanted]:
    effector = context.placement.effectors.get(release.HARNESS_POD_KEY)
    if effector is None:
        return []
    name, key = release.EFFECTOR, context.keys.effector_key(release.HARNESS_POD_KEY)
    deployment = blocks.workload(
        context,
        "Deployment",
        name,
        {"jr2.dev/effector-digest": digest(context, effector)},
        _pod(context, effector),
        replicas=1,
        strategy={"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
    )
    bodies = [
        context.secret(name, {"key": key, **_files(effector, "instance")}),
        deployment,
        blocks.service(context, name, name, _PORT, clusterIP="None", publishNotReadyAddresses=True),
        blocks.only_from_orchestrator(context, name, {"matchLabels": {"app": name}}),
    ]
    return [Wanted(body) for body in bodies]


def sandbox_effector(context: Context, pod_key: str, effector: Effector) -> tuple[Object, str]:
    """Its Secret, and its entry in `jr2-held`."""
    name = f"jr2-effector-{pod_key}"
    manifest = {
        "version": 1,
        "secret": name,
        "sources": blocks.secret_projections(name, _PREFIX, effector.secrets, grouped=True),
    }
    if pushes := dict.fromkeys(effect for effect in effector.effects if effect.kind == "push"):
        manifest["pushes"] = [
            {"slot": push.slot, "sign": push.sign, **({"squash": True} if push.squash else {})} for push in pushes
        ]
    secret = context.secret(name, _files(effector, "sandbox"), {release.EFFECTOR_POD_LABEL: pod_key})
    return secret, release.pretty(manifest)


def digest(context: Context, effector: Effector) -> str:
    outline = {
        "secrets": [{"name": secret.name, "source": secret.source_record} for secret in effector.secrets],
        "targets": effector.targets,
        "longest": _longest_ms(effector),
    }
    # jr2 covers Sandbox Effectors' literals too. Doing otherwise would restart the Effector at a takeover.
    values = context.digest_of_values(context.placement.effect_secrets, effector.secrets)
    return context.keys.roll_digest(
        [release.compact(outline), *values, context.keys.effector_key(release.HARNESS_POD_KEY)]
    )


def _longest_ms(effector: Effector) -> int:
    return max(effect.timeout_ms for effect in effector.effects)


def _files(effector: Effector, placement: str) -> dict[str, str]:
    config = {"version": 1, "placement": placement, "targets": effector.targets}
    if any(effect.kind == "command" for effect in effector.effects):
        config["commands"] = True
    values = {_PREFIX + name: value for name, value in literals(effector.secrets).items()}
    return {"effector.json": release.pretty(config), **values}


def _pod(context: Context, effector: Effector) -> Object:
    grace = math.ceil(_longest_ms(effector) / 1000) + 30
    env = blocks.env_from_fields(POD_NAME="metadata.name", POD_IP="status.podIP") + blocks.env(
        JR2_EFFECTOR_PORT=str(_PORT),
        JR2_EFFECTOR_KEY=f"{_RUN}/effector/key",
        JR2_EFFECTOR_CONFIG=f"{_RUN}/effector/effector.json",
        JR2_EFFECTOR_SECRETS=f"{_RUN}/secrets",
        JR2_EFFECTOR_DRAIN_SECONDS=str(grace - 5),
        HOME=f"{_RUN}/scratch",
    )
    sources = blocks.secret_projections(release.EFFECTOR, _PREFIX, effector.secrets)
    own_files = [{"key": key, "path": key} for key in ("key", "effector.json")]
    volumes: list[Object] = [
        {"name": "secrets", "projected": {"defaultMode": 0o400, "sources": sources}},
        {"name": "effector", "secret": {"secretName": release.EFFECTOR, "defaultMode": 0o400, "items": own_files}},
        {"name": "scratch", "emptyDir": {}},
    ]
    mounts = [
        blocks.mount(each["name"], f"{_RUN}/{each['name']}", read_only="emptyDir" not in each) for each in volumes
    ]
    if context.settings.ca_bundle:
        env += blocks.env(JR2_CA_FILE=f"{release.TRUST_MOUNT}/ca.crt")
        volumes.append({"name": "ca", "configMap": {"name": release.TRUST_CONFIG}})
        mounts.append(blocks.mount("ca", release.TRUST_MOUNT))
    container = blocks.container(
        "effector",
        context.settings.images.harness,
        "50m",
        "128Mi",
        command=["/opt/jr2/bin/effector"],
        ports=[{"containerPort": _PORT}],
        env=env,
        volumeMounts=mounts,
        readinessProbe=blocks.probe(_PORT, periodSeconds=2, failureThreshold=3),
        securityContext={**blocks.HARDENED, **blocks.READ_ONLY_ROOT},
    )
    return blocks.pod_spec(
        context,
        "control",
        **blocks.UNPRIVILEGED_POD,
        terminationGracePeriodSeconds=grace,
        enableServiceLinks=False,
        containers=[container],
        volumes=volumes,
    )
