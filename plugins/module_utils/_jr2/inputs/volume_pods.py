"""What the short-lived pods of a backup or a restore share with the Instance's own."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core.inputs import Input
from ..._kube.objects import Object
from ..upstream.release import Images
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
        return cls(images, present(imagePullSecrets=[{"name": name} for name in read_pull_secrets(variables)] or None))
