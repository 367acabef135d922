"""gstfused.Transform."""

from concurrent.futures import ThreadPoolExecutor

import gstfused
import media
import numpy as np
import pytest
from clips import CODES, SMALL, noise, refused, write_frames
from gstfused import Transform
from pytest import importorskip

BORDER = [16, 32, 48]
CUT = "fusedcropresize roi-type=* width=8 height=8 method=nearest border-color=0xff102030"
PICTURE = noise(60, 80, 3)


def random_boxes(count, seed=1):
    """Of the slot's size, so that a slot is a plain part of the picture."""
    corners = np.random.default_rng(seed).integers((73, 53), size=(count, 2))
    return np.hstack([corners, corners + 8])


def parts(boxes, picture=PICTURE):
    return np.array([picture[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes]).reshape(-1, 8, 8, 3)


def test_a_slot_for_each_box_however_many(backend):
    cut = Transform(f"{CUT} ! {CODES}", backend)
    for count in 0, 1, 4, 5, 50, 3, 1024, 2500, 0:
        boxes = random_boxes(count, seed=count)
        batch = cut(PICTURE, boxes)
        assert len(batch) == count and batch.device == cut.device
        assert np.array_equal(batch.numpy(), parts(boxes))
        assert [slot.region_id for slot in batch.slots] == list(range(count))
        assert [slot.to_source([0, 0, 8, 8]).tolist() for slot in batch.slots] == boxes.tolist()


def test_boxes_are_split_by_the_chains_largest_picture(backend):
    """Here that is 2048x2048, which is never stored."""
    wide = "fusedcropresize fit=center width=2048 height=2048"
    back = "fusedcropresize left=1020 right=1020 top=1020 bottom=1020"
    boxes = random_boxes(300)
    batch = Transform(f"{CUT} ! {wide} ! {back} ! {CODES}", backend)(PICTURE, boxes)
    assert np.array_equal(batch.numpy(), parts(boxes))
    assert [slot.region_id for slot in batch.slots] == list(range(300))


def test_resizes_a_box_as_pillow_does(backend):
    image = importorskip("PIL.Image").fromarray(PICTURE)
    cut = Transform(f"fusedcropresize roi-type=face width=20 height=12 ! {CODES}", backend)
    boxes = [(3.4, 5.6, 70.2, 41.7), (-9, -9, 30, 20), (50, 30, 1e9, 1e30)]
    clipped = [(3, 6, 70, 42), (0, 0, 30, 20), (50, 30, 80, 60)]
    want = [np.asarray(image.crop(box).resize((20, 12), 2)) for box in clipped]
    media.expect_close(cut(image, boxes).numpy(), want, 1)


BAD_BOXES = [
    (5, 5, 5, 9),
    (9, 9, 1, 1),
    (80, 0, 90, 9),
    (-9, -9, 0, 0),
    (0, 0, np.nan, 9),
    (-np.inf, 0, np.inf, 9),
    (1e20, 0, 2e20, 9),
]


@pytest.mark.parametrize("layout", ["nhwc", "cnhw"])
def test_a_bad_box_gives_a_slot_of_border(backend, layout):
    cut = Transform(f"{CUT} ! {CODES.replace('nhwc', layout)} ! fusedreduce measures=sum", backend)
    for count, bad_places in (1, [0]), (4, [0, 3]), (7, range(7)), (30, range(1, 29, 4)):
        boxes = random_boxes(count)
        want, given = parts(boxes), boxes.astype(float)
        want[list(bad_places)], given[list(bad_places)] = BORDER, BAD_BOXES[: len(bad_places)]
        batch = cut(PICTURE, given)
        got = batch.numpy() if layout == "nhwc" else batch.numpy().transpose(1, 2, 3, 0)
        assert np.array_equal(got, want)
        for place, slot in enumerate(batch.slots):
            assert slot.region_id == place and slot.valid == (place not in bad_places)
            assert slot.stats == ({"sum": tuple(want[place].sum((0, 1)))} if slot.valid else {})
            assert np.isnan(slot.to_source([1, 1])).all() != slot.valid


def test_a_box_under_a_pixel_is_that_pixel(backend):
    batch = Transform(f"{CUT} ! {CODES}", backend)(PICTURE, [[7.6, 3.1, 7.9, 3.3]])
    assert (batch.numpy() == PICTURE[3, 7]).all()


@pytest.mark.parametrize(
    ("box", "advice"),
    [
        ((10.5, 10, 14.5, 30), "quads"),
        ((0.1, 0.2, 0.6, 0.9), "multiply them by its size"),
        ((10.5, 10.4, 40.6, 30.5), None),
        ((10, 10, 12, 12), None),
    ],
)
def test_rounding_that_shows_is_warned_of_once(caplog, box, advice):
    cut = Transform(f"{CUT} ! {CODES}", "cpu")
    for _ in range(2):
        assert len(cut(PICTURE, [(0, 0, 8, 8), box])) == 2
    assert [advice in text for text in caplog.messages] == ([True] if advice else [])


def test_the_border_is_normalised_too(backend):
    cut = Transform(f"{CUT} ! fusedconvert layout=nhwc mean=<0.5> std=<0.5>", backend)
    got = cut(PICTURE, BAD_BOXES[:1]).numpy()
    media.expect_close(got, np.broadcast_to(np.array(BORDER) / 127.5 - 1, (1, 8, 8, 3)), 1e-5)


def test_cuts_from_the_frames_of_a_reader(backend):
    clips = [noise(3, 60, 80, 3, seed=1), noise(3, 64, 96, 3, seed=2)]
    files = [write_frames(f"{number}.mkv", frames) for number, frames in enumerate(clips)]
    cut, boxes, seen = Transform(f"{CUT} ! {CODES}", backend), random_boxes(6), 0
    for batch in gstfused.Reader(files, SMALL, backend, keep_frames=True):
        for slot in batch.slots:
            frame = clips[slot.source][slot.frame_number]
            assert np.array_equal(cut(slot.frame, boxes).numpy(), parts(boxes, frame))
            seen += 1
    assert seen == 6


def test_a_decoders_padding_is_not_part_of_the_frame(backend):
    """JPEG's planes are rounded up to whole blocks."""
    importorskip("PIL.Image").fromarray(noise(37, 53, 3)).save("a.jpg")
    (batch,) = gstfused.Reader("a.jpg", CODES, backend, keep_frames=True)
    cut = Transform(f"fusedcropresize roi-type=* width=53 height=37 ! {CODES}", backend)
    media.expect_close(cut(batch.slots[0].frame, [[0, 0, 99, 99]]).numpy(), batch.numpy(), 1)


def test_takes_arrays_however_they_lie(backend):
    same = Transform(CODES, backend)
    frozen = PICTURE.copy()
    frozen.flags.writeable = False
    planes = np.ascontiguousarray(PICTURE.transpose(2, 0, 1)).transpose(1, 2, 0)
    for array in PICTURE[:1, :1], PICTURE[5:, 3:40], PICTURE[::-1, ::2, ::-1], planes, frozen:
        assert np.array_equal(same(array).numpy(), array[None])


def test_a_result_stays_when_its_array_changes(backend):
    array = PICTURE.copy()
    batch = Transform(CODES, backend)(array)
    array[:] = 0
    assert np.array_equal(batch.numpy()[0], PICTURE)


def test_regions_of_the_chain_need_no_boxes(backend):
    chain = f"fusedcropresize regions=<<0,0,8,8>,<9,2,8,8>> width=8 height=8 ! {CODES}"
    got = Transform(chain, backend)(PICTURE).numpy()
    assert np.array_equal(got, parts([(0, 0, 8, 8), (9, 2, 17, 10)]))


def test_a_later_element_with_a_roi_type_gets_the_boxes_too(backend):
    boxes = random_boxes(3)
    batch = Transform(f"{CUT} batch-size=4 ! {CUT} batch-size=4 ! {CODES}", backend)(PICTURE, boxes)
    assert np.array_equal(batch.numpy(), parts(boxes))


@pytest.mark.parametrize("cutter", ["fusedcropresize", "fusedwarp"])
@pytest.mark.parametrize(
    ("before", "after"), [("", ""), ("fusedcropresize left=4 top=2 !", ""), ("", "! identity")]
)
def test_boxes_are_cut_and_filtered_wherever_the_element_stands(cutter, before, after):
    settings = "roi-type=* roi-min-size=8 width=8 height=8 border-color=0xff102030"
    boxes = [(10, 10, 18, 18), (20, 20, 27, 28), (9, 9, 1, 1), (40, 30, 48, 38)]
    batch = Transform(f"{before} {cutter} {settings} {after} ! {CODES}", "cpu")(PICTURE, boxes)
    assert [slot.valid for slot in batch.slots] == [True, False, False, True]
    assert np.array_equal(batch.numpy()[::3], parts(boxes[::3]))
    assert batch.slots[3].to_source([0, 0, 8, 8]).tolist() == [40, 30, 48, 38]


def test_threads_can_share_one(backend):
    cut = Transform(f"{CUT} ! {CODES}", backend)

    def is_right(seed):
        boxes = random_boxes(seed % 7, seed)
        return np.array_equal(cut(PICTURE, boxes).numpy(), parts(boxes))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(100)))


