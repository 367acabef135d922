"""Batches as other libraries take them, and their arrays as frames."""

import driver
import gstfused
import media
import numpy as np
import pytest
from clips import CODES, noise, refused, wait_until, write_frames
from gstfused import Batch, Reader, Transform
from pytest import importorskip

PICTURE = noise(20, 28, 3)


def import_torch(backend):
    torch = importorskip("torch")
    if backend == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch was built without CUDA")
    return torch


@pytest.mark.parametrize("type", ["uint8", "float16", "float32"])
def test_numpy_reads_it_in_place(type):
    batch = Transform(f"fusedconvert ! other/tensors,types={type}", "cpu")(PICTURE)
    array = np.from_dlpack(batch)
    assert array.dtype == batch.dtype == type and array.shape == batch.shape == (1, 3, 20, 28)
    media.expect_close(array[0], PICTURE.transpose(2, 0, 1) / (1 if type == "uint8" else 255), 1e-3)
    assert np.shares_memory(array, batch.numpy()) and np.shares_memory(array, np.asarray(batch))
    assert not np.shares_memory(array, batch.__array__(copy=True))


def test_both_kinds_of_capsule(backend):
    """Three of four slots, with channels first, are not dense."""
    chain = "fusedcropresize roi-type=* width=6 height=5 ! fusedconvert layout=cnhw"
    batch = Transform(chain, backend)(PICTURE, [[0, 0, 9, 9]] * 3)
    plain, versioned = batch.__dlpack__(), batch.__dlpack__(max_version=(1, 1))
    assert list(driver.look_into(versioned, driver.Versioned).version) == [1, 0]
    for tensor in (
        driver.look_into(plain).tensor,
        driver.look_into(versioned, driver.Versioned).tensor,
    ):
        assert tuple(tensor.device) == batch.__dlpack_device__() == (1 + (backend == "cuda"), 0)
        assert (tensor.code, tensor.bits, tensor.lanes, tensor.ndim) == (2, 32, 1, 4)
        assert (tensor.shape[:4], tensor.strides[:4]) == ([3, 3, 5, 6], [120, 30, 6, 1])
    copy = batch.__dlpack__(copy=True)
    assert driver.look_into(copy).tensor.data != driver.look_into(plain).tensor.data
    on_host = batch.__dlpack__(dl_device=(1, 0))
    assert tuple(driver.look_into(on_host).tensor.device) == (1, 0)
    with pytest.raises(BufferError):
        batch.__dlpack__(dl_device=(2, 7))


@pytest.mark.cuda
@pytest.mark.parametrize("is_reader", [True, False], ids=["reader", "transform"])
@pytest.mark.parametrize("is_legacy", [True, False], ids=["legacy", "side"])
def test_a_stream_reads_right_values_after_their_batch_has_gone(is_reader, is_legacy):
    """The emulator runs no work until something waits for it, so there a missing wait shows."""
    frames = noise(60, 20, 28, 3)
    chain = f"fusedcropresize video-direction=vert ! {CODES}"
    if is_reader:
        batches = Reader(write_frames("a.mkv", frames), chain, "cuda")
    else:
        batches = map(Transform(chain, "cuda"), frames)
    consumer = driver.Driver(is_legacy)
    got = consumer.pinned(frames.shape)
    addresses = [consumer.read_later(batch, row) for batch, row in zip(batches, got, strict=True)]
    consumer.wait()
    assert np.array_equal(got, frames[:, ::-1])
    assert len(set(addresses)) < 20, "memory is not reused"


@pytest.mark.cuda
def test_the_last_batch_is_reused_though_no_other_is_let_go():
    same, consumer, kept = Transform(CODES, "cuda"), driver.Driver(), []
    got = consumer.pinned(PICTURE.shape)
    address = consumer.read_later(same(PICTURE), got)

    def is_reused():
        kept.append(same(PICTURE[::-1]).__dlpack__(stream=-1))
        return driver.look_into(kept[-1]).tensor.data == address

    wait_until(is_reused)
    consumer.wait()
    assert np.array_equal(got, PICTURE)


