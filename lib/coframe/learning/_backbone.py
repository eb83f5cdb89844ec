"""The closed-form map in front of the networks: a linear map, then a Möbius map or a funnel.

By Liouville's theorem, a conformal map in three or more dimensions is a Möbius map. So the
networks work in the coordinates y = T(x) of the best such map, and learn only what it misses.
"""

import abc
from collections.abc import Callable
from typing import Any, Self, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from ..frames import Vector, orthonormalise

# A flare, or a difference between two, counts from this rate: 15% more spread for each width.
LEAST_RATE = 0.15


class AbstractBackbone(eqx.Module):
    """An invertible map x ↦ y with y(0) = 0. Along axis i the data's spread is `widths[i]`."""

    widths: eqx.AbstractVar[Vector | None]

    @abc.abstractmethod
    def forward(self, x: Vector) -> Vector: ...

    @abc.abstractmethod
    def inverse(self, y: Vector) -> Vector: ...

    @abc.abstractmethod
    def log_stretch(self, y: Vector) -> Float[Array, ""]:
        """log |det ∂x/∂y|, up to a constant."""

    @abc.abstractmethod
    def standardise(self, y: Vector) -> Vector:
        """y in units of the data's spread."""

    @abc.abstractmethod
    def features(self, y: Vector) -> Vector:
        """What a network is given for the point y."""

    def carry(self, score: Callable[[Vector], Vector]) -> Callable[[Vector], Vector]:
        """The score of y, from the score of x."""

        def carried(y: Vector) -> Vector:
            x, pull_back = jax.vjp(self.inverse, y)
            return pull_back(score(x))[0] + jax.grad(self.log_stretch)(y)

        return carried


@final
class Identity(AbstractBackbone):
    """No map at all, and so nothing of size n × n."""

    widths: None = None  # pyright: ignore[reportIncompatibleVariableOverride]

    def forward(self, x: Vector) -> Vector:
        return x

    def inverse(self, y: Vector) -> Vector:
        return y

    def log_stretch(self, y: Vector) -> Float[Array, ""]:
        return jnp.zeros((), y.dtype)

    def standardise(self, y: Vector) -> Vector:
        return y

    def features(self, y: Vector) -> Vector:
        return y


@final
class Backbone(AbstractBackbone):
    """y = F(S(Bx)): the linear map `matrix`, then a bend S or a flare F.

    S(p) = (p − b‖p‖²) / (1 − 2b·p + ‖b‖²‖p‖²) is the special conformal transformation, with
    b = `bend`. Every Möbius map that is finite at the origin is S between a similarity and a shift.

    F undoes a funnel: the axis that `lead` marks sets the spread of each other axis about its
    offset, at its own rate. No Möbius map does this; the closest puts its pole inside the neck,
    where the coordinates then wrap round. If `lead` is zero, F is the identity.
    """

    matrix: Float[Array, "n n"]
    widths: Vector  # pyright: ignore[reportIncompatibleVariableOverride]
    bend: Vector
    lead: Vector
    rates: Vector
    offsets: Vector

    @classmethod
    def linear(cls, matrix: np.ndarray, widths: np.ndarray) -> Self:
        """The map x ↦ Bx, scaled so that the widest axes have a width of about one."""
        unit = _leading_width(widths)
        arrays = matrix / unit, widths / unit, *np.zeros((4, len(widths)))
        return cls(*(jnp.asarray(array, float) for array in arrays))

    def reordered(self, order: np.ndarray) -> Self:
        """The same map with its output axes in another order."""
        return jax.tree.map(lambda array: jnp.asarray(np.asarray(array)[order]), self)

    def forward(self, x: Vector) -> Vector:
        return self._flare(_bend(self.matrix @ x, self.bend), -1)

    def inverse(self, y: Vector) -> Vector:
        return jnp.linalg.inv(self.matrix) @ _bend(self._flare(y, 1), -self.bend)

    def log_stretch(self, y: Vector) -> Float[Array, ""]:
        bending = -len(y) * jnp.log(_denominator(self._flare(y, 1), -self.bend))
        return bending + self._log_spreads(y).sum()

    def log_volume(self, x: Vector) -> Float[Array, ""]:
        """log |det ∂u/∂x| for the standardised u = y / widths."""
        linear = jnp.linalg.slogdet(self.matrix)[1] - jnp.log(self.widths).sum()
        bending = -len(x) * jnp.log(_denominator(self.matrix @ x, self.bend))
        return linear + bending - self._log_spreads(self.forward(x)).sum()

    def standardise(self, y: Vector) -> Vector:
        return y / self.widths

    def features(self, y: Vector) -> Vector:
        return soften(self.standardise(y))

    def _log_spreads(self, y: Vector) -> Vector:
        return (1 - self.lead) * self.rates * soften(jnp.sum(self.lead * self.standardise(y)))

    def _flare(self, y: Vector, sign: int) -> Vector:
        return y + (y - self.offsets * self.widths) * jnp.expm1(sign * self._log_spreads(y))


def soften(u: Vector) -> Vector:
    """Nearly the identity on the bulk of standardised data, and logarithmic in a heavy tail."""
    return 3 * jnp.arcsinh(u / 3)


def _denominator(p: Vector, b: Vector) -> Float[Array, ""]:
    return 1 - 2 * jnp.sum(b * p) + jnp.sum(b**2) * jnp.sum(p**2)


def _bend(p: Vector, b: Vector) -> Vector:
    return (p - b * jnp.sum(p**2)) / _denominator(p, b)


def _leading_width(widths: Any) -> Any:
    """A smooth stand-in for the largest width."""
    return ((widths**4).sum() / (widths**2).sum()) ** 0.5


@final
class Adjustment(eqx.Module):
    """A trainable change to a backbone, in units in which every entry matters alike.

    A `rigid` one only rotates the linear part. Otherwise each standardised axis becomes a unit
    mixture of the old ones, and the widths, which set the angles, change apart from that. The
    standardised data thus keep their spread, and no loss can be lowered by merely inflating it.
    """

    mixing: Float[Array, "n n"]
    vectors: Float[Array, "4 n"]
    rigid: bool = eqx.field(static=True)

    def __init__(self, n: int, *, rigid: bool) -> None:
        self.mixing, self.vectors = jnp.asarray(np.zeros((n, n))), jnp.asarray(np.zeros((4, n)))
        self.rigid = rigid

    def __call__(self, start: AbstractBackbone, bendable: Bool[Array, ""]) -> Backbone:
        assert isinstance(start, Backbone)
        log_widths, bend, rates, offsets = self.vectors
        mixing, widths = jnp.eye(len(bend)) + self.mixing, start.widths
        if self.rigid:
            matrix = orthonormalise(mixing) @ start.matrix
        else:
            widths = widths * jnp.exp(log_widths)
            widths = widths / _leading_width(widths)
            mixing = mixing / jnp.linalg.norm(mixing, axis=1, keepdims=True)
            matrix = widths[:, None] * (mixing @ (start.matrix / start.widths[:, None]))
        bend = (start.bend / start.widths + jnp.where(bendable, bend, 0)) * widths
        return Backbone(
            matrix, widths, bend, start.lead, start.rates + rates, start.offsets + offsets
        )
