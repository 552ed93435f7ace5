"""Held-out folds that mirror how new rows will come: by group, by time, in blocks, or person by person."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from ppl_models.arrays import Array, people_of, random_rows
from ppl_models.errors import InputError
from ppl_models.rows import STRETCHES, Rows
from ppl_models.timeline import Timeline

_KNOWN_ONE_IN, _MOST_KNOWN = 8, 1000
_HORIZONS = {4: 8, 7: 28, 12: 12, 24: 168, 52: 26}  # The steps ahead that are checked, by those of a season.
_HELD_SHARE, _MOST_ORIGINS = 0.4, 8
_MOST_FORECAST, _FOR_EACH_SERIES = 6000, 12  # Rows.
_MOST_PEOPLE = 10_000  # Held out of a frequency table, in one fold.


@dataclass(frozen=True)
class Fold:
    """The positions of the rows that one refit trains on, and of those that it predicts."""

    train: Array
    test: Array
    known: Array = field(default_factory=lambda: np.zeros(0, int))  # Held out of groups that it trains on.
    # In a frequency table, how many of each row's people it trains on. `test` then lists each person.
    counts: Array | None = None
    # With many series, the times from which test rows are forecast. `known` rows then pass for new series.
    origins: tuple[float, ...] = ()

    def by_origin(self, rows: Rows) -> list["Fold"]:
        """Return a fold for each origin, which has all the rows before it."""
        if not self.origins or rows.times is None:
            return [self]
        which = np.searchsorted(self.origins, rows.times[self.test], side="right") - 1
        before = [self.train, *(np.flatnonzero(rows.times < origin) for origin in self.origins[1:])]
        return [
            Fold(train, self.test[which == at]) for at, train in enumerate(before) if not at or at in which
        ]

    @property
    def predicted(self) -> Array:
        """The positions of the test rows, and then of the rows of known groups."""
        return np.concatenate([self.test, self.known])

    def training_rows(self, rows: Rows) -> Rows:
        """Return the rows that it trains on."""
        return (
            rows.take(self.train)
            if self.counts is None
            else replace(rows.take(self.train), weights=self.counts)
        )

    def test_rows(self, rows: Rows) -> Rows:
        """Return its test rows."""
        return self._unseen(rows.take(self.test))

    def predicted_rows(self, rows: Rows) -> Rows:
        """Return all the rows that it predicts."""
        return self._unseen(rows.take(self.predicted))

    def trained_on_at_most(self, rows: int) -> "Fold":
        """Return the fold with a sample of its training rows, for a quick trial."""
        kept = random_rows(len(self.train), rows)
        return replace(
            self, train=self.train[kept], counts=None if self.counts is None else self.counts[kept]
        )

    def _unseen(self, rows: Rows) -> Rows:
        return rows if self.counts is None else replace(rows, weights=None)


def are_known(folds: Sequence[Fold]) -> Array:
    """Return which of the folds' predicted rows, in turn, are of known groups."""
    return np.concatenate([np.arange(len(fold.predicted)) >= len(fold.test) for fold in folds])


def held_out_rows(folds: Sequence[Fold]) -> Array:
    """Return the positions of the folds' test rows, in turn."""
    return np.concatenate([fold.test for fold in folds])


def _dealt(labels: Array, count: int, rng: np.random.Generator) -> Array:
    """Return each row's fold.

    Rows are dealt in random order, class by class, so each fold gets its share of each.
    """
    order = rng.permutation(len(labels))
    fold = np.empty(len(labels), int)
    fold[order[np.argsort(labels[order], kind="stable")]] = np.arange(len(labels)) % count
    return fold


def _split_people(counts: Array, count: int, rng: np.random.Generator) -> list[Fold]:
    """Return folds in which each of a frequency table's people falls at random."""
    folds = []
    for held in rng.multinomial(counts.astype(int), np.full(count, 1 / count)).T:
        train = np.flatnonzero(counts > held)
        if len(train) > 1 and held.any():
            folds.append(Fold(train, people_of(held, _MOST_PEOPLE), counts=(counts - held)[train]))
    return folds


