"""gstfused.Reader on files."""

import os
import shutil
import struct
import threading
from pathlib import Path

import gstfused
import media
import numpy as np
import pytest
from clips import (
    CODES,
    SMALL,
    levels_of,
    noise,
    pattern,
    refused,
    wait_until,
    write_frames,
    write_levels,
)
from gstfused import Launch, Reader


def test_gives_every_frame_of_every_file(backend):
    files = [write_levels("a.mkv", [10, 11, 12]), write_levels("b.mkv", [50, 51], 64, 48)]
    events = []
    with Reader(files, SMALL, backend, on_event=lambda *event: events.append(event)) as reader:
        batches = list(reader)
        assert reader.device.startswith(backend) and list(reader) == []
    assert [levels_of(batch) for batch in batches] == [{0: 10, 1: 50}, {0: 11, 1: 51}, {0: 12}]
    assert [batch.shape for batch in batches] == [(2, 16, 16, 3)] * 2 + [(1, 16, 16, 3)]
    assert [len(batch) for batch in batches] == [2, 2, 1]
    first, second = batches[1].slots
    assert (first.frame_number, first.time, first.source_size) == (1, 0.1, (32, 24))
    assert (second.source_size, second.region_id) == ((64, 48), None)
    with refused("keep_frames"):
        print(second.frame)
    for source in 0, 1:
        assert [state for id, state in events if id == source] == ["started", "ended"]


def test_pixels_are_the_files(backend):
    frames = noise(3, 9, 20, 3)
    chain = "fusedconvert mean=<0.5> std=<0.25>"
    got = np.concatenate([b.numpy() for b in Reader(write_frames("a.mkv", frames), chain, backend)])
    assert got.dtype == np.float32
    media.expect_close(got, (frames.transpose(0, 3, 1, 2) / 255 - 0.5) / 0.25, 1e-5)


def test_more_files_than_slots(backend):
    files = [write_levels(f"{level}.mkv", [level]) for level in range(3)]
    batches = list(Reader(files, SMALL, backend, batch_size=2))
    assert [levels_of(batch) for batch in batches] == [{0: 0, 1: 1}, {2: 2}]
    padded = batches[1].padded()
    assert padded.shape == (2, 16, 16, 3) and [slot.valid for slot in padded.slots] == [True, False]
    assert padded.numpy()[:, 0, 0, 0].tolist() == [2, 0]


def test_maps_back_to_the_source(backend):
    """200x100 less 40 columns becomes 80x50, in rows 15 to 64."""
    chain = f"fusedcropresize left=40 width=80 height=80 fit=contain ! {CODES}"
    ((slot,),) = [b.slots for b in Reader(write_levels("a.mkv", [1], 200, 100), chain, backend)]
    assert slot.picture == (0, 15, 80, 65)
    assert slot.to_source([[0, 15], [80, 65]]).tolist() == [[40, 0], [200, 100]]
    assert slot.to_source(np.array([[10, 20, 30, 70]], np.int16)).tolist() == [[60, 10, 100, 110]]
    assert slot.to_source((1, 16)).tolist() == [42, 2]
    assert slot.to_source(np.empty((0, 4))).shape == (0, 4) and slot.to_source([]).size == 0
    with refused("N x 2"):
        slot.to_source([[1, 2, 3]])
    with refused("numbers"):
        slot.to_source([["a", "b"]])


@pytest.mark.parametrize("name", ["", "name=same"])
def test_each_slot_has_its_own_statistics(backend, name):
    files = [write_levels(f"{level}.mkv", [level] * count) for level, count in [(10, 1), (70, 2)]]
    chain = f"fusedreduce measures=brightness ! {SMALL} ! fusedreduce {name} measures=max+histogram"
    stats = [[slot.stats for slot in batch.slots] for batch in Reader(files, chain, backend)]
    assert [[each["max"] for each in row] for row in stats] == [[(10,) * 3, (70,) * 3], [(70,) * 3]]
    assert [each["brightness"] for each in stats[0]] == pytest.approx(
        [10 / 255, 70 / 255], abs=1e-4
    )
    histogram = stats[0][1]["histogram"]
    assert histogram.shape == (3, 256) and histogram[:, 70].tolist() == [256] * 3


