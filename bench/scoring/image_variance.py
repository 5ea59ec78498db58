"""How far a difference in mAP would move with other images, from its paired replicates."""

import numpy as np
from numpy.typing import ArrayLike


def image_variance(differences: ArrayLike, images: ArrayLike) -> tuple[float, float]:
    """The variance and its degrees of freedom, for classes that lie in so many `images` each.

    A class in n images adds a variance in proportion to 1 / n, of which the Bayesian bootstrap
    sees (n - 1) / (n + 1): nothing, if n is 1. The freedom is Welch and Satterthwaite's.
    """
    counts = np.atleast_1d(images)
    seen = (counts - 1) / (counts + 1) / counts
    if not seen.any():
        return np.inf, 0
    freedom = seen.sum() ** 2 / np.sum(seen**2 / np.maximum(counts - 1, 1))
    variance = np.var(np.asarray(differences), ddof=1)
    return float(np.sum(1 / counts) / seen.sum() * variance), float(freedom)
