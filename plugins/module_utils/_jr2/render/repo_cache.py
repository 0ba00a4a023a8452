"""The agent that keeps clones of the Repos on each node that can take a Sandbox."""

from __future__ import annotations

from ..._kube.objects import Object
from ..upstream.release import REPO_CACHE
from . import blocks
from .context import Context

_READ = ["get", "list", "watch"]
_RULES = (
    ("core.jr2.dev", ["repos"], _READ),
    ("core.jr2.dev", ["repos/status"], ["get", "patch", "update"]),
    ("", ["pods"], _READ),
    ("", ["secrets"], ["get"]),
)
_MOUNTS = {"cache": "/cache", "home": "/home/jr2", "tmp": "/tmp"}


def render_repo_cache(context: Context) -> list[Object]:
    settings = context.settings
    agent = blocks.container(
        "agent",
        settings.images.operator,
        "50m",
        "128Mi",
        "1Gi",
        command=["/manager", "repo-cache"],
        env=blocks.env_from_fields(NODE_NAME="spec.nodeName", JR2_NAMESPACE="metadata.namespace")
        + blocks.env(HOME=_MOUNTS["home"]),
        volumeMounts=[blocks.mount(name, path, read_only=False) for name, path in _MOUNTS.items()],
        securityContext={"runAsUser": 0, "runAsGroup": 0, **blocks.CONFINED, **blocks.READ_ONLY_ROOT},
    )
    on_node = {"path": f"/var/lib/jr2/{settings.instance.namespace}/repos", "type": "DirectoryOrCreate"}
    pod = blocks.pod_spec(
        context,
        "control",
        **settings.sandbox_placement,
        serviceAccountName=REPO_CACHE,
        automountServiceAccountToken=True,
        containers=[agent],
        volumes=[
            {"name": "cache", "hostPath": on_node},
            {"name": "home", "emptyDir": {}},
            {"name": "tmp", "emptyDir": {}},
        ],
    )
    daemons = blocks.workload(context, "DaemonSet", REPO_CACHE, {}, pod, updateStrategy={"type": "RollingUpdate"})
    return [*blocks.identity(context, REPO_CACHE, _RULES), daemons]
