"""Deep sources and integer tensors through the package."""

import shutil
import subprocess

import gstfused
import media
import numpy as np
import pytest
from clips import CODES, noise
from gstfused import Reader, Transform
from pytest import importorskip

PICTURE = noise(20, 28, 3)


@pytest.mark.parametrize(
    ("settings", "want"),
    [
        ("", PICTURE.astype(np.uint16) * 257),
        ("scale=255 mean=<128>", (PICTURE.astype(int) - 128).astype(np.int8)),
    ],
    ids=["uint16", "int8"],
)
def test_integer_tensors_have_their_type(backend, settings, want):
    chain = f"fusedconvert layout=nhwc {settings} ! other/tensors(ANY),types={want.dtype}"
    batch = Transform(chain, backend)(PICTURE)
    assert batch.dtype == want.dtype
    assert np.array_equal(batch.numpy()[0], want)
    if backend == "cpu":
        shared = np.from_dlpack(batch)
        assert shared.dtype == want.dtype and np.array_equal(shared[0], want)


def test_a_photo_of_16_bits_keeps_them(backend):
    media.require_element("pngdec")
    codes = noise(20, 28, 2).view(np.uint16)[..., 0]
    importorskip("PIL.Image").fromarray(codes).save("a.png")
    chain = "fusedconvert channels=gray ! other/tensors(ANY),types=uint16"
    (batch,) = Reader("a.png", chain, backend)
    assert np.array_equal(batch.numpy()[0, 0], codes)


def test_a_webm_with_alpha_is_read_with_it():
    media.require_element("vp8alphadecodebin")
    media.require_element("vp8dec")
    if not shutil.which("ffmpeg"):
        pytest.skip("no ffmpeg")
    video = "-f lavfi -i color=red@0:32x24:d=0.2,format=yuva420p"
    codecs = "-f lavfi -i sine=d=0.2 -c:v libvpx -auto-alt-ref 0 -c:a libvorbis"
    subprocess.run(f"ffmpeg -v error {video} {codecs} a.webm".split(), check=True)
    chain = "fusedconvert layout=nhwc background=0xff0000ff ! other/tensors,types=uint8"
    first, *_ = Reader("a.webm", chain, "cpu")
    media.expect_close(first.numpy()[0], np.full((24, 32, 3), (0, 0, 255)), 4)


@pytest.mark.parametrize(
    "caps", ["video/x-raw,format=v210", "video/x-raw,format=RGB16", "video/x-bayer,format=grbg"]
)
def test_a_kept_frame_may_be_in_any_format(backend, caps):
    source = f"videotestsrc num-buffers=1 pattern=green ! {caps},width=48,height=24"
    (batch,) = Reader(gstfused.Launch(source), CODES, backend, keep_frames=True)
    frame = batch.slots[0].frame
    for got in batch.numpy()[0], frame.numpy(), Transform(CODES, backend)(frame).numpy()[0]:
        media.expect_close(got, np.full((24, 48, 3), (0, 255, 0)), 4)


def test_a_kept_hdr_frame_is_tone_mapped_or_warned_of(backend, caplog):
    caps = "video/x-raw,format=P010_10LE,colorimetry=bt2100-pq,width=48,height=24"
    grey = "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xff808080"
    mapped = CODES.replace("fusedconvert", "fusedconvert tone-map=bt2390")
    (batch,) = Reader(gstfused.Launch(f"{grey} ! {caps}"), mapped, backend, keep_frames=True)
    frame, want = batch.slots[0].frame, batch.numpy()[0]
    assert want.min() > 180
    media.expect_close(frame.numpy(), want, 1)
    media.expect_close(Transform(mapped, backend)(frame).numpy()[0], want, 1)
    assert not caplog.messages
    media.expect_close(Transform(CODES, backend)(frame).numpy(), np.full((1, 24, 48, 3), 128), 2)
    assert "tone-map=bt2390" in caplog.text
