"""From the `jr2_*` variables, and what the controller read from files, to settings."""

from __future__ import annotations

import re
from dataclasses import replace

from ..._core.inputs import Input
from ..._core.task import Task
from ..._core.variables import JR2_CREDENTIALS, JR2_WALKED
from ..._kube.comparison import QUANTITY
from ..._kube.objects import DNS_LABEL, Object
from ..._pki.certificates import holds_certificates
from ..config.source import Config
from ..upstream.release import INSTANCE_LABEL, OPERATOR_NAMESPACE, VERSION, Images
from .agreement import disagreements_with_config, disagreements_with_walk
from .harness import read_harness
from .images import read_images
from .needs import read_needs, walked_needs
from .overlay import overlay
from .pods import read_kit_images, read_own_placement, read_patches, read_resources
from .sandbox import read_limits, read_placement
from .secrets import read_git_credentials, read_secrets
from .settings import Instance, Settings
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


def read_identity(task: Task) -> Input:
    """A task's variables, over what the controller found of the config."""
    variables, controller = Input(task.params["variables"]), task.params["controller"]
    task.hide(controller.get("hidden", []))
    for warning in controller.get("warnings", []):
        task.warn(warning)
    variables.problems += controller.get("problems", [])
    return overlay(variables, Config.found_by(controller))


def read_settings(given: Input, controller: Object) -> Settings:
    """Mistakes are added to `given.problems`."""
    given.problems += controller.get("problems", [])
    config = Config.found_by(controller)
    variables = overlay(given, config)
    needs = read_needs(variables)
    from_walk = {*JR2_WALKED, "jr2_instance_harness"}
    unset = {name for name in (*from_walk, *JR2_CREDENTIALS) if not given[name].given}
    if config:
        unset |= _silent_about_keys(given, config)
    if walk := controller.get("walk"):
        walked = walked_needs(walk, variables.problems)
        variables.problems += disagreements_with_walk(variables, needs, walked)
        needs, unset = walked, unset - from_walk
    instance = read_instance(variables)
    git = read_git_credentials(variables["jr2_git_credentials"], controller.get("environment") or {})
    image_settings = read_images(variables, Input(controller.get("images")), instance.name, needs, git)
    classes = variables["jr2_priority_classes"].fields("control", "sandbox")
    images = Images.at(
        image_reference(variables["jr2_kit_registry"]), image_reference(variables["jr2_custodian_image"])
    )
    settings = Settings(
        instance=instance,
        needs=needs,
        secrets=read_secrets(variables["jr2_secrets"]),
        harness=read_harness(variables["jr2_harness"]),
        git=git,
        ca_bundle=read_ca_text(variables["jr2_ca_bundle"]),
        images=replace(images, **read_kit_images(variables["jr2_kit_images"])),
        image_settings=image_settings,
        sandbox_images=image_settings.ready_made,
        sandbox_placement=read_placement(variables["jr2_sandbox"]),
        sandbox_resources=read_limits(variables["jr2_sandbox"]),
        own_placement=read_own_placement(variables["jr2_placement"]),
        resources=read_resources(variables["jr2_resources"]),
        patches=read_patches(variables["jr2_patches"]),
        named_classes=present(**{tier: object_name(classes[tier]) for tier in ("control", "sandbox")}),
        manage_operator=variables["jr2_operator_manage"].flag(True),
        preflight=variables["jr2_provider_preflight"].flag(True),
        storage_class=object_name(variables["jr2_storage_class"]),
        storage_size=read_storage_size(variables),
        pull_secrets=read_pull_secrets(variables),
        namespace_labels=read_namespace_labels(variables["jr2_namespace_labels"]),
        token_rotation=variables["jr2_token_rotation"].text(),
        signing_key_rotation=variables["jr2_signing_key_rotation"].text(),
        ca_rotation=variables["jr2_held_ca_rotation"].text(),
        force_rotation=variables["jr2_force_rotation"].flag(),
        unset=frozenset(unset),
        harness_removed_by=_harness_removed_by(given),
        has_config=config is not None,
    )
    packed = {key: entry.value for key, entry in variables["jr2_assembly_config"].entries()}
    if seen := walk["config"] if walk else packed:
        variables.problems += disagreements_with_config(given, settings, seen, config)
    return settings


def _harness_removed_by(given: Input) -> str:
    """A pack's variables only repeat what its Workflows need, so they ask for nothing."""
    flag = Input(given["jr2_instance_harness"].value)
    if given["jr2_assembly_config"].parsed():
        return ""
    if flag.given and not flag.flag():
        return "jr2_instance_harness"
    return "jr2_menu_models" if given["jr2_menu_models"].parsed() == [] else ""


def _silent_about_keys(given: Input, config: Config) -> set[str]:
    """Over a config, a variable that is set for something else does not say that a model's key should go."""
    harness, secrets = given["jr2_harness"], given["jr2_secrets"]
    is_silent = {
        "jr2_harness": harness.parsed() != {} and not harness["provider"].given,
        "jr2_secrets": secrets.parsed() != [] and bool(config.unset),
    }
    return {name for name, silent in is_silent.items() if silent}


def read_ca_text(source: Input) -> str:
    pem = source.text().removeprefix("\ufeff")
    if "PRIVATE KEY" in pem:
        source.complain("holds a private key, and would be stored in a ConfigMap. Give only certificates")
    elif pem and not holds_certificates(pem):
        is_path = source.path == "jr2_ca_bundle"
        advice = ", not a path; lookup('file', ...) reads one" if is_path else ""
        source.complain(f"must be the PEM text of certificates{advice}")
    return pem


def read_storage_size(variables: Input) -> str:
    return variables["jr2_storage_size"].matching(rf"(?=.*[A-Zi]$){QUANTITY}", "a size such as 10Gi")


def read_pull_secrets(variables: Input) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_pull_secret(item) for item in variables["jr2_image_pull_secrets"].words()))


def _pull_secret(source: Input) -> str:
    """A name, or Kubernetes' own `{name: ...}`."""
    return object_name(source.fields("name")["name"] if isinstance(source.value, dict) else source, required=True)


def read_namespace_labels(source: Input) -> dict[str, str]:
    if INSTANCE_LABEL in source:
        source[INSTANCE_LABEL].complain("marks the namespace's Instance, and comes from jr2_name")
    return source.text_map()
