"""What was there before a move, and what is observed after it. A snapshot shows that data was retained, no more."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ..._core.errors import Failure, some
from ..._kube.objects import Ref, dig
from ..._upstream.schema import AX_PROTO, field_of, load_schema
from ..._upstream.source import Pin, open_source
from ..._upstream.substrate_records import GOLDEN_ATESPACE, Actor, Tag
from ..names import NAMESPACE
from ..steps.run import Run
from ..stored.release import pack, unpack

CENSUS = Ref("v1", "ConfigMap", "agentinfra.substrate.census", NAMESPACE)
KINDS = ("actors", "templates", "workspaces", "snapshots", "volumes")
_AX_SERVER = Ref("v1", "Service", "ax-server", "ax-system")
_LARGEST_STORED = 900_000
_UID_DIGITS = 8

# For each kind that could be listed: from a record's name to what identifies it, or for an actor that and its state.
Census = dict[str, dict[str, str]]


@dataclass(frozen=True)
class Ax:
    pin: Pin
    endpoint: str


@dataclass
class Comparison:
    counts: dict[str, dict[str, int] | None] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    crashed: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        return [
            f"{kind}: {count['retained']} of {count['before']} retained, {count['observed']} observed now"
            if count
            else f"{kind}: not observed"
            for kind, count in self.counts.items()
        ]

    def losses(self) -> list[str]:
        lists = (("missing", self.missing), ("newly crashed", self.crashed))
        return [f"{what}: {some(names, 50)}" for what, names in lists if names]


def of_records(actors: Iterable[Actor], templates: Mapping[str, str], tags: Iterable[Tag]) -> Census:
    # The server makes and deletes golden actors by itself.
    lasting = [actor for actor in actors if actor.name.atespace != GOLDEN_ATESPACE]
    return {
        "actors": {str(actor.name): f"{actor.uid[:_UID_DIGITS]} {actor.state}" for actor in lasting},
        "templates": {name: uid[:_UID_DIGITS] for name, uid in templates.items()},
        "snapshots": {
            **{f"of tag {tag.name}": "" for tag in tags if tag.snapshot_uri},
            **{f"of actor {actor.name}": "" for actor in lasting if actor.snapshot_uri or actor.snapshot_nodes},
        },
        "volumes": {f"{volume} of actor {actor.name}": "" for actor in lasting for volume in actor.volumes},
    }


def compare(before: Census, after: Census) -> Comparison:
    result = Comparison()
    states = {name: value.partition(" ")[2] for name, value in after.get("actors", {}).items()}
    # An actor that is awake again has taken up its snapshot.
    resumed = {f"of actor {name}" for name, state in states.items() if state not in ("SUSPENDED", "PAUSED", "CRASHED")}
    for kind in KINDS:
        if kind not in before or kind not in after:
            result.counts[kind] = None
            continue
        now = {name: value.partition(" ")[0] for name, value in after[kind].items()}
        lost = [n for n, value in before[kind].items() if now.get(n) != value.partition(" ")[0] and n not in resumed]
        result.missing += [f"{kind.removesuffix('s')} {name}" for name in sorted(lost)]
        total = len(before[kind])
        result.counts[kind] = {"before": total, "retained": total - len(lost), "observed": len(after[kind])}
    earlier = before.get("actors", {})
    result.crashed = sorted(n for n, s in states.items() if s == "CRASHED" and not earlier.get(n, "").endswith(s))
    return result


def take(run: Run, ax: Ax | None) -> Census:
    with run.substrate() as substrate:
        templates = {str(name): template.metadata.uid for name, template in substrate.templates().items()}
        census = of_records(substrate.actors(), templates, substrate.tags())
    for claim in run.cluster.find("v1", "PersistentVolumeClaim", NAMESPACE, brief=True):
        census["volumes"][str(Ref.of(claim))] = claim["metadata"]["uid"][:_UID_DIGITS]
    if ax:
        try:
            census["workspaces"] = _workspaces(run, ax)
        except Failure as failure:
            run.task.warn(f"AX's Workspaces could not be observed: {failure}")
    return census


def stored(run: Run) -> Census | None:
    text = dig(run.cluster.get(CENSUS), "data", "before")
    return unpack(text) if text else None


def store(run: Run, census: Census) -> None:
    """In the cluster, so that a rerun still compares with the time before the first write."""
    if len(text := pack(census)) > _LARGEST_STORED:
        run.task.warn(
            "There are too many records to store their list. If this run is stopped, the next one cannot tell "
            "whether a record went missing before it began."
        )
    else:
        run.writer.store(CENSUS, run.cluster.get(CENSUS), {"data": {"before": text}})


def discard(run: Run) -> None:
    if live := run.cluster.get(CENSUS):
        run.writer.delete(live)


def _workspaces(run: Run, ax: Ax) -> dict[str, str]:
    if not ax.endpoint and not run.cluster.get(_AX_SERVER):
        return {}
    from ..._upstream.ax import connect_ax

    with open_source(ax.pin) as source:
        schema = load_schema(source, AX_PROTO)
    with connect_ax(run.cluster, schema, ax.endpoint) as client:
        listed = field_of(client.call("ListWorkspaces"), "workspaces")
    return {f"{found.metadata.atespace}/{found.metadata.name}": "" for found in listed}
