"""Runs a chain on a frame at once, in the caller's thread."""

import itertools
import threading

import numpy as np
from numpy.typing import ArrayLike

from . import _device, _native
from ._batch import Batch, Buffer, Slot
from ._device import log
from ._frame import Frame, native_frame
from ._native import Error
from ._regions import Regions, as_regions

# A chain's buffers have a fixed number of slots, so there is a chain for each power of two.
LEAST_SLOTS = 4
MOST_SLOTS = 1024
# How the plugin refuses a buffer, which may be any that the chain's elements agree on.
TOO_LARGE = "limit of 2 GiB"
WHOLE_FRAME = Regions(np.array([[0.0, 0.0, 16384.0, 16384.0]]), None)


class Transform:
    """A chain from a frame to a tensor. Threads that share one take turns."""

    def __init__(self, chain: str, device: str = "auto") -> None:
        self._chain, self._device = chain, _device.choose(device)
        _device.check_chain(chain, self._device)
        self._lock = threading.Lock()
        self._by_slots: dict[int, _native.Transform] = {}
        self._border: Slot | None = None
        self._most_slots = MOST_SLOTS

    @property
    def device(self) -> str:
        return _device.name_of(self._device)

    def __call__(
        self,
        frame: Frame | ArrayLike,
        boxes: ArrayLike | None = None,
        quads: ArrayLike | None = None,
        landmarks: ArrayLike | None = None,
    ) -> Batch:
        """`frame` is a slot's, or an array of height x width x 3 uint8 in RGB. With N x 4 `boxes`,
        N x 4 x 2 `quads` or N x K x 2 `landmarks` in it, the batch has a slot for each, in their
        order."""
        _device.claim_process()
        regions = as_regions(boxes, quads, landmarks)
        source = native_frame(frame)
        with self._lock:
            if regions is not None:
                return self._cut(source, regions)
            batches = self._run(source, None, 0)
            if len(batches) == 1:
                return batches[0]
            if not batches:
                raise Error("the chain has a roi-type, so it needs boxes, quads or landmarks")
            return _gather([slot for batch in batches for slot in batch.slots])

    def _run(self, frame: "_native.Frame", regions: Regions | None, slots: int) -> list[Batch]:
        # One that fails is not put back.
        transform = self._by_slots.pop(slots, None)
        if transform is None:
            transform = _native.new_transform(self._chain, self._device, slots)
        rows, param = regions or (None, None)
        tensors = _native.run(transform, frame, rows, param, 0 if rows is None else rows.shape[1])
        self._by_slots[slots] = transform
        while warning := _native.next_warning(transform):
            log.warning("%s", warning)
        return list(map(Batch, map(Buffer, tensors)))

    def _find_border(self, frame: "_native.Frame") -> Slot:
        """An unused slot, which only a buffer with a box has."""
        if self._border is None:
            batches = self._run(frame, WHOLE_FRAME, LEAST_SLOTS)
            if [len(batch) for batch in batches] != [1]:
                raise Error("the chain does not make one slot of a box")
            self._border = Slot(batches[0]._buffer, 1)
        return self._border

    def _cut_some(
        self, frame: "_native.Frame", regions: Regions, start: int
    ) -> tuple[int, list[Batch]]:
        """Takes as many from `start` on as fit a buffer, and says how many that is."""
        while True:
            some, count = regions, min(len(regions.rows) - start, self._most_slots)
            if count < len(regions.rows):
                some = Regions(regions.rows[start : start + count], regions.param)
            slots = max(LEAST_SLOTS, 1 << (count - 1).bit_length())
            try:
                return count, self._run(frame, some, slots)
            except Error as error:
                if TOO_LARGE not in str(error) or slots == LEAST_SLOTS:
                    raise
                self._most_slots = slots // 2

    def _cut(self, frame: "_native.Frame", regions: Regions) -> Batch:
        count = len(regions.rows)
        if count == 0:
            return Batch(self._find_border(frame)._buffer, 0)
        found: dict[int | None, Slot] = {}
        start = 0
        while start < count:
            taken, batches = self._cut_some(frame, regions, start)
            if len(batches) == 1 and len(batches[0]) == count:
                return batches[0]
            for slot in itertools.chain.from_iterable(batch.slots for batch in batches):
                found[start + (slot.region_id or 0)] = slot
            start += taken
        # The plugin skips bad boxes, which have to get their places back.
        border = self._find_border(frame)
        slots = (found.get(index, border) for index in range(count))
        return _gather([Slot(slot._buffer, slot._row, index) for index, slot in enumerate(slots)])


def _gather(slots: list[Slot]) -> Batch:
    """Copies neighbours together."""
    tensor = _native.new_tensor_like(slots[0]._buffer.tensor, len(slots))
    for (buffer, shift), run in itertools.groupby(
        range(len(slots)), lambda place: (slots[place]._buffer, slots[place]._row - place)
    ):
        first, *others = run
        _native.copy_slots(buffer.tensor, first + shift, 1 + len(others), tensor, first)
    return Batch(Buffer(tensor), len(slots), slots)
