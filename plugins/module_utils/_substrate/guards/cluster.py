"""What must hold of a cluster before the first write to it."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.errors import refuse
from ..._kube.checks import POD_SECURITY, classes_if_none_fits, version_below
from ..._kube.client.cluster import Cluster
from ..._kube.client.http import ApiError
from ..._kube.client.mutations import DryRuns
from ..._kube.comparison import dropped_fields
from ..._kube.objects import Ref, dig, labels_of, namespace_ref, skeleton
from ..._kube.rights import Right, missing_rights
from ..live.nodes import eligible
from ..live.workloads import projected_sources
from ..names import CERTIFICATES_API, NAMESPACE, OLDEST_KUBERNETES
from ..steps.run import Run
from ..stored.release import Release

_GATES = (
    "Turn on the feature gates ClusterTrustBundle, ClusterTrustBundleProjection and PodCertificateRequest, and "
    f"{CERTIFICATES_API}; see docs/substrate.md"
)
_RBAC = "rbac.authorization.k8s.io"
_WRITING = ("get", "list", "create", "patch", "delete")
# Beside those on the objects themselves: (group, resource, namespace, verbs).
_RIGHTS = (
    ("", "nodes", "", ("list", "patch")),
    ("", "pods", NAMESPACE, ("list", "create", "delete")),
    ("", "pods/log", NAMESPACE, ("get",)),
    ("", "pods/exec", NAMESPACE, ("get", "create")),
    ("", "pods/portforward", NAMESPACE, ("get", "create")),
    ("", "serviceaccounts/token", NAMESPACE, ("create",)),
    ("", "podtemplates", "default", ("create",)),
    ("coordination.k8s.io", "leases", NAMESPACE, ("get", "create", "update", "delete")),
    ("certificates.k8s.io", "clustertrustbundles", "", ("list",)),
    ("storage.k8s.io", "storageclasses", "", ("list",)),
    (_RBAC, "clusterroles", "", ("bind", "escalate")),
)


def check_cluster(run: Run, release: Release) -> None:
    cluster = run.cluster
    lacking = missing_rights(cluster, _needed_rights(cluster, release))
    refuse("The credential lacks these rights, so nothing was changed:", lacking)
    problems = []
    for name, check in (("kubernetes_version", _version), ("certificate_apis", _certificate_apis)):
        if name in run.options.skip_checks:
            run.task.warn(f"The check {name} is skipped.")
        elif problem := check(cluster):
            problems.append(f"{problem}. To go on regardless, add {name} to agentinfra_skip_checks")
    problems += [*_projections(cluster, release), *_storage(cluster, release), *_pod_security(cluster, release)]
    if not eligible(cluster.find("v1", "Node"), release.node_selector, release.atelet):
        selector = ",".join(f"{key}={value}" for key, value in release.node_selector.items())
        problems.append(f"No node is eligible: none matches {selector} (substrate_node_selector) and lets atelet run")
    refuse("The cluster cannot take Substrate, so nothing was changed:", problems)


def privileged_namespaces(release: Release) -> set[str]:
    """atelet and the workers run as root, with host folders."""
    return {NAMESPACE, *(pool["metadata"]["namespace"] for pool in release.of_kind("WorkerPool"))}


def _version(cluster: Cluster) -> str:
    if not (version := version_below(cluster, OLDEST_KUBERNETES)):
        return ""
    return f"Kubernetes is {version}, and Substrate needs {'.'.join(map(str, OLDEST_KUBERNETES))} or later"


def _certificate_apis(cluster: Cluster) -> str:
    kinds = [
        kind for kind in ("ClusterTrustBundle", "PodCertificateRequest") if not cluster.resource(CERTIFICATES_API, kind)
    ]
    return f"{CERTIFICATES_API} does not serve {' or '.join(kinds)}. {_GATES}" if kinds else ""


def _projections(cluster: Cluster, release: Release) -> Iterator[str]:
    """Behind a closed gate the server stores each such source as {}, and says nothing. The workloads' own dry run
    would show that, but cannot happen until their namespace exists."""
    sources = {
        kind: source
        for item in release.items
        for source in projected_sources(item.body)
        for kind in source.keys() & {"podCertificate", "clusterTrustBundle"}
    }
    volumes = [{"name": kind.lower(), "projected": {"sources": [source]}} for kind, source in sorted(sources.items())]
    spec = {"containers": [{"name": "probe", "image": release.images["ateapi"]}], "volumes": volumes}
    probe = {**skeleton(Ref("v1", "PodTemplate", "agentinfra-dry-run", "default")), "template": {"spec": spec}}
    try:
        lost = list(dropped_fields(probe, DryRuns(cluster).create(probe)))
    except ApiError as error:
        yield f"A dry run of a pod with projected certificates was refused: {error.detail}. {_GATES}"
        return
    if lost:
        kinds = " and ".join(path.rpartition(".")[2] for path in lost)
        yield f"The API server drops {kinds} sources from pods, so none would get a certificate. {_GATES}"


def _storage(cluster: Cluster, release: Release) -> Iterator[str]:
    for ref, claim_ref, claim in release.claims():
        if cluster.get(claim_ref):
            continue
        named = claim["spec"].get("storageClassName") or ""
        if (classes := classes_if_none_fits(cluster, named)) is None:
            continue
        has = f"The cluster has {', '.join(classes) or 'none'}; set storageClass in substrate_database"
        if named:
            yield f"{ref} asks for the storage class {named}, which does not exist. {has}"
        else:
            yield f"{ref} needs a volume, and no storage class is the default. {has}"


def _pod_security(cluster: Cluster, release: Release) -> Iterator[str]:
    for ref, live in cluster.get_many(map(namespace_ref, sorted(privileged_namespaces(release)))).items():
        if (level := labels_of(live).get(POD_SECURITY, "privileged")) != "privileged":
            yield f"{ref} enforces the Pod Security level {level}, and Substrate's pods there need privileged"


def _needed_rights(cluster: Cluster, release: Release) -> list[Right]:
    definitions = release.of_kind("CustomResourceDefinition")
    plurals = {dig(body, "spec", "names", "kind"): dig(body, "spec", "names", "plural") for body in definitions}
    rights = set(_RIGHTS)
    for ref in release.refs:
        served = cluster.resource(ref.api_version, ref.kind)
        rights.add((ref.group, served.plural if served else plurals.get(ref.kind, ""), ref.namespace, _WRITING))
    return [Right(verb, group, name, namespace) for group, name, namespace, verbs in sorted(rights) for verb in verbs]