@pytest.mark.parametrize("batch_size", [0, 3, 4])
def test_regions_keep_their_statistics(backend, batch_size):
    halves = np.repeat([[10, 20], [30, 40]], 8, 1).reshape(2, 1, 1, 16, 1) * np.ones((8, 1, 3))
    files = [write_frames(f"{number}.mkv", frames) for number, frames in enumerate(halves)]
    chain = (
        "fusedreduce measures=min ! fusedcropresize regions=<<0,0,8,8>,<8,0,8,8>> width=4 height=4"
        f" ! {CODES} ! fusedreduce measures=max"
    )
    slots = [slot for batch in Reader(files, chain, backend, batch_size) for slot in batch.slots]
    got = [(s.source, s.region_id, s.stats["min"][0], s.stats["max"][0]) for s in slots]
    assert got == [(0, 0, 10, 10), (0, 1, 10, 20), (1, 0, 30, 30), (1, 1, 30, 40)]


def test_a_turned_video_joins_an_upright_one(backend):
    frames = noise(2, 16, 24, 3)
    media.launch(
        f"filesrc location={write_frames('a.mkv', frames)} ! matroskademux ! pngenc ! qtmux"
        " ! filesink location=a.mov"
    )
    # The track's matrix, from the identity to a quarter turn clockwise.
    head, mark, rest = Path("a.mov").read_bytes().partition(b"tkhd")
    identity, turn = (
        struct.pack(">5i", *(v << 16 for v in m)) for m in ((1, 0, 0, 0, 1), (0, 1, 0, -1, 0))
    )
    Path("a.mov").write_bytes(head + mark + rest.replace(identity, turn, 1))
    upright = np.rot90(frames, -1, (1, 2))
    write_frames("b.mkv", upright)
    for chain in CODES, f"fusedcropresize video-direction=auto ! {CODES}":
        for sources in [["a.mov", "b.mkv"], ["b.mkv", "a.mov"]] * 10:
            got = np.stack([batch.numpy() for batch in Reader(sources, chain, backend)], 1)
            assert np.array_equal(got, [upright, upright])


def test_fused_elements_in_a_launch_are_part_of_the_source(backend):
    frames = noise(1, 8, 12, 3)
    text = (
        f"filesrc location={write_frames('a.mkv', frames)} ! matroskademux ! fusedcropresize top=3"
    )
    for ending in "", " ! queue":
        (batch,) = Reader(Launch(text + ending), SMALL, backend, keep_frames=True)
        assert batch.slots[0].to_source([16, 16]).tolist() == [12, 5]
        assert np.array_equal(batch.slots[0].frame.numpy(), frames[0, 3:])


def test_a_launch_may_end_in_encoded_video(backend):
    source = Launch("videotestsrc num-buffers=2 pattern=white ! video/x-raw,format=RGB ! pngenc")
    assert [levels_of(batch) for batch in Reader(source, SMALL, backend)] == [{0: 255}] * 2


def test_sound_is_left_alone():
    media.launch(
        "matroskamux name=m ! filesink location=a.mkv audiotestsrc num-buffers=200 ! m."
        " videotestsrc num-buffers=5 pattern=white ! video/x-raw,format=RGB ! m."
    )
    assert [levels_of(batch) for batch in Reader("a.mkv", SMALL, "cpu")] == [{0: 255}] * 5


NAMES = ["a b", 'it\'s "x"', "a ! fakesink", "#1 %20 100%", "видео 動画", "a\\b?c=d&e", "-x", "c:d"]


