"""Neal's funnel, the banana, and ways to turn and mix them."""

from typing import final

import equinox as eqx
import jax
import jax.numpy as jnp
import jax.random as jr
from jax.scipy.stats import norm
from jaxtyping import Array, Float, PRNGKeyArray

from ._base import AbstractAxialProblem, AbstractProblem, check_dimension
from ._maps import Affine, Point, Reflections, Scalar


@final
class Funnel(AbstractAxialProblem):
    """Neal's funnel: v ~ N(0, scale²), and n − 1 coordinates that are N(0, eᵛ) given v.

    v comes first. Source: Neal (2003), "Slice sampling", section 8, where the scale is 3.

    Example:
        >>> from coframe.problems import Funnel
        >>> Funnel(3).axis.tolist()
        [1.0, 0.0, 0.0]
    """

    size: int = eqx.field(static=True)
    scale: Scalar

    def __init__(self, dimension: int, scale: float = 3.0) -> None:
        check_dimension(dimension, at_least=2)
        if not scale > 0:
            raise ValueError(f"`scale` is a standard deviation and must be positive; got {scale}.")
        self.size = dimension
        self.scale = jnp.asarray(scale, float)

    @property
    def dimension(self) -> int:
        return self.size

    @property
    def axis(self) -> Point:
        return jnp.zeros(self.size).at[0].set(1)

    @eqx.filter_jit
    def sample(self, key: PRNGKeyArray, count: int) -> Float[Array, "count n"]:
        noise = jr.normal(key, (count, self.size))
        v = self.scale * noise[:, :1]
        return jnp.hstack([v, jnp.exp(v / 2) * noise[:, 1:]])

    def log_density(self, x: Point) -> Scalar:
        v, rest = x[0], x[1:]
        given_v = -(jnp.exp(-v) * jnp.sum(rest**2) + len(rest) * (v + jnp.log(2 * jnp.pi))) / 2
        return norm.logpdf(v, scale=self.scale) + given_v


@final
class Banana(AbstractAxialProblem):
    """A Gaussian bent along a parabola: x ~ N(0, length²), y ~ N(bend·(x² − length²), width²).

    Its axis is its line of symmetry.

    Example:
        >>> from coframe.problems import Banana
        >>> round(float(Banana().log_density(jnp.array([1.5, 0.0]))), 2)
        -1.83
    """

    length: Scalar
    width: Scalar
    bend: Scalar

    def __init__(self, length: float = 1.5, width: float = 0.4, bend: float = 0.3) -> None:
        if not (length > 0 and width > 0):
            raise ValueError(f"`length` and `width` must be positive; got {length} and {width}.")
        self.length = jnp.asarray(length, float)
        self.width = jnp.asarray(width, float)
        self.bend = jnp.asarray(bend, float)

    @property
    def dimension(self) -> int:
        return 2

    @property
    def axis(self) -> Point:
        return jnp.array([0.0, 1.0])

    def tangent(self, x: Point) -> Point:
        """The unit vector along the parabola that passes through x."""
        slope = 2 * self.bend * x[0]
        return jnp.stack([1, slope]) / jnp.hypot(1, slope)

    def _ridge(self, x: Array) -> Array:
        return self.bend * (x**2 - self.length**2)

    @eqx.filter_jit
    def sample(self, key: PRNGKeyArray, count: int) -> Float[Array, "count 2"]:
        along, across = jr.normal(key, (2, count))
        x = self.length * along
        return jnp.stack([x, self._ridge(x) + self.width * across], axis=1)

    def log_density(self, x: Point) -> Scalar:
        return norm.logpdf(x[0], 0, self.length) + norm.logpdf(x[1], self._ridge(x[0]), self.width)


