"""Upstream's names and constants at the pin, and the few marks that are ours."""

from __future__ import annotations

import hashlib
import re

from .._kube.objects import DOMAIN, Ref

NAMESPACE = "ate-system"
SIGNER_NAMESPACE = "podcertificate-controller-system"
API_VERSION = "ate.dev/v1alpha1"
VERSION_LABEL = "ate.dev/substrate-version"
POOL_LABEL = "ate.dev/worker-pool"
CLASS_LABEL = "ate.dev/sandboxClass"
SANDBOX_CLASSES = ("gvisor", "microvm")
# The login provider for the cluster's own tokens.
OWN_PROVIDER = "kubernetes"
GRPC_KINDS = ("ActorTemplate", "Actor", "Worker", "Atespace")

MANIFESTS = "manifests/ate-install"
# Its migrations are in a folder of that name somewhere below.
API_PROGRAM = "cmd/ateapi"
CERTIFICATES_API = "certificates.k8s.io/v1beta1"
OLDEST_KUBERNETES = (1, 36)
# Each signer, and the Secret that holds its CA.
SIGNERS = {
    "servicedns.podcert.ate.dev/identity": "service-dns-ca-pool",
    "podidentity.podcert.ate.dev/identity": "pod-identity-ca-pool",
}

# In the order of writing. Each needs only those before it.
STAGES = (
    "definitions",
    "keys",
    "settings",
    "signer",
    "sandbox",
    "database",
    "api",
    "controller",
    "atelet",
    "router",
    "egress",
    "others",
    "pools",
)
COMPONENTS = (
    "definitions",
    "keys",
    "signer",
    "database",
    "api",
    "migration",
    "controller",
    "atelet",
    "router",
    "egress",
    "others",
    "pools",
    "sandbox",
)

OWNER = "the Substrate install"
INVENTORY = Ref("v1", "ConfigMap", "agentinfra.substrate", NAMESPACE)
# On a pool: its name in the variables, which an upgrade's copy keeps.
POOL_NAME = f"{DOMAIN}/pool"
# On a node: our pools put no new worker there.
FENCE_LABEL = f"{DOMAIN}/fenced"
# On a node, from its first drain until it has been verified on the other version.
MOVING = f"{DOMAIN}/moving"
# On a pod template: it changes with the ConfigMaps and Secrets that the pod reads.
CONFIG_DIGEST = f"{DOMAIN}/config-digest"
ASSET_IMAGE = "asset-check"


def version_suffix(version: str) -> str:
    """The version as upstream puts it in an object's name."""
    suffix = re.sub(r"[^a-z0-9]", "-", version.lower()).strip("-")
    return suffix if 0 < len(suffix) <= 30 else f"v{hashlib.sha256(version.encode()).hexdigest()[:10]}"


def worker_image_name(sandbox_class: str) -> str:
    return f"ateom-{sandbox_class}"
