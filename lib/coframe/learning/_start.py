"""The start from the data: the backbone under which independent sources are most likely."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln, logsumexp
from jaxtyping import Array, Float, PRNGKeyArray

from .._compile import compiled
from ..frames import Vector
from ._backbone import LEAST_RATE, AbstractBackbone, Adjustment, Backbone, Identity
from ._chunks import map_points
from ._config import FitConfig, has_backbone
from ._guesses import guesses, principal, whitened
from ._loop import AbstractObjective, Run, finish, train
from ._objective import Setting
from ._parts import Part
from ._progress import tracked
from ._statistics import non_normality

_BATCH, _LEARNING_RATE, _MOST_ROWS = 128, 3e-2, 20_000

# Independent sources are not unique once any shear is allowed: for gamma variables, the sum and the
# ratio are independent too. Very unequal widths turn a bend into a shear, and a funnel is close to
# one. So both have a price, in nats for each sample, which for the widths is higher at first.
_EARLY_WIDTH_PRICE, _WIDTH_PRICE, _FUNNEL_PRICE = 0.05, 0.001, 0.02
_FUNNEL_WIDTH = 0.3


@final
class Marginals(eqx.Module):
    """Independent sources. Each is a mixture of Student's t: skewed, heavy-tailed or multimodal."""

    logits: Float[Array, "k n"]
    centres: Float[Array, "k n"]
    log_scales: Float[Array, "k n"]
    log_tails: Vector

    def __init__(self, n: int) -> None:
        centres = np.outer([-1.0, -0.3, 0.3, 1.0], np.ones(n))
        self.logits, self.centres = jnp.asarray(0 * centres), jnp.asarray(centres)
        self.log_scales = jnp.asarray(0 * centres - 0.6)
        self.log_tails = jnp.asarray(np.full(n, 2.0))

    def log_density(self, u: Vector) -> Float[Array, ""]:
        # The floor keeps a component from collapsing on a repeated value.
        scales, nu = 0.05 + jnp.exp(self.log_scales), 1 + jnp.exp(self.log_tails)
        constant = gammaln((nu + 1) / 2) - gammaln(nu / 2) - jnp.log(nu * jnp.pi) / 2
        weights = jax.nn.log_softmax(self.logits, axis=0) - jnp.log(scales) + constant
        decay = (nu + 1) / 2 * jnp.log1p(((u - self.centres) / scales) ** 2 / nu)
        return logsumexp(weights - decay, axis=0).sum()


class Start(NamedTuple):
    """A first model of one part of the data, and the settings that the frame may start from."""

    backbone: AbstractBackbone
    marginals: Marginals
    candidates: list[Setting]


def _log_likelihood(model: tuple[Backbone, Marginals], x: Vector) -> Float[Array, ""]:
    backbone, marginals = model
    u = backbone.standardise(backbone.forward(x))
    return marginals.log_density(u) + backbone.log_volume(x)


@final
class Likelihood(AbstractObjective):
    terms: ClassVar[tuple[str, ...]] = ("likelihood", "widths")

    points: Float[Array, "rows n"]

    def __call__(
        self,
        parameters: tuple[Adjustment, Marginals],
        context: Setting,
        done: Array,
        key: PRNGKeyArray,
    ) -> Float[Array, " 2"]:
        adjustment, marginals = parameters
        backbone = adjustment(context.start, context.bendable)
        batch = self.points[context.part.draw(key, _BATCH)]
        likelihood = jax.vmap(_log_likelihood, (None, 0))((backbone, marginals), batch).mean()
        price = _EARLY_WIDTH_PRICE * (1 - done) ** 2 + _WIDTH_PRICE
        inequality = len(backbone.widths) * jnp.var(jnp.log(backbone.widths))
        return jnp.stack([-likelihood, price * inequality])


