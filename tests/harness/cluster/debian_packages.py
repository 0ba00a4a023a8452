"""Programs from Debian's packages, unpacked into the cache and never installed."""

import re
import shlex
import tempfile
from pathlib import Path

from .cache import cached
from .processes import run


def debian_root(name, *packages):
    """Return a cached folder with `packages`, and whatever they need that this machine lacks, unpacked in it.

    Each program has a launcher in `launchers/`, which lets it find the unpacked libraries.
    """

    def fill(draft, final):
        with tempfile.TemporaryDirectory() as scratch:
            for archive in _download(packages, Path(scratch)):
                run("dpkg", "-x", archive, draft)
        _write_launchers(draft, final)

    return cached(f"debian/{name}", fill)


def write_launcher(path, command, **environment):
    settings = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in environment.items())
    path.write_text(f'#!/bin/sh\n{settings}exec {shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o755)


def _download(packages, scratch):
    for folder in ("lists/partial", "cache/archives/partial"):
        (scratch / folder).mkdir(parents=True)
    # The machine's sources and proxies apply, but not its hooks, which would touch the machine's own state.
    settings = scratch / "apt.conf"
    settings.write_text(
        f'Dir::State::Lists "{scratch}/lists"; Dir::Cache "{scratch}/cache"; Debug::NoLocking "true";\n'
        'Acquire::Languages "none"; Acquire::Retries "3";\n'
        "#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"
    )
    scratch.chmod(0o755)
    apt = ("apt-get", "--quiet", "--config-file", settings)
    run(*apt, "update")
    plan = run(*apt, "install", "--simulate", "--reinstall", "--no-install-recommends", *packages).stdout
    run(*apt, "download", *sorted({*packages, *re.findall(r"^Inst (\S+)", plan, re.MULTILINE)}), cwd=scratch)
    return sorted(scratch.glob("*.deb"))


def _write_launchers(draft, final):
    def at_home(path):
        return final / path.relative_to(draft)

    libraries = [
        at_home(folder) for pattern in ("lib/*-linux-*", "usr/lib/*-linux-*") for folder in draft.glob(pattern)
    ]
    environment = {"LD_LIBRARY_PATH": ":".join(map(str, libraries))} if libraries else {}
    (draft / "launchers").mkdir()
    for folder in ("bin", "sbin", "usr/bin", "usr/sbin"):
        for binary in (draft / folder).glob("*"):
            if not binary.is_symlink():
                write_launcher(draft / "launchers" / binary.name, [at_home(binary)], **environment)
