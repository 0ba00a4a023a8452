"""Chooses the source's manifests, and sorts their objects into stages by what they are."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from ..._core.inputs import Input, suggestion
from ..._kube.manifests import parse_documents, read_manifests
from ..._kube.objects import Object, Ref
from ..inputs.settings import grpc_kind_advice
from ..live.workloads import containers, pod_spec, repository
from ..names import GRPC_KINDS

KO_PREFIX = "ko://"
# Every other folder is a kustomize overlay for one kind of cluster.
_FOLDERS = (".", "generated", "postgres")
_INTERCEPTS_TLS = re.compile(r"sdsmint|mitm")
_PROGRAM_STAGES = {"podcertcontroller": "signer", "ateapi": "api", "atecontroller": "controller", "atelet": "atelet"}


@dataclass
class Item:
    stage: str
    body: Object
    file: str = ""

    @property
    def ref(self) -> Ref:
        return Ref.of(self.body)


def is_manifest(path: str) -> bool:
    file = PurePosixPath(path)
    return str(file.parent) in _FOLDERS and file.suffix in (".yaml", ".yml") and file.stem != "kustomization"


def load(files: Mapping[str, str], exclude: Iterable[str], problems: list[str]) -> list[Item]:
    """`files` are named from the manifests' folder."""
    names = sorted(filter(is_manifest, files))
    left_out = {name for name in names if _INTERCEPTS_TLS.search(name)}
    for pattern in exclude:
        matched = {name for name in names if pattern in (name, PurePosixPath(name).name)}
        if not matched:
            problems.append(f"substrate_exclude: {pattern} matches no manifest; {suggestion(pattern, names)}")
        left_out |= matched
    items: dict[Ref, Item] = {}
    for name in names:
        for item in _read_file(name, files[name], problems) if name not in left_out else ():
            first = items.setdefault(item.ref, item)
            if first.body != item.body and item.ref.is_a("Namespace"):
                for key in ("labels", "annotations"):
                    if extra := item.body["metadata"].get(key):
                        first.body["metadata"].setdefault(key, {}).update(extra)
            elif first.body != item.body:
                problems.append(f"{first.file} and {name} both define {item.ref}. Put one in substrate_exclude")
    return list(items.values())


def program_of(container: Object) -> str:
    """Upstream's name for the image, while it is still a ko placeholder."""
    image = str(container.get("image", ""))
    return image.rpartition("/")[2] if image.startswith(KO_PREFIX) else ""


def _read_file(name: str, text: str, problems: list[str]) -> list[Item]:
    documents = parse_documents(Input(text, name, problems))
    bodies = []
    for source, body in read_manifests(Input(documents, name, problems)):
        if not body["metadata"]["namespace"]:
            del body["metadata"]["namespace"]
        if body["kind"] in GRPC_KINDS:
            source.complain(f"{grpc_kind_advice(body['kind'])}. Put the file in substrate_exclude")
        else:
            bodies.append(body)
    # What shares a file with a workload is written with it, so that an upgrade changes both at once.
    stages = [_workload_stage(body) for body in bodies if pod_spec(body)]
    return [Item(_stage(body, stages[0] if stages else ""), body, name) for body in bodies]


def _stage(body: Object, neighbour: str) -> str:
    ref = Ref.of(body)
    if pod_spec(body):
        return _workload_stage(body)
    # Accounts too: the one whose token proves the API server shares a file with the controller.
    if (
        ref.is_a("Namespace", "CustomResourceDefinition", "ServiceAccount")
        or ref.group == "admissionregistration.k8s.io"
    ):
        return "definitions"
    if ref.group == "ate.dev":
        return "sandbox"
    if neighbour:
        return neighbour
    if ref.group == "rbac.authorization.k8s.io":
        return "definitions"
    return "settings" if ref.is_a("ConfigMap", "Secret") else "others"


def _workload_stage(body: Object) -> str:
    programs = [program_of(container) for container in containers(body)]
    if stage := next((_PROGRAM_STAGES[name] for name in programs if name in _PROGRAM_STAGES), ""):
        return stage
    if body["kind"] == "StatefulSet" and any("postgres" in repository(c.get("image", "")) for c in containers(body)):
        return "database"
    # The router, the egress gateway and others are one program, so only their names tell them apart.
    return next((word for word in ("router", "egress") if word in body["metadata"]["name"]), "others")
