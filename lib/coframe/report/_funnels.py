"""Which columns' spread changes along a direction, and which column is behind it."""

import functools
from typing import NamedTuple

import numpy as np

from ._summary import Direction, Spreads, Summary, spreads_along

# The least change of spread, as a factor, that is worth naming.
NOTABLE = 1.5
# A column is tried as the cause of a direction's change from this rank correlation on.
_RELATED = 0.4
# Trying a column costs a regression on all the others.
_MOST_SCALES = 10


class Change(NamedTuple):
    """Columns whose spread changes, and the typical factor from the low end to the high."""

    label: str
    columns: list[int]
    ratio: float

    @property
    def factor(self) -> float:
        return max(self.ratio, 1 / self.ratio)


class Funnel(NamedTuple):
    """A change of spread along a column of the data or, if `column` is None, along a direction.

    Attributes:
        direction: The direction along which the change was found, or the nearest to its column.
        others_fixed: Whether it shows only with the other columns held fixed.
    """

    direction: Direction
    column: int | None
    spreads: Spreads
    change: Change
    others_fixed: bool

    @property
    def strength(self) -> float:
        return _strength(self.spreads, self.change.columns)


def changes(summary: Summary, ratios: np.ndarray) -> list[Change]:
    """The notable changes, largest first. A vector whose elements mostly agree is named whole."""
    found = []
    for label, columns in summary.groups.items():
        for sign in (1, -1):
            notable = [i for i in columns if ratios[i] ** sign >= NOTABLE]
            if len(notable) > max(1, len(columns) / 2):
                found.append(Change(label, notable, float(np.median(ratios[columns]))))
            else:
                found += [Change(summary.labels[i], [i], float(ratios[i])) for i in notable]
    return sorted(found, key=lambda change: -len(change.columns) * np.log(change.factor))


@functools.lru_cache(maxsize=1)  # The words, the figures and the terminal all ask.
def funnels(summary: Summary, most: int = 3) -> tuple[Funnel, ...]:
    """The strongest funnels, each about other columns than those before it.

    The frame proposes them, since a column alone would also see a funnel in a straight mixture of
    skewed sources. One that can be read off a column holds whether or not the frame is right.
    Any other needs an identified direction. A frame that turns only a few directions can miss a
    funnel altogether, so the logged columns, which are usually scales, are then tried too.
    """
    proposed = [_funnel(summary, d, None, d.spreads) for d in summary.directions]
    strongest = sorted(filter(None, proposed), key=lambda funnel: -funnel.strength)[: 2 * most]
    traced = [_traced(summary, funnel) for funnel in strongest]
    if len(summary.directions) < len(summary.labels):
        traced += filter(None, (_along_column(summary, i) for i in summary.logged[:_MOST_SCALES]))
    kept: list[Funnel] = []
    for funnel in sorted(traced, key=_rank, reverse=True):
        told = {i for earlier in kept for i in (*earlier.change.columns, earlier.column)}
        trusted = funnel.column is not None or funnel.direction.identified
        if trusted and told.isdisjoint(funnel.change.columns):
            kept.append(funnel)
    return tuple(kept[:most])


def _funnel(
    summary: Summary, direction: Direction, column: int | None, spreads: Spreads
) -> Funnel | None:
    for ratios, others_fixed in zip(spreads, (False, True), strict=True):
        if found := changes(summary, ratios):
            return Funnel(direction, column, spreads, found[0], others_fixed)
    return None


def _along_column(summary: Summary, column: int) -> Funnel | None:
    nearest = max(summary.directions, key=lambda direction: abs(direction.correlations[column]))
    spreads = spreads_along(summary.values[:, column], summary.values)
    return _funnel(summary, nearest, column, spreads)


def _traced(summary: Summary, funnel: Funnel) -> Funnel:
    """The funnel along a related column, if that shows nearly as much of it as the direction."""
    related = np.abs(funnel.direction.correlations)
    related[funnel.change.columns] = 0
    best, needed = funnel, 0.8 * funnel.strength
    for column in np.argsort(-related)[:3].tolist():
        if related[column] >= _RELATED:
            spreads = spreads_along(summary.values[:, column], summary.values)
            strength = _strength(spreads, funnel.change.columns)
            if strength >= needed and (
                found := _funnel(summary, funnel.direction, column, spreads)
            ):
                best, needed = found, strength
    return best


def _strength(spreads: Spreads, columns: list[int]) -> float:
    return float(np.abs(np.log(spreads))[:, columns].sum())


def _rank(funnel: Funnel) -> tuple[float, float]:
    """Of directions that lead to the same column, the one that follows it best comes first."""
    closeness = 0 if funnel.column is None else abs(funnel.direction.correlations[funnel.column])
    return funnel.strength, float(closeness)
