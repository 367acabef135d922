"""The boxes, quads or landmarks that a Transform is given."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._batch import as_coordinates
from ._native import Error


class Regions(NamedTuple):
    rows: NDArray[np.float64]  # one for each slot
    param: str | None  # of the ROI meta, whose points a row is; None for a box's corners


def _as_boxes(boxes: ArrayLike) -> Regions:
    array = as_coordinates(boxes, "boxes")
    if array.size and (array.ndim > 2 or array.shape[-1:] != (4,)):
        raise Error(f"boxes must be N x 4, as x0, y0, x1, y1, not of shape {array.shape}")
    return Regions(array.reshape(-1, 4), None)


def _as_quads(quads: ArrayLike) -> Regions:
    array = as_coordinates(quads, "quads")
    if array.size and not {array.shape, array.shape[1:]} & {(4, 2), (8,)}:
        raise Error(f"quads must be N x 4 x 2 or N x 8, not of shape {array.shape}")
    return Regions(array.reshape(-1, 8), "quad")


def _as_landmarks(landmarks: ArrayLike) -> Regions:
    array = as_coordinates(landmarks, "landmarks")
    if not array.size:
        return Regions(array.reshape(0, 2), "landmarks")
    if array.ndim not in (2, 3) or array.shape[-1] != 2:
        raise Error(f"landmarks must be N x K x 2, not of shape {array.shape}")
    return Regions(array.reshape(-1, 2 * array.shape[-2]), "landmarks")


def as_regions(
    boxes: ArrayLike | None, quads: ArrayLike | None, landmarks: ArrayLike | None
) -> Regions | None:
    if (boxes is not None) + (quads is not None) + (landmarks is not None) > 1:
        raise Error("give only one of boxes, quads and landmarks")
    if boxes is not None:
        return _as_boxes(boxes)
    if quads is not None:
        return _as_quads(quads)
    return None if landmarks is None else _as_landmarks(landmarks)
