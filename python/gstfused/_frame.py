"""Whole video frames: a source's own, or copies of arrays."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _device, _native
from ._native import Error

TO_RGB = "fusedconvert layout=nhwc tone-map=bt2390 ! other/tensors(ANY),types=uint8"


class Frame:
    """An upright frame as it was decoded. It holds one of its decoder's surfaces."""

    def __init__(self, frame: "_native.Frame") -> None:
        self._frame = frame
        size, format, self._device = _native.describe_frame(frame)
        self.size: tuple[int, int] = size
        self.format: str = format
        self.device: str = _device.name_of(self._device)

    def numpy(self) -> NDArray[np.uint8]:
        """A copy on the host, of height x width x 3 in RGB. HDR and wide gamuts become SDR."""
        _device.claim_process()
        (tensor,) = _native.run(_native.new_transform(TO_RGB, self._device, 0), self._frame, None)
        picture = np.empty(_native.describe_tensor(tensor)[0][1:], np.uint8)
        _native.read_slots(tensor, 1, picture)
        return picture

    def __array__(self, dtype: None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a frame becomes an array only by a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"<Frame {self.size[0]}x{self.size[1]} {self.format} on {self.device}>"


def native_frame(frame: Any) -> "_native.Frame":  # noqa: ANN401
    if isinstance(frame, Frame):
        return frame._frame
    if not isinstance(frame, np.ndarray) and hasattr(frame, "__dlpack__"):
        kind, number = frame.__dlpack_device__()
        if kind == _device.DL_CUDA:
            capsule = frame.__dlpack__(stream=_device.LEGACY_STREAM)
            return _native.frame_of_cuda_array(capsule, _device.open_gpu(number))
        frame = np.from_dlpack(frame)
    if isinstance(frame, str | os.PathLike):
        raise Error("a frame is no path; give the file to a Reader, or open it with Pillow")
    if (mode := getattr(frame, "mode", "RGB")) != "RGB" and isinstance(mode, str):
        raise Error(f'the picture is in mode {mode}; give its convert("RGB")')
    array = np.asarray(frame)
    if array.ndim != 3 or array.shape[2] != 3 or array.dtype != np.uint8:
        raise Error(
            "a frame must be an array of height x width x 3 uint8,"
            f" not {type(frame).__name__} of shape {array.shape} and type {array.dtype}"
        )
    return _native.frame_of_bytes(np.ascontiguousarray(array), array.shape[1], array.shape[0])
