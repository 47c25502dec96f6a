"""Random numbers for the library's own sampling."""

import numpy as np

_SALT = 0x68756C6C


def private_rng(*seed: int) -> np.random.Generator:
    """A reproducible stream that is unrelated to `np.random.default_rng(seed)`.

    Users simulate their data from small seeds. Folds or subsamples drawn from the same stream would
    follow their labels.
    """
    return np.random.default_rng([_SALT, *map(int, seed)])
