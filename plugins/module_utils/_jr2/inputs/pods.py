"""Reads the variables that fit jr2's own pods to a cluster: their sizes, their nodes, their images and patches."""

from __future__ import annotations

import re

from ..._core.inputs import Input
from ..._kube.comparison import quantity
from ..._kube.field_types import typed
from ..._kube.objects import Object
from ..._kube.patches import Patch
from ..upstream import release
from .sandbox import read_nodes
from .shapes import image_reference

_WORKLOADS = {
    "orchestrator": release.ORCHESTRATOR,
    "instance_harness": release.HARNESS,
    "effector": release.EFFECTOR,
    "repo_cache": release.REPO_CACHE,
}
_AMOUNT = r"([0-9]+(\.[0-9]*)?|\.[0-9]+)([kMGTPEmun]|[KMGTPE]i|[eE][-+]?[0-9]+)?"
_NOT_PATCHED = {
    "Namespace": "jr2_namespace_labels labels the Instance's",
    "PriorityClass": "all Instances share those, and jr2_priority_classes names your own",
}


def read_resources(source: Input) -> dict[str, Object]:
    source.fields(*_WORKLOADS)
    return {name: sides for part, name in _WORKLOADS.items() if (sides := _sides(source[part]))}


def read_own_placement(source: Input) -> Object:
    source.fields("nodeSelector", "tolerations", "affinity")
    affinity = source["affinity"].fields("nodeAffinity", "podAffinity", "podAntiAffinity")
    # The check of the nodes can read these before the API server has judged them.
    required = affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    lists = (rules for term in required["nodeSelectorTerms"].items() for _, rules in term.entries())
    for rule in (rule for rules in lists for rule in rules.items()):
        rule["key"].text(required=True)
        rule["values"].items()
    given = {key: typed(value, key) for key, value in affinity.entries() if dict(value.entries())}
    return {**read_nodes(source), **({"affinity": given} if given else {})}


def read_kit_images(source: Input) -> dict[str, str]:
    parts = ("orchestrator", "harness", "operator")
    source.fields(*parts)
    images = {part: reference for part in parts if (reference := image_reference(source[part]))}
    for part, reference in images.items():
        # Every guard of versions, and so that of live runs, goes by this release's.
        tagged = re.search(rf"(^|/)jr2-{part}:v?([0-9]+\.[0-9]+\.[0-9]+)", reference)
        if tagged and tagged[2] != release.VERSION:
            source[part].complain(f"is tagged as jr2 {tagged[2]}, and must be a build of {release.VERSION}")
        elif not re.search(r":[^/]+$", reference) or reference.startswith("sha256:"):
            source[part].complain("must be a whole reference: a name with a tag, a digest or both")
    return images


def read_patches(source: Input) -> tuple[Patch, ...]:
    patches = tuple(map(Patch.read, source.items()))
    for patch in patches:
        if advice := _NOT_PATCHED.get(patch.kind):
            source.problems.append(f"{patch.path}.target: cannot be a {patch.kind}; {advice}")
        elif patch.kind == "Secret" and patch.patch.keys() - {"metadata"}:
            source.problems.append(
                f"{patch.path}.patch: can change only a Secret's metadata. Its values come from the other variables"
            )
    return patches


def _sides(source: Input) -> Object:
    sides = source.fields("requests", "limits").entries()
    return {side: given for side, each in sides if (given := {name: _amount(name, a) for name, a in each.entries()})}


def _amount(name: str, source: Input) -> str | None:
    """None removes jr2's own."""
    if source.value is None:
        return None
    text = str(source.value).strip()
    size = quantity(text)
    if not re.fullmatch(_AMOUNT, text):
        source.complain(f"must be a quantity such as {'500m or 2' if name == 'cpu' else '512Mi or 2Gi'}")
    elif name in ("memory", "ephemeral-storage") and (text.endswith("m") or (size and size < 10**6)):
        source.complain("is less than a megabyte. Write a unit such as Mi or Gi; m means thousandths")
    return text
