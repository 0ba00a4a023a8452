"""Node and its package managers, kept away from the user's settings and from every registry."""

import os
import subprocess

from tests.harness.cluster import program
from tests.harness.cluster.cache import cached
from tests.harness.cluster.conda_packages import conda_prefix


def node_environment(scratch, *managers):
    """The variables under which the collection finds Node and npm, and any of "pnpm" and "bun".

    Its own cache moves under `scratch` too.
    """
    folders = [program("node").parent, *(conda_prefix(name, name) / "bin" for name in managers)]
    return {
        "PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]]),
        "XDG_CACHE_HOME": str(scratch / "cache"),
        "XDG_DATA_HOME": str(scratch / "data"),
        "XDG_STATE_HOME": str(scratch / "state"),
        "BUN_INSTALL_CACHE_DIR": str(scratch / "bun"),
        "npm_config_cache": str(scratch / "npm"),
        "npm_config_userconfig": str(scratch / "npmrc"),
        "npm_config_offline": "true",
        "npm_config_update_notifier": "false",
        # From 11 on, pnpm ignores npm's variables.
        "pnpm_config_offline": "true",
        "pnpm_config_update_notifier": "false",
    }


def npm_package(name, version):
    """The node_modules of a real package, installed into the cache on first use."""

    def fill(draft, final):
        npm = program("npm")
        command = [npm, "install", "--prefix", draft, "--ignore-scripts", "--no-audit", f"{name}@{version}"]
        subprocess.run(command, env=os.environ | {"PATH": f"{npm.parent}{os.pathsep}{os.environ['PATH']}"}, check=True)

    return cached(f"npm/{name}-{version}", fill) / "node_modules"
