"""What the short-lived pods of a backup or a restore share with the Instance's own."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..._core.inputs import Input
from ..._kube.objects import Object
from ..upstream.release import Images
from .pods import read_kit_images, read_own_placement
from .shapes import image_reference, present
from .variables import read_pull_secrets


@dataclass(frozen=True)
class VolumePods:
    images: Images
    # Fields of the pod's spec: its pull secrets, and where it may run.
    fields: Object

    @classmethod
    def read(cls, variables: Input) -> VolumePods:
        images = Images.at(image_reference(variables["jr2_kit_registry"]))
        placement = read_own_placement(variables["jr2_placement"])
        # The pods that its other affinities speak of are stopped, or not there yet.
        affinity = present(nodeAffinity=placement.pop("affinity", {}).get("nodeAffinity"))
        pull_secrets = [{"name": name} for name in read_pull_secrets(variables)]
        fields = {**placement, **present(affinity=affinity or None, imagePullSecrets=pull_secrets or None)}
        return cls(replace(images, **read_kit_images(variables["jr2_kit_images"])), fields)
