"""The variables that shape what a restore makes, read as site.yml will read them."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core.inputs import Input
from .settings import Instance
from .shapes import object_name
from .variables import read_instance, read_namespace_labels, read_storage_size
from .volume_pods import VolumePods


@dataclass(frozen=True)
class RestoreSettings:
    instance: Instance
    pods: VolumePods
    storage_class: str
    storage_size: str
    namespace_labels: dict[str, str]

    @classmethod
    def read(cls, variables: Input) -> RestoreSettings:
        return cls(
            read_instance(variables),
            VolumePods.read(variables),
            object_name(variables["jr2_storage_class"]),
            read_storage_size(variables),
            read_namespace_labels(variables["jr2_namespace_labels"]),
        )
