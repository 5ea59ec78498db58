"""What a split's labels say, whichever way they were packed, ordered or numbered."""

import hashlib

import numpy as np

from bench.data.split import Split
from bench.files import value_digest
from bench.spec.sources import Labels


def describe_labels(split: Split) -> Labels:
    objects, ids = split.objects, split.images.id
    ranks = np.argsort(np.argsort(ids))
    positions = np.round(objects.corners * 1024).reshape(-1, 8)
    rows = np.column_stack([ranks[objects.image], objects.label, objects.difficult, positions])
    digest = hashlib.sha256(value_digest([split.classes, sorted(ids.tolist())]).encode())
    digest.update(rows[np.lexsort(rows.T)].astype("<i8").tobytes())
    return Labels(
        objects=len(objects), crowd=int(objects.crowd.sum()), digest=f"sha256:{digest.hexdigest()}"
    )
