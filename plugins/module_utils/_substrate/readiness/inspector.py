"""Observes each component of a release, hands that to its evaluator, and waits for the verdicts."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from ..._core.errors import Failure
from ..._core.results import Component
from ..._core.task import Task
from ..._kube.client.cluster import Cluster, concurrently
from ..._kube.diagnosis import diagnose
from ..._kube.evidence import events_in, judge
from ..._kube.objects import Object, Ref, dig
from ..._readiness.pods import is_ready
from ..._readiness.verdict import Observed, Verdict, condition
from ..._readiness.waiting import wait_for_verdicts
from ..._readiness.workloads import stuck_pods
from ..._upstream.substrate_records import Worker
from ..live import keys
from ..live.api import Api
from ..live.migrations import newest
from ..live.nodes import eligible, name_of, version_of
from ..live.trust_bundles import LIVE_BUNDLES
from ..names import COMPONENTS, POOL_LABEL, SANDBOX_CLASSES, worker_image_name
from ..stored.release import Release
from . import probes
from .asset_check import AssetCheck
from .certificate_requests import unsigned_pods
from .evaluators.api_server import api_verdict
from .evaluators.assets import assets_verdict
from .evaluators.atelet import atelet_verdict
from .evaluators.common import Reconnecting, Symptom, workload_verdict, worst
from .evaluators.controller import controller_verdict
from .evaluators.gateways import egress_verdict, router_verdict
from .evaluators.migration import migration_verdict
from .evaluators.pool import PoolView, pool_verdict
from .evaluators.pool_deployment import ControllerView, last_change
from .evaluators.trust import expiry_warning, key_pool_verdict, signer_verdict
from .suspects import Suspect, logs_of, suspects

DEFAULT_TIMEOUT = 600
_SYMPTOM_SECONDS = 20
# A gateway checks the API with one call of 500 ms, on a channel that waits up to 120 s before it dials again.
_RECONNECT_SECONDS, _RECHECK_SECONDS = 130, 5
_ASSET_PATIENCE_SECONDS = 60
_NO_PREFETCH = (
    "Some builds of atelet fetch no asset until an actor needs it. "
    "If this is one, add substrate_sandbox to agentinfra_skip_checks."
)


@dataclass(frozen=True)
class Finding:
    component: str
    subject: str
    verdict: Verdict
    observed: Observed = field(default_factory=lambda: Observed({}))

    @property
    def ready(self) -> bool:
        return self.verdict.state == "ready"

    @property
    def suspects(self) -> list[Suspect]:
        return list(suspects(self.component, self.verdict, self.observed))

    def __str__(self) -> str:
        return f"{self.component} ({self.subject}) is {self.verdict.state}: {self.verdict.reason}"

    def as_result(self) -> Object:
        verdict = self.verdict
        return Component(self.component, self.subject, verdict.state, verdict.reason, verdict.evidence).as_result()


@dataclass
class Inspector:
    task: Task
    cluster: Cluster
    api: Api
    release: Release
    newest_migration_run: int = 0
    # When something was last written that could mend a component.
    since: float = 0
    # Whether asset pods may run at all, and whether they must run on every node.
    runs_pods: bool = True
    verify_assets: bool = False
    # Deletes a pod that blocks its StatefulSet's rollout.
    unblock: Callable[[Object], None] | None = None
    skip_checks: Collection[str] = ()
    findings: dict[str, list[Finding]] = field(default_factory=dict)
    # Until when an asset check may wait for atelet, by the monotonic clock.
    _asset_deadline: float = 0

    def skipped(self, components: Collection[str]) -> list[str]:
        """Those that the user has left out, each with a warning."""
        names = [name for name in components if f"substrate_{name}" in self.skip_checks]
        for name in names:
            self.task.warn(
                f"The check substrate_{name} is skipped, as agentinfra_skip_checks asks. "
                f"Substrate counts as ready even if its component {name} does not work."
            )
        return names

    def look(self, components: Collection[str] = COMPONENTS) -> list[Finding]:
        """Judge once those that are not skipped, and return what is not ready."""
        return self.judge(set(components) - set(self.skipped(components)))

    def judge(self, components: Collection[str]) -> list[Finding]:
        chosen = [name for name in COMPONENTS if name in components]
        # These share the API's connection, or start pods.
        in_turn = [name for name in chosen if name in ("api", "pools", "sandbox")]
        concurrently(self._judge, [name for name in chosen if name not in in_turn])
        for name in in_turn:
            self._judge(name)
        return [finding for name in chosen for finding in self.findings[name] if not finding.ready]

    def wait(self, components: Collection[str], seconds: int, tick: Callable[[], None]) -> None:
        """The assets come last, since only a running atelet fetches them."""
        skipped, apart = self.skipped(components), ["sandbox"]
        components = [name for name in components if name not in skipped]
        if "migration" in components and not self.release.migrations:
            self.task.warn("The source has no migration files, so the schema's version is not checked.")
            apart.append("migration")
        self._wait([name for name in components if name not in apart], seconds, tick)
        if "sandbox" in components:
            self._asset_deadline = time.monotonic() + seconds
            self._wait(["sandbox"], seconds, tick)

    def all_findings(self) -> list[Finding]:
        return [finding for name in COMPONENTS for finding in self.findings.get(name, [])]

    def explain(self, findings: list[Finding]) -> str:
        parts = (f"{finding}\n{self.diagnose(finding.observed)}".strip() for finding in findings)
        logs = logs_of(self.cluster, self.release, (each for finding in findings for each in finding.suspects))
        unfetched = any(finding.verdict.evidence.get("neverFetched") for finding in findings)
        return "\n".join(filter(None, [*dict.fromkeys(parts), logs, _NO_PREFETCH if unfetched else ""]))

    def explain_node(self, node: str) -> str:
        """Why a node in a move may have no working worker. That pools are pending then is no news."""
        pools = self.judge(["pools"])
        stuck = [found for found in pools if found.verdict.state == "failed" or "unapplied" in found.verdict.evidence]
        others = (each for found in pools if found not in stuck for each in found.suspects)
        logs = logs_of(self.cluster, self.release, (each for each in others if node in each.nodes or not each.nodes))
        return f"{self.explain(stuck)}\n{logs}".strip()

    def diagnose(self, observed: Observed) -> str:
        return diagnose(self.cluster, _without_noise(observed))

    def atelet_pods(self) -> Observed:
        workload = self.release.atelet
        pods = probes.pods_of(self.cluster, workload)
        events = [] if all(map(is_ready, pods)) else events_in(self.cluster, workload["metadata"]["namespace"])
        return Observed(workload, self.cluster.client.now(), self.since, pods=pods, events=events)

    def _wait(self, components: list[str], seconds: int, tick: Callable[[], None]) -> None:
        symptom_since: dict[str, float] = {}

        def look(names: Collection[str]) -> list[Finding]:
            nonlocal symptom_since
            waiting, now = self.look(names), time.monotonic()
            symptoms = (each.subject for each in waiting if isinstance(each.verdict, Symptom))
            symptom_since = {subject: symptom_since.get(subject, now) for subject in symptoms}
            for finding in waiting:
                if self.unblock and finding.observed.body.get("kind") == "StatefulSet":
                    for pod in stuck_pods(finding.observed):
                        self.unblock(pod)
            return waiting

        def is_hopeless(finding: Finding) -> bool:
            lasted = time.monotonic() - symptom_since.get(finding.subject, 0)
            return _is_final(finding, lasted >= _patience(finding.verdict, after_write=bool(self.since)))

        def explain(waiting: list[Finding], timed_out: bool) -> str:
            predicate = f"is not ready after {seconds} s" if timed_out else "will not become ready"
            return f"Substrate {predicate}:\n{self.explain(waiting)}"

        wait_for_verdicts(
            look(components),
            lambda waiting: look({finding.component for finding in waiting}),
            is_hopeless=is_hopeless,
            explain=explain,
            remind=lambda waiting: f"Waiting: {waiting[0]}",
            seconds=seconds,
            progress=self.task.progress,
            check=tick,
        )

    def _judge(self, component: str) -> None:
        judges: dict[str, Callable[[], Iterator[Finding]]] = {
            "definitions": self._definitions,
            "keys": self._keys,
            "signer": self._signer,
            "api": self._api,
            "migration": self._migration,
            "controller": self._controller,
            "atelet": self._atelet,
            "router": self._router,
            "egress": self._egress,
            "pools": self._pools,
            "sandbox": self._sandbox,
        }
        found = judges[component]() if component in judges else self._workloads(component)
        # Passwords are masked only where text is quoted, since a mask in our own words would spell one out.
        scrub = self.cluster.client.redactor.scrub
        self.findings[component] = [
            replace(f, verdict=replace(f.verdict, reason=scrub(f.verdict.reason))) for f in found
        ]

    def _workloads(self, stage: str) -> Iterator[Finding]:
        for wanted in self.release.workloads(stage):
            ref = Ref.of(wanted)
            live = self.cluster.get(ref)
            rollout, observed = judge(self.cluster, ref, live, since=self.since)
            # A workload that has rolled out leaves nothing to diagnose.
            shown = Observed({}) if rollout.state == "ready" else observed
            yield Finding(stage, str(ref), workload_verdict(wanted, live, rollout), shown)

    def _definitions(self) -> Iterator[Finding]:
        for ref, live in self.cluster.get_many(map(Ref.of, self.release.of_kind("CustomResourceDefinition"))).items():
            yield Finding("definitions", str(ref), judge(self.cluster, ref, live)[0])

    def _keys(self) -> Iterator[Finding]:
        now = datetime.fromtimestamp(self.cluster.client.now(), UTC)
        for ref, pool in self.cluster.get_many(keys.POOLS).items():
            verdict = key_pool_verdict(ref, pool, now)
            if warning := expiry_warning(ref, verdict):
                self.task.warn(warning)
            yield Finding("keys", str(ref), verdict)

    def _signer(self) -> Iterator[Finding]:
        pools = {signer: self.cluster.get(ref) for signer, ref in keys.SIGNER_POOLS.items()}
        bundles = trust_bundles(self.cluster, LIVE_BUNDLES)
        for found in self._workloads("signer"):
            yield replace(found, verdict=signer_verdict(found.verdict, bundles, pools, unsigned_pods(self.cluster)))

    def _api(self) -> Iterator[Finding]:
        for found in self._workloads("api"):
            probe = probes.probe_api(self.cluster, self.api, self.release) if found.ready else None
            yield replace(found, verdict=api_verdict(found.verdict, probe, self.release.commit, self.release.issuer))

    def _migration(self) -> Iterator[Finding]:
        seen = probes.migration_evidence(self.cluster, self.release, self.since)
        verdict = migration_verdict(seen, newest(self.release.migrations), self.newest_migration_run)
        yield Finding("migration", f"schema {self.release.database_schema}", verdict)

    def _controller(self) -> Iterator[Finding]:
        pools = self.release.of_kind("WorkerPool")
        for wanted, found in zip(self.release.workloads("controller"), self._workloads("controller"), strict=True):
            lacking = probes.lacking_controller_rights(self.cluster, wanted, pools) if found.ready else None
            yield replace(found, verdict=controller_verdict(found.verdict, probes.account_of(wanted), lacking))

    def _atelet(self) -> Iterator[Finding]:
        for found in self._workloads("atelet"):
            verdict = atelet_verdict(found.verdict, self.atelet_pods(), self._eligible(), self.release.version)
            yield replace(found, verdict=verdict)

    def _router(self) -> Iterator[Finding]:
        for found, pods in self._with_ready_pods("router"):
            pages = {name_of(pod): probes.status_page(self.cluster, pod) for pod in pods}
            yield replace(found, verdict=router_verdict(found.verdict, pages))

    def _egress(self) -> Iterator[Finding]:
        for found, pods in self._with_ready_pods("egress"):
            envoys = {name_of(pod): probes.health_page(self.cluster, pod, "admin", 15000, "/ready") for pod in pods}
            ports = ((pod, probes.sidecar_port(pod, self.release)) for pod in pods)
            sidecars = {name_of(pod): probes.status_page(self.cluster, pod, port) for pod, port in ports if port}
            yield replace(found, verdict=egress_verdict(found.verdict, envoys, sidecars))

    def _with_ready_pods(self, stage: str) -> Iterator[tuple[Finding, list[Object]]]:
        for wanted, found in zip(self.release.workloads(stage), self._workloads(stage), strict=True):
            yield found, list(filter(is_ready, probes.pods_of(self.cluster, wanted))) if found.ready else []

    def _pools(self) -> Iterator[Finding]:
        pools = self.release.of_kind("WorkerPool")
        if not pools:
            return
        versions = {name_of(node): version_of(node) for node in self.cluster.find("v1", "Node", brief=True)}
        workers = self._workers()

        def judge_pool(wanted: Object) -> Finding:
            ref = Ref.of(wanted)
            deployment = Ref("apps/v1", "Deployment", ref.name, ref.namespace)
            live, made = self.cluster.get(ref), self.cluster.get(deployment)
            rollout, observed = judge(self.cluster, deployment, made, since=self.since)
            pods = self.cluster.find("v1", "Pod", ref.namespace, labels=f"{POOL_LABEL}={ref.name}")
            image = self.release.images[worker_image_name(dig(wanted, "spec", "sandboxClass") or SANDBOX_CLASSES[0])]
            view = PoolView(live, made, rollout, pods, versions, workers, lambda: self._controller_view(live, made))
            verdict = pool_verdict(view, self.release.version, image)
            return Finding("pools", str(ref), verdict, Observed({}) if rollout.state == "ready" else observed)

        yield from concurrently(judge_pool, pools)

    def _controller_view(self, pool: Object | None, deployment: Object | None) -> ControllerView:
        verdict = worst(found.verdict for found in self._controller()) or Verdict("absent", "it does not exist")
        changed = max(last_change(pool, deployment), self.since)
        return probes.controller_view(self.cluster, self.release, verdict, changed)

    def _workers(self) -> list[Worker] | None:
        try:
            with self.api.session(self.release) as substrate:
                return substrate.workers("pod_uid", "state")
        except Failure:
            return None

    def _sandbox(self) -> Iterator[Finding]:
        configs = self.cluster.get_many(map(Ref.of, self.release.of_kind("SandboxConfig")))
        present, nodes = [config for config in configs.values() if config], self._eligible()
        check = AssetCheck(self.cluster, self.release, self.task)
        check.forget_outdated(present, nodes)
        if self.runs_pods:
            patience = max(0, min(round(self._asset_deadline - time.monotonic()), _ASSET_PATIENCE_SECONDS))
            check.refresh(present, nodes, every_node=self.verify_assets, patience=patience)
            self.verify_assets = False
        for ref, config in configs.items():
            yield Finding("sandbox", str(ref), assets_verdict(config, nodes, check.sightings, check.first))

    def _eligible(self) -> list[Object]:
        return eligible(self.cluster.find("v1", "Node"), self.release.node_selector, self.release.atelet)


def trust_bundles(cluster: Cluster, labels: str = "") -> list[Object]:
    versions = (f"certificates.k8s.io/{version}" for version in ("v1", "v1beta1", "v1alpha1"))
    served = next((version for version in versions if cluster.resource(version, "ClusterTrustBundle")), None)
    return cluster.find(served, "ClusterTrustBundle", labels=labels) if served else []


def _without_noise(observed: Observed) -> Observed:
    """Pods wait for their certificates, and atelet for its host ports. That says nothing once they have started."""
    started = {pod["metadata"]["uid"] for pod in observed.pods if condition(pod, "PodReadyToStartContainers")}

    def is_past(event: Object) -> bool:
        passing = event.get("reason") in ("FailedMount", "FailedScheduling")
        return passing and dig(event, "involvedObject", "uid") in started

    return replace(observed, events=[event for event in observed.events if not is_past(event)])


def _patience(verdict: Verdict, *, after_write: bool) -> int:
    if isinstance(verdict, Reconnecting):
        return _RECONNECT_SECONDS if after_write else _RECHECK_SECONDS
    return _SYMPTOM_SECONDS if after_write else 0


def _is_final(finding: Finding, symptom_has_lasted: bool) -> bool:
    state = finding.verdict.state
    if isinstance(finding.verdict, Symptom):
        return state == "failed" and symptom_has_lasted
    return state in ("failed", "skewed", "draining") or (state, finding.component) == ("unknown", "sandbox")
