"""What a set of detections passes over altogether."""

import numpy as np

from bench.scoring.matches import Matching
from bench.store.records import Omissions


def omissions(matching: Matching, classes: tuple[str, ...]) -> Omissions:
    """A file cannot tell an image that was skipped from one in which nothing was found."""
    sought, found, positives = matching.sought, matching.matches, matching.positives
    in_skipped_image = ~np.isin(sought.image, found.image)
    of_skipped_class = ~np.isin(sought.label, found.label)
    shares = 1 / positives[sought.label[in_skipped_image | of_skipped_class]]
    return Omissions(
        images=len(np.unique(sought.image[in_skipped_image])),
        classes=[classes[label] for label in np.unique(sought.label[of_skipped_class])],
        points=100 * shares.sum() / max(int(np.count_nonzero(positives)), 1),
    )
