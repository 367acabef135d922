"""Starts GStreamer with the package's own plugin, and chooses the device."""

import contextlib
import ctypes
import functools
import logging
import os
import re
import sys
from pathlib import Path

from . import _native
from ._native import Error

HOST = -1
# DLPack's numbers.
DL_CPU, DL_CUDA = 1, 2
LEGACY_STREAM = 1

log = logging.getLogger("gstfused")


_is_used = _is_child_of_user = False


def _note_fork() -> None:
    global _is_child_of_user
    _is_child_of_user = _is_used


os.register_at_fork(after_in_child=_note_fork)


def claim_process() -> None:
    """Call before frames flow. A forked child has GStreamer's pools without their threads."""
    global _is_used
    _is_used = True
    if _is_child_of_user:
        raise Error(
            "this process was forked from one that had already used gstfused;"
            " start it with multiprocessing's 'spawn' method"
        )


@functools.cache
def start() -> None:
    _native.start(os.fsencode(Path(_native.__file__).with_name("libgstfused.so")))


@functools.cache
def _load_nvrtc_of_wheels() -> None:
    """The plugin asks for NVRTC by its soname, which finds a library that is already loaded."""
    for folder in sys.path:
        for name in "libnvrtc-builtins.so.*", "libnvrtc.so.*":
            for library in Path(folder).glob(f"nvidia/*/lib/{name}"):
                with contextlib.suppress(OSError):  # the plugin says so if no NVRTC is usable
                    ctypes.CDLL(str(library))


@functools.cache
def open_gpu(number: int) -> int:
    start()
    _load_nvrtc_of_wheels()
    try:
        _native.check_device(number)
    except Error as error:
        raise Error(f"cuda:{number} cannot be used: {error}") from None
    global _is_used
    _is_used = True
    return number


@functools.cache
def _best_device() -> int:
    try:
        return open_gpu(0)
    except Error as error:
        has_gpu = os.path.exists("/dev/nvidiactl")
        log.log(logging.WARNING if has_gpu else logging.DEBUG, "using the CPU, since %s", error)
        return HOST


def choose(device: object) -> int:
    """Takes anything that prints as a device's name, as a torch.device does."""
    start()
    name = str(device).strip().lower()
    if name == "auto":
        return _best_device()
    if name == "cpu":
        return HOST
    if match := re.fullmatch(r"cuda(?::([0-9]{1,4}))?", name):
        return open_gpu(int(match[1] or 0))
    raise Error(f"device is {device!r}, but must be 'auto', 'cpu', 'cuda' or 'cuda:N'")


def check_chain(chain: object, device: int) -> None:
    if not isinstance(chain, str):
        raise Error(f"a chain is launch text, not {type(chain).__name__}")
    _native.check_chain(chain, device)


def name_of(device: int) -> str:
    return "cpu" if device == HOST else f"cuda:{device}"
