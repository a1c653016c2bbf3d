import numpy as np

from artsim.training.discriminant import Discriminant


def test_discriminant_selects_shared_dimension_over_larger_noise():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(900, 6)) * [0, 0, 1, 0, 0, 0] + 3
    first, second = (shared + rng.normal(size=(900, 6)) * [5, 5, 0.1, 5, 5, 5] for _ in "ab")
    discriminant = Discriminant()
    for rows in np.split(np.arange(900), 3):
        discriminant.add_pairs(first[rows], second[rows], np.ones(300))
    assert np.abs(discriminant.compute_projection(2, shrinkage=0.001)[:, 0]).argmax() == 2
    assert np.allclose(discriminant.mean, 3, atol=0.4)
