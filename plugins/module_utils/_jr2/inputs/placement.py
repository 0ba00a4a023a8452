"""Which pod gets which secret. An entry never says where it goes: whatever names it gets it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..._kube.objects import Object
from ..upstream.release import DEFAULT_HEADERS, HARNESS_POD_KEY, HELD_VALUES_SECRET, PROVIDER_KEY
from .hosts import BadHost, Host, parse_host, parse_url
from .model_keys import PROVIDERS, provider_of_model, providers_of_key
from .settings import Effect, Harness, Secret, Settings


@dataclass(frozen=True)
class Held:
    secret: Secret
    hosts: tuple[Host, ...]

    @property
    def headers(self) -> tuple[str, ...]:
        return self.secret.headers or DEFAULT_HEADERS


@dataclass(frozen=True)
class HarnessPod:
    key: str
    models: tuple[str, ...]
    held: tuple[Held, ...]

    @property
    def values_secret(self) -> str:
        return f"{HELD_VALUES_SECRET}-{self.key}"

    @property
    def secrets(self) -> list[Secret]:
        return [held.secret for held in self.held]

    @property
    def hosts(self) -> list[Host]:
        return list(dict.fromkeys(host for held in self.held for host in held.hosts))

    @property
    def manifest(self) -> Object:
        return {"version": 1, "secrets": [_manifest_entry(held) for held in self.held]}


@dataclass(frozen=True)
class Effector:
    effects: tuple[Effect, ...]
    secrets: tuple[Secret, ...]

    @property
    def targets(self) -> list[Object]:
        distinct = dict.fromkeys((effect.scheme, effect.host, effect.secrets) for effect in self.effects)
        return [
            {"scheme": scheme, "host": host.name, "port": host.port, "secrets": list(secrets)}
            for scheme, host, secrets in distinct
            if host
        ]


@dataclass(frozen=True)
class Placement:
    # By pod key: the Workspaces, then the Instance Harness.
    pods: dict[str, HarnessPod]
    # By pod key too, with the Instance Effector under the Instance Harness's.
    effectors: dict[str, Effector]
    problems: list[str]

    @property
    def held(self) -> list[Held]:
        return list({held.secret.name: held for pod in self.pods.values() for held in pod.held}.values())

    @property
    def effect_secrets(self) -> list[Secret]:
        return list({secret.name: secret for each in self.effectors.values() for secret in each.secrets}.values())

    @property
    def hosts(self) -> list[Host]:
        return list(dict.fromkeys(host for held in self.held for host in held.hosts))


def literals(secrets: Iterable[Secret]) -> dict[str, str]:
    return {secret.name: secret.value for secret in secrets if not secret.source}


def claims(model: str, harness: Harness) -> set[str]:
    """The names of the secrets that a model's provider takes."""
    provider = provider_of_model(model)
    known = set(PROVIDERS[provider].keys) if provider in PROVIDERS else set()
    return known | {PROVIDER_KEY} if provider == harness.provider.get("id") and harness.api_key else known


def effective_host(provider: str, harness: Harness) -> Host | None:
    if entry := (harness.catalog or {}).get(provider):
        return parse_url(entry["baseUrl"])[1]
    return Host(PROVIDERS[provider].host) if PROVIDERS[provider].host else None


def place(settings: Settings) -> Placement:
    placer = _Placer(settings)
    needs = settings.needs
    pods = [placer.pod(each.key, each.models, each.secrets, each.path) for each in needs.workspaces]
    if needs.instance_harness:
        pods.append(placer.pod(HARNESS_POD_KEY, needs.menu_models, (), "jr2_menu_models"))
    effects = {each.key: each.effects for each in needs.workspaces} | {HARNESS_POD_KEY: needs.effects}
    effectors = {key: placer.effector(each) for key, each in effects.items() if each}
    return Placement({pod.key: pod for pod in pods}, effectors, placer.problems)


class _Placer:
    def __init__(self, settings: Settings) -> None:
        self._harness, self._secrets_place = settings.harness, settings.secrets_place
        self._listed = {secret.name: secret for secret in settings.secrets}
        self._bound: dict[str, Held] = {}
        self.problems: list[str] = []

    def pod(self, key: str, models: tuple[str, ...], named: tuple[str, ...], path: str) -> HarnessPod:
        claimed = {name for model in models for name in claims(model, self._harness)}
        secrets = self._pick(named, f"{path}.secrets", claimed - {PROVIDER_KEY})
        if PROVIDER_KEY in claimed:
            secrets.append(Secret(f"{self._harness.path}.provider.apiKey", PROVIDER_KEY, self._harness.api_key))
        return HarnessPod(key, models, tuple(map(self._bind, secrets)))

    def effector(self, effects: tuple[Effect, ...]) -> Effector:
        names = {
            secret.name for effect in effects for secret in self._pick(effect.secrets, f"{effect.path}.secrets", set())
        }
        return Effector(effects, tuple(secret for name, secret in self._listed.items() if name in names))

    def _pick(self, named: tuple[str, ...], path: str, claimed: set[str]) -> list[Secret]:
        self.problems += [
            f"{path}: {name} is not in {self._secrets_place}" for name in named if name not in self._listed
        ]
        wanted = claimed.union(named)
        return [secret for name, secret in self._listed.items() if name in wanted]

    def _bind(self, secret: Secret) -> Held:
        if secret.name not in self._bound:
            self._bound[secret.name] = Held(secret, tuple(self._hosts(secret)))
        return self._bound[secret.name]

    def _hosts(self, secret: Secret) -> Iterable[Host]:
        if secret.name == PROVIDER_KEY and secret.name not in self._listed:
            entries = {f"{self._harness.path}.provider.baseUrl": self._harness.provider["baseUrl"]}
        elif secret.hosts:
            entries = {f"{secret.path}.hosts[{index}]": entry for index, entry in enumerate(secret.hosts)}
        else:
            entries = self._default_host(secret)
        for path, entry in entries.items():
            try:
                yield parse_host(entry)
            except BadHost as error:
                self.problems.append(f"{path}: {error} (for {secret.name})")

    def _default_host(self, secret: Secret) -> dict[str, str]:
        try:
            hosts = {effective_host(provider, self._harness) for provider in providers_of_key(secret.name)}
        except BadHost:
            hosts = set()
        if secret.hosts is not None:
            self.problems.append(f"{secret.path}.hosts: is empty, so {secret.name} could be sent nowhere")
        elif len(hosts) == 1 and (host := hosts.pop()):
            return {secret.path: host.authority}
        else:
            self.problems.append(
                f"{secret.path}.hosts: is required, since {secret.name} has no single default host. "
                "List the hosts to which Agents may send it"
            )
        return {}


def _manifest_entry(held: Held) -> Object:
    entry = {
        "name": held.secret.name,
        "source": held.secret.source_record,
        "hosts": [{"host": host.name, "port": host.port, "leaf": host.stem} for host in held.hosts],
        "headers": list(held.headers),
    }
    return entry if held.secret.paths is None else {**entry, "paths": list(held.secret.paths)}
