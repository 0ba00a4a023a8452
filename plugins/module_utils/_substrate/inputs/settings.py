"""The `substrate_*` variables as typed values."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

from ..._core.inputs import Input
from ..._kube.comparison import QUANTITY
from ..._kube.objects import DNS_LABEL, Object
from ..._kube.patches import Patch
from ..._pki.certificates import holds_certificates
from ..names import GRPC_KINDS, SANDBOX_CLASSES, VERSION_LABEL
from .omissions import ALL_LINUX_NODES, UPSTREAMS_COLLECTOR, given_variables
from .providers import read_providers

_NAME = "lowercase letters, digits and hyphens, at most 63"
_OBJECT_NAME = r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?"
_LABEL_VALUE = r"[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?"
_PINNED_IMAGE = r"[^\s@]+@sha256:[0-9a-f]{64}"
_TEXT_MAPS = ("labels", "annotations", "nodeSelector")
# Either can use another variable of the pod, as `$(NAME)`.
_REGION = r"[^\s/:]+"
_STORE_URL = r"((?i:https?)://|\$\()[^\s/@]+(/\S*)?"
_COLLECTOR = rf"https?://(\[[0-9A-Fa-f:.]+\]|[-\w.]+)(:[0-9]{{1,5}})?/?|{UPSTREAMS_COLLECTOR}"


@dataclass(frozen=True)
class Database:
    url: str = field(default="", repr=False)
    schema: str = "public"
    server_ca: str = ""
    size: str = ""
    storage_class: str = ""
    resources: Object = field(default_factory=dict)


@dataclass(frozen=True)
class Snapshots:
    backend: str = "gcs"
    environment: dict[str, str] = field(default_factory=dict)
    # The data of the Secret that we write, or the name of the user's own.
    credentials: dict[str, str] = field(default_factory=dict, repr=False)
    secret_name: str = ""
    account_annotations: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Pool:
    name: str
    namespace: str
    labels: dict[str, str] = field(default_factory=dict)
    replicas: int | None = None
    sandbox_class: str = "gvisor"
    template: Object = field(default_factory=dict)


@dataclass(frozen=True)
class Settings:
    version: str
    images: dict[str, str]
    database: Database
    snapshots: Snapshots
    node_selector: dict[str, str]
    pools: tuple[Pool, ...]
    sandbox_configs: dict[str, Object]
    exclude: tuple[str, ...]
    patches: tuple[Patch, ...]
    atespaces: tuple[str, ...]
    token_issuer: str
    key_rotation: str
    network_policy: bool
    pull_secrets: tuple[str, ...]
    telemetry_endpoint: str
    # In upstream's shape, and without the cluster's own.
    jwt_providers: tuple[Object, ...]
    given: tuple[str, ...]

    @classmethod
    def read(cls, variables: Input, commit: str) -> Settings:
        version = variables["substrate_version"].matching(_LABEL_VALUE, "a label value of at most 63 characters")
        return cls(
            version=version or commit[:12],
            images={
                name: image.matching(_PINNED_IMAGE, "a reference with a digest, NAME@sha256:...", required=True)
                for name, image in variables["substrate_images"].entries()
            },
            database=_database(variables["substrate_database"]),
            snapshots=_snapshots(variables["substrate_snapshots"]),
            node_selector=variables["substrate_node_selector"].text_map() or dict(ALL_LINUX_NODES),
            pools=_pools(variables["substrate_worker_pools"]),
            sandbox_configs=_sandbox_configs(variables["substrate_sandbox_configs"]),
            exclude=tuple(item.text(required=True) for item in variables["substrate_exclude"].words()),
            patches=tuple(map(_patch, variables["substrate_patches"].items())),
            atespaces=tuple(
                item.matching(DNS_LABEL, _NAME, required=True) for item in variables["substrate_atespaces"].words()
            ),
            token_issuer=variables["substrate_token_issuer"].text(),
            key_rotation=variables["substrate_key_rotation"].text(),
            network_policy=variables["substrate_network_policy"].flag(True),
            pull_secrets=tuple(dict.fromkeys(map(_pull_secret, variables["substrate_image_pull_secrets"].words()))),
            telemetry_endpoint=_collector(variables["substrate_telemetry_endpoint"]),
            jwt_providers=read_providers(variables["substrate_jwt_providers"]),
            given=given_variables(variables),
        )


def _pull_secret(source: Input) -> str:
    """A name, or Kubernetes' own `{name: ...}`."""
    name = source.fields("name")["name"] if isinstance(source.value, dict) else source
    return name.matching(_OBJECT_NAME, "a Secret's name, with no namespace", required=True)


def _collector(source: Input) -> str:
    address = source.matching(_COLLECTOR, "the URL of an OTLP receiver for gRPC, such as http://HOST:4317")
    if address.startswith("https:"):
        source.caution(
            "starts with https, but Substrate's exporters are known to send plain text whatever it says. "
            "Upstream's router then also turns Envoy's tracing off, and atelet's relay does not start"
        )
    if address.rstrip("/").endswith(":4318"):
        source.caution("has the usual port of OTLP over HTTP, and Substrate sends gRPC, usually to port 4317")
    return "" if address == UPSTREAMS_COLLECTOR else address


