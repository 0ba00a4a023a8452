"""Published Assemblies, unpacked on the state volume."""

import json
import secrets
import shutil


def replace_file(path, text):
    draft = path.with_name(f"{path.name}.tmp-{secrets.token_hex(4)}")
    draft.write_text(text)
    draft.replace(path)


class Store:
    def __init__(self, folder, kit_version):
        self._folder = folder
        self._version = kit_version
        self._pointer = folder / "current"
        folder.mkdir(exist_ok=True)

    def current(self):
        """The last one published, unless it was for another Kit: that one is not loaded."""
        if not self._pointer.exists():
            return None
        tree = self._folder / self._pointer.read_text().strip()
        if not (tree.is_dir() and tree.with_suffix(".json").exists()):
            return None
        record = json.loads(tree.with_suffix(".json").read_text())
        return record if record["kitVersion"] == self._version else None

    def held(self):
        """It runs no Workflow, so a test lists the live runs in `runs.json`, as upstream would show them."""
        listed = self._folder / "runs.json"
        with_runs = json.loads(listed.read_text()) if listed.exists() else []
        current = self.current()
        idle = current and all(each["hash"] != current["hash"] for each in with_runs)
        return [*([{"hash": current["hash"], "kitVersion": self._version, "runs": []}] if idle else []), *with_runs]

    def publish(self, digest, tree, workflows):
        self._unpack(tree, self._folder / digest)
        record = {"hash": digest, "kitVersion": self._version, "workflows": workflows}
        replace_file(self._folder / f"{digest}.json", json.dumps(record))
        replace_file(self._pointer, f"{digest}\n")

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