def test_bad_input_is_named_and_does_no_harm():
    cut = Transform(f"{CUT} left=10 ! {CODES}", "cpu")
    for arguments, reason in [
        ((None, []), "not NoneType"),
        (("a.png", []), "no path; .* Reader"),
        ((PICTURE[..., 0], []), r"shape \(60, 80\)"),
        ((PICTURE / 255, []), "float64"),
        ((PICTURE[:0], []), "80x0"),
        ((np.zeros((1, 16385, 3), np.uint8), []), "16384"),
        ((PICTURE, [[1, 2, 3, 4, 0.9]]), "N x 4"),
        ((PICTURE, [[1, 2, 3, 4], [1]]), "numbers"),
        ((PICTURE,), "needs boxes"),
        ((PICTURE[:, :9], [[0, 0, 5, 5]]), "left=10"),
    ]:
        with refused(reason):
            cut(*arguments)
        assert np.array_equal(cut(PICTURE, [(20, 0, 28, 8)]).numpy(), parts([(20, 0, 28, 8)]))


def test_chains_that_cannot_answer_are_named():
    with refused("gives no tensor"):
        Transform("fusedcropresize", "cpu")
    with refused("roi-type"):
        Transform(SMALL, "cpu")(PICTURE, [[0, 0, 5, 5]])
    for chain in f"{SMALL} ! queue", f"fusedclip frames=2 ! {CODES}":
        with refused("holds the frame back"):
            Transform(chain, "cpu")(PICTURE)


