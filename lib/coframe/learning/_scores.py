"""Where the losses get the data's score: from a log-density, or from a table of its derivatives."""

import abc
from collections.abc import Callable, Sequence
from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ..frames import Vector
from ._chunks import map_points
from ._loop import stack

LogDensity = Callable[[Vector], Array]


class AbstractScores(eqx.Module):
    """The score near each sample: one score for all parts of the data, or one for each."""

    points: eqx.AbstractVar[Float[Array, "rows n"]]

    @abc.abstractmethod
    def near(self, part: Array, row: Array) -> Callable[[Vector], Vector]:
        """A function with the score's value and first derivative at `points[row]`."""


@final
class DensityScores(AbstractScores):
    """Differentiates the log-density at every step."""

    points: Float[Array, "rows n"]
    log_density: LogDensity
    per_part: bool = eqx.field(static=True)

    def __init__(self, points: Float[Array, "rows n"], densities: Sequence[LogDensity]) -> None:
        self.points, self.per_part = points, len(densities) > 1
        self.log_density = stack(densities) if self.per_part else densities[0]

    def near(self, part: Array, row: Array) -> Callable[[Vector], Vector]:
        log_density = self.log_density
        if self.per_part:
            log_density = jax.tree.map(lambda a: a[part] if eqx.is_array(a) else a, log_density)
        return jax.grad(log_density)


@final
class TabulatedScores(AbstractScores):
    """Computes gradient and Hessian once. The compiled step then serves every density."""

    points: Float[Array, "rows n"]
    gradients: Float[Array, "parts rows n"]
    hessians: Float[Array, "parts rows n n"]

    def __init__(self, points: Float[Array, "rows n"], densities: Sequence[LogDensity]) -> None:
        floats = 64 * points.shape[1]
        tables = [map_points(_derivatives, density, points, floats=floats) for density in densities]
        self.points = points
        self.gradients, self.hessians = (
            jnp.asarray(np.stack(t)) for t in zip(*tables, strict=True)
        )

    def near(self, part: Array, row: Array) -> Callable[[Vector], Vector]:
        part = jnp.minimum(part, len(self.gradients) - 1)
        gradient, hessian = self.gradients[part, row], self.hessians[part, row]
        return lambda x: gradient + hessian @ (x - self.points[row])


def _derivatives(log_density: LogDensity, x: Vector) -> tuple[Vector, Float[Array, "n n"]]:
    gradient, change = jax.linearize(jax.grad(log_density), x)
    return gradient, jax.vmap(change)(jnp.eye(len(x), dtype=x.dtype))
