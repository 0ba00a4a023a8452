"""Programs from conda-forge, installed without conda."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from .cache import cache_root, cached


def conda_prefix(name, *specs):
    """Return a cached prefix that holds `specs`. Change `name` whenever they change."""

    def fill(draft, final):
        # In a thread of its own, because the caller may already be inside an event loop.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, _install(specs, draft, final)).result()

    return cached(f"conda/{name}", fill)


async def _install(specs, draft, final):
    import rattler  # Slow to import, and needed only while the cache is cold.

    downloads = cache_root() / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, draft, cache_dir=downloads / "packages", alternative_target_prefix=final, show_progress=False
    )
