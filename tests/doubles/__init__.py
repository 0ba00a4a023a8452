"""Stand-ins for jr2's packages and images, sharing no code with the collection. See docs/test-cluster.md."""

from pathlib import Path

KIT = Path(__file__).parent / "kit"
REGISTRY = "localhost/jr2"
CUSTODIAN_IMAGE = f"{REGISTRY}/envoy:1.39.1"
