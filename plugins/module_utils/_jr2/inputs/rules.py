"""jr2's rules for secrets. The Orchestrator trusts what it is given, so whoever converges must enforce them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._kube.objects import dig
from ..live.observation import Observation
from ..upstream.release import PROVIDER_KEY
from .hosts import BadHost, parse_host
from .model_keys import MODEL_KEYS, PROVIDERS, provider_of_model
from .placement import Held, Placement, effective_host, literals
from .settings import Secret, Settings

MECHANISM_VARIABLES = (
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "NO_PROXY",
    "no_proxy",
    "ALL_PROXY",
    "NODE_USE_ENV_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
)
_SIGNING_CREDENTIALS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_PROFILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
)
_RESERVED_HEADER = re.compile(
    r"proxy-.*|host|content-length|transfer-encoding|connection|upgrade|te|trailer|keep-alive|cookie"
)
_HEADER = re.compile(r"[a-z0-9!#$%&'*+.^_`|~-]+")
_PATH = re.compile(r"(?!.*(\.\.|%2e|%2f|%5c))/[a-z0-9._~!$&'()*+,=:@%/-]*", re.IGNORECASE | re.ASCII)
_KIT_SECRET = re.compile(
    r"jr2-(instance|instance-effector|held-(ca|tls|secrets)|(held-secrets|effector|git)-.*)|ws-.*-effector"
)
_SHORTEST_EFFECT_SECRET = 8


def refusals(settings: Settings, placement: Placement) -> Iterator[str]:
    """What the variables alone decide."""
    yield from placement.problems
    for held in placement.held:
        yield from _literal(held.secret)
        yield from _held(held, settings)
    for secret in placement.effect_secrets:
        yield from _literal(secret)
        if 0 < len(secret.value) < _SHORTEST_EFFECT_SECRET:
            yield _too_short(secret)
    yield from _catalog(settings)
    yield from _uncovered_providers(settings, placement)
    yield from _harness_env(settings, placement)


def refusals_in_cluster(settings: Settings, placement: Placement, seen: Observation) -> Iterator[str]:
    """What depends on the user's own Secrets and ConfigMaps."""
    namespace, for_effects = settings.instance.namespace, placement.effect_secrets
    for secret in [held.secret for held in placement.held] + for_effects:
        if not secret.source:
            continue
        value = seen.stored_value(secret.source)
        if value is None:
            absent = "does not exist" if seen.named("Secret", secret.source.secret) is None else "has no such key"
            yield (
                f"{secret.path}.valueFrom: {secret.name} needs the key {secret.source.key} of the Secret "
                f"{namespace}/{secret.source.secret}, which {absent}"
            )
        elif secret in for_effects and len(value.removesuffix(b"\n").removesuffix(b"\r")) < _SHORTEST_EFFECT_SECRET:
            yield _too_short(secret)
    for index, source in enumerate(settings.harness.env_from):
        kind, reference = (
            ("Secret", source["secretRef"]) if "secretRef" in source else ("ConfigMap", source["configMapRef"])
        )
        body, path = seen.named(kind, reference["name"]), f"{settings.harness.path}.envFrom[{index}]"
        if body is None and kind == "Secret" and not reference.get("optional"):
            yield f"{path}: the Secret {namespace}/{reference['name']} does not exist"
        for name in MODEL_KEYS.intersection(source.get("prefix", "") + key for key in dig(body, "data") or {}):
            yield f"{path}: gives Agents the model key {name}. Move it to jr2_secrets, where the Custodian holds it"


def warnings(settings: Settings, placement: Placement) -> Iterator[str]:
    used = {held.secret.name for held in placement.held} | {secret.name for secret in placement.effect_secrets}
    for secret in settings.secrets:
        if secret.name not in used:
            yield f"{secret.path}: no Workspace, model or Effect uses {secret.name}, so it is stored nowhere."
    if settings.harness.api_key and PROVIDER_KEY not in used:
        yield f"{settings.harness.path}.provider.apiKey: no model uses this provider, so its key is stored nowhere."
    for variable in settings.harness.env:
        if variable.name in _SIGNING_CREDENTIALS:
            yield (
                f"{variable.path}: Agents can read {variable.name}. It signs requests, "
                "so jr2 cannot hide it from them as it hides an API key."
            )


def _too_short(secret: Secret) -> str:
    return (
        f"{secret.path}: {secret.name} is shorter than {_SHORTEST_EFFECT_SECRET} characters, "
        "too short for an Effector to mask in output. Use a longer value"
    )


