"""From samples to a fitted model: the start, the score, the training loop and the verdict.

The names in `__all__` are public. The others serve the rest of the library and the book.
"""

from ._config import FitConfig
from ._fit import fit
from ._fit import fit_observed as fit_observed
from ._inputs import MIN_ROWS as MIN_ROWS
from ._inputs import ROWS_PER_COLUMN as ROWS_PER_COLUMN
from ._loop import TrainingError
from ._model import Model, load
from ._model import field_of as field_of
from ._report import Report

__all__ = ["FitConfig", "Model", "Report", "TrainingError", "fit", "load"]
