"""The names and numbers of jr2 0.5.1. Its own programs look for them, so none is ours to change."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from typing import Any

VERSION = "0.5.1"
KUBERNETES_FLOOR = (1, 35)

KIT_REGISTRY = "ghcr.io/snapwich"
CUSTODIAN_REGISTRY = "docker.io/envoyproxy"
CUSTODIAN_IMAGE = "envoy:distroless-v1.39.1@sha256:eb2c01c13125d1629637cb4e4cce7207009fb7cc2c8027f9742758549d15b6f4"

# `jr2 up` applies a few objects server-side, under this name.
FIELD_MANAGER = "jr2"
INSTANCE_LABEL = "jr2.dev/instance"
VERSION_LABEL = "jr2.dev/version"
HELD_POD_LABEL = "jr2.dev/held-pod"
EFFECTOR_POD_LABEL = "jr2.dev/effector-pod"
CLONE_LABEL = "jr2.dev/git-clone"
PUSH_LABEL = "jr2.dev/git-push"
PREFLIGHT_LABEL = "jr2.dev/provider-preflight"
SANDBOX_POD_LABEL = "sandbox.jr2.dev/name"
RUN_TIME_LABEL = "jr2.dev/sandbox"
MANAGED_BY = {"app.kubernetes.io/managed-by": "jr2"}
IMAGES_ANNOTATION = "jr2.dev/images"
SANDBOX_API = "core.jr2.dev/v1alpha1"

CONTROL_CLASS = "jr2-control"
SANDBOX_CLASS = "jr2-sandbox"
OPERATOR_NAMESPACE = "jr2-system"
OPERATOR = "jr2-controller-manager"

ORCHESTRATOR = "jr2-orchestrator"
ORCHESTRATOR_PORT = 4000
STATE_CLAIM = "jr2-state"
DEFAULT_VOLUME = "1Gi"
REPO_CACHE = "jr2-repo-cache"
HARNESS = "jr2-instance-harness"
HARNESS_PODS = "jr2-instance-harness-pods"
HARNESS_CLAIM = "conversations-jr2-instance-harness-0"
HARNESS_POD_KEY = "instance"
HARNESS_DRAIN_SECONDS = 600
EFFECTOR = "jr2-instance-effector"
WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet")
ROLLOUT_SECONDS = 180
# How long a deleted workload can take to go. The Harness is the slowest.
REMOVAL_SECONDS = HARNESS_DRAIN_SECONDS + ROLLOUT_SECONDS

INSTANCE_SECRET = "jr2-instance"
HARNESS_ENV_SECRET = "jr2-harness-env"
HELD_CA_SECRET = "jr2-held-ca"
HELD_TLS_SECRET = "jr2-held-tls"
HELD_VALUES_SECRET = "jr2-held-secrets"
HARNESS_CONFIG = "jr2-harness"
IMAGES_CONFIG = "jr2-images"
HELD_CONFIG = "jr2-held"
CUSTODIAN_CONFIG = "jr2-held-custodian"
TRUST_CONFIG = "jr2-ca"

TRUST_MOUNT = "/etc/jr2/ca"
CUSTODIAN_FOLDER = "/etc/jr2/custodian"
CONTROL_PORT, EGRESS_PORT, HEALTH_PORT = 8081, 15001, 15021

PROVIDER_KEY = "JR2_PROVIDER_API_KEY"
DEFAULT_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")


@dataclass(frozen=True)
class Images:
    harness: str
    custodian: str
    orchestrator: str
    operator: str

    @classmethod
    def at(cls, registry: str = "", custodian: str = "") -> Images:
        registry = registry.rstrip("/")
        kit = {
            part: f"{registry or KIT_REGISTRY}/jr2-{part}:{VERSION}" for part in ("harness", "orchestrator", "operator")
        }
        return cls(custodian=custodian or f"{registry or CUSTODIAN_REGISTRY}/{CUSTODIAN_IMAGE}", **kit)


def pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def short_hash(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def version_order(version: str) -> list[int]:
    """jr2's own order, which is not semver's: 0.5.1-rc.1 is newer than 0.5.1."""
    pieces = [int(piece) if piece.isdecimal() else 0 for piece in version.replace("-", ".").split(".")]
    while pieces and not pieces[-1]:
        pieces.pop()
    return pieces
