"""What the Orchestrator learns by loading an Assembly. The double runs no TypeScript, so it goes by names and text."""

import posixpath
import re

from digests import context_digest

KIT_PACKAGES = (
    "@jr2/orchestrator",
    "@jr2/agent-protocol",
    "@hono/node-server",
    "elkjs",
    "hono",
    "preact",
    "ts-blank-space",
    "typescript",
    "xstate",
    "zod",
)


def workflows(tree):
    return sorted(match[1] for path in tree if (match := re.fullmatch(r"workflows/([^/]+)(?<!\.d)\.ts", path)))


def files_named(tree, name):
    return [path for path in tree if posixpath.basename(path) == name]


def refusals(tree, sandbox_images):
    report = [f"node_modules/{name} belongs to the Kit" for name in KIT_PACKAGES if f"node_modules/{name}" in tree]
    for path in files_named(tree, "REFUSE_AT_PUBLISH"):
        report += [f"{path} asks for a refusal", *tree[path].content.decode(errors="replace").splitlines()]
    for folder in _image_contexts(tree):
        if (digest := context_digest(tree, folder)) not in sandbox_images:
            report.append(f"the image context {folder} ({digest}) is not in jr2-images")
    return report


def _image_contexts(tree):
    """The folders with a Dockerfile that a Workflow names as "file:PATH", from its own folder or from the root."""
    named = {
        posixpath.normpath(posixpath.join(base, path))
        for name in workflows(tree)
        for path in re.findall(
            r"""["'`]file:([^"'`]+)""", tree[f"workflows/{name}.ts"].content.decode(errors="replace")
        )
        for base in ("workflows", "")
    }
    return sorted(folder for folder in named if f"{folder}/Dockerfile" in tree)
