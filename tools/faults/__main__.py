"""`make faults`: seeded schedules of kills, rival runs and lost requests, thrown at every verb."""

import argparse
import re
import sys

from .campaign import run_all, runnable
from .catalog import VERBS
from .schedule import DECK, Schedule, Trouble, schedule_of

_NEVER = 9999


def seeds(text: str) -> range:
    if not (found := re.fullmatch(r"(\d+)(?:-(\d+))?", text)) or int(found[1]) > int(found[2] or found[1]):
        raise argparse.ArgumentTypeError(f"{text} is neither a seed, such as 17, nor a range, such as 0-399")
    return range(int(found[1]), int(found[2] or found[1]) + 1)


def say(line: str) -> None:
    print(f"{line}\n", end="", flush=True)  # In one piece, since several threads print.


def main() -> int:
    parser = argparse.ArgumentParser("make faults ARGS=", description=__doc__)
    parser.add_argument("seeds", nargs="*", type=seeds, help=f"such as 17 or 0-99 (default: 0-{len(DECK) - 1})")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the verbs whose name has this text")
    parser.add_argument("--no-nodes", action="store_true", help="leave out the verbs that need real nodes")
    parser.add_argument("--list", action="store_true", help="show the schedules, and run none")
    parser.add_argument("--measure", action="store_true", help="run each verb once with no trouble, to show its length")
    given = parser.parse_args()
    every = map(schedule_of, sorted({seed for each in given.seeds or [range(len(DECK))] for seed in each}))
    if given.measure:
        every = (Schedule(number, verb, Trouble.KILL, _NEVER, 0) for number, verb in enumerate(VERBS))
    schedules = [each for each in every if given.only in each.verb.name and not (given.no_nodes and each.verb.on_nodes)]
    if not schedules:
        parser.error("none of these seeds has such a verb")
    if given.list:
        say("\n".join(map(str, schedules)))
        return 0
    schedules = runnable(schedules, say)
    broken = run_all(schedules, say)
    say(f"{len(schedules) - len(broken)} of {len(schedules)} schedules passed.")
    if broken and not given.measure:
        say(f'To run the others again: make faults ARGS="{" ".join(map(str, broken))}"')
    return 1 if broken or not schedules else 0


if __name__ == "__main__":
    sys.exit(main())