@pytest.mark.parametrize("name", [*NAMES, "new\nline", os.fsdecode(b"caf\xe9")], ids=ascii)
def test_a_path_is_only_a_path(name):
    path = write_levels(name, [7])
    for source in name, path, path.absolute(), path.absolute().as_uri(), os.fsencode(name):
        assert [levels_of(batch) for batch in Reader(source, SMALL, "cpu")] == [{0: 7}]


def test_a_path_may_start_at_home(monkeypatch):
    monkeypatch.setenv("HOME", str(write_levels("a.mkv", [7]).absolute().parent))
    assert len(list(Reader("~/a.mkv", SMALL, "cpu"))) == 1


def test_files_can_be_added_one_after_another(backend):
    """More than fusedbatch has pads."""
    count = 1100 if backend == "cpu" else 20
    with Reader([], SMALL, backend, batch_size=1) as reader:
        for number in range(count):
            level = number % 256
            id = reader.add(
                pattern(f"num-buffers=1 pattern=solid-color foreground-color={level << 16}")
            )
            assert [levels_of(batch) for batch in reader] == [{id: level}] and id == number


def test_on_event_can_add_the_next_file():
    files = [write_levels(f"{level}.mkv", [level]) for level in range(30)]

    def add_next(source, state):
        if state == "ended" and files:
            reader.add(files.pop(0))

    with Reader([], SMALL, "cpu", on_event=add_next) as reader:
        add_next(None, "ended")
        assert [levels_of(batch) for batch in reader] == [{level: level} for level in range(30)]


def test_sources_come_and_go_from_other_threads(backend):
    def churn():
        for _ in range(15):
            reader.remove(reader.add(pattern("pattern=black")))

    with Reader(pattern("pattern=white"), SMALL, backend, batch_size=4) as reader:
        threads = [threading.Thread(target=churn) for _ in range(3)]
        for thread in threads:
            thread.start()
        numbers = []
        while any(thread.is_alive() for thread in threads):
            batch = next(reader)
            assert all(level == 255 * (id == 0) for id, level in levels_of(batch).items())
            numbers += [slot.frame_number for slot in batch.slots if slot.source == 0]
        assert numbers == list(range(len(numbers))) and reader.add(pattern()) == 46


def test_removing_the_last_source_that_goes_on_ends_the_loop():
    events = []
    sources = [write_levels("a.mkv", [1]), pattern()]
    with Reader(sources, SMALL, "cpu", on_event=lambda *event: events.append(event)) as reader:
        for number, _ in enumerate(reader):
            if number == 3:
                reader.remove(1)
            assert number < 10
        with refused("no source 1"):
            reader.remove(1)
    with refused("closed"):
        reader.add(pattern())


def test_a_file_that_fails_later_raises_and_the_others_go_on(backend):
    failing = Launch("videotestsrc ! video/x-raw,width=32,height=24 ! identity error-after=20")
    numbers = []
    with Reader([pattern("num-buffers=40"), failing], SMALL, backend) as reader:
        with pytest.raises(gstfused.Error, match="error-after=20.*Failed after iterations"):
            numbers.extend(batch.slots[0].frame_number for batch in reader)
        numbers.extend(batch.slots[0].frame_number for batch in reader)
    assert numbers == list(range(40))


@pytest.mark.parametrize("last_state", ["started", "ended"])
def test_a_bad_file_that_is_added_leaves_the_reader_as_it_was(last_state):
    """The good file may have ended while its last batch is still on its way."""
    Path("notes.mp4").write_text("no video at all\n" * 9)
    good, states = write_levels("a.mkv", [1, 2]), []
    with Reader(good, SMALL, "cpu", on_event=lambda _, state: states.append(state)) as reader:
        wait_until(lambda: last_state in states)
        for expected in [{0: 1}, {0: 2}], []:
            with refused("notes.mp4"):
                reader.add("notes.mp4")
            assert [levels_of(batch) for batch in reader] == expected


