"""The invariants: no key changes, no volume or record is lost, no object is orphaned, and no secret is printed."""

import base64
import threading
from collections.abc import Iterator

from .case import Case, Site

# Shorter values would turn up by chance.
_SHORTEST_SECRET = 8


class Witness:
    """It remembers all that it has seen, so a key that a killed run made must stay too."""

    def __init__(self, site: Site, case: Case, credential: str) -> None:
        self._site, self._case, self._credential = site, case, credential
        self._mutex = threading.Lock()
        # Each key's values in turn. The empty one stands for its absence.
        self._history: dict[str, list[tuple[str, ...]]] = {}
        self._holdings = site.holdings()
        self._outputs: list[str] = []
        self.look_at_keys()

    def look_at_keys(self) -> None:
        """After each write of a Secret, since a second run could replace a key before anyone else has seen it."""
        with self._mutex:
            keys = self._site.keys()
            for name in keys.keys() | self._history.keys():
                values = self._history.setdefault(name, [])
                if values[-1:] != [keys.get(name, ())]:
                    values.append(keys.get(name, ()))

    def hear(self, output: str) -> None:
        self._outputs.append(output)

    def check(self, *, settled: bool) -> None:
        """It is `settled` once a clean run has ended."""
        self.look_at_keys()
        orphans = (f"{name} is orphaned" for name in sorted(self._site.orphans(settled=settled)))
        faults = [*self._changed_keys(settled), *self._losses(), *orphans, *self._leaks()]
        assert not faults, "; ".join(faults)

    def _changed_keys(self, settled: bool) -> Iterator[str]:
        for name in sorted({*self._history, *self._case.replaces}):
            values = self._history.get(name, [()])
            if values[-1] == () and self._case.purges:
                values = values[:-1]
            allowed, changes = int(name in self._case.replaces), len(values) - 1
            if () in values[1:]:
                yield f"the key {name} was deleted"
            elif changes > allowed or (settled and changes < allowed):
                yield f"the key {name} changed {changes} times, not {allowed}"

    def _losses(self) -> Iterator[str]:
        now = self._site.holdings()
        self._holdings = now | self._holdings
        for name, identity in self._holdings.items():
            is_purged = self._case.purges and name not in now
            if now.get(name) != identity and not is_purged:
                yield f"{name} was lost"

    def _leaks(self) -> Iterator[str]:
        secrets = {"the cluster's token": [self._credential], "a secret of the variables": [*self._site.canaries]}
        for name, values in self._history.items():
            secrets[f"the key {name}"] = [text for value in values for text in value]
        printed = "\n".join(self._outputs)
        for name, texts in secrets.items():
            if any(form in printed for text in texts for form in _forms(text)):
                yield f"{name} was printed"


def _forms(secret: str) -> Iterator[str]:
    """Each line, as it is and as base64 from each of the three places where a longer text's encoding can find it."""
    for line in secret.splitlines():
        if len(line) >= _SHORTEST_SECRET and not line.startswith("-----"):
            yield line
            for start in range(3):
                rest = line.encode()[start:]
                yield base64.b64encode(rest[: len(rest) // 3 * 3]).decode()
