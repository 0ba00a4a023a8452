"""Published Assemblies, unpacked on the state volume."""

import json
import shutil


class Store:
    def __init__(self, folder, kit_version):
        self._folder = folder
        self._version = kit_version
        self._index = folder / "index.json"
        folder.mkdir(exist_ok=True)

    def current(self):
        """The last one published, unless it was for another Kit: that one is not loaded."""
        published = self._published()
        return published[-1] if published and published[-1]["kitVersion"] == self._version else None

    def held(self):
        """It runs no Workflow, so a test lists the live runs in `runs.json`, as upstream would show them."""
        listed = self._folder / "runs.json"
        with_runs = json.loads(listed.read_text()) if listed.exists() else []
        current = self.current()
        idle = current and all(each["hash"] != current["hash"] for each in with_runs)
        return [*([{"hash": current["hash"], "kitVersion": self._version, "runs": []}] if idle else []), *with_runs]

    def publish(self, digest, tree, workflows):
        self._unpack(tree, self._folder / digest)
        others = [kept for kept in self._published() if kept["hash"] != digest]
        draft = self._index.with_suffix(".draft")
        draft.write_text(json.dumps([*others, {"hash": digest, "kitVersion": self._version, "workflows": workflows}]))
        draft.replace(self._index)

    def _published(self):
        return json.loads(self._index.read_text()) if self._index.exists() else []

    @staticmethod
    def _unpack(tree, root):
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir()
        for path, entry in tree.items():
            if entry.kind == "d":
                (root / path).mkdir()
            elif entry.kind == "l":
                (root / path).symlink_to(entry.content.decode())
            else:
                (root / path).write_bytes(entry.content)
                (root / path).chmod(entry.mode & 0o777)