def test_no_error_is_lost_while_a_file_opens():
    """A demuxer's thread may fail while decodebin is still starting it."""
    media.launch("videotestsrc num-buffers=1 ! jpegenc ! qtmux ! filesink location=a.mp4")
    Path("cut.mp4").write_bytes(Path("a.mp4").read_bytes().partition(b"moov")[0][:-4])
    Path("notes.mp4").write_text("no video at all\n" * 9)
    with Reader([], SMALL, "cpu", batch_size=1) as reader:
        for name in ["cut.mp4", "notes.mp4"] * 150:
            with refused(name):
                reader.add(name)


def test_more_sources_than_can_be_open_are_refused():
    program = (
        "import gstfused, resource; resource.setrlimit(resource.RLIMIT_NOFILE, (400, 400))\n"
        "for count in 28, 100:\n"
        f"  print(len(next(gstfused.Reader(['a.mkv'] * count, {SMALL!r}, 'cpu'))))"
    )
    write_levels("a.mkv", [1, 2])
    done = media.attempt(media.PYTHON, "-c", program)
    assert done.stdout == "28\n" and "limit is 400; raise it with `ulimit -n`" in done.stderr


def test_bad_sources_are_named():
    media.launch("audiotestsrc num-buffers=9 ! wavenc ! filesink location=sound.wav")
    media.launch("audiotestsrc num-buffers=9 ! matroskamux ! filesink location=sound.mkv")
    Path("empty.mp4").touch()
    Path("folder").mkdir()
    os.mkfifo("pipe")
    good = write_levels("good.mkv", [1])
    for source, reason in [
        ("missing.mp4", "missing.mp4: No such file"),
        (Path("missing.mp4").absolute().as_uri(), "missing.mp4.*not found"),
        ("", "No such file"),
        ("a\0b", "null"),
        ("sound.wav", "sound.wav: it has no video"),
        ("sound.mkv", "sound.mkv: it has no video"),
        ("empty.mp4", "empty.mp4: .*no data"),
        ("folder", "folder: it is a folder"),
        ("pipe", "pipe: it is no ordinary file"),
        ("nosuchscheme://x", "reads nosuchscheme:"),
        (Launch("nosuchsrc"), 'no element "nosuchsrc"'),
        (Launch("audiotestsrc"), "it has no video"),
        (0, "not int"),
    ]:
        for sources in source, [good, source]:
            with refused(reason):
                Reader(sources, SMALL, "cpu")


def test_a_missing_decoder_is_named():
    media.launch("videotestsrc num-buffers=1 ! jpegenc ! qtmux ! filesink location=a.mp4")
    ranks = ",".join(f"{name}:0" for name in ["jpegdec", "avdec_mjpeg", "nvjpegdec"])
    program = f"import gstfused; gstfused.Reader('a.mp4', {SMALL!r}, 'cpu')"
    done = media.attempt(media.PYTHON, "-c", program, GST_PLUGIN_FEATURE_RANK=ranks)
    assert "Error: a.mp4: no GStreamer plugin here decodes image/jpeg" in done.stderr


@pytest.mark.parametrize(
    ("chain", "reason"),
    [
        ("", "does not parse"),
        ("fusedconvert ! ! fusedreduce", "does not parse"),
        ("fusedconverter", 'no element "fusedconverter"'),
        ("fusedconvert colour=red", 'no property "colour"'),
        ("fusedcropresize width=-4 ! fusedconvert", '"-4".*width'),
        ("fusedconvert mean='<0.5>'", "shell's quotes"),
        ("fusedconvert std=<0>", "std holds a 0"),
        ("fusedconvert ! fakesink", "leave out the sink: could not link fakesink"),
        ("fusedconvert ! other/tensors,types=float64", "types of float32, .*float64"),
        ("fusedreduce measures=mean,motion ! fusedconvert", r"join measures with \+"),
        ("fusedcropresize width=8 fusedconvert", "lacks a ! after fusedcropresize"),
        ("fusedconvert mean=[0.5,0.5,0.5]", "write a list as <0.5>"),
        ("fusedconvert std=<0.5, 0.5, 0.5>", "no spaces"),
        (None, "launch text, not NoneType"),
        ("fusedcropresize width=8 height=8", "gives no tensor"),
        ("fusedconvert ! video/x-raw", "gives no tensor"),
        ("fusedcropresize left=99 ! fusedconvert", "left=99"),
    ],
)
def test_bad_chains_are_named(chain, reason):
    with refused(reason):
        Reader(pattern(), chain, "cpu")


