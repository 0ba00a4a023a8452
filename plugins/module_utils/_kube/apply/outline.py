"""A plan as a person reviews it, and what of it an approval covers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..._core.losses import Loss
from ..._core.results import Kept
from ..comparison import content
from ..objects import Object, dig, is_terminating
from .concealment import COVERING, Concealer, Path, dotted, is_env_value, leaves
from .plan import Change

_ABSENT = object()
# Its controller sets it, perhaps between our read and the dry run.
_REVISION = ("metadata", "annotations", "deployment.kubernetes.io/revision")
_TEMPLATE = ("spec", "template")


@dataclass(frozen=True)
class Line:
    """One object or record that changes."""

    subject: str
    outcome: str
    # Its kind, its name and so on, for a program.
    identity: dict[str, str]
    # What an approval covers of it, which holds no secret. None if the line cannot be foreseen.
    covered: Any
    fields: tuple[str, ...] = ()
    reason: str = ""
    restarts: bool = False
    # Others change it too, so the run may find it otherwise by the time that it gets there.
    in_flux: bool = False


@dataclass(kw_only=True)
class Outline:
    changes: list[Change] = field(default_factory=list)
    # For what is no Kubernetes object, with its documents for `manifests.yml`.
    lines: list[Line] = field(default_factory=list)
    documents: Callable[[], list[Object]] = list
    deeds: list[str] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    other_work: bool = False
    # Covered, but not shown, and no work by themselves.
    facts: list[str] = field(default_factory=list)
    # These follow from the rest, or from a registry, so they are shown but not covered.
    restarts: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    workflows_added: list[str] = field(default_factory=list)
    workflows_removed: list[str] = field(default_factory=list)
    kept: list[Kept] = field(default_factory=list)
    # Takes out of an object what only the real run can know, such as a new certificate.
    foreseeable: Callable[[Object], Object] = lambda body: body

    def all_lines(self, conceal: Concealer) -> list[Line]:
        return [*(self._line(change, conceal) for change in self.changes if change.writes), *self.lines]

    def all_kept(self) -> list[Kept]:
        spared = (Kept(str(change.ref), change.reason) for change in self.changes if change.outcome == "kept")
        return list({each.what: each for each in (*spared, *self.kept)}.values())

    def manifests(self, conceal: Concealer) -> list[Object]:
        wanted = {change.ref: change.wanted for change in self.changes if change.wanted}.values()
        bodies = [conceal.body(self.foreseeable(each.body), each) for each in wanted]
        return [*bodies, *map(conceal.body, self.documents())]

    def _line(self, change: Change, conceal: Concealer) -> Line:
        wanted, live, after = change.wanted, change.live, change.after
        covered: Any = [dig(live, "metadata", "uid")]
        paths: list[Path] = []
        is_workload = change.ref.is_a("Deployment", "StatefulSet", "DaemonSet")
        if change.outcome == "created" and (body := wanted.body if wanted else after):
            # Not the dry run, which draws addresses, and which a planned namespace has to do without.
            covered.append(COVERING.body(self.foreseeable(content(body)), wanted))
            paths = [("data", key) for key in body.get("data") or ()] if change.ref.is_a("Secret") else []
        elif change.outcome == "updated" and live and after:
            differences = dict(self._differences(change, live, after))
            # A list's items are compared by name, so a new order shows in no field. It still restarts the pods.
            is_named = change.unvalidated or any(path[:2] == _TEMPLATE for path in differences)
            if is_workload and not is_named and dig(live, *_TEMPLATE) != dig(after, *_TEMPLATE):
                differences[_TEMPLATE] = []
            paths = sorted(differences)
            covered += [[COVERING.text(dotted(path)), *differences[path]] for path in paths]
            if not paths and content(after) != content(live) and self.foreseeable(after) is not after:
                covered = None
        return Line(
            conceal.text(str(change.ref)),
            change.outcome,
            change.ref.as_result(),
            covered,
            tuple(conceal.text(dotted(path)) for path in paths),
            change.reason,
            restarts=is_workload and any(path[:2] == _TEMPLATE for path in paths),
            in_flux=bool(wanted and wanted.shared) or is_terminating(live),
        )

    def _differences(self, change: Change, live: Object, after: Object) -> Iterator[tuple[Path, list[Any]]]:
        """Each field's new value, and its old one where that can be no secret."""
        old, new = (dict(leaves(self.foreseeable(content(body)))) for body in (live, after))
        # With no dry run, it is not known which live fields would go.
        for path in (new.keys() if change.unvalidated else old.keys() | new.keys()) - {_REVISION}:
            if path not in new:
                yield path, []
            elif old.get(path, _ABSENT) != new[path]:
                shown = COVERING.leaf(after, change.wanted, path, new[path])
                is_open = shown == new[path] and not is_env_value(path)
                yield path, [shown, COVERING.leaf(live, change.wanted, path, old.get(path)) if is_open else None]
