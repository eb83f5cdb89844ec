"""The frame's objective: Cunningham's equation 7, and its form for a free prior."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
import jax.random as jr
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from .. import frames
from ._backbone import AbstractBackbone, Adjustment
from ._config import FitConfig
from ._field import FrameField, FrameNetwork
from ._loop import AbstractObjective
from ._parts import Part
from ._scores import AbstractScores


class Trainable(NamedTuple):
    frame: FrameNetwork
    scale: frames.ScaleNetwork
    adjustment: Adjustment | None


class Setting(NamedTuple):
    """A run's rows and first backbone. Unless it is `bendable`, that backbone keeps its bend."""

    part: Part
    start: AbstractBackbone
    bendable: Bool[Array, ""]


def residuals(
    local: frames.LocalFrame, losses: str, keys: PRNGKeyArray, emphasis: Array | float = 1.0
) -> tuple[Array, Array]:
    """The integrability and independence losses at one point, or estimates of them."""
    if losses == "exact":
        return frames.integrability_loss(local), frames.independence_loss(local)
    if losses == "signs":
        return frames.sign_estimates(local, keys[0], emphasis)
    integrability = frames.integrability_estimate(local, keys[0])
    return integrability, frames.independence_estimate(local, keys[1])


@final
class FrameObjective(AbstractObjective):
    """score + α_int · integrability + α_ind · independence, averaged over a batch.

    Under the free prior there is no score term, and each sample's losses enter as log(1 + loss),
    so that a few samples in a heavy tail cannot outweigh the rest.
    """

    terms: ClassVar[tuple[str, ...]] = ("score", "integrability", "independence")

    scores: AbstractScores
    given_scale: Callable[[Array], Array] | None
    config: FitConfig = eqx.field(static=True)

    def field(self, trainable: Trainable, setting: Setting) -> FrameField:
        start = setting.start
        if trainable.adjustment is not None:
            start = trainable.adjustment(start, setting.bendable)
        scale = trainable.scale if self.given_scale is None else self.given_scale
        return FrameField(start, trainable.frame, scale)

    def __call__(
        self, parameters: Trainable, context: Setting, done: Array, key: PRNGKeyArray
    ) -> Float[Array, " 3"]:
        config, field = self.config, self.field(parameters, context)
        temper = jnp.log1p if config.prior == "free" else lambda loss: loss
        emphasis = 1.0
        if config.frame == "householder" and config.init == "random":
            # A random direction is nearly orthogonal to a stiff one, and the full loss is flat
            # there to third order. Without the turned directions' own rows, its gradient is power
            # iteration. So those rows are faded in, over the first third of training.
            turned = jnp.arange(self.scores.points.shape[1]) < config.reflections
            emphasis = jnp.where(turned, jnp.minimum(3 * done, 1), 1)

        def one_sample(row: Array, keys: PRNGKeyArray) -> Float[Array, " 3"]:
            x, score = self.scores.points[row], self.scores.near(context.part.index, row)
            local = field.linearise(score, x, field.backbone.widths)
            terms = [jnp.zeros((), x.dtype)] * 3
            if config.prior == "uniform" and (noise := config.denoising_noise):
                terms[0] = frames.denoising_score_loss(field.total_log_scale, x, noise, keys[2])
            elif config.prior == "uniform":
                terms[0] = frames.score_loss(field.total_log_scale, score, x)
            integrability, independence = residuals(local, config.losses, keys, emphasis)
            # A term with no weight is left out, so that the compiler drops its cost.
            if weight := config.integrability_weight:
                terms[1] = weight * temper(integrability)
            if weight := config.independence_weight:
                terms[2] = weight * temper(independence)
            return jnp.stack(terms)

        row_key, probe_key = jr.split(key)
        rows = context.part.draw(row_key, config.batch_size)
        return jax.vmap(one_sample)(rows, jr.split(probe_key, (len(rows), 3))).mean(axis=0)
