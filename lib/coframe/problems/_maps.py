"""Invertible maps z ↦ x, each with its inverse and its change of volume in closed form."""

import abc
from typing import final

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

Point = Float[Array, " n"]
Scalar = Float[Array, ""]


class AbstractMap(eqx.Module):
    """A diffeomorphism f onto its image."""

    @abc.abstractmethod
    def forward(self, z: Point) -> Point:
        """f(z)."""

    @abc.abstractmethod
    def inverse(self, x: Point) -> Point:
        """f⁻¹(x)."""

    @abc.abstractmethod
    def log_volume(self, z: Point) -> Scalar:
        """The logarithm of the absolute determinant of Df(z)."""


@final
class Affine(AbstractMap):
    """z ↦ matrix·z + shift."""

    matrix: Float[Array, "n n"]
    shift: Point
    inverse_matrix: Float[Array, "n n"]
    log_determinant: Scalar

    def __init__(self, matrix: Float[Array, "n n"], shift: Point | None = None) -> None:
        self.matrix = matrix
        self.shift = jnp.zeros_like(matrix[0]) if shift is None else shift
        self.inverse_matrix = jnp.linalg.inv(matrix)
        self.log_determinant = jnp.linalg.slogdet(matrix).logabsdet

    def forward(self, z: Point) -> Point:
        return jnp.dot(self.matrix, z, precision="highest") + self.shift

    def inverse(self, x: Point) -> Point:
        return jnp.dot(self.inverse_matrix, x - self.shift, precision="highest")

    def log_volume(self, z: Point) -> Scalar:
        return self.log_determinant


@final
class Reflections(AbstractMap):
    """The product of k reflections in the planes with the given normals, at a cost of O(kn)."""

    normals: Float[Array, "k n"]

    def forward(self, z: Point) -> Point:
        return _reflect(z, self.normals)

    def inverse(self, x: Point) -> Point:
        return _reflect(x, self.normals[::-1])

    def log_volume(self, z: Point) -> Scalar:
        return jnp.zeros((), z.dtype)


def _reflect(x: Point, normals: Float[Array, "k n"]) -> Point:
    # Not the frames' own reflections: a known answer shares no code with what it tests.
    for normal in normals:
        x = x - 2 * normal * jnp.sum(normal * x) / jnp.sum(normal**2)
    return x


@final
class Inversion(AbstractMap):
    """z ↦ radius² (z − centre) / ‖z − centre‖²: inversion in a sphere, moved to the origin.

    It is conformal, with λ = radius² / ‖z − centre‖².
    """

    centre: Point
    radius: Scalar

    def forward(self, z: Point) -> Point:
        return self.radius**2 * (z - self.centre) / jnp.sum((z - self.centre) ** 2)

    def inverse(self, x: Point) -> Point:
        return self.centre + self.radius**2 * x / jnp.sum(x**2)

    def log_volume(self, z: Point) -> Scalar:
        return len(z) * jnp.log(self.radius**2 / jnp.sum((z - self.centre) ** 2))


@final
class Polar(AbstractMap):
    """(angle, log radius, ...) ↦ (x, y, ...), for angles in (−π, π). The rest pass through."""

    def forward(self, z: Point) -> Point:
        return z.at[:2].set(jnp.exp(z[1]) * jnp.stack([jnp.cos(z[0]), jnp.sin(z[0])]))

    def inverse(self, x: Point) -> Point:
        return x.at[:2].set(
            jnp.stack([jnp.arctan2(x[1], x[0]), jnp.log(x[0] ** 2 + x[1] ** 2) / 2])
        )

    def log_volume(self, z: Point) -> Scalar:
        return 2 * z[1]


@final
class Spherical(AbstractMap):
    """(longitude, latitude, log radius) ↦ ℝ³. Its columns are orthogonal, but unequal in length."""

    def forward(self, z: Point) -> Point:
        longitude, latitude, log_radius = z
        ring = jnp.cos(latitude)
        unit = [ring * jnp.cos(longitude), ring * jnp.sin(longitude), jnp.sin(latitude)]
        return jnp.exp(log_radius) * jnp.stack(unit)

    def inverse(self, x: Point) -> Point:
        longitude = jnp.arctan2(x[1], x[0])
        latitude = jnp.arctan2(x[2], jnp.sqrt(x[0] ** 2 + x[1] ** 2))
        return jnp.stack([longitude, latitude, jnp.log(jnp.sum(x**2)) / 2])

    def log_volume(self, z: Point) -> Scalar:
        return 3 * z[2] + jnp.log(jnp.cos(z[1]))


@final
class Chain(AbstractMap):
    """Maps applied in turn, the first one first."""

    maps: tuple[AbstractMap, ...]

    def __init__(self, *maps: AbstractMap) -> None:
        self.maps = maps

    def forward(self, z: Point) -> Point:
        for step in self.maps:
            z = step.forward(z)
        return z

    def inverse(self, x: Point) -> Point:
        for step in reversed(self.maps):
            x = step.inverse(x)
        return x

    def log_volume(self, z: Point) -> Scalar:
        total = jnp.zeros((), z.dtype)
        for step in self.maps:
            total, z = total + step.log_volume(z), step.forward(z)
        return total
