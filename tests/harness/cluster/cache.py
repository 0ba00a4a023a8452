"""The folder where downloaded programs and built images are kept between runs."""

import fcntl
import os
import shutil
from pathlib import Path

# Read once, since tests move the variable to give the collection a cache of its own.
_ROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agentinfra-kube-tests"


def cache_root():
    return _ROOT


def cached(name, fill):
    """Return the cache's folder `name`, first calling `fill(draft, final)` if it is missing.

    `fill` writes into `draft`, which is then renamed to `final`: an entry is complete or absent, even after a kill.
    """
    final = cache_root() / name
    if final.exists():
        return final
    final.parent.mkdir(parents=True, exist_ok=True)
    with final.with_name(f"{final.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not final.exists():
            draft = final.with_name(f"{final.name}.draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            fill(draft, final)
            draft.rename(final)
    return final
