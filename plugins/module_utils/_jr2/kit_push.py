"""The `jr2_kit_push` module: mirror the images that an Instance runs."""

from __future__ import annotations

from dataclasses import asdict

from .._core.inputs import Input
from .._core.task import Task
from .inputs.pods import read_kit_images
from .inputs.shapes import image_reference
from .inputs.variables import read_version
from .upstream.mirror import mirror_images
from .upstream.release import VERSION, Images


def kit_push(task: Task) -> None:
    variables = Input(task.params["variables"])
    read_version(variables)
    registry = image_reference(variables["jr2_kit_registry"], required=True).rstrip("/")
    source_registry = image_reference(variables["jr2_kit_source_registry"])
    custodian = image_reference(variables["jr2_custodian_image"])
    insecure = {item.text() for item in variables["jr2_kit_push_insecure_registries"].words()}
    authfile = variables["jr2_kit_push_authfile"].text()
    chosen = read_kit_images(variables["jr2_kit_images"])
    variables.finish()
    sources = asdict(Images.at(source_registry, custodian))
    targets = asdict(Images.at(registry, custodian and f"{registry}/{custodian.rpartition('/')[2]}"))
    copied = mirror_images(
        [(sources[part], targets[part]) for part in sources],
        check=task.check_mode,
        source_tls_verify=not all(_host(source) in insecure for source in sources.values()),
        target_tls_verify=_host(registry) not in insecure,
        authfile=authfile or None,
    )
    for image in copied:
        task.note(f"{image['target']}: {image['outcome']}")
    for part, image in zip(targets, copied, strict=True):
        tag, digest = image["target"], image["digest"]
        if chosen.get(part, tag) not in (tag, f"{tag}@{digest}", f"{tag.rpartition(':')[0]}@{digest}"):
            task.warn(
                f"jr2_kit_images.{part} is {chosen[part]}, which this does not copy, and the Instance pulls that. "
                f"The mirror's copy of jr2's own is {tag}@{digest}."
            )
    changed = any(image["outcome"] != "unchanged" for image in copied)
    task.result.update(changed=changed, registry=registry, version=VERSION, images=targets, copies=copied)


def _host(reference: str) -> str:
    return reference.partition("/")[0]
