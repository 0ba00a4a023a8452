"""The gate for steps that destroy or replace something which the variables cannot make again."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass

from .errors import Failure
from .task import Task

VARIABLE = "agentinfra_accept_loss"


@dataclass(frozen=True)
class Loss:
    name: str
    # Whole sentences: what is lost and what that costs, and then how to avoid it.
    cost: str
    remedy: str = ""
    # The variable or deed by which the user asked for exactly this. Without one, it takes consent by name.
    asked_by: str = ""
    # The objects that may be deleted or overwritten once it has passed.
    objects: tuple[Hashable, ...] = ()


def occurrence(subject: str, *marks: object) -> str:
    """A loss's name. `marks` must differ the next time, so that a name left in a variables file consents to nothing."""
    return f"{subject}-{hashlib.sha256(repr(marks).encode()).hexdigest()[:8]}"


class Gate:
    def __init__(self, task: Task, accepted: Collection[str], reported: Collection[str] = ()) -> None:
        """`reported` are the losses that an earlier task of the run has told the user of."""
        self._task, self._accepted, self._reported = task, accepted, set(reported)
        self.cleared: set[Hashable] = set()

    def judge(self, losses: Iterable[Loss]) -> None:
        """Refuses unless each loss was asked for or accepted."""
        found = list(losses)
        if refused := [loss for loss in found if not loss.asked_by and loss.name not in self._accepted]:
            self._task.result["losses"] = [self._describe(loss) for loss in found]
            # The pasted line replaces the variable, whose names may be for another platform or host of this run.
            names = ", ".join(sorted({*self._accepted, *(loss.name for loss in refused)}))
            lines = (f"- {loss.name}: {loss.cost} {loss.remedy}" for loss in refused)
            heading = "This run would lose something that cannot be made again, so nothing was changed:"
            raise Failure("\n".join([heading, *lines, "To go on and accept that, set:", f"{VARIABLE}: [{names}]"]))
        self.cleared.update(each for loss in found for each in loss.objects)

    def report(self, losses: Iterable[Loss]) -> None:
        for loss in losses:
            if loss.name not in self._reported:
                self._reported.add(loss.name)
                self._task.result.setdefault("losses", []).append(self._describe(loss))
                self._task.warn(f"Loss {loss.name}, with consent by {self._consent(loss)}: {loss.cost}")

    def _consent(self, loss: Loss) -> str:
        return loss.asked_by or (VARIABLE if loss.name in self._accepted else "")

    def _describe(self, loss: Loss) -> dict[str, str]:
        return {"name": loss.name, "cost": loss.cost, "remedy": loss.remedy, "consent": self._consent(loss)}
