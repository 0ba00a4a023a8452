"""Runs many schedules on few clusters. Sites that do not meet each other work side by side."""

import contextlib
import itertools
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from tests.harness.cluster import ControlPlane, NodeCluster, why_no_nodes

from .catalog import LANES, VERBS
from .schedule import Schedule
from .trial import run_schedule
from .world import World, world_of


def run_all(schedules: list[Schedule], say: Callable[[str], None]) -> list[int]:
    """Returns the seeds that are broken."""
    broken: list[int] = []
    for on_nodes, kind in ((False, ControlPlane), (True, NodeCluster)):
        chosen = [each for each in schedules if each.verb.on_nodes == on_nodes]
        if chosen:
            with kind() as cluster, world_of(cluster) as world, ThreadPoolExecutor(len(LANES)) as pool:
                lanes = [pool.submit(_run_lane, world, lane, chosen, say) for lane in LANES]
                broken += (seed for lane in lanes for seed in lane.result())
    return sorted(broken)


def runnable(schedules: list[Schedule], say: Callable[[str], None]) -> list[Schedule]:
    on_nodes = [each for each in schedules if each.verb.on_nodes]
    if on_nodes and (reason := why_no_nodes()):
        say(f"Skipped {len(on_nodes)} schedules that need real nodes: {reason}")
        return [each for each in schedules if not each.verb.on_nodes]
    return schedules


def _run_lane(world: World, lane: tuple[type, ...], schedules: list[Schedule], say: Callable[[str], None]) -> list[int]:
    broken = []
    for kind in lane:
        if not (own := [each for each in schedules if each.verb.site is kind]):
            continue
        with contextlib.ExitStack() as cleanup:
            site = kind(world, cleanup)
            for schedule in _in_rounds(own):
                started = time.monotonic()
                try:
                    story = run_schedule(world, site, schedule)
                except Exception as error:
                    broken.append(schedule.seed)
                    story = f"BROKEN: {error if isinstance(error, AssertionError) and error.args else _trace()}"
                say(f"{schedule} [{time.monotonic() - started:.0f} s]: {story}")
    return broken


def _in_rounds(schedules: list[Schedule]) -> Iterator[Schedule]:
    """One of each verb in turn, in the catalog's order, where a verb often leaves what the next one starts from."""
    by_verb = ([each for each in schedules if each.verb is verb] for verb in VERBS)
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*by_verb)))


def _trace() -> str:
    return traceback.format_exc(limit=-4)
