"""The sentences that tell a reader how a fit was made, and what limits it."""

import numpy as np

from ._backbone import LEAST_RATE, AbstractBackbone, Backbone
from ._config import DENSE_LIMIT, FitConfig, has_backbone
from ._residuals import Residuals
from ._score_model import ScoreChoice


def notes(
    asked: FitConfig, config: FitConfig, n: int, turned: int, score: ScoreChoice | None
) -> list[str]:
    """`asked` is the configuration as given, and `config` the same with "auto" decided."""
    said = []
    if config.restarts == 1:
        said.append(
            "With a single run no direction can be identified, for there is no other fit to agree "
            "with. Set `restarts` to 2 or more."
        )
    if turned < n:
        rest = "follow the linear map" if has_backbone(config) else "stay near the axes"
        said.append(
            f"The frame is {turned} Householder reflections, which turn only {turned} of the {n} "
            f"directions freely. The others {rest}, and are not judged."
        )
        if asked.frame == "auto":
            said.append(
                f"frame='auto' chose reflections because there are over {DENSE_LIMIT} columns. "
                "For more directions use fewer columns or, in Python, a `FitConfig` with more "
                "`reflections` or frame='qr'."
            )
    if score is not None and score.steps:
        said.append(
            f"The score was learned from the samples. Held-out samples chose noise {score.noise} "
            f"and {score.steps} steps."
        )
    elif score is not None:
        said.append(
            "The score was learned from the samples. On held-out samples, denoising did not "
            "improve on the start's model of independent sources, so the independence residual "
            "only shows that the frame agrees with that model."
        )
    return said


def on_fit(config: FitConfig, fitted: Residuals) -> list[str]:
    """A caution for data that the model fits only roughly."""
    if config.prior == "uniform" or fitted.independence <= 0.1:
        return []
    return [
        "The independence residual is above 0.1, so the coordinates are only roughly independent. "
        "Even an identified direction may then be a compromise."
    ]


def on_backbone(backbone: AbstractBackbone, points: np.ndarray) -> list[str]:
    """What a reader must know about the closed-form map in front of the networks."""
    if not isinstance(backbone, Backbone):
        return []
    matrix, bend, lead, rates = map(
        np.asarray, (backbone.matrix, backbone.bend, backbone.lead, backbone.rates)
    )
    if lead.any() and np.abs(rates).max() > LEAST_RATE:
        return [
            "The frame started from a funnel, in which one coordinate sets the spread of others. "
            "Its directions therefore have a scale each."
        ]
    if (wrapped := np.mean(points @ (bend @ matrix) > 1)) > 0.01:
        return [
            f"{wrapped:.0%} of the samples lie beyond the pole of the Möbius map that the frame "
            "started from. Near the pole the coordinates are very large, and change sign."
        ]
    return []


def troubles(config: FitConfig, skipped: int, fitted: Residuals, constant: Residuals) -> list[str]:
    """Signs that training went badly. Each is also raised as a warning."""
    said = []
    if skipped:
        said.append(
            f"{skipped} of {config.steps} steps were skipped: their gradient was not finite."
        )
    if fitted.total == float("inf"):
        said.append("The residuals are not finite at any held-out sample.")
    elif config.prior == "free" and fitted.total > 1.25 * constant.total + 0.25:
        said.append(
            "On held-out samples the frame does worse than a constant one. Train for more `steps`, "
            "or bring more samples."
        )
    return said
