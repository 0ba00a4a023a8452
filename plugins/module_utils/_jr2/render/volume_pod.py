"""A short-lived pod that mounts one volume, with the image and the user of the workload that the volume is for."""

from __future__ import annotations

from ..._kube.objects import Object, dig, skeleton
from ..inputs.volume_pods import VolumePods
from ..live.belongings import VOLUME_POD_LABEL
from ..live.observation import Observation, local_ref
from ..upstream.volumes import STATE, Volume
from . import blocks

# It ends by itself once nothing has run in it for two minutes, so that a killed run's pod lets go of the volume.
_UNTIL_IDLE = """
trap 'exit 0' TERM
idle=0
while [ "$idle" -lt 120 ]; do
  sleep 1 & wait $!
  set -- /proc/[0-9]*
  if [ $# -gt 1 ]; then idle=0; else idle=$((idle + 1)); fi
done
"""
_LONGEST_LIFE_SECONDS = 24 * 3600
_AS_THE_WORKLOAD = ("imagePullSecrets", "nodeSelector", "tolerations")


def render(seen: Observation, volume: Volume, pods: VolumePods, suffix: str) -> Object:
    is_state = volume is STATE
    # The first pod decides a new volume's node or zone, so it asks for the room that the workload will need there.
    size = ("50m", "256Mi") if seen.is_bound(volume.claim) else ("500m" if is_state else "250m", "1Gi")
    container = blocks.container(
        volume.container,
        getattr(pods.images, volume.container),
        *size,
        command=["sh", "-c", _UNTIL_IDLE],
        volumeMounts=[blocks.mount("data", volume.folder, read_only=False)],
        securityContext={"allowPrivilegeEscalation": False} if is_state else blocks.HARDENED,
    )
    # It has no PriorityClass, since a new cluster gets those only from site.yml.
    spec = {
        **({"automountServiceAccountToken": False} if is_state else blocks.UNPRIVILEGED_POD),
        **pods.fields,
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "activeDeadlineSeconds": _LONGEST_LIFE_SECONDS,
        "containers": [container],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": volume.claim}}],
    }
    ref = local_ref(seen.instance, "Pod", f"{volume.workload}-volume-{suffix}")
    return {**skeleton(ref, labels={**seen.instance.labels, VOLUME_POD_LABEL: "true"}), "spec": spec}


def beside(pod: Object, workload: Object | None, holders: list[Object]) -> Object:
    """For a backup, which may have few variables: as the stopped workload is, and on the node that has the volume."""
    spec, theirs = dict(pod["spec"]), dig(workload, "spec", "template", "spec") or {}
    spec |= {key: theirs[key] for key in _AS_THE_WORKLOAD if key in theirs}
    images = {each["name"]: each["image"] for each in theirs.get("containers", [])}
    spec["containers"] = [{**each, "image": images.get(each["name"], each["image"])} for each in spec["containers"]]
    if node := next(filter(None, (dig(holder, "spec", "nodeName") for holder in holders)), None):
        spec["nodeName"] = node
    return {**pod, "spec": spec}
