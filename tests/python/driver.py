"""A DLPack consumer and producer on CUDA's driver alone, which also runs on the emulator."""

import ctypes
from ctypes import (
    POINTER,
    Structure,
    byref,
    c_int32,
    c_int64,
    c_size_t,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)

import numpy as np

NON_BLOCKING = LEGACY_STREAM = 1
api = ctypes.PyDLL(None)
api.PyCapsule_GetPointer.restype = c_void_p
api.PyCapsule_GetPointer.argtypes = [ctypes.py_object, ctypes.c_char_p]
api.PyCapsule_New.restype = ctypes.py_object
api.PyCapsule_New.argtypes = [c_void_p, ctypes.c_char_p, c_void_p]
PLAIN, VERSIONED = b"dltensor", b"dltensor_versioned"


class Tensor(Structure):
    _fields_ = [("data", c_void_p), ("device", c_int32 * 2), ("ndim", c_int32)]
    _fields_ += [("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)]
    _fields_ += [("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)), ("offset", c_uint64)]


class Managed(Structure):
    _fields_ = [("tensor", Tensor), ("owner", c_void_p), ("deleter", c_void_p)]


class Versioned(Structure):
    _fields_ = [("version", c_uint32 * 2), ("owner", c_void_p), ("deleter", c_void_p)]
    _fields_ += [("flags", c_uint64), ("tensor", Tensor)]


def look_into(capsule, kind=Managed):
    return kind.from_address(
        api.PyCapsule_GetPointer(capsule, PLAIN if kind is Managed else VERSIONED)
    )


class Driver:
    """In the first GPU's primary context."""

    def __init__(self, is_legacy=False):
        self.libcuda, context, self.stream = ctypes.CDLL("libcuda.so.1"), c_void_p(), c_void_p()
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        if is_legacy:
            self.stream = c_void_p(LEGACY_STREAM)
        else:
            self.call("cuStreamCreate", byref(self.stream), NON_BLOCKING)

    def call(self, name, *arguments):
        result = getattr(self.libcuda, name)(*arguments)
        assert result == 0, f"{name} gave {result}"

    def pinned(self, shape):
        data, size = c_void_p(), int(np.prod(shape))
        self.call("cuMemAllocHost_v2", byref(data), c_size_t(size))
        return np.frombuffer((c_uint8 * size).from_address(data.value), np.uint8).reshape(shape)

    def read_later(self, batch, array):
        """Returns the batch's address. The capsule is let go before the copy has run."""
        capsule = batch.__dlpack__(stream=self.stream.value)
        data = look_into(capsule).tensor.data
        self.call(
            "cuMemcpyDtoHAsync_v2",
            c_void_p(array.ctypes.data),
            c_uint64(data),
            c_size_t(array.size),
            self.stream,
        )
        return data

    def free_bytes(self):
        free, total = c_size_t(), c_size_t()
        self.call("cuMemGetInfo_v2", byref(free), byref(total))
        return free.value

    def wait(self):
        self.call("cuStreamSynchronize", self.stream)


class DeviceArray:
    """`whole` on the GPU, seen as `view` sees it. It is written when it is asked for."""

    def __init__(self, driver, whole, view):
        self.driver, self.source, self.data = driver, driver.pinned(whole.shape), c_uint64()
        self.source[:] = whole
        driver.call("cuMemAlloc_v2", byref(self.data), c_size_t(whole.size))
        self.shape, self.strides = (
            (c_int64 * view.ndim)(*each) for each in (view.shape, view.strides)
        )
        offset = view.ctypes.data - whole.ctypes.data
        tensor = Tensor(
            self.data.value, (2, 0), view.ndim, 1, 8, 1, self.shape, self.strides, offset
        )
        self.managed = Managed(tensor)

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        source = c_void_p(self.source.ctypes.data)
        self.driver.call(
            "cuMemcpyHtoDAsync_v2", self.data, source, c_size_t(self.source.size), c_void_p(stream)
        )
        return api.PyCapsule_New(ctypes.addressof(self.managed), PLAIN, None)
