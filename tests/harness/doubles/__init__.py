"""Doubles of jr2's packages and images, sharing no code with the collection. See docs/dev/test-cluster.md."""

from .images import build_images
from .local import local_orchestrator
from .names import BUSYBOX_IMAGE, CUSTODIAN_IMAGE, KIT, KIT_VERSION, REGISTRY
from .provider import provider_objects, provider_requests
from .request_log import logged_requests

__all__ = [
    "BUSYBOX_IMAGE",
    "CUSTODIAN_IMAGE",
    "KIT",
    "KIT_VERSION",
    "REGISTRY",
    "build_images",
    "local_orchestrator",
    "logged_requests",
    "provider_objects",
    "provider_requests",
]
