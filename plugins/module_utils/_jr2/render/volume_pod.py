"""A short-lived pod that mounts one volume, with the image and the user of the workload that the volume is for."""

from __future__ import annotations

import copy
from dataclasses import replace

from ..._kube.merging import KUBERNETES, merged
from ..._kube.objects import Object, dig, labels_of, skeleton
from ..inputs.volume_pods import VolumePods
from ..live.belongings import VOLUME_POD_LABEL
from ..live.observation import Observation, local_ref
from ..upstream.volumes import STATE, Volume
from . import blocks
from .likeness import fit_within
from .patching import with_allowed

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
# Not its account or its PriorityClass, since a new cluster gets those only from site.yml.
_AS_THE_WORKLOAD = (
    "imagePullSecrets",
    "nodeSelector",
    "tolerations",
    "securityContext",
    "runtimeClassName",
    "schedulerName",
)


def render(seen: Observation, volume: Volume, pods: VolumePods, suffix: str) -> Object:
    container = blocks.container(
        volume.container,
        getattr(pods.images, volume.container),
        "50m",
        "256Mi",
        command=["sh", "-c", _UNTIL_IDLE],
        volumeMounts=[blocks.mount("data", volume.folder, read_only=False)],
    )
    spec = {
        "automountServiceAccountToken": False,
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "activeDeadlineSeconds": _LONGEST_LIFE_SECONDS,
        "containers": [container],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": volume.claim}}],
    }
    ref = local_ref(seen.instance, "Pod", f"{volume.workload}-volume-{suffix}")
    workload = _outline(seen, volume, pods)
    pod = {**skeleton(ref, labels={**seen.instance.labels, VOLUME_POD_LABEL: "true"}), "spec": spec}
    pod = _like(pod, workload)
    # The first pod decides a new volume's node or zone, so it asks for the room that the workload will need there.
    if not seen.is_bound(volume.claim):
        pod["spec"]["containers"][0]["resources"] = _main(workload, volume.container).get("resources") or {}
    # The rest of such a patch is for the containers of a check.
    of_every_pod = (replace(each, patch={"metadata": each.patch.get("metadata") or {}}) for each in pods.patches)
    return with_allowed(of_every_pod, pod, [])


def beside(pod: Object, workload: Object | None, holders: list[Object]) -> Object:
    """For a backup, which may have few variables: as the stopped workload is, and on the node that has the volume."""
    pod = _like(pod, workload or {})
    (container,) = pod["spec"]["containers"]
    container["image"] = _main(workload or {}, container["name"]).get("image", container["image"])
    if node := next(filter(None, (dig(holder, "spec", "nodeName") for holder in holders)), None):
        pod["spec"]["nodeName"] = node
    return pod


def _outline(seen: Observation, volume: Volume, pods: VolumePods) -> Object:
    """The workload as site.yml will make it, with no more than what decides where and how its pod is admitted."""
    is_state = volume is STATE
    security = {"allowPrivilegeEscalation": False} if is_state else blocks.HARDENED
    image = getattr(pods.images, volume.container)
    main = blocks.container(volume.container, image, "500m" if is_state else "250m", "1Gi", securityContext=security)
    main = merged(main, {"resources": pods.resources.get(volume.workload, {})}, {})
    spec = {**({} if is_state else blocks.UNPRIVILEGED_POD), **pods.fields, "containers": [main]}
    ref = local_ref(seen.instance, volume.workload_kind, volume.workload)
    # Only site.yml, which has the whole workload, can say what is wrong with a patch.
    return with_allowed(pods.patches, {**skeleton(ref), "spec": {"replicas": 1, "template": {"spec": spec}}}, [])


def _like(pod: Object, workload: Object) -> Object:
    """It takes no annotations, which can ask for a sidecar that needs the workload's account."""
    template = dig(workload, "spec", "template") or {}
    labels = {key: text for key, text in labels_of(template).items() if key != "app"}
    (own,), theirs = pod["spec"]["containers"], template.get("spec") or {}
    main = _main(workload, own["name"])
    taken = {key: theirs[key] for key in _AS_THE_WORKLOAD if theirs.get(key)}
    # The pods that its other affinities speak of are stopped, or not there yet.
    if nodes := dig(theirs, "affinity", "nodeAffinity"):
        taken["affinity"] = {"nodeAffinity": nodes}
    container = {"name": own["name"], "securityContext": main.get("securityContext") or {}}
    added: Object = {"containers": [container]}
    if dig(container, "securityContext", "readOnlyRootFilesystem"):  # A backup copies the database there.
        container["volumeMounts"] = [blocks.mount("tmp", "/tmp", read_only=False)]
        added["volumes"] = [{"name": "tmp", "emptyDir": {}}]
    patch = {"metadata": {"labels": labels | labels_of(pod)}, "spec": added}
    alike: Object = merged(copy.deepcopy({**pod, "spec": pod["spec"] | taken}), patch, KUBERNETES)
    fit_within(alike["spec"]["containers"][0]["resources"], main.get("resources"))
    return alike


def _main(workload: Object, name: str) -> Object:
    listed = dig(workload, "spec", "template", "spec", "containers") or []
    return next((each for each in listed if each["name"] == name), {})
