"""Which Secrets a pod's programs can read, and so print."""

from __future__ import annotations

from .objects import Object, Ref, dig


def secrets_read_by(pod: Object) -> set[Ref]:
    spec, names = pod.get("spec", {}), set()
    for key in ("initContainers", "containers", "ephemeralContainers"):
        for container in spec.get(key, []):
            names |= {dig(entry, "valueFrom", "secretKeyRef", "name") for entry in container.get("env", [])}
            names |= {dig(entry, "secretRef", "name") for entry in container.get("envFrom", [])}
    for volume in spec.get("volumes", []):
        names.add(dig(volume, "secret", "secretName"))
        names |= {dig(source, "secret", "name") for source in dig(volume, "projected", "sources") or []}
    return {Ref("v1", "Secret", name, pod["metadata"]["namespace"]) for name in names if name}
