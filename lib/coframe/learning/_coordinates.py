"""The chart of a frame: commuting fields are coordinate fields, so z = ∫ J⁻¹ dy.

The path is the straight segment from the origin, in the backbone's coordinates. That defines a
smooth map even where the frame is not integrable, and `locate` inverts that very map.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.sparse.linalg import gmres
from jaxtyping import Array, Bool

from ..frames import Vector
from ..geometry import line_integral, try_flow
from ._chunks import map_points
from ._field import FrameField
from ._statistics import spread

_CHEAP_ROUNDS, _NEWTON_ROUNDS = 25, 40
_ACCEPTABLE = 1e-3
_REACH = 8.0  # In widths of the data.


def _chart(field: FrameField, y: Vector) -> Vector:
    origin = jnp.zeros_like(y)
    if field.backbone.widths is None:
        return line_integral(field.pull, origin, y)
    # Far out the networks have seen next to nothing, and integrating them can fold the chart. So
    # the rest of the way is measured with the frame at the origin.
    edge = y / jnp.maximum(jnp.abs(field.backbone.standardise(y)).max() / _REACH, 1)
    return line_integral(field.pull, origin, edge) + field.pull(origin, y - edge)


def _latent(field: FrameField, x: Vector) -> Vector:
    return _chart(field, field.backbone.forward(x))


def _between(field: FrameField, start: Vector, end: Vector) -> Vector:
    return line_integral(field.pull, field.backbone.forward(start), field.backbone.forward(end))


def latents(field: FrameField, points: np.ndarray) -> np.ndarray:
    """The coordinates of standardised points."""
    return map_points(_latent, field, points, floats=field.floats)


def path_dependence(field: FrameField, points: np.ndarray) -> float:
    """The median gap between the direct path and one by way of another point.

    It is the root mean square over the coordinates, each in units of its standard deviation.
    """
    direct = map_points(_between, field, np.zeros_like(points), points, floats=field.floats)
    onward = map_points(_between, field, np.roll(points, 1, axis=0), points, floats=field.floats)
    gaps = (np.roll(direct, 1, axis=0) + onward - direct) / spread(direct)
    return float(np.median(np.sqrt(np.mean(np.nan_to_num(gaps, nan=np.inf) ** 2, axis=1))))


def _cheap_step(field: FrameField, y: Vector, z: Vector) -> tuple[Vector, Vector]:
    """Newton's step if the frame were integrable, for then the chart's Jacobian is J⁻¹."""
    miss = z - _chart(field, y)
    return miss, field.push(y, miss)


def _newton_step(field: FrameField, y: Vector, z: Vector) -> tuple[Vector, Vector]:
    """Newton's step, by GMRES with J for a preconditioner, so that no Jacobian is formed."""
    value, change = jax.linearize(lambda y: _chart(field, y), y)
    latent_step, _ = gmres(
        lambda step: change(field.push(y, step)), z - value, restart=min(len(y), 12), maxiter=1
    )
    return z - value, field.push(y, latent_step)


def _to_data(field: FrameField, y: Vector) -> Vector:
    return field.backbone.inverse(y)


class Located(NamedTuple):
    points: np.ndarray
    found: np.ndarray


def locate(field: FrameField, targets: np.ndarray, units: np.ndarray) -> Located:
    """The points whose coordinates are `targets`, by damped Newton steps from the origin.

    Each round works only on the points still short of round-off, measured in `units`.
    """
    sizes = 1 + np.abs(targets / units).max(axis=1, initial=0)
    y, errors = np.zeros_like(targets), np.full(len(targets), np.inf)
    precision = 20 * np.finfo(targets.dtype).eps
    for step_from, rounds, goal in (
        (_cheap_step, _CHEAP_ROUNDS, precision),
        (_newton_step, _NEWTON_ROUNDS, precision**0.8),
    ):
        active = np.flatnonzero(errors > goal)
        steps, damping = np.zeros_like(y), np.ones(len(y), y.dtype)
        errors[active] = np.inf
        for _ in range(rounds):
            if active.size == 0:
                break
            trial = y[active] + damping[active, None] * steps[active]
            miss, step = map_points(step_from, field, trial, targets[active], floats=field.floats)
            with np.errstate(over="ignore"):
                error = np.sqrt(np.mean((miss / units) ** 2, axis=1)) / sizes[active]
            better = error < errors[active]
            moved = active[better]
            y[moved], errors[moved], steps[moved] = trial[better], error[better], step[better]
            damping[active] = np.minimum(damping[active] * np.where(better, 2, 0.3), 1)
            stalled = ~better & (errors[active] < 10 * precision)
            active = active[(errors[active] > goal) & ~stalled & (damping[active] > 1e-6)]
    return Located(map_points(_to_data, field, y, floats=y.shape[1]), errors < _ACCEPTABLE)


def _flow(shared: tuple[FrameField, Vector, Vector], time: Array) -> tuple[Vector, Bool[Array, ""]]:
    field, x, velocity = shared
    end, arrived = try_flow(lambda y: field.push(y, velocity), field.backbone.forward(x), time)
    return field.backbone.inverse(end), arrived


def follow(field: FrameField, x: np.ndarray, velocity: np.ndarray, times: np.ndarray) -> Located:
    """The flow from x of the field J·velocity, at each time."""
    shared = field, jnp.asarray(x), jnp.asarray(velocity)
    return Located(*map_points(_flow, shared, times, floats=max(field.floats, 2**15)))
