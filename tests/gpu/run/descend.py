"""Gradient descent in JAX. XLA builds its step into a CUDA graph, node by node."""

import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
import numpy as np


def compute_error(matrices, inputs):
    for matrix in matrices:
        inputs = jnp.tanh(inputs @ matrix)
    return jnp.square(inputs).mean()


@jax.jit
def take_step(matrices, inputs):
    error, gradients = jax.value_and_grad(compute_error)(matrices, inputs)
    return jax.tree.map(lambda matrix, gradient: matrix - gradient, matrices, gradients), error


generator = np.random.default_rng(1)
matrices = list(generator.standard_normal((3, 1024, 1024), dtype=np.float32) / 32)
inputs = generator.standard_normal((2048, 1024), dtype=np.float32)
errors = []
for _ in range(30):
    matrices, error = take_step(matrices, inputs)
    errors.append(float(error))

assert errors[-1] < errors[0]