def _database(source: Input) -> Database:
    bundled_keys = ("size", "storageClass", "resources")
    source.fields("url", "schema", "serverCa", *bundled_keys)
    url = source["url"].secret() if "url" in source else ""
    if url and not re.match(r"postgres(ql)?://|\w+=", url):
        source["url"].complain("must be a PostgreSQL connection string, such as postgresql://USER:PASSWORD@HOST/NAME")
    for key in bundled_keys if "url" in source else ("serverCa",):
        if source[key].given:
            source[key].complain("is for the bundled database only" if "url" in source else "needs url")
    server_ca = source["serverCa"].text()
    if server_ca and not holds_certificates(server_ca):
        source["serverCa"].complain("must be PEM certificates")
    return Database(
        url=url,
        schema=source["schema"].matching(r"[a-z_][a-z0-9_]{0,62}", "a lowercase SQL name") or "public",
        server_ca=server_ca,
        size=source["size"].matching(QUANTITY, "a size such as 50Gi"),
        storage_class=source["storageClass"].text(),
        resources=_resources(source["resources"]),
    )


def _resources(source: Input) -> Object:
    return {
        side: {name: str(amount.value) for name, amount in amounts.entries()}
        for side, amounts in source.fields("requests", "limits").entries()
    }


def _snapshots(source: Input) -> Snapshots:
    secret = {
        "gcs": {"credentialsJson": "credentials.json"},
        "s3": {"accessKeyId": "AWS_ACCESS_KEY_ID", "secretAccessKey": "AWS_SECRET_ACCESS_KEY"},
    }
    s3_keys = ("region", "endpoint", "pathStyle", *secret["s3"])
    source.fields("backend", "secretName", "serviceAccountAnnotations", *secret["gcs"], *s3_keys)
    backend = "s3" if source["backend"].choice(("gcs", "s3")) == "s3" else "gcs"
    for key in s3_keys if backend == "gcs" else secret["gcs"]:
        if key in source:
            source[key].complain(f"is not a setting of the {backend} backend")
    plain = {
        "AWS_REGION": source["region"].matching(_REGION, "a region's name, such as eu-west-1"),
        "AWS_ENDPOINT_URL": source["endpoint"].matching(_STORE_URL, "an http:// or https:// URL with no login"),
    }
    environment = {name: text for name, text in plain.items() if text}
    if source["pathStyle"].flag():
        environment["AWS_S3_USE_PATH_STYLE"] = "true"
    inline = any(key in source for key in secret[backend])
    if inline and source["secretName"].given:
        source["secretName"].complain("cannot be given together with credentials")
    return Snapshots(
        backend=backend,
        environment=environment,
        credentials={name: _credential(source[key], backend) for key, name in secret[backend].items()}
        if inline
        else {},
        secret_name=source["secretName"].matching(_OBJECT_NAME, "a Secret's name"),
        account_annotations=source["serviceAccountAnnotations"].text_map(),
    )


def _credential(source: Input, backend: str) -> str:
    text = source.secret()
    if backend == "s3" and text != text.strip():
        source.complain("starts or ends with a space or a line break, so the store would refuse it")
    elif backend == "gcs" and text and not _is_json_object(text):
        source.complain("must be the JSON text of a key file, and not its path or its base64")
    return text


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _pools(source: Input) -> tuple[Pool, ...]:
    pools: dict[tuple[str, str], Pool] = {}
    for item in source.items():
        if _is_grpc_resource(item):
            continue
        item.fields("name", "namespace", "labels", "replicas", "sandboxClass", "template")
        pool = Pool(
            name=item["name"].matching(DNS_LABEL, _NAME, required=True),
            namespace=item["namespace"].matching(DNS_LABEL, _NAME, required=True),
            labels=item["labels"].text_map(),
            replicas=item["replicas"].integer(),
            sandbox_class=item["sandboxClass"].choice(SANDBOX_CLASSES) or "gvisor",
            template=_pool_template(item["template"]),
        )
        if (pool.namespace, pool.name) in pools:
            item.complain("has the name and namespace of an earlier pool")
        pools[pool.namespace, pool.name] = pool
    return tuple(pools.values())


def _pool_template(source: Input) -> Object:
    """Its other keys are left for the CRD to judge, since they are upstream's to add."""
    template: dict[str, Any] = {}
    for key, value in source.entries():
        if value.given:
            convert = Input.text_map if key in _TEXT_MAPS else _resources if key == "resources" else None
            template[key] = convert(value) if convert else value.value
    if VERSION_LABEL in source["nodeSelector"]:
        source["nodeSelector"][VERSION_LABEL].complain("is set by the install; remove it")
    if "nodeAffinity" in template and not isinstance(template["nodeAffinity"], dict):
        source["nodeAffinity"].complain("must be a map")
    return template


def _sandbox_configs(source: Input) -> dict[str, Object]:
    configs: dict[str, Object] = {}
    for item in source.items():
        if _is_grpc_resource(item):
            continue
        name = item.fields("name", "spec")["name"].matching(_OBJECT_NAME, "an object's name", required=True)
        if name in configs:
            item.complain("has the name of an earlier config")
        configs[name] = _map(item["spec"])
    return configs


def _patch(item: Input) -> Patch:
    item.parsed()  # An entry can be JSON text.
    if _is_grpc_resource(item) or _is_grpc_resource(item["target"]):
        return Patch(item.path, "", "", "", {})
    patch = Patch.read(item)
    if patch.kind == "Secret":
        item["target"].complain("cannot be a Secret; Secrets come from substrate_database and substrate_snapshots")
    return patch


def _map(source: Input) -> Object:
    if not source.given:
        source.complain("is required")
    return {key: value.value for key, value in source.entries()}


def _is_grpc_resource(item: Input) -> bool:
    kind = "ActorTemplate" if "containers" in item else item["kind"].value
    if kind in GRPC_KINDS:
        item.complain(grpc_kind_advice(kind))
    return kind in GRPC_KINDS


def grpc_kind_advice(kind: str) -> str:
    return (
        f"{kind} is a gRPC resource of Substrate's API, and no Kubernetes object. The registration role makes "
        "templates, from registration_actor_templates; actors are the application's, and workers register themselves"
    )
