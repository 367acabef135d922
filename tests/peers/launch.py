"""Runs numpy pictures through gst-launch-1.0, by way of raw files."""

import pathlib
import shlex
import subprocess
import tempfile

import pytest
from pytest import importorskip


def photo(name):
    """One of scikit-image's photos as rows of 8-bit RGB."""
    path = pathlib.Path(importorskip("skimage").__file__).parent / "data" / name
    if not path.exists():
        pytest.skip(f"scikit-image came without {name}")
    return importorskip("numpy").asarray(importorskip("PIL.Image").open(path).convert("RGB"))


def ffmpeg(arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *arguments.split()], check=True)


def run(backend, picture, line, dtype, caps=None):
    """Returns the flat output of `line`. Without `caps`, `picture` is rows of 8-bit RGB."""
    numpy = importorskip("numpy")
    if caps is None:
        height, width, _ = picture.shape
        caps = f"video/x-raw,format=RGBx,width={width},height={height}"
        picture = numpy.pad(picture, ((0, 0), (0, 0), (0, 1)))
    words = []
    for word in line.split():
        words += [word, f"backend={backend}"] if word.startswith("fused") else [word]
    with tempfile.TemporaryDirectory() as folder:
        source, result = pathlib.Path(folder, "in"), pathlib.Path(folder, "out")
        source.write_bytes(picture.tobytes())
        command = ["gst-launch-1.0", "-q", "filesrc", f"location={source}"]
        command += [f"blocksize={picture.nbytes}", "!", f"{caps},framerate=1/1", "!", *words]
        command += ["!", "filesink", f"location={result}"]
        print(shlex.join(command))
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0 and "CRITICAL" not in done.stderr, done.stdout + done.stderr
        return numpy.fromfile(result, dtype)


def run_to_codes(backend, picture, line):
    """Flat rows of RGB after `line`, as unrounded floats from 0 to 255."""
    return run(backend, picture, f"{line} ! fusedconvert layout=nhwc scale=255", "float32")


def expect_close(got, want, bound):
    assert got.size == want.size, f"{got.size} values, not {want.size}"
    error = abs(got.reshape(want.shape).astype(float) - want)
    worst = importorskip("numpy").unravel_index(error.argmax(), error.shape)
    assert error.max() <= bound, f"off by {error.max():g} at {worst}; the bound is {bound:g}"