@pytest.mark.cuda
@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_takes_an_array_on_the_gpu(device):
    same, producer = Transform(CODES, device), driver.Driver()
    planes = np.ascontiguousarray(PICTURE.transpose(2, 0, 1))
    for whole, view in [
        (PICTURE, PICTURE),
        (PICTURE, PICTURE[3:18:2, 5:16]),
        (PICTURE, PICTURE[:1, :1]),
        (planes, planes.transpose(1, 2, 0)[1:, 2:]),
    ]:
        assert np.array_equal(same(driver.DeviceArray(producer, whole, view)).numpy()[0], view)
    for view, reason in (PICTURE[:, ::2], "contiguous"), (PICTURE[0], "height x width x 3"):
        with refused(reason):
            same(driver.DeviceArray(producer, PICTURE, view))


def test_pytorch_reads_500_changing_batches(backend):
    """On a GPU, by a side stream that lags behind."""
    torch = import_torch(backend)
    frames = noise(2, 500, 36, 64, 3)
    files = [write_frames(f"{number}.mkv", clip) for number, clip in enumerate(frames)]
    chain = f"fusedcropresize width=640 height=360 method=nearest ! {CODES}"
    side = torch.cuda.Stream() if backend == "cuda" else None
    got = []
    with torch.cuda.stream(side):
        for batch in Reader(files, chain, backend):
            tensor = torch.from_dlpack(batch)
            assert tensor.device.type == backend
            assert not tensor.untyped_storage().resizable(), "PyTorch owns it, so it has copied"
            if side:
                torch.cuda._sleep(4_000_000)
            got.append(tensor[:, 5::10, 5::10].clone())
        assert np.array_equal(torch.stack(got, 1).cpu().numpy(), frames)


def test_takes_pytorchs_pictures_and_boxes(backend):
    torch = import_torch(backend)
    picture = torch.from_numpy(PICTURE).to(backend)
    boxes = torch.tensor([[2.0, 3, 10, 9]], device=backend, requires_grad=True)
    cut = Transform(f"fusedcropresize roi-type=* width=8 height=6 ! {CODES}", torch.device(backend))
    for frame in picture, picture.permute(2, 0, 1).contiguous().permute(1, 2, 0):
        batch = cut(frame, boxes)
        assert torch.equal(torch.from_dlpack(batch)[0], picture[3:9, 2:10])
        assert batch.slots[0].to_source(boxes).tolist() == [[4, 6, 12, 12]]
        assert torch.from_dlpack(cut(frame, boxes[:0])).shape == (0, 6, 8, 3)


FROM_SAMPLE = """
import gi, gstfused
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
pipeline = Gst.parse_launch(
    "videotestsrc num-buffers=1 pattern=red ! video/x-raw,format=RGB,width=64,height=48"
    " ! fusedcropresize width=16 height=16 ! fusedconvert layout=nchw ! b.sink_7"
    " fusedbatch name=b batch-size=2 backend={0} wait=never ! fusedreduce measures=max"
    " ! other/tensors{1} ! appsink name=sink"
)
pipeline.set_state(Gst.State.PLAYING)
batch = gstfused.Batch.from_sample(pipeline.get_by_name("sink").emit("pull-sample"))
pipeline.set_state(Gst.State.NULL)
del pipeline
(slot,) = batch.slots
print(batch.device, batch.shape, batch.numpy().mean((0, 2, 3)).round(3).tolist())
print(slot.source, slot.to_source([1, 1]).tolist(), round(slot.stats["max"][0], 3))
video = Gst.Sample.new(Gst.Buffer.new(), Gst.Caps.from_string("video/x-raw"), None, None)
try:
    gstfused.Batch.from_sample(video)
except gstfused.Error as error:
    print(error)
"""


def test_from_a_sample_of_pygobject(backend):
    media.require_pygobject()
    memory, device = ("(memory:CUDAMemory)", "cuda:0") if backend == "cuda" else ("", "cpu")
    assert media.run(media.PYTHON, "-c", FROM_SAMPLE.format(backend, memory)).splitlines() == [
        f"{device} (1, 3, 16, 16) [1.0, 0.0, 0.0]",
        "7 [4.0, 3.0] 1.0",
        "this is no tensor that fusedconvert makes: video/x-raw",
    ]


def test_only_a_sample_is_taken_for_one():
    with pytest.raises(gstfused.Error, match="not int"):
        Batch.from_sample(8)
