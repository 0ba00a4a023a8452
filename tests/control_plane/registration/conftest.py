from tests.harness.registration.fixtures import doubles, only_reads, rig, sources  # noqa: F401
