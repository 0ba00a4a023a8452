"""What a volume in an archive may hold: nothing that would lead out of it once it is unpacked."""

from __future__ import annotations

import tarfile

from .entries import BadEntries

_MOST_LINKS = 40


class Volume:
    def __init__(self, name: str) -> None:
        self.name, self.size = name, 0
        self.paths: list[str] = []
        self._folders: set[str] = set()
        self._files: set[str] = set()
        self._links: dict[str, str] = {}

    def admit(self, path: str, info: tarfile.TarInfo, target: str) -> None:
        """`path`, and the `target` of a hard link, start from the volume's top."""
        parts = path.split("/")
        above = ["/".join(parts[:end]) for end in range(1, len(parts))]
        if {"", ".", ".."} & set(parts) or any(each in self._links for each in above):
            raise self._refusal(path, "leads out of its volume")
        if info.islnk() and target not in self._files:
            raise self._refusal(path, "is a hard link that leads out of its volume")
        if not (info.type == tarfile.REGTYPE or info.isdir() or info.issym() or info.islnk()):
            raise self._refusal(path, "is not a file, a folder or a link")
        taken = path in self._links or (path in self._folders and not info.isdir())
        if taken or not self._files.isdisjoint([*above, path]):
            raise self._refusal(path, "takes the place of another")
        self._folders.update(above)
        if info.issym():
            self._links[path] = target
        else:
            (self._folders if info.isdir() else self._files).add(path)
        self.paths.append(path)
        self.size += info.size if info.isreg() else 0

    def check_links(self) -> None:
        """Once all are known, since one link can lead through another."""
        for path in self._links:
            if self._leads_out(path):
                raise self._refusal(path, "is a link that leads out of its volume")

    def _leads_out(self, path: str) -> bool:
        place: list[str] = []
        ahead, followed = path.split("/"), 0
        while ahead and followed <= _MOST_LINKS:
            step = ahead.pop(0)
            if step == "..":
                if not place:
                    return True
                place.pop()
            elif (target := self._links.get("/".join([*place, step]))) is not None:
                if target.startswith("/"):
                    return True
                ahead, followed = [*target.split("/"), *ahead], followed + 1
            elif step not in ("", "."):
                place.append(step)
        return False

    def _refusal(self, path: str, problem: str) -> BadEntries:
        return BadEntries(f"the entry {f'{self.name}/{path}'!r} {problem}")
