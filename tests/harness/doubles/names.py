"""Where the doubles are, and what their images are called."""

from pathlib import Path

from tests.harness.cluster.programs import ENVOY_VERSION

KIT = Path(__file__).parent / "kit"
KIT_VERSION = "0.5.1"
PROGRAMS = Path(__file__).parent / "programs"
REGISTRY = "localhost/jr2"
BUSYBOX_IMAGE = "localhost/busybox:1"
CUSTODIAN_IMAGE = f"{REGISTRY}/envoy:{ENVOY_VERSION}"
PROVIDER_IMAGE = f"{REGISTRY}/provider:1"
