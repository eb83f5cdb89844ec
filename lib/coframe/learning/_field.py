"""A whole frame field: the backbone, and the networks that act behind it."""

from collections.abc import Callable
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
import jax.random as jr
from jaxtyping import Array, Float, Int, PRNGKeyArray

from .. import frames
from ..frames import Vector
from ..geometry import derivative
from ._backbone import AbstractBackbone, Backbone
from ._config import FitConfig

FrameNetwork = frames.QRFrame | frames.HouseholderFrame


def make_networks(
    n: int, config: FitConfig, key: PRNGKeyArray
) -> tuple[FrameNetwork, frames.ScaleNetwork]:
    """Random networks, or, for a start from the data, networks that leave the backbone as it is."""
    frame_key, scale_key = jr.split(key)
    aligned, width = config.init == "score", config.width
    if config.frame == "qr":
        frame = frames.QRFrame(n, width=width, aligned=aligned, key=frame_key)
    else:
        k = config.reflections
        frame = frames.HouseholderFrame(n, k, width=width, aligned=aligned, key=frame_key)
    per_direction = config.geometry == "orthogonal"
    return frame, frames.ScaleNetwork(
        n, per_direction=per_direction, width=width, flat=aligned, key=scale_key
    )


@final
class FrameField(eqx.Module):
    """The fields Jᵢ = λᵢUᵢ. They are orthogonal in the backbone's coordinates y."""

    backbone: AbstractBackbone
    frame: FrameNetwork
    scale: Callable[[Array], Array]

    def basis(self, y: Vector) -> frames.AbstractBasis:
        return frames.as_basis(self.frame(self.backbone.features(y)))

    def log_scale(self, y: Vector) -> Array:
        return self.scale(self.backbone.features(y))

    def push(self, y: Vector, latent_step: Vector) -> Vector:
        """J dz."""
        return self.basis(y).combine(jnp.exp(self.log_scale(y)) * latent_step)

    def pull(self, y: Vector, step: Vector) -> Vector:
        """J⁻¹ dy."""
        return jnp.exp(-self.log_scale(y)) * self.basis(y).resolve(step)

    def linearise(
        self, score: Callable[[Vector], Vector], x: Vector, widths: Vector | None
    ) -> frames.LocalFrame:
        """The frame at x, ready for the losses, with latent i measured in units of `widths[i]`."""

        def frame(y: Vector) -> frames.AbstractBasis:
            return self.basis(y) if widths is None else frames.Stretched(self.basis(y), widths)

        y = self.backbone.forward(x)
        return frames.linearise(frame, self.log_scale, self.backbone.carry(score), y)

    def total_log_scale(self, x: Vector) -> Array:
        """log λ with the backbone's share included."""
        y = self.backbone.forward(x)
        return self.log_scale(y) + self.backbone.log_stretch(y) / len(x)

    def directions(self, x: Vector, which: Int[Array, " k"]) -> Float[Array, "n k"]:
        """Columns `which` of the frame, as vectors at x, not normalised."""
        y = self.backbone.forward(x)
        columns = jax.vmap(self.basis(y).combine)(jax.nn.one_hot(which, len(x), dtype=x.dtype))
        return jax.vmap(lambda u: derivative(self.backbone.inverse, y, along=u))(columns).T

    def frozen(self) -> "FrameField":
        """The constant frame that agrees with this one at the origin, the centre of the data."""

        def varying(field: FrameField) -> list[Any]:
            networks = [getattr(part, "network", None) for part in (field.frame, field.scale)]
            first_layers = [network.weights[0] for network in networks if network]
            if isinstance(field.backbone, Backbone):
                return [*first_layers, field.backbone.bend, field.backbone.rates]
            return first_layers

        return eqx.tree_at(varying, self, replace_fn=jnp.zeros_like)

    @property
    def floats(self) -> int:
        """About how many numbers the frame takes at one point."""
        return len(self.frame.network.biases[-1])
