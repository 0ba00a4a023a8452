"""The runs of `backup.yml` and `restore.yml`, which are alike for every platform."""

from collections.abc import Callable
from pathlib import Path

from ansible_collections.agentinfra.kube.plugins.module_utils._archive.reader import Archive, reading
from pyrage.x25519 import Identity

from ..case import Case, Order

IDENTITY = Identity.generate()
_ENCRYPTED = b"age-encryption.org/v1"


class Backups:
    def __init__(self, folder: Path, part: str, converge: Order) -> None:
        self._folder, self._part, self._converge = folder, part, converge
        self._paths: list[Path] = []

    def take(self) -> Order:
        """Each time to a new file."""
        self._paths.append(self._folder / f"{len(self._paths)}.age")
        return self._order("backup", "backup.yml", agentinfra_backup_recipients=[str(IDENTITY.to_public())])

    def restore(self) -> Order:
        """Of the last one."""
        return self._order(f"{self._part}_restore", "restore.yml", agentinfra_backup_identity=str(IDENTITY))

    def case(self, verify: Callable[[Archive], None], other: Order) -> Case:
        """Every file that has got its name must be whole, whatever became of its run."""

        def verify_each() -> None:
            for path in {self._paths[-1], *filter(Path.exists, self._paths)}:
                with reading(path, [IDENTITY], lambda: None) as archive:
                    verify(archive)
            for path in self._folder.iterdir():  # A killed run's draft stays, as docs/backup.md says.
                start = path.read_bytes()[: len(_ENCRYPTED)]
                assert _ENCRYPTED.startswith(start), f"{path} is not encrypted"

        return Case(self.take(), verify_each, other, again=self.take, idle=self._converge)

    def _order(self, module: str, playbook: str, **more: object) -> Order:
        where = {"agentinfra_backup": [self._part], "agentinfra_backup_path": str(self._paths[-1])}
        return Order(module, playbook, self._converge.variables | where | more)