def make_folds(rows: Rows, strata: Array, count: int, seed: int) -> list[Fold]:
    """Split the rows into folds that respect their groups, times, blocks and copies.

    With times, the later half is held out in blocks, each predicted from earlier rows alone.
    """
    groups, times, rng = rows.groups, rows.times, np.random.default_rng(seed)
    if rows.is_frequency_table and (folds := _split_people(rows.counts, count, rng)):
        return folds
    if groups is not None:
        count = min(count, int(groups.max()) + 1)
    fold = (
        _dealt(strata, count, rng)
        if groups is None
        else _dealt(np.zeros(groups.max() + 1), count, rng)[groups]
    )
    if groups is None and rows.copies is not None:
        fold = _dealt(strata[np.unique(rows.copies, return_index=True)[1]], count, rng)[rows.copies]
    if rows.blocks is not None:
        fold = rows.blocks * count // STRETCHES
    masks = [(fold != number, fold == number) for number in range(count)]
    if times is not None:
        edges = [*np.quantile(times, np.linspace(0.5, 1, count + 1)[:-1], method="higher"), np.inf]
        blocks = [(times < start, (start <= times) & (times < end)) for start, end in pairwise(edges)]
        both = [
            (train & before, test & within)
            for (train, test), (before, within) in zip(masks, blocks, strict=True)
        ]
        masks = blocks if groups is None else both
    folds = [
        Fold(np.flatnonzero(train), np.flatnonzero(test))
        for train, test in masks
        if train.sum() > 1 and test.any()
    ]
    if not folds:
        raise InputError(
            "No rows can be held out in a way that respects the groups and times. Leave out one of those"
            " options."
        )
    return folds


def rolling_fold(rows: Rows, timeline: Timeline) -> Fold | None:
    """Return one fold of many series, whose last stretches are each forecast from all the rows before."""
    assert rows.times is not None
    steps, keys = timeline.steps(rows.x), timeline.keys(rows.x)
    span = np.ptp(steps) + 1
    ahead = max(min(_HORIZONS.get(timeline.phases, max(span // 8, 3)), span // 5), 1)
    count = int(np.clip(_HELD_SHARE * span // ahead, 2, _MOST_ORIGINS))
    block = count - 1 - (steps.max() - steps) // ahead
    later = np.flatnonzero((block >= 0) & np.isin(keys, keys[block < 0]))
    if np.sum(block < 0) < 2 or not len(later):
        return None
    test = later[random_rows(len(later), max(_MOST_FORECAST, _FOR_EACH_SERIES * len(np.unique(keys))))]
    test = test[np.argsort(block[test], kind="stable")]
    first = test[block[test] == block[test[0]]]
    origins = tuple(float(rows.times[block == each].min()) for each in np.unique(block[test]))
    train = np.flatnonzero(rows.times < origins[0])
    return Fold(train, test, first[random_rows(len(first), _MOST_KNOWN)], origins=origins)


def with_known_groups(folds: list[Fold], rows: Rows, seed: int) -> list[Fold]:
    """Return folds that also predict some rows of their own groups: later ones if there are times, else
    random.
    """
    if rows.groups is None:
        return folds
    turns, widened = np.random.default_rng(seed).integers(_KNOWN_ONE_IN, size=len(rows)), []
    if rows.copies is not None:
        turns = turns[rows.copies]
    for number, fold in enumerate(folds):
        if rows.times is None:
            known = np.flatnonzero((turns == number) & np.isin(rows.groups, rows.groups[fold.train]))
        else:
            known = np.flatnonzero(
                (rows.times[fold.train].max() < rows.times) & (rows.times <= rows.times[fold.test].max())
            )
        known = known[np.isin(rows.groups[known], rows.groups[np.setdiff1d(fold.train, known)])]
        known = known[random_rows(len(known), _MOST_KNOWN)]
        train = np.setdiff1d(fold.train, known)
        widened.append(Fold(train, fold.test, known) if len(train) > 1 else fold)
    return widened


def enough_of(folds: list[Fold], wanted: float, most_held_out: int) -> list[Fold]:
    """Return the last folds, until they hold out the `wanted` number of rows. Each tests at most so many."""
    kept: list[Fold] = []
    for fold in reversed(folds):
        if sum(len(other.test) for other in kept) < wanted:
            test, known = (each[random_rows(len(each), most_held_out)] for each in (fold.test, fold.known))
            kept.insert(0, replace(fold, test=test, known=known))
    return kept
