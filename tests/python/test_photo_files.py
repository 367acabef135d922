"""gstfused.Reader on photos as Pillow saves them."""

from itertools import islice
from pathlib import Path

import media
import numpy as np
import pytest
from clips import CODES, noise, refused
from gstfused import Reader
from pytest import importorskip

BLOCKS = np.kron(noise(2, 3, 3), np.ones((16, 16, 1), np.uint8))


@pytest.fixture
def picture():
    return importorskip("PIL.Image").fromarray(BLOCKS)


def expect_blocks(got, want=BLOCKS):
    """JPEG blurs the edges between the colours."""
    assert got.shape == want.shape
    media.expect_close(got[8::16, 8::16], want[8::16, 8::16], 3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright(backend, picture, orientation):
    """Its frame and its coordinates are too."""
    image, operations = importorskip("PIL.Image"), importorskip("PIL.ImageOps")
    tags = image.Exif()
    tags[0x112] = orientation
    picture.save("a.jpg", exif=tags, quality=100)
    want = np.asarray(operations.exif_transpose(image.open("a.jpg")))
    (batch,) = Reader("a.jpg", CODES, backend, keep_frames=True)
    (slot,) = batch.slots
    for got in batch.numpy()[0], slot.frame.numpy(), np.asarray(slot.frame):
        expect_blocks(got, want)
    assert slot.source_size == slot.frame.size == want.shape[1::-1]
    assert slot.to_source([[1, 2]]).tolist() == [[1, 2]]


@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.tiff"])
def test_a_lossless_photo_is_exact(picture, name):
    media.require_element("pngdec" if name == "a.png" else "gdkpixbufdec")
    picture.save(name)
    (batch,) = Reader(name, CODES, "cpu")
    assert np.array_equal(batch.numpy()[0], BLOCKS)


def test_a_png_of_16_bit_rgb_is_right_or_warned_of(caplog):
    media.require_element("pngdec")
    importorskip("cv2").imwrite("a.png", BLOCKS[..., ::-1].astype(np.uint16) * 257)
    (batch,) = Reader("a.png", CODES, "cpu")
    assert np.array_equal(batch.numpy()[0], BLOCKS) or "a.png: the pngdec" in caplog.text


def test_what_is_appended_to_a_photo_is_no_frame(picture):
    picture.save("a.jpg", quality=100)
    picture.resize((16, 16)).save("preview.jpg")
    photo, preview = Path("a.jpg").read_bytes(), Path("preview.jpg").read_bytes()
    for tail in preview, noise(20000).tobytes() + preview:
        Path("IMG_1.JPG").write_bytes(photo + tail)
        (batch,) = Reader("IMG_1.JPG", CODES, "cpu")
        expect_blocks(batch.numpy()[0])


def test_a_file_of_motion_jpeg_gives_each_frame_and_ends(picture):
    picture.save("a.jpg", quality=100)
    photo = Path("a.jpg").read_bytes()
    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(photo)
    for frame in photo, head + photo + b"\r\n":
        Path("a.mjpeg").write_bytes(frame * 5)
        batches = list(islice(Reader("a.mjpeg", CODES, "cpu"), 9))
        assert len(batches) == 5
        expect_blocks(batches[-1].numpy()[0])


def test_photos_that_cannot_be_read_are_named(picture):
    picture.save("a.gif")
    picture.convert("CMYK").save("a.jpg")
    for name, reason in ("a.gif", "a.gif: GIF cannot"), ("a.jpg", "a.jpg: CMYK cannot"):
        with refused(reason):
            Reader(name, CODES, "cpu")


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.ppm", "a.webp"])
def test_a_photo_that_is_cut_short_is_an_error(picture, name):
    """Many times, since the decoder's messages may outlive its bin."""
    picture.save(name)
    Path(name).write_bytes(Path(name).read_bytes()[:60])
    program = (
        "import gstfused\nfor _ in range(400):\n"
        f"  try: list(gstfused.Reader({name!r}, 'fusedconvert', 'cpu'))\n"
        "  except gstfused.Error as error: print(error)"
    )
    printed = media.run(media.PYTHON, "-c", program, G_DEBUG="fatal-criticals")
    assert [line.partition(":")[0] for line in printed.splitlines()] == [name] * 400
