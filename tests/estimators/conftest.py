import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def classes_in_noise(rng):
    """Four classes that differ in two columns, beside ten louder columns of noise."""
    y = np.arange(240) % 4
    corners = np.array([[0, 0], [0, 4], [4, 0], [4, 4]])
    signal = corners[y] + rng.normal(scale=0.5, size=(240, 2))
    return np.column_stack([signal, rng.normal(scale=3, size=(240, 10))]), y
