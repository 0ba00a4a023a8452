"""The Orchestrator's three hashes."""

import hashlib
import json


def assembly_hash(tree):
    digest = hashlib.sha256(b"salt:assembly\n")
    for path, entry in _depth_first(tree):
        digest.update(entry.kind.encode())
        for field in [path.encode()] if entry.kind == "d" else [path.encode(), entry.content]:
            digest.update(b"%d:%b" % (len(field), field))
    return digest.hexdigest()[:12]


def context_digest(tree, folder):
    digest = hashlib.sha256(b"salt:sandbox\n")
    for path, entry in _depth_first(tree):
        if entry.kind == "f" and path.startswith(f"{folder}/"):
            digest.update(b"0:%b\n%b" % (path[len(folder) + 1 :].encode(), entry.content))
    return digest.hexdigest()[:12]


def mount_digest(folder):
    # The kubelet swaps the link "..data" at each update, so reading through it once sees a single version.
    version = (folder / "..data").resolve() if (folder / "..data").exists() else folder
    pairs = sorted([file.name, file.read_bytes().decode()] for file in version.iterdir())
    return hashlib.sha256(json.dumps(pairs, separators=(",", ":"), ensure_ascii=False).encode()).hexdigest()[:16]


def _depth_first(tree):
    return sorted(tree.items(), key=lambda item: item[0].encode().split(b"/"))
