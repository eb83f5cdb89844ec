"""Which directions the data determine, judged without labels."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import equinox as eqx
import numpy as np
from scipy import stats
from scipy.optimize import linear_sum_assignment

from ..frames import Vector
from ._backbone import LEAST_RATE, Backbone
from ._chunks import map_points
from ._config import FitConfig
from ._field import FrameField
from ._statistics import non_normality, spread, whitening
from ._units import Units

AGREEMENT_NEEDED = 0.9
_MOST_ROWS = 20_000


class Verdict(NamedTuple):
    identified: np.ndarray
    agreement: np.ndarray | None
    sentences: list[str]


def frame_at(field: FrameField, points: np.ndarray, which: np.ndarray) -> np.ndarray:
    """Directions `which` at standardised points: (M, n, k), not normalised."""
    floats = max(field.floats, points.shape[1] * len(which))
    return map_points(_directions, (field, which), points, floats=floats)


def _directions(shared: tuple[FrameField, Vector], x: Vector) -> Vector:
    return shared[0].directions(x, shared[1])


def _linear_latents(field: FrameField, x: Vector) -> Vector:
    return field.basis(0 * x).resolve(field.backbone.forward(x))


def projections(field: FrameField, points: np.ndarray) -> np.ndarray:
    """The points' components along the directions at the centre, with any funnel undone."""
    straight = field.frozen()
    if isinstance(field.backbone, Backbone):
        straight = eqx.tree_at(lambda f: f.backbone.rates, straight, field.backbone.rates)
    return map_points(_linear_latents, straight, points[:_MOST_ROWS], floats=points.shape[1])


def arrange(
    field: FrameField, units: Units, projected: np.ndarray, turned: int
) -> tuple[np.ndarray, np.ndarray]:
    """An order and signs for the directions that depend on the answer alone, not on the key.

    The turned directions come first, by how far the data reach along each. Each is signed so that
    its largest component at the centre of the data is positive.
    """
    n = projected.shape[1]
    centre = frame_at(field, np.zeros((1, n), projected.dtype), np.arange(turned))[0]
    centre = centre * units.scale[:, None]
    reach = spread(projected[:, :turned]) * np.linalg.norm(centre, axis=0)
    order, signs = np.arange(n), np.ones(n)
    order[:turned] = np.argsort(-reach, kind="stable")
    signs[:turned] = np.sign(centre[np.abs(centre).argmax(axis=0), np.arange(turned)])
    return order, signs[order]


def agreement(frames: Sequence[np.ndarray], metrics: Sequence[np.ndarray]) -> np.ndarray:
    """For each direction of the first frame, the least mean |cosine| among all the frames.

    Directions are matched in the first metric, and must agree in every one.
    """
    least, matches = np.ones(frames[0].shape[2]), None
    for metric in metrics:
        seen = [metric @ f if metric.ndim == 2 else metric[:, None] * f for f in frames]
        seen = [np.nan_to_num(f / np.linalg.norm(f, axis=1, keepdims=True)) for f in seen]
        if matches is None:
            cosines = [np.abs(seen[0].swapaxes(1, 2) @ f).mean(axis=0) for f in seen]
            matches = [linear_sum_assignment(c, maximize=True)[1] for c in cosines]
        seen = [f[:, :, match] for f, match in zip(seen, matches, strict=True)]
        for first, second in itertools.combinations(seen, 2):
            least = np.minimum(least, np.abs(np.sum(first * second, axis=1)).mean(axis=0))
    return least


def interchangeable(projected: np.ndarray, field: FrameField, config: FitConfig) -> np.ndarray:
    """The directions that can be mixed with another without changing the distribution.

    These are two Gaussian ones that nothing tells apart: not their variance, which counts only
    without a learned linear map, nor their part in a funnel. In few dimensions two halves of the
    data would often agree on them by chance.
    """
    count, n = projected.shape
    # The fit looked for the least Gaussian of all directions, which raises both bars with n.
    gaussian = non_normality(projected) < stats.chi2.isf(1e-4, 6 + 2 * min(n, 100))
    tolerance = (4 + np.sqrt(n)) / np.sqrt(count)
    if config.linear == "learned" and isinstance(field.backbone, Backbone):
        marks, tolerance = np.asarray(field.backbone.rates), max(2 * tolerance, LEAST_RATE)
        if np.abs(marks).max() > tolerance:
            gaussian &= np.asarray(field.backbone.lead) == 0
    else:
        marks = np.log(projected.std(axis=0))
    low, high = np.searchsorted(np.sort(marks[gaussian]), [marks - tolerance, marks + tolerance])
    return gaussian & (high - low > 1)


def judge(
    fields: Sequence[FrameField],
    training: np.ndarray,
    held_out: np.ndarray,
    projected: np.ndarray,
    units: Units,
    config: FitConfig,
    turned: int,
) -> Verdict:
    """The verdict on the first field. The others, if any, were fitted to disjoint halves."""
    n = training.shape[1]
    passive = ["not judged: the reflections do not turn it freely."] * (n - turned)
    if len(fields) == 1:
        alone = ["not identified: a single run has nothing to be compared with."] * turned
        return Verdict(np.zeros(n, bool), None, alone + passive)
    frames = [frame_at(field, held_out, np.arange(turned)) for field in fields]
    # In columns of very different size all directions look alike, so whitened angles count too.
    metrics = [whitening(training), units.scale] if config.linear == "learned" else [units.scale]
    agreements = agreement(frames, metrics)
    gaussian = interchangeable(projected, fields[0], config)[:turned]
    sentences = [_sentence(a, g) for a, g in zip(agreements, gaussian, strict=True)]
    identified = (agreements >= AGREEMENT_NEEDED) & ~gaussian
    rest = (0, n - turned)
    return Verdict(np.pad(identified, rest), np.pad(agreements, rest), sentences + passive)


def _sentence(agreement: float, gaussian: bool) -> str:
    if gaussian:
        return (
            "not identified: the data are Gaussian along it and along another direction, so any "
            "mixture of the two fits as well."
        )
    if agreement < AGREEMENT_NEEDED:
        return (
            f"not identified: fits to two halves of the data disagree (agreement {agreement:.2f}, "
            f"where {AGREEMENT_NEEDED} is needed)."
        )
    return f"identified: fits to two halves of the data agree (agreement {agreement:.2f})."