@pytest.mark.parametrize("chain", [CODES, f"fusedcropresize short-side=24 ! {CODES}"])
def test_sources_of_different_sizes_are_not_stretched(backend, chain):
    files = [write_levels("a.mkv", [1]), write_levels("b.mkv", [1], 48, 24)]
    with pytest.raises(gstfused.Error, match="b.mkv: .*width.* 48.* a.mkv.* 32"):
        Reader(files, chain, backend)


def test_bad_settings_are_named():
    for settings, reason in [
        ({"device": "gpu"}, "device is 'gpu'"),
        ({"device": "cuda:77"}, "cuda:77 cannot be used"),
        ({"batch_size": -1}, "batch_size"),
        ({"batch_size": 1025}, "1024"),
        ({"on_event": "print"}, "on_event must be a function"),
    ]:
        with refused(reason):
            Reader(pattern(), SMALL, **settings)
    with refused("1025 sources"):
        Reader([pattern()] * 1025, SMALL)
    with refused("2 GiB"):
        next(Reader(pattern(), "fusedcropresize width=999 height=999 ! fusedconvert", "cpu", 999))


def test_the_plugins_warnings_are_logged(caplog):
    chain = f"fusedcropresize width=8 height=8 fit=contain border-color=114 ! {CODES}"
    list(Reader(write_levels("a.mkv", [1]), chain, "cpu"))
    assert "a.mkv: " in caplog.text and "border-color" in caplog.text


def test_plays_a_whole_pipeline(backend):
    frames = noise(4, 6, 8, 3)
    text = (
        f"filesrc location={write_frames('a.mkv', frames)} ! matroskademux ! fusedclip frames=2"
        " ! fusedconvert layout=cnhw ! other/tensors(ANY),types=uint8 ! fusedreduce measures=sum"
    )
    clips = list(gstfused.play(text, backend))
    assert [clip.shape for clip in clips] == [(3, 2, 6, 8)] * 2 and len(clips[0]) == 2
    assert np.array_equal(clips[1].numpy(), frames[2:].transpose(3, 0, 1, 2))
    assert [slot.frame_number for slot in clips[1].slots] == [2, 3]
    assert [slot.stats["sum"] for slot in clips[1].slots] == [
        tuple(f.sum((0, 1))) for f in frames[2:]
    ]


def test_a_bad_pipeline_is_named():
    for text, reason in [
        ("filesrc location=missing ! decodebin ! fusedconvert", "missing"),
        ("videotestsrc ! fusedcropresize", "no tensor"),
        ("videotestsrc ! identity error-after=3 ! fusedconvert", "Failed after"),
    ]:
        with refused(reason):
            list(gstfused.play(text, "cpu"))


def test_the_packages_own_plugin_is_used():
    """With none on GStreamer's path, and with another there."""
    program = (
        f"from gstfused import *; next(Reader(Launch('videotestsrc'), {SMALL!r}, 'cpu'));"
        "print(*{line.split()[-1] for line in open('/proc/self/maps') if 'libgstfused' in line})"
    )
    own = Path(gstfused.__file__).with_name("libgstfused.so")
    Path("others").mkdir()
    others = [
        path
        for path in os.environ["GST_PLUGIN_PATH"].split(":")
        if path != str(media.BUILD_DIR / "gst")
    ]
    for _ in range(2):
        path = ":".join(["others", *others])
        printed = media.run(
            media.PYTHON, "-c", program, GST_PLUGIN_PATH=path, GST_REGISTRY="registry"
        )
        assert printed.split() == [str(own)]
        shutil.copy(own, "others")
