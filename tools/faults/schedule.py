"""Turns a seed into a verb, a trouble and the moment at which that strikes."""

import random
from dataclasses import dataclass
from enum import StrEnum

from .catalog import VERBS, Verb


class Trouble(StrEnum):
    KILL = "a kill"
    DETOUR = "a kill, then another verb"
    HEIR = "a kill while a second run waits"
    RACE = "a second run"
    OVERTAKE = "a pause for a second run"
    SLEEP = "a sleep through a second run"
    OUTAGE = "an outage"
    STALL = "a stall"


_WEIGHTS = {
    Trouble.KILL: 36,
    Trouble.DETOUR: 13,
    Trouble.HEIR: 10,
    Trouble.RACE: 13,
    Trouble.OVERTAKE: 15,
    Trouble.SLEEP: 4,
    Trouble.OUTAGE: 6,
    Trouble.STALL: 3,
}
TWO_AT_ONCE = (Trouble.HEIR, Trouble.RACE, Trouble.OVERTAKE, Trouble.SLEEP)
# They need a short timeout, which the pods of real nodes would not meet.
IMPATIENT = (Trouble.OUTAGE, Trouble.STALL)
# A playbook is several processes, so no one signal pauses it.
_PLAYABLE = (Trouble.KILL, Trouble.DETOUR, Trouble.RACE, *IMPATIENT)
_PLAYED_SHARE = 0.07
# Any run of seeds of this length gives each verb exactly its share.
DECK = [verb for verb in VERBS for _ in range(verb.share)]
random.Random(0).shuffle(DECK)


@dataclass(frozen=True)
class Schedule:
    seed: int
    verb: Verb
    trouble: Trouble
    # It strikes after so many writes, and then so many requests of any kind. Polling then hardly moves the moment.
    writes: int
    requests: int
    # The share of requests before that which are lost or refused.
    noise: float = 0
    by_playbook: bool = False
    # The second run is of another verb, or has other variables.
    rival_differs: bool = False

    def __str__(self) -> str:
        extras = {"by playbook": self.by_playbook, f"{self.noise:.0%} noise": self.noise}
        moment = f"{self.trouble} after {self.writes} writes and {self.requests} requests"
        return ", ".join([f"seed {self.seed}: {self.verb.name}", moment, *(text for text in extras if extras[text])])


def _draw_trouble(chance: random.Random, verb: Verb) -> Trouble:
    possible = [each for each in Trouble if not (verb.on_nodes and each in IMPATIENT)]
    return chance.choices(possible, [_WEIGHTS[each] for each in possible])[0]


def _is_last_chance_to_meet(seed: int, verb: Verb) -> bool:
    """A verb with a small share can go through a whole deck and draw no second run."""
    seeds = [seed - seed % len(DECK) + place for place, each in enumerate(DECK) if each is verb]
    return seed == seeds[-1] and not any(_draw_trouble(random.Random(each), verb) in TWO_AT_ONCE for each in seeds)


def schedule_of(seed: int) -> Schedule:
    chance, verb = random.Random(seed), DECK[seed % len(DECK)]
    trouble = _draw_trouble(chance, verb)
    if _is_last_chance_to_meet(seed, verb):
        trouble = Trouble.HEIR
    # The reads of the first plan are many, and all leave the same behind.
    writes = chance.randint(1, verb.writes) if verb.writes and chance.random() < 0.9 else 0
    requests = chance.choice((0, 0, 1, chance.randint(2, 12))) if writes else chance.randint(1, verb.reads)
    if writes == verb.writes > 0:
        requests = 0
    return Schedule(
        seed,
        verb,
        trouble,
        writes,
        requests,
        noise=chance.choice((0, 0, 0, 0, 0.02, 0.05)),
        by_playbook=chance.random() < _PLAYED_SHARE and trouble in _PLAYABLE,
        rival_differs=chance.random() < 0.5,
    )
