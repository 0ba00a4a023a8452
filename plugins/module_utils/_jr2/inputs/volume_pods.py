"""What the short-lived pods of a backup or a restore share with the Instance's own."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..._core.inputs import Input
from ..._kube.objects import Object
from ..._kube.patches import Patch
from ..upstream.release import Images
from .pods import read_kit_images, read_own_placement, read_patches, read_resources
from .shapes import image_reference, present
from .variables import read_pull_secrets


@dataclass(frozen=True)
class VolumePods:
    images: Images
    # Fields of the workloads' pods: their pull secrets, and where they may run.
    fields: Object
    resources: dict[str, Object]
    patches: tuple[Patch, ...]

    @classmethod
    def read(cls, variables: Input) -> VolumePods:
        images = Images.at(image_reference(variables["jr2_kit_registry"]))
        pull_secrets = [{"name": name} for name in read_pull_secrets(variables)]
        return cls(
            replace(images, **read_kit_images(variables["jr2_kit_images"])),
            {**read_own_placement(variables["jr2_placement"]), **present(imagePullSecrets=pull_secrets or None)},
            read_resources(variables["jr2_resources"]),
            read_patches(variables["jr2_patches"]),
        )
