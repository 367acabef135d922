"""Gives a Python file of tests the command line of the C test programs (see test.c).

Decorate functions with @test or @backend_test, raise Skip to skip, and end with main().
"""

import ctypes
import fnmatch
import functools
import importlib
import os
import pathlib
import sys

TESTS = {}


class Skip(Exception):
    """Skips the test, for the given reason."""


def test(body):
    TESTS[body.__name__] = body
    return body


def backend_test(body):
    """Registers name/cpu and name/cuda. The body gets the back end's name."""

    def on_cuda():
        require_gpu()
        body("cuda")

    TESTS[f"{body.__name__}/cpu"] = functools.partial(body, "cpu")
    TESTS[f"{body.__name__}/cuda"] = on_cuda
    return body


def require_gpu():
    config = pathlib.Path(os.environ["FUSED_BUILD_DIR"], "config.h")
    if config.exists() and "#define HAVE_CUDA" not in config.read_text():
        raise Skip("no GPU: built without CUDA")
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise Skip("no GPU: no CUDA driver") from None
    count = ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        raise Skip("no GPU: no CUDA device")


def require(module):
    """Imports a module, or skips the test."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Skip(f"no Python module {module}") from None


def main():
    arguments = sys.argv[1:]
    if arguments == ["--list"]:
        print("\n".join(TESTS))
        return
    for pattern in map(str.strip, sys.stdin) if arguments == ["-"] else arguments or ["*"]:
        names = [pattern] if pattern in TESTS else fnmatch.filter(TESTS, pattern)
        if not names:
            sys.exit(f"no test is named {pattern}")
        for name in names:
            try:
                TESTS[name]()
                print(f"@@ pass {name}", flush=True)
            except Skip as reason:
                print(f"@@ skip {reason}", flush=True)
