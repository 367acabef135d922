"""Compares the elements with FFmpeg on what decoders give: full range, and interlaced 4:2:0."""

import pathlib
import shutil
import subprocess

import pytest
from launch import expect_close, ffmpeg, photo, run
from pytest import importorskip

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="no ffmpeg")

WIDTH, HEIGHT = 592, 400
EXACT = "flags=bilinear+accurate_rnd+full_chroma_int"


def raw(name, pixel_format):
    return f"-f rawvideo -pix_fmt {pixel_format} -s {WIDTH}x{HEIGHT} -i {name}"


def read(name):
    return importorskip("numpy").fromfile(name, "uint8")


def encode(picture, name, options):
    pathlib.Path("picture").write_bytes(picture.tobytes())
    ffmpeg(f"{raw('picture', 'rgb24')} {options} {name}")


def decode(backend, name, video_format):
    """Returns the flat output of fusedconvert behind decodebin, and the caps between the two."""
    decoder = "avdec_h264" if name.endswith("h264") else "jpegdec"
    if subprocess.run(["gst-inspect-1.0", "--exists", decoder], check=False).returncode:
        pytest.skip(f"no {decoder}")
    line = (
        f"filesrc location={name} ! decodebin force-sw-decoders=true ! "
        f"fusedconvert name=convert backend={backend} ! video/x-raw,format={video_format} ! "
        "filesink location=ours"
    )
    log = subprocess.check_output(["gst-launch-1.0", "-v", *line.split()], text=True)
    return read("ours"), next(row for row in log.splitlines() if "convert.GstPad:sink" in row)


def coffee():
    return photo("coffee.png")[:, :WIDTH]


def two_fields():
    """A photo in the top field, and another part of it with red and blue swapped in the bottom."""
    picture = coffee().copy()
    picture[1::2] = coffee()[1::2, ::-1, ::-1]
    return picture


@pytest.mark.parametrize(
    ("name", "options", "colorimetry"),
    [
        ("clip.h264", "-c:v libx264 -crf 10 -chroma_sample_location center", "1:0:0:0"),
        ("photo.jpg", "-q:v 2", "1:4:0:0"),
    ],
    ids=["h264", "jpeg"],
)
def test_full_range_from_decodebin_is_ffmpegs(backend, name, options, colorimetry):
    encode(coffee(), name, f"-pix_fmt yuvj420p {options}")
    got, caps = decode(backend, name, "RGB")
    assert f"colorimetry=(string){colorimetry}" in caps
    # Straight to RGB, FFmpeg would repeat chroma samples instead of interpolating.
    ffmpeg(f"-i {name} -vf scale={EXACT},format=yuvj444p,scale -pix_fmt rgb24 -f rawvideo theirs")
    # JPEG does not fix the rounding of its inverse transform, and jpegdec uses a fast one.
    expect_close(got, read("theirs"), 1 if name.endswith("h264") else 6)


def test_interlaced_h264_from_decodebin_is_ffmpegs(backend):
    options = "-vf scale=interl=1,setfield=tff -pix_fmt yuv420p -flags +ildct+ilme -c:v libx264"
    encode(two_fields(), "clip.h264", options)
    got, caps = decode(backend, "clip.h264", "Y42B")
    assert "interlace-mode=(string)progressive" not in caps
    ffmpeg(f"-i clip.h264 -vf scale=interl=1:{EXACT} -pix_fmt yuv422p -f rawvideo theirs")
    expect_close(got, read("theirs"), 1)


def test_interlaced_420_is_written_as_by_ffmpeg(backend):
    encode(two_fields(), "tall", "-pix_fmt yuv422p -f rawvideo")
    caps = f"video/x-raw,format=Y42B,width={WIDTH},height={HEIGHT},interlace-mode=interleaved"
    got = run(backend, read("tall"), "fusedconvert ! video/x-raw,format=I420", "uint8", caps)
    ffmpeg(
        f"{raw('tall', 'yuv422p')} -vf scale=interl=1:{EXACT} -pix_fmt yuv420p -f rawvideo theirs"
    )

    def inner_chroma(frame):
        """FFmpeg repeats a field's edge where these elements drop the tap."""
        return frame[WIDTH * HEIGHT :].reshape(2, HEIGHT // 2, WIDTH // 2)[:, 2:-2]

    expect_close(inner_chroma(got), inner_chroma(read("theirs")), 1)
