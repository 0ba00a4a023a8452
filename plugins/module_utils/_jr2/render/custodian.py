"""The Custodian beside a Harness: its files, its container, and what the Harness needs to go through it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..._kube.objects import Object
from ..inputs.placement import HarnessPod
from ..inputs.settings import Harness, KeyRef
from ..upstream import release
from . import blocks
from .context import Context
from .envoy import bootstrap

_TOKEN = "JR2_SANDBOX_TOKEN"


@dataclass(frozen=True)
class Sources:
    """The objects that a pod's files come from. A check pod has copies of its own."""

    token: KeyRef
    values: str
    config: str
    program: str
    tls: str
    trust: str
    harness_config: str
    harness_env: str


def harness_json(harness: Harness) -> str:
    provider = {"provider": harness.provider} if harness.provider else {}
    return release.pretty(provider if harness.catalog is None else {**provider, "catalog": harness.catalog})


def custodian_files(namespace: str, pod: HarnessPod) -> dict[str, str]:
    return {"envoy.json": release.compact(bootstrap(namespace, pod.hosts)), "custodian.lua": _table(pod)}


class Sidecar:
    def __init__(self, context: Context, pod: HarnessPod, sources: Sources) -> None:
        self._settings, self._pod, self._sources = context.settings, pod, sources
        self._harness_needs_trust = bool(pod.held or context.settings.ca_bundle)

    def container(self) -> Object:
        folder = release.CUSTODIAN_FOLDER
        mounts = [blocks.mount(f"custodian-{name}", f"{folder}/{name}") for name in ("values", "config")]
        if self._pod.held:
            mounts += [
                blocks.mount("custodian-tls", f"{folder}/tls"),
                blocks.mount("custodian-trust", release.TRUST_MOUNT),
            ]
        return blocks.container(
            "custodian",
            self._settings.images.custodian,
            "50m",
            "64Mi",
            args=[
                "-c",
                f"{folder}/config/envoy.json",
                "--concurrency",
                "1",
                "--disable-hot-restart",
                "--file-flush-interval-msec",
                "500",
                "--log-level",
                "warning",
            ],
            volumeMounts=mounts,
            readinessProbe=blocks.probe(release.HEALTH_PORT, **blocks.STARTS_QUICKLY),
            securityContext={**blocks.HARDENED, **blocks.READ_ONLY_ROOT},
            restartPolicy="Always",
        )

    def volumes(self) -> list[Object]:
        sources = self._sources
        values = [
            blocks.projection("secret", sources.token.secret, [(sources.token.key, _TOKEN)]),
            *blocks.secret_projections(sources.values, "", self._pod.secrets),
        ]
        config = [
            blocks.projection("configMap", sources.config, _same_names("envoy.json", "custodian.lua")),
            blocks.projection("configMap", sources.program, _same_names("program.lua")),
        ]
        volumes: list[Object] = [
            {"name": "custodian-values", "projected": {"defaultMode": 0o440, "sources": values}},
            {"name": "custodian-config", "projected": {"sources": config}},
        ]
        if self._pod.held:
            volumes += [
                {"name": "custodian-tls", "secret": {"secretName": sources.tls, "defaultMode": 0o440}},
                {
                    "name": "custodian-trust",
                    **blocks.projection("configMap", sources.trust, _same_names("upstream.crt")),
                },
            ]
        if self._harness_needs_trust:
            volumes.append({"name": "ca", "configMap": {"name": sources.trust}})
        return volumes

    def harness_mounts(self) -> list[Object]:
        return [blocks.mount("ca", release.TRUST_MOUNT)] if self._harness_needs_trust else []

    def harness_env_from(self) -> list[Object]:
        return [{"secretRef": {"name": self._sources.harness_env}}, *self._settings.harness.env_from]

    def harness_env(self, **first: str) -> list[Object]:
        config = {"configMapKeyRef": {"name": self._sources.harness_config, "key": "harness.json"}}
        return [
            {"name": "JR2_HARNESS_JSON", "valueFrom": config},
            *blocks.env(**first),
            *self._settings.harness.referenced_env,
            *blocks.env(**self._routing()),
        ]

    def _routing(self) -> dict[str, str]:
        trust = release.TRUST_MOUNT
        names = (_TOKEN, *(secret.name for secret in self._pod.secrets))
        variables = {"JR2_CUSTODIAN_URL": f"http://127.0.0.1:{release.CONTROL_PORT}"}
        variables |= {name: f"jr2-held-{name}" for name in names}
        if self._pod.held:
            variables |= dict.fromkeys(("HTTPS_PROXY", "https_proxy"), f"http://127.0.0.1:{release.EGRESS_PORT}")
            variables |= dict.fromkeys(("NO_PROXY", "no_proxy"), "localhost,127.0.0.1,::1")
            variables |= {"NODE_USE_ENV_PROXY": "1", "NODE_EXTRA_CA_CERTS": f"{trust}/extra.crt"}
            variables |= dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"), f"{trust}/bundle.crt")
        elif self._settings.ca_bundle:
            variables["NODE_EXTRA_CA_CERTS"] = f"{trust}/ca.crt"
        return variables


def _same_names(*keys: str) -> list[tuple[str, str]]:
    return [(key, key) for key in keys]


def _table(pod: HarnessPod) -> str:
    lines = [
        "-- This pod's held secrets and their hosts. It holds no value.",
        f"HELD = {{ secrets = {{}}, targets = {{}}, hosts = {len(pod.hosts)} }}",
        f"HELD.credential = {_strings((*release.DEFAULT_HEADERS, 'proxy-authorization'))}",
        f"HELD.secrets[1] = {{ name = {_string(_TOKEN)}, headers = {_strings(['authorization'])} }}",
        "HELD.control = { HELD.secrets[1] }",
    ]
    numbered = list(enumerate(pod.held, 2))
    for index, held in numbered:
        paths = "" if held.secret.paths is None else f", paths = {_strings(held.secret.paths)}"
        lines.append(
            f"HELD.secrets[{index}] = {{ name = {_string(held.secret.name)}, "
            f"headers = {_strings(held.headers)}{paths} }}"
        )
    for host in pod.hosts:
        bound = _list(f"HELD.secrets[{index}]" for index, held in numbered if host in held.hosts)
        lines.append(f"HELD.targets[{_string(host.authority)}] = {bound}")
    lines.append(f'dofile("{release.CUSTODIAN_FOLDER}/config/program.lua")')
    return "".join(f"{line}\n" for line in lines)


def _list(items: Iterable[str]) -> str:
    return f"{{ {', '.join(items)} }}"


def _strings(texts: Iterable[str]) -> str:
    return _list(map(_string, texts))


def _string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
