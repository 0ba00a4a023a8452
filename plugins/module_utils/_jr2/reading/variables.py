"""From the `jr2_*` variables, and what the controller read from files, to settings."""

from __future__ import annotations

import re

from ..._inputs import Input
from ..._kube.comparison import QUANTITY
from ..._kube.objects import DNS_LABEL, Object
from ..._pki.certificates import holds_certificates
from ..._variables import JR2_WALKED
from ..release import INSTANCE_LABEL, OPERATOR_NAMESPACE, VERSION, Images
from ..settings import Instance, Settings
from .agreement import disagreements_with_config, disagreements_with_walk
from .harness import read_harness
from .needs import read_needs
from .secrets import read_git_credentials, read_secrets
from .shapes import image_reference, object_name, present

_LABEL_VALUE = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_NAMESPACE = "a namespace's name: lowercase letters, digits and hyphens, at most 63"


def read_version(variables: Input) -> None:
    variables["jr2_version"].matching(re.escape(VERSION), f"{VERSION}, the only version that this release converges")


def read_instance(variables: Input) -> Instance:
    read_version(variables)
    namespace = variables["jr2_namespace"].matching(DNS_LABEL, _NAMESPACE)
    rule = (_LABEL_VALUE, "at most 63 letters, digits, -, _ and .") if namespace else (DNS_LABEL, _NAMESPACE)
    name = variables["jr2_name"].matching(*rule, required=True)
    if (namespace or name) == OPERATOR_NAMESPACE:
        variables["jr2_namespace"].complain(f"cannot be {OPERATOR_NAMESPACE}, which all Instances share")
    return Instance(name, namespace or name)


def read_settings(variables: Input, controller: Object) -> Settings:
    """Mistakes are added to `variables.problems`."""
    needs = read_needs(variables)
    from_walk = {*JR2_WALKED, "jr2_instance_harness"}
    unset = {
        name for name in (*from_walk, "jr2_secrets", "jr2_harness", "jr2_git_credentials") if not variables[name].given
    }
    if walk := controller.get("walk"):
        keys = ("workspaces", "menu_models", "effects", "instance_harness")
        walked = read_needs(Input({f"jr2_{key}": walk[key] for key in keys}, "", variables.problems))
        variables.problems += disagreements_with_walk(variables, needs, walked)
        needs, unset = walked, unset - from_walk
    sandbox = variables["jr2_sandbox"].fields("nodeSelector", "tolerations", "resources")
    classes = variables["jr2_priority_classes"].fields("control", "sandbox")
    settings = Settings(
        instance=read_instance(variables),
        needs=needs,
        secrets=read_secrets(variables["jr2_secrets"]),
        harness=read_harness(variables["jr2_harness"]),
        git=read_git_credentials(variables["jr2_git_credentials"], controller.get("environment") or {}),
        ca_bundle=_ca_bundle(variables["jr2_ca_bundle"]),
        images=Images.at(
            image_reference(variables["jr2_kit_registry"]), image_reference(variables["jr2_custodian_image"])
        ),
        sandbox_images=_sandbox_images(variables["jr2_sandbox_images"]),
        sandbox_placement=present(
            nodeSelector=sandbox["nodeSelector"].text_map() or None,
            tolerations=[_toleration(item) for item in sandbox["tolerations"].items()] or None,
        ),
        sandbox_resources=_limits(sandbox["resources"]),
        named_classes=present(**{tier: object_name(classes[tier]) for tier in ("control", "sandbox")}),
        manage_operator=variables["jr2_operator_manage"].flag(True),
        preflight=variables["jr2_provider_preflight"].flag(True),
        storage_class=object_name(variables["jr2_storage_class"]),
        storage_size=variables["jr2_storage_size"].matching(rf"(?=.*[A-Zi]$){QUANTITY}", "a size such as 10Gi"),
        pull_secrets=tuple(dict.fromkeys(_pull_secret(item) for item in variables["jr2_image_pull_secrets"].words())),
        namespace_labels=_namespace_labels(variables["jr2_namespace_labels"]),
        ca_rotation=variables["jr2_held_ca_rotation"].text(),
        force_rotation=variables["jr2_force_rotation"].flag(),
        unset=frozenset(unset),
    )
    packed = dict(variables["jr2_assembly_config"].entries())
    config = walk["config"] if walk else {key: entry.value for key, entry in packed.items()}
    if config:
        variables.problems += disagreements_with_config(settings, config)
    for context in (walk or {}).get("image_contexts", []):
        if context["digest"] not in settings.sandbox_images:
            variables["jr2_sandbox_images"].complain(
                f"needs the key {context['digest']}, for the image built from {context['path']}"
            )
    return settings


def _ca_bundle(source: Input) -> str:
    pem = source.text().removeprefix("\ufeff")
    if "PRIVATE KEY" in pem:
        source.complain("holds a private key, and would be stored in a ConfigMap. Give only certificates")
    elif pem and not holds_certificates(pem):
        source.complain("must be the PEM text of certificates, not a path; lookup('file', ...) reads one")
    return pem


def _sandbox_images(source: Input) -> dict[str, Object]:
    images = {}
    for key, entry in sorted(source.entries(), key=lambda pair: pair[0] != "default"):
        if not re.fullmatch("default|[0-9a-f]{12}", key):
            entry.complain(
                "must be keyed by default or by a context's 12-digit digest, in quotes if it looks like a number"
            )
        entry.fields("ref", "user")
        user = {} if entry["user"].value is None else {"user": entry["user"].text()}
        images[key] = {"ref": image_reference(entry["ref"], required=True), **user}
    return images


def _toleration(source: Input) -> Object:
    source.fields("key", "operator", "value", "effect", "tolerationSeconds")
    return present(
        key=source["key"].text(),
        operator=source["operator"].choice(("Equal", "Exists")),
        value=source["value"].text(),
        effect=source["effect"].choice(("NoSchedule", "PreferNoSchedule", "NoExecute")),
        tolerationSeconds=source["tolerationSeconds"].integer(),
    )


def _limits(source: Input) -> Object:
    limits = source.fields("limits")["limits"].fields("memory", "cpu")
    return {key: str(value.value) for key, value in limits.entries() if value.given}


def _pull_secret(source: Input) -> str:
    """A name, or Kubernetes' own `{name: ...}`."""
    return object_name(source.fields("name")["name"] if isinstance(source.value, dict) else source, required=True)


def _namespace_labels(source: Input) -> dict[str, str]:
    if INSTANCE_LABEL in source:
        source[INSTANCE_LABEL].complain("marks the namespace's Instance, and comes from jr2_name")
    return source.text_map()