def _literal(secret: Secret) -> Iterator[str]:
    if secret.source and secret.value:
        yield f"{secret.path}: {secret.name} has both value and valueFrom; keep one"
    elif not secret.source and not secret.value:
        where = "" if secret.path.startswith("jr2_") else ". Give it through jr2_env, or in jr2_secrets"
        yield f"{secret.path}.value ({secret.name}): is empty, and it needs a value or a valueFrom{where}"
    elif not secret.source and not re.fullmatch(r"[!-~]([ -~]*[!-~])?", secret.value):
        yield (
            f"{secret.path}: the value of {secret.name} must be printable ASCII with no space at either end. "
            "A final line break is the usual cause"
        )


def _held(held: Held, settings: Settings) -> Iterator[str]:
    secret = held.secret
    name, path = secret.name, secret.path
    if secret in settings.secrets:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            yield f"{path}.name: {name} must be capitals, digits and _, since a held secret becomes a variable"
        elif name.startswith("JR2_") or name in MECHANISM_VARIABLES:
            yield f"{path}.name: {name} is reserved by jr2"
    for index, header in enumerate(secret.headers or ()):
        if not _HEADER.fullmatch(header):
            yield f"{path}.headers[{index}]: must be a header's name in lowercase (for {name})"
        elif _RESERVED_HEADER.fullmatch(header):
            yield f"{path}.headers[{index}]: {header} cannot carry a held secret (for {name})"
        elif header in held.headers[:index]:
            yield f"{path}.headers[{index}]: {header} is listed twice (for {name})"
    for key, given in (("headers", secret.headers), ("paths", secret.paths)):
        if given == ():
            yield f"{path}.{key}: is empty, so no request could carry {name}. Leave it out for the default"
    for index, prefix in enumerate(secret.paths or ()):
        if not _PATH.fullmatch(prefix):
            yield f"{path}.paths[{index}]: must be a plain URL path from /, with no .., %2e, %2f or %5c (for {name})"


def _catalog(settings: Settings) -> Iterator[str]:
    for provider, entry in (settings.harness.catalog or {}).items():
        path = f"{settings.harness.path}.catalog.{provider}"
        if provider == settings.harness.provider.get("id"):
            yield f"{path}: is also jr2_harness.provider.id; configure a provider in one place"
        elif provider not in PROVIDERS:
            yield f"{path}: is not a provider that jr2 knows; one of your own goes in jr2_harness.provider"
        try:
            parse_host(entry["baseUrl"])
        except BadHost as error:
            yield f"{path}.baseUrl: {error}"


def _uncovered_providers(settings: Settings, placement: Placement) -> Iterator[str]:
    in_use = {provider_of_model(model) for pod in placement.pods.values() for model in pod.models} & PROVIDERS.keys()
    for held in placement.held:
        for provider in sorted(in_use):
            if not (held.secret.hosts and held.secret.name in PROVIDERS[provider].keys):
                continue
            try:
                host = effective_host(provider, settings.harness)
            except BadHost:
                continue
            if host and host not in held.hosts:
                path, name = held.secret.path, held.secret.name
                yield f"{path}.hosts: leaves out {host.authority}, where {provider} models send {name}. Add that host"


def _harness_env(settings: Settings, placement: Placement) -> Iterator[str]:
    """Agents can read their environment, so nothing held may reach it."""
    held = [each.secret for each in placement.held]
    names = {secret.name for secret in held}
    by_value = {value: name for name, value in literals(held).items()}
    by_source = {(secret.source.secret, secret.source.key): secret.name for secret in held if secret.source}
    for variable in settings.harness.env:
        subject = f"{variable.path}: {variable.name}"
        source = tuple(dig(variable.value_from, "secretKeyRef", key) or "" for key in ("name", "key"))
        if variable.name in MODEL_KEYS:
            yield f"{subject} is a model key, which Agents could read here. Move it to jr2_secrets"
        elif variable.name in names:
            yield f"{subject} is also a held secret, which Agents must not read. Remove it here"
        elif held and variable.name in MECHANISM_VARIABLES:
            yield f"{subject} is set by the Custodian while any secret is held. Remove it here"
        if _KIT_SECRET.fullmatch(source[0]):
            yield f"{subject} reads {source[0]}, one of jr2's own Secrets"
        elif exposed := by_source.get((source[0], source[1])) or by_value.get(variable.value or ""):
            yield f"{subject} would show Agents the held secret {exposed}"
    for index, entry in enumerate(settings.harness.env_from):
        loaded, path = dig(entry, "secretRef", "name") or "", f"{settings.harness.path}.envFrom[{index}]"
        if _KIT_SECRET.fullmatch(loaded):
            yield f"{path}: loads {loaded}, one of jr2's own Secrets"
        for (secret, _), name in by_source.items():
            if secret == loaded:
                yield f"{path}: loads {loaded}, which would show Agents the held secret {name}"