@final
class Placed(AbstractAxialProblem):
    """A problem carried along, with its axis, by an affine map."""

    base: AbstractAxialProblem
    placement: Affine | Reflections

    @property
    def dimension(self) -> int:
        return self.base.dimension

    @property
    def axis(self) -> Point:
        _, axis = jax.jvp(self.placement.forward, (self.base.axis,), (self.base.axis,))
        return axis / jnp.linalg.norm(axis)

    @eqx.filter_jit
    def sample(self, key: PRNGKeyArray, count: int) -> Float[Array, "count n"]:
        return jax.vmap(self.placement.forward)(self.base.sample(key, count))

    def log_density(self, x: Point) -> Scalar:
        z = self.placement.inverse(x)
        return self.base.log_density(z) - self.placement.log_volume(z)


@final
class Mixture(AbstractProblem):
    """An equal mixture of problems whose densities are normalised."""

    components: tuple[AbstractProblem, ...]

    def __init__(self, *components: AbstractProblem) -> None:
        self.components = components

    def __check_init__(self) -> None:
        dimensions = [component.dimension for component in self.components]
        if len(set(dimensions)) != 1:
            raise ValueError(f"A mixture needs components of one dimension; got {dimensions}.")

    @property
    def dimension(self) -> int:
        return self.components[0].dimension

    @eqx.filter_jit
    def sample(self, key: PRNGKeyArray, count: int) -> Float[Array, "count n"]:
        choice_key, *keys = jr.split(key, 1 + len(self.components))
        draws = [part.sample(k, count) for part, k in zip(self.components, keys, strict=True)]
        choice = jr.randint(choice_key, (count,), 0, len(draws))
        return jnp.stack(draws)[choice, jnp.arange(count)]

    def log_density(self, x: Point) -> Scalar:
        terms = jnp.stack([part.log_density(x) for part in self.components])
        return jax.nn.logsumexp(terms) - jnp.log(len(terms))


def rotated_funnel(dimension: int, *, key: PRNGKeyArray, scale: float = 3.0) -> Placed:
    """Neal's funnel under a uniformly random orthogonal map: Cunningham's benchmark.

    Along the unit vector `axis`, v ~ N(0, scale²). Given v, the other coordinates are N(0, eᵛ).

    Example:
        >>> from coframe.problems import rotated_funnel
        >>> funnel = rotated_funnel(4, key=jax.random.key(0))
        >>> v = funnel.sample(jax.random.key(1), 10_000) @ funnel.axis
        >>> round(float(v.std()))
        3
    """
    return Placed(Funnel(dimension, scale), Affine(jr.orthogonal(key, dimension)))


def reflected_funnel(
    dimension: int, *, key: PRNGKeyArray, scale: float = 3.0, reflections: int = 4
) -> Placed:
    """A funnel with a uniformly random axis, whose sampler and score cost O(n) a point.

    The first reflection takes e₁ to a random direction, and the others have random normals. A
    random normal alone would barely move e₁ when n is large.

    Example:
        >>> from coframe.problems import reflected_funnel
        >>> reflected_funnel(100_000, key=jax.random.key(0)).axis.shape
        (100000,)
    """
    funnel = Funnel(dimension, scale)
    if reflections < 1:
        raise ValueError(f"`reflections` must be at least 1; got {reflections}.")
    normals = jr.normal(key, (reflections, dimension))
    normals = normals.at[0].set(funnel.axis - normals[0] / jnp.linalg.norm(normals[0]))
    return Placed(funnel, Reflections(normals))


def funnel_and_banana(bend: float = 0.2) -> Mixture:
    """An upright funnel beside a banana, for Cunningham's Figure 1, which gives no parameters.

    Example:
        >>> from coframe.problems import funnel_and_banana
        >>> funnel_and_banana().dimension
        2
    """
    upright = jnp.array([[0.0, 0.6], [1.0, 0.0]])
    funnel = Placed(Funnel(2, scale=1.2), Affine(upright, jnp.array([-3.5, 0.0])))
    banana = Placed(Banana(bend=bend), Affine(jnp.eye(2), jnp.array([3.5, -0.5])))
    return Mixture(funnel, banana)