def find_starts(
    points: Float[Array, "rows n"],
    metric: np.ndarray,
    parts: Sequence[Part],
    config: FitConfig,
    generator: np.random.Generator,
    key: PRNGKeyArray,
    progress: bool | None,
) -> list[Start]:
    """A start for each part, from its own rows. `metric` is each column's unit, as it was given."""
    n, values, fixed = points.shape[1], np.asarray(points), jnp.asarray(False)
    own = [values[part.training][:_MOST_ROWS] for part in parts]
    if config.init == "random":
        plain = [whitened(rows) if has_backbone(config) else Identity() for rows in own]
        return [
            Start(backbone, Marginals(n), [Setting(part, backbone, fixed)] * config.restarts)
            for part, backbone in zip(parts, plain, strict=True)
        ]

    initial = Adjustment(n, rigid=config.linear == "none"), Marginals(n)
    runs = [
        Run(initial, _setting(part, guess))
        for part, rows in zip(parts, own, strict=True)
        for guess in guesses(rows, metric, config, generator)
    ]
    steps = int(np.clip(5 * config.steps, 1500, 10_000))
    snapshots = train(Likelihood(points), runs, key, steps=steps, learning_rate=_LEARNING_RATE)
    last, models, starts = finish(tracked(snapshots, "start", steps, progress)), [], []
    for index, run in enumerate(runs):
        adjustment, marginals = last.parameters(index)
        models.append((_adjust(adjustment, run.context), marginals))
    for index, (part, rows) in enumerate(zip(parts, own, strict=True)):
        backbone, marginals = _best(models[index * config.restarts :][: config.restarts], rows)
        # Where the data are no Möbius map, the likeliest one can mislead, above all about angles.
        # So the frame also starts from the columns' own angles.
        axes = principal(rows, metric)
        other = Setting(part, axes.reordered(_least_normal_first(axes, rows)), fixed)
        starts.append(
            Start(
                backbone,
                marginals,
                [_setting(part, _lengthened(backbone)), other][: config.restarts],
            )
        )
    return starts


def _setting(part: Part, backbone: Backbone) -> Setting:
    """A backbone may bend or flare, but not both."""
    return Setting(part, backbone, jnp.asarray(not np.any(backbone.lead)))


def _lengthened(backbone: Backbone) -> Backbone:
    """A funnel made long and thin; any other backbone as it is.

    The likelihood of a funnel does not depend on its widths, but only in a thin one do the
    directions meet at right angles. In a wide one, training would curve the lead's level sets.
    """
    if not np.any(backbone.lead):
        return backbone
    factors = np.where(np.asarray(backbone.lead) > 0, 1, _FUNNEL_WIDTH)
    matrix, widths = factors[:, None] * np.asarray(backbone.matrix), factors * backbone.widths
    return dataclasses.replace(backbone, matrix=jnp.asarray(matrix), widths=jnp.asarray(widths))


@compiled
def _adjust(adjustment: Adjustment, setting: Setting) -> Backbone:
    return adjustment(setting.start, setting.bendable)


def _best(
    models: list[tuple[Backbone, Marginals]], values: np.ndarray
) -> tuple[Backbone, Marginals]:
    """The most likely model, with its axes in order."""
    n = values.shape[1]
    likelihoods = [map_points(_log_likelihood, model, values, floats=n).mean() for model in models]
    funnels = np.array([np.any(backbone.lead) for backbone, _ in models])
    merits = np.nan_to_num(likelihoods, nan=-np.inf) - _FUNNEL_PRICE * funnels
    backbone, marginals = models[int(np.argmax(merits))]
    order = _least_normal_first(backbone, values)
    marginals = jax.tree.map(lambda array: jnp.asarray(np.asarray(array)[..., order]), marginals)
    return backbone.reordered(order), marginals


def _least_normal_first(backbone: Backbone, values: np.ndarray) -> np.ndarray:
    """The order that gives reflections, which turn only the first axes, the most to find."""
    interest = non_normality(values @ np.asarray(backbone.matrix).T)
    if np.abs(np.asarray(backbone.rates)).max() > LEAST_RATE:
        interest[np.argmax(backbone.lead)] = np.inf
    return np.argsort(-interest, kind="stable")
