"""`fit`: from samples to a model, by way of a start, a score, a frame and a verdict."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import jax.random as jr
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from ..io import as_samples
from ._config import DENSE_LIMIT, FitConfig, resolve, turned_directions
from ._coordinates import path_dependence
from ._field import FrameField
from ._inputs import checked_density, checked_key, checked_values, logged_columns
from ._loop import Run
from ._model import Model
from ._notes import notes, on_backbone, on_fit, troubles
from ._objective import FrameObjective
from ._parts import Part, shuffle, split
from ._report import Report
from ._residuals import held_out_residuals
from ._score_model import ScoreChoice, learn_densities
from ._scores import DensityScores, TabulatedScores
from ._start import find_starts
from ._state import Calibration, Fitted
from ._training import Trained, frame_runs, train_frames
from ._units import Units, working
from ._verdict import arrange, frame_at, judge, projections

Function = Callable[[Array], Any]
Observer = Callable[[int, Callable[..., np.ndarray]], None]

_DEFAULT = FitConfig()
_CALIBRATION_ROWS, _JUDGING_ROWS, _PATH_ROWS = 20_000, 512, 32


def fit(
    samples: Any,
    log_density: Function | None = None,
    *,
    key: PRNGKeyArray,
    config: FitConfig = _DEFAULT,
    log: str | Sequence[str | int] = (),
    progress: bool | None = None,
) -> Model:
    """Learn the directions along which the samples vary independently, and their coordinates.

    Args:
        samples: An array (N, n), a data frame, a dict of draws, or what `read_samples` returns.
            It needs 100 rows, and five for each column. Thousands are better.
        log_density: A JAX function of one point, which may be unnormalised. Without it, the score
            is learned from the samples.
        key: A JAX PRNG key. On one machine, the same key gives the same model.
        config: The settings.
        log: Positive columns to fit on a logarithmic scale, by name or index. The model and
            `log_density` still take the original columns.
        progress: Whether to show a progress bar. By default, in a terminal or a notebook.

    Raises:
        ValueError: If the samples, the density or a setting cannot be used.
        TrainingError: If most steps had a gradient that is not finite.

    Warns:
        RuntimeWarning: If steps were skipped, or the frame does worse than a constant one.

    Example:
        >>> quick = coframe.FitConfig(steps=300, score_steps=500, restarts=1)
        >>> fitted = coframe.fit(samples, key=jax.random.key(0), config=quick)
        >>> fitted.transform(samples[:3]).shape
        (3, 2)
    """
    return _fit(prepare(samples, log_density, key, config, log, progress), None)


def fit_observed(
    samples: Any,
    log_density: Function | None,
    *,
    key: PRNGKeyArray,
    config: FitConfig,
    observe: Observer | None = None,
    log_scale: Function | None = None,
) -> Model:
    """`fit`, opened up for the book's experiments. It is not part of the public interface.

    `observe(step, directions)` is called before training and after every chunk of steps, with a
    function like `Model.directions` for the first run. `log_scale` replaces the scale network by a
    fixed log λ(x), and needs `linear="none", init="random"`.
    """
    return _fit(prepare(samples, log_density, key, config, (), None, log_scale), observe)


class Prepared(NamedTuple):
    """All that precedes the frame's training."""

    names: tuple[str, ...]
    units: Units
    points: np.ndarray
    parts: list[Part]
    score: ScoreChoice | None
    objective: FrameObjective
    runs: list[Run]
    asked: FitConfig
    config: FitConfig
    key: PRNGKeyArray
    progress: bool | None