def test_a_box_that_sticks_out_grows_about_its_own_centre(backend):
    cut = Transform(f"{CUT} fit=expand outside=border ! {CODES}", backend)
    batch = cut(PICTURE, [(22, 10, 26, 18), (-3, 12, 5, 16)])
    assert np.array_equal(batch.numpy()[0], PICTURE[10:18, 20:28])
    assert np.array_equal(batch.numpy()[1, :, 3:], PICTURE[10:18, :5])
    assert (batch.numpy()[1, :, :3] == BORDER).all()


WARP = "fusedwarp roi-type=* width=8 height=8 border-color=0xff102030"
TEMPLATE = "template=<<1,2>,<6,2>,<3,6>>"


def test_a_slot_for_each_quad(backend):
    cut, boxes = Transform(f"{WARP} ! {CODES}", backend), random_boxes(70)
    quads = boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]].astype(float)
    assert np.array_equal(cut(PICTURE, quads=quads).numpy(), parts(boxes))
    assert np.array_equal(cut(PICTURE, boxes[:3]).numpy(), parts(boxes[:3]))
    turned = cut(PICTURE, quads=np.roll(quads[:3], 1, 1).reshape(3, 8))
    assert np.array_equal(turned.numpy(), np.rot90(parts(boxes[:3]), -1, (1, 2)))
    assert cut(PICTURE, quads=[]).shape == (0, 8, 8, 3)


def test_a_bad_quad_gives_border_and_a_good_one_maps_back(backend):
    good = [[10, 5], [70, 12], [60, 55], [20, 40]]
    crossed, vague = [good[i] for i in (0, 2, 1, 3)], [[np.nan, 0], *good[1:]]
    batch = Transform(f"{WARP} ! {CODES}", backend)(PICTURE, quads=[crossed, good, vague])
    assert [slot.valid for slot in batch.slots] == [False, True, False]
    assert (batch.numpy()[[0, 2]] == BORDER).all()
    media.expect_close(batch.slots[1].to_source([[0, 0], [8, 0], [8, 8], [0, 8]]), good, 1e-9)
    media.expect_close(batch.slots[1].to_source([0, 0, 8, 8]), [10, 5, 70, 55], 1e-9)


def test_landmarks_are_fitted_to_the_template(backend):
    cut, boxes = Transform(f"{WARP} {TEMPLATE} ! {CODES}", backend), random_boxes(5)
    points = np.array([[1, 2], [6, 2], [3, 6]]) + 0.5
    assert np.array_equal(cut(PICTURE, landmarks=boxes[:, None, :2] + points).numpy(), parts(boxes))
    face = np.array([[30, 20], [45, 26], [33, 37.5]])
    similarity = importorskip("skimage.transform").SimilarityTransform()
    similarity.estimate(face, points)
    (slot,) = cut(PICTURE, landmarks=face).slots
    media.expect_close(slot.to_source(points), similarity.inverse(points), 1e-9)
    assert len(cut(PICTURE, landmarks=np.zeros((0, 3, 2)))) == 0


def test_bad_quads_and_landmarks_are_named():
    quad, face = [[0, 0], [9, 0], [9, 9], [0, 9]], [[1, 1], [5, 1], [3, 4]]
    for chain, arguments, reason in [
        (CUT, {"quads": [quad]}, "fusedwarp"),
        (WARP, {"quads": [face]}, "N x 4 x 2"),
        (WARP, {"quads": [quad], "boxes": [[0, 0, 5, 5]]}, "only one"),
        (WARP, {"landmarks": [face]}, "template, which is not set; give it the 3 points"),
        (f"{WARP} {TEMPLATE}", {"landmarks": [quad]}, "4 landmarks .* 3 points"),
        (f"{WARP} {TEMPLATE}", {"landmarks": [[1, 1, 5, 1, 3, 4]]}, "N x K x 2"),
    ]:
        with refused(reason):
            Transform(f"{chain} ! {CODES}", "cpu")(PICTURE, **arguments)


def test_three_channels_that_are_not_rgb_are_refused():
    with refused("mode YCbCr"):
        Transform("fusedconvert", "cpu")(importorskip("PIL.Image").new("YCbCr", (4, 4)))
