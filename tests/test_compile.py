import jax
import jax.random as jr
import numpy as np

from coframe import problems
from coframe._compile import compiled


def test_batched_jacobians_are_right():
    # jaxlib 0.10.2 gets many of these rows wrong on the CPU, unless its options are changed.
    problem = problems.mobius(10, key=jr.key(102))
    points = problem.sample(jr.key(5), 500)
    frames = np.asarray(compiled(lambda x: jax.vmap(problem.directions)(x))(points))
    assert np.abs(frames.swapaxes(1, 2) @ frames - np.eye(10)).max() < 1e-4
