"""What a platform gives to a schedule: the runs of one verb, and a view of all that those must not harm."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any, Self

from tests.harness.proxy import Request

from .admin import Object


@dataclass(frozen=True)
class Order:
    """One run. A forked one calls `module`, and one through Ansible plays `playbook`, or else that module alone."""

    module: str
    playbook: str = ""
    variables: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    def given(self, **variables: object) -> Self:
        return replace(self, variables=self.variables | variables)

    def within(self, seconds: int) -> Self:
        if self.playbook:
            return self.given(agentinfra_timeout=seconds)
        return replace(self, options=self.options | {"timeout": seconds})


@dataclass(frozen=True)
class Case:
    """A verb that is ready to run."""

    order: Order
    # Asserts that the verb's work is done.
    verify: Callable[[], None]
    # What someone else might run at the same time, or after a kill. The product may refuse it.
    other: Order | None = None
    # For a verb that always has work, such as a backup: a run of it that is not the same as any before.
    again: Callable[[], Order] | None = None
    # The run that must write nothing at the end, if that is not `order`.
    idle: Order | None = None
    # With waits off, the verb leaves steps to a run that comes so many seconds later.
    resumes_after: int = 0
    only_reads: bool = False
    # The keys that must change, exactly once.
    replaces: Collection[str] = ()
    # The verb is told to delete the keys and the volumes.
    purges: bool = False

    def next_order(self) -> Order:
        return self.again() if self.again else self.order


class Site(ABC):
    """One platform on one cluster. Each of its verbs is a method that prepares a `Case`."""

    # The secret values that its variables hold.
    canaries: Collection[str] = ()

    @abstractmethod
    def begin(self, seed: int) -> None:
        """Comes before the verb's own preparation."""

    @abstractmethod
    def end(self, *, broken: bool) -> None:
        """After a schedule that is `broken`, nothing of the state can be relied on."""

    @abstractmethod
    def keys(self) -> dict[str, tuple[str, ...]]:
        """Each key's secret texts, by its name."""

    @abstractmethod
    def holdings(self) -> dict[str, str]:
        """The identity of each volume and record that must stay."""

    @abstractmethod
    def orphans(self, *, settled: bool) -> set[str]:
        """What no later run would find. Once a run has `settled` it, also what is meant to last only for a run."""

    @abstractmethod
    def leases(self) -> list[Object]:
        """The locks that its verbs take."""

    def notice(self, request: Request) -> None:  # noqa: B027
        """Hears of each write, so that it can play the application."""
