"""Fills in versions and images. Shell variables in scripts stay as they are."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._kube.objects import Object
from ..live.workloads import containers, digest, repository
from ..names import version_suffix
from .manifests import KO_PREFIX, Item

SUFFIX = "${SUBSTRATE_VERSION_SUFFIX}"
_VARIABLE = re.compile(r"\$\{[A-Za-z_][A-Za-z0-9_]*\}")
_KO_REFERENCE = re.compile(rf"{KO_PREFIX}[\w./-]+")
_IMAGE_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)_IMAGE\}")
_SHELL = re.compile(r"(.*/)?(ba|a|da)?sh")


@dataclass
class Images:
    """The user's images, and what became of them."""

    given: Mapping[str, str]
    # Those built from the source, which must all come from one build.
    built: dict[str, str] = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    floating: set[str] = field(default_factory=set)

    def of(self, name: str) -> str:
        if name not in self.given:
            self.missing.add(name)
            return name
        self.built[name] = self.given[name]
        return self.given[name]

    def third_party(self, image: str) -> str:
        spellings = (image, image.partition("@")[0], repository(image))
        chosen = next((self.given[name] for name in spellings if name in self.given), image)
        if not digest(chosen):
            self.floating.add(chosen)
        return chosen


def image_names(text: str) -> set[str]:
    """Every key of substrate_images that could mean something in this manifest."""
    names = {reference.rpartition("/")[2] for reference in _KO_REFERENCE.findall(text)}
    names.update(map(_image_name, _IMAGE_VARIABLE.findall(text)))
    for image in re.findall(r"\bimage\"?:\s*[\"']?([\w./:@-]+)", text):
        if not image.startswith(KO_PREFIX):
            names.update((image, image.partition("@")[0], repository(image)))
    return names


def fill_version(body: Object, version: str) -> Object:
    filled: Object = _replaced(
        body, lambda text: text.replace(SUFFIX, version_suffix(version)).replace("${SUBSTRATE_VERSION}", version)
    )
    return filled


def fill_images(body: Object, images: Images) -> Object:
    for container in containers(body):
        image = container.get("image", "")
        if variable := _IMAGE_VARIABLE.fullmatch(image):
            container["image"] = images.of(_image_name(variable[1]))
        elif not image.startswith(KO_PREFIX) and not _VARIABLE.search(image):
            container["image"] = images.third_party(image)
    if body["kind"] == "CustomResourceDefinition":  # Its descriptions can quote a reference.
        return body
    filled: Object = _replaced(body, lambda text: _KO_REFERENCE.sub(lambda m: images.of(m[0].rpartition("/")[2]), text))
    return filled


def unfilled(item: Item) -> Iterator[str]:
    if item.body["kind"] == "CustomResourceDefinition":
        return
    for path, text in _outside_scripts(item.body, ""):
        for variable in _VARIABLE.findall(text):
            yield f"{item.file}: {variable} has no value, at {path} of {item.ref}. Set the field in substrate_patches"


def _image_name(variable: str) -> str:
    return variable.lower().replace("_", "-")


def _replaced(value: Any, change: Any) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(child, change) for key, child in value.items()}
    if isinstance(value, list):
        return [_replaced(child, change) for child in value]
    return change(value) if isinstance(value, str) else value


def _outside_scripts(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        words = [word for key in ("command", "args") if isinstance(value.get(key), list) for word in value[key]]
        runs_shell = any(_SHELL.fullmatch(str(word)) for word in words)
        for key, child in value.items():
            if not (runs_shell and key in ("command", "args")) and not str(key).endswith(".sh"):
                yield from _outside_scripts(child, f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from _outside_scripts(child, f"{path}[{index}]")
    elif isinstance(value, str) and "\n" not in value.strip():  # Several lines are a script, or a program's own file.
        yield path, value