def prepare(
    samples: Any,
    log_density: Function | None,
    key: PRNGKeyArray,
    asked: FitConfig,
    log: str | Sequence[str | int] = (),
    progress: bool | None = None,
    log_scale: Function | None = None,
) -> Prepared:
    if not isinstance(asked, FitConfig):
        raise ValueError(f"`config` must be a `coframe.FitConfig`; got {type(asked)}.")
    host_key, start_key, score_key, network_key, key = jr.split(checked_key(key), 5)
    generator = np.random.default_rng(np.asarray(jr.key_data(host_key)))
    table = as_samples(samples)
    logged = logged_columns(table.names, log)
    values = checked_values(table, logged, asked)
    config, units = resolve(asked, values.shape[1]), Units.of(values, logged, asked)
    points = working((values - units.shift) / units.scale)
    known = None if log_density is None else checked_density(log_density, units, points)

    points = points[shuffle(len(points), generator)]
    on_device, parts = jnp.asarray(points), split(len(points), halves=config.restarts > 1)
    starts = find_starts(on_device, units.scale, parts, config, generator, start_key, progress)
    if known is None:
        learned = learn_densities(on_device, parts, starts, config, generator, score_key, progress)
        densities, score = [choice.density for choice in learned], learned[0]
    else:
        densities, score = [known], None
    tabulate = config.frame == "qr" and config.prior == "free" and len(logged) <= DENSE_LIMIT
    scores = (TabulatedScores if tabulate else DensityScores)(on_device, densities)
    given_scale = None if log_scale is None else units.pull_back(log_scale)
    objective, runs = frame_runs(scores, starts, config, network_key, given_scale)
    return Prepared(
        table.names, units, points, parts, score, objective, runs, asked, config, key, progress
    )


def _fit(job: Prepared, observe: Observer | None) -> Model:
    def watch(step: int, field: FrameField) -> None:
        def directions(x: Any, which: Sequence[int] | None = None) -> np.ndarray:
            points = job.units.standardise(as_samples(x))
            chosen = np.arange(points.shape[1]) if which is None else np.asarray(which)
            return job.units.restore_directions(points, frame_at(field, working(points), chosen))

        if observe is not None:
            observe(step, directions)

    train_key, probe_key = jr.split(job.key)
    watcher = None if observe is None else watch
    fits = train_frames(
        job.objective, job.runs, job.config, train_key, probe_key, job.progress, watcher
    )
    return Model(_conclude(job, fits, probe_key))


def _conclude(job: Prepared, fits: list[Trained], probe_key: PRNGKeyArray) -> Fitted:
    """Order the directions, judge them, and write the report."""
    best, whole, n = fits[0], job.parts[0], len(job.names)
    turned = turned_directions(job.config, n)
    training, held_out = job.points[whole.training], job.points[np.asarray(whole.held_out)]
    held_out = held_out[:: -(-len(held_out) // _JUDGING_ROWS)]
    projected = projections(best.field, job.points)
    order, signs = arrange(best.field, job.units, projected, turned)
    fields = [trained.field for trained in fits]
    verdict = judge(fields, training, held_out, projected, job.units, job.config, turned)
    constant = held_out_residuals(best.field.frozen(), job.objective.scores, whole, probe_key)
    bad_signs = troubles(job.config, best.skipped, best.residuals, constant)
    for sentence in bad_signs:
        warnings.warn(sentence, RuntimeWarning, stacklevel=4)
    report = Report(
        identified=verdict.identified[order],
        judged=np.arange(n) < turned,
        agreement=None if verdict.agreement is None else verdict.agreement[order],
        verdicts=tuple(verdict.sentences[i] for i in order),
        integrability=best.residuals.integrability,
        independence=best.residuals.independence,
        constant_independence=constant.independence,
        path_dependence=path_dependence(best.field, held_out[:: -(-len(held_out) // _PATH_ROWS)]),
        history=best.history,
        skipped_steps=best.skipped,
        notes=(
            *notes(job.asked, job.config, n, turned, job.score),
            *on_fit(job.config, best.residuals),
            *on_backbone(best.field.backbone, training),
            *bad_signs,
        ),
    )
    calibration = Calibration((best.field, job.points[:_CALIBRATION_ROWS]))
    return Fitted(best.field, job.units, order, signs, calibration, job.names, job.config, report)
