"""Makes a config's template without tracing its TypeScript.

The config is evaluated with made-up values. A template is guessed from the answers, and is then held to every one of
them. Each place where it fails becomes a gap.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from ..._core.errors import Failure
from ..._kube.client.cluster import concurrently
from ..._kube.objects import Object
from .evaluation import evaluate
from .places import CA_BUNDLE, SECRETS, Place, children, is_secret, leaves, value_at, variable_for
from .shape import FILE, KEYS
from .template import ELSE, ENV, THEN, WHEN, Environment, Gap, Template, fill

_WORD = r"""["'`]([\w.:/-]+)["'`]"""
_COMPARED = re.compile(rf"(?:[!=]=|\bcase|\.(?:includes|startsWith|endsWith)\()\s*{_WORD}|{_WORD}\s*[!=]=")


@dataclass(frozen=True)
class _Trial:
    environment: Environment
    config: Object


def made_up(name: str, series: int = 1) -> str:
    """A URL, so that it parses as one. Trimming, splitting, or a change of case gives something else."""
    return f" https://{name.encode().hex()[:60]}.s{series}.invalid/{name}/Aa,{'b' * series} /"


def make_template(folder: Path, environment: Environment) -> Template:
    """The real `environment` only shows where the guess fails. Nothing is taken from its answer."""
    real = {name: value for name, value in environment.items() if value}
    bare, actual = concurrently(partial(evaluate, folder), [{}, real])
    names = list(dict.fromkeys([*bare.read, *actual.read]))

    def attempt(chosen: list[str], series: int = 1, word: str = "") -> _Trial | None:
        values = {name: word or made_up(name, series) for name in chosen}
        try:
            answer = evaluate(folder, values)
        except Failure:  # It checks its variables, so only their real values will do.
            return None
        names.extend(answer.read)
        return _Trial(values, answer.config)

    base, tried = _Trial({}, bare.config), dict[str, _Trial | None]()
    together = base
    while fresh := sorted(set(names) - tried.keys()):  # One variable can lead it to read another.
        tried.update(zip(fresh, concurrently(lambda name: attempt([name]), fresh), strict=True))
        together = attempt([name for name, trial in tried.items() if trial]) or together
    alone = {name: trial for name, trial in tried.items() if trial}
    again = attempt(list(together.environment), series=2) or base
    pairs = product(tried, _words_compared(folder))
    by_word = filter(None, concurrently(lambda pair: attempt([pair[0]], word=pair[1]), pairs))
    guess = _Guess(base.config, alone).at((), together.config)
    check = _Check(guess, base.config, together.config, again.config)
    as_given = _Trial({name: real[name] for name in actual.read if name in real}, actual.config)
    for trial in (base, *alone.values(), *by_word, together, again, as_given):
        check.hold_to(trial)
    gaps = [
        Gap(place, causes, any(value_at(each.config, place) is not None for each in (base, as_given)))
        for place, causes in check.causes().items()
    ]
    followed = {*_names_in(guess), *(name for gap in gaps for name in gap.causes)}
    config = _without(guess, (), check.misleading)
    return Template(config, gaps, sorted(tried), sorted(tried.keys() - followed), bare.lists_all)


def _words_compared(folder: Path) -> list[str]:
    """No made-up value would take the branch of `STAGE === "prod"`, so each such word is tried as a value too."""
    source = (folder / FILE).read_text(encoding="utf-8", errors="replace") if (folder / FILE).exists() else ""
    return sorted({before or after for before, after in _COMPARED.findall(source)})


class _Guess:
    def __init__(self, base: Object, alone: dict[str, _Trial]) -> None:
        self._base, self._alone = base, alone
        self._names = {made_up(name): name for name in alone}

    def at(self, place: Place, full: Any, opened_by: list[str] | None = None) -> Any:
        """`full` is what stands here when every variable is set. The part above needs one of `opened_by`."""
        base = value_at(self._base, place)
        if place == CA_BUNDLE:  # The file is read when the pack is made, so its path cannot be chosen later.
            return base
        if isinstance(full, str) and full in self._names:
            others = [name for name, trial in self._alone.items() if value_at(trial.config, place) == made_up(name)]
            default = {} if base is None or is_secret(place) else {ELSE: base}
            return {ENV: list(dict.fromkeys([self._names[full], *others])), **default}
        if is_secret(place):
            return None
        if base is not None:
            return self._below(place, full if type(full) is type(base) else base, base, None)
        openers = [name for name, trial in self._alone.items() if value_at(trial.config, place) is not None]
        if openers == opened_by:
            return self._below(place, full, None, openers)
        # Only a variable's value inside the part is evidence that the config asks whether it is set, and no more.
        if openers and any(value in self._names for _, value in leaves(full, place)):
            return {WHEN: openers, THEN: self._below(place, full, None, openers)}
        return None

    def _below(self, place: Place, full: Any, base: Any, openers: list[str] | None) -> Any:
        if not isinstance(full, dict | list):
            return full if base is None else base
        ours, theirs = children(full, place), children(base, place)
        parts = {key: self.at((*place, key), ours.get(key, theirs.get(key)), openers) for key in ours | theirs}
        kept = {key: part for key, part in parts.items() if part is not None}
        return kept if isinstance(full, dict) else list(kept.values())


class _Check:
    def __init__(self, guess: Object, base: Object, first: Object, second: Object) -> None:
        """`first` and `second` are the answers to two series of made-up values."""
        self._guess, self._base, self._series = guess, base, (first, second)
        self._suspects: dict[Place, list[str]] = {}
        # Where the guess gives a wrong value, and not just none.
        self.misleading: set[Place] = set()

    def hold_to(self, trial: _Trial) -> None:
        """Trials with one variable must come first: one with several cannot say which of them counts."""
        filled = fill(self._guess, trial.environment)
        for place in self._differences(filled, trial.config, ()):
            suspects = self._suspects.setdefault(place, [])
            moved = value_at(trial.config, place) != value_at(self._base, place)
            if moved and (len(trial.environment) == 1 or not suspects):
                suspects += [name for name in trial.environment if name not in suspects]
            if value_at(filled, place) is not None:
                self.misleading.add(place)

    def causes(self) -> dict[Place, list[str]]:
        """A variable that is followed elsewhere is seldom the cause, and is named only for want of another."""
        followed = set(_names_in(self._guess))
        return {
            place: [name for name in suspects if name not in followed] or suspects
            for place, suspects in self._suspects.items()
            if not any(place[:depth] in self._suspects for depth in range(len(place)))
        }

    def _differences(self, ours: Any, theirs: Any, place: Place) -> Iterator[Place]:
        """As deep as a variable can override. It replaces a list whole, but for `secrets`."""
        if ours == theirs or (is_secret(place) and not ours and not theirs):
            return
        kinds = {type(value) for value in (ours, theirs) if value is not None}
        is_new_secret = place[:-1] == SECRETS and None in (ours, theirs)
        left, right = children(ours, place), children(theirs, place)
        keys = [key for key in left | right if left.get(key) != right.get(key)]
        divides = (kinds == {dict} and not is_new_secret) or (kinds == {list} and place == SECRETS)
        if divides and all(self._is_fixed((*place, key)) for key in keys):
            for key in keys:
                yield from self._differences(left.get(key), right.get(key), (*place, key))
        elif variable_for(place)[0]:
            yield place

    def _is_fixed(self, place: Place) -> bool:
        """A key can be computed from a variable too, and must then stay out of the pack."""
        in_both = all(value_at(config, place) is not None for config in self._series)
        return place[-1] in KEYS or in_both or value_at(self._base, place) is not None


def _without(template: Any, place: Place, places: set[Place]) -> Any:
    if isinstance(template, dict) and WHEN in template:
        return {**template, THEN: _without(template[THEN], place, places)}
    if isinstance(template, dict) and ENV not in template:
        parts = (((*place, key), part) for key, part in template.items())
        return {inner[-1]: _without(part, inner, places) for inner, part in parts if inner not in places}
    if isinstance(template, list) and place == SECRETS:
        parts = (((*place, str(part.get(THEN, part).get("name"))), part) for part in template)
        return [_without(part, inner, places) for inner, part in parts if inner not in places]
    return template


def _names_in(template: Any) -> Iterator[str]:
    if isinstance(template, dict):
        yield from (*template.get(ENV, ()), *template.get(WHEN, ()))
    for part in children(template, ()).values():
        yield from _names_in(part)
