"""Commuting matrix exponentials, and estimators for their generators, in float64 NumPy.

The names in `__all__` are public. The others serve the rest of the library and the book.
"""

from ._alternating import alternating_descent as alternating_descent
from ._alternating import orbit_gradients as orbit_gradients
from ._fit import fit_generators
from ._orbit import FittedOrbit
from ._pairs import FittedTransforms, fit_generators_from_pairs
from ._system import CommutingSystem
from ._system import apply_generators as apply_generators

__all__ = [
    "CommutingSystem",
    "FittedOrbit",
    "FittedTransforms",
    "fit_generators",
    "fit_generators_from_pairs",
]
