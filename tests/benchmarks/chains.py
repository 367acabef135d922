"""Chains that fusing may slow down: seeded random ones, and those that are known to."""

import cmath
import random
from dataclasses import dataclass

from workloads import HD, UHD, Workload, listed

SIZES = [(320, 240), (640, 480), (1280, 720), HD, HD, UHD]
METHODS = ["bilinear"] * 4 + ["bicubic", "lanczos", "area", "nearest-neighbour"]
DIRECTIONS = ["90r", "180", "90l", "horiz", "vert"]
# Of all slots of one step. It keeps `fuse=false` quick, and under a buffer's limit.
MOST_PIXELS = 10**7
TENSOR = "other/tensors{memory},types=float32"


@dataclass(frozen=True)
class Chain:
    """Steps are elements and caps, with {memory} for the kind. Cameras all have the same steps."""

    name: str
    source: Workload
    steps: tuple
    cameras: int = 1
    after_batch: tuple = ()

    def text(self, steps, memory, settings):
        steps = (f"{step} {settings}" if step.startswith("fused") else step for step in steps)
        return " ! ".join(step.strip() for step in steps).format(memory=memory)

    def line(self, source, memory, settings):
        """From `source` on, without the sink."""
        each = f"{source} ! {self.text(self.steps, memory, settings)}"
        if self.cameras == 1:
            return each
        batch = ("fusedbatch name=b", *self.after_batch)
        return f"{each} ! b. " * self.cameras + self.text(batch, memory, settings)


def frames(size, format="NV12"):
    return Workload("input", size, format)


def resize(width, height, settings=""):
    return f"fusedcropresize width={width} height={height} {settings}"


def regions(draw, count, frame, box, slot):
    boxes = (
        (draw.randint(0, frame[0] - box[0]), draw.randint(0, frame[1] - box[1]), *box)
        for _ in range(count)
    )
    return resize(*slot, f"regions=<{','.join(f'<{listed(box)}>' for box in boxes)}>")


def quads(draw, count, frame, box, slot):
    """Boxes that are turned about their centres, and may reach past the frame."""

    def corners():
        centre = complex(*(draw.uniform(b / 2, f - b / 2) for b, f in zip(box, frame, strict=True)))
        turn = cmath.rect(1, draw.uniform(-1, 1) * cmath.pi / 4)
        for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1)):
            corner = centre + turn * complex(x * box[0], y * box[1]) / 2
            yield from (round(corner.real, 1), round(corner.imag, 1))

    every = ",".join(f"<{listed(corners())}>" for _ in range(count))
    return f"fusedwarp width={slot[0]} height={slot[1]} quads=<{every}>"


class Builder:
    """Sides are even, so that `fuse=false` can store every step."""

    def __init__(self, draw, size, cameras):
        self.draw, self.size, self.cameras, self.slots = draw, size, cameras, 1

    def new_size(self, slots=1):
        """From a sixteenth to twice the side, evenly in the ratio's logarithm."""
        ratio = 2 ** self.draw.uniform(-4, 1)
        size = [side * ratio * 2 ** self.draw.uniform(-0.4, 0.4) for side in self.size]
        excess = size[0] * size[1] * slots * self.slots * self.cameras / MOST_PIXELS
        return tuple(max(8, int(side / max(1, excess**0.5)) // 2 * 2) for side in size)

    def resize(self):
        self.size = self.new_size()
        fit = self.draw.choice(["stretch", "stretch", "contain", "cover"])
        antialias = self.draw.choice(["true", "true", "false"])
        return resize(
            *self.size, f"fit={fit} method={self.draw.choice(METHODS)} antialias={antialias}"
        )

    def crop(self):
        left, top = (self.draw.randint(0, side // 8) * 2 for side in self.size)
        self.size = self.size[0] - left, self.size[1] - top
        return f"fusedcropresize left={left} top={top}"

    def turn(self):
        direction = self.draw.choice(DIRECTIONS)
        self.size = self.size[::-1] if direction.startswith("90") else self.size
        return f"fusedcropresize video-direction={direction}"

    def boxes(self, element=regions):
        if self.slots > 1 or self.cameras > 1:
            return self.resize()
        count, frame = self.draw.choice([2, 8, 32, 128, 256]), self.size
        box = self.size = tuple(max(2, int(side * self.draw.uniform(0.05, 0.6))) for side in frame)
        self.size, self.slots = self.new_size(count), count
        return element(self.draw, count, frame, box, self.size)

    def warp(self):
        kind = self.draw.choice(["angle", "lens", "quads"])
        method = self.draw.choice(["bilinear", "bilinear", "bicubic", "nearest-neighbour"])
        antialias = self.draw.choice(["false", "false", "true"])
        width, height = self.size
        if kind == "quads":
            text = self.boxes(quads).partition(" method=")[0]  # a batch gets a resize instead
        elif kind == "angle":
            text = f"fusedwarp angle={self.draw.uniform(-180, 180):.1f}"
        else:
            camera = listed((width, width, width / 2, height / 2))
            text = f"fusedwarp camera-matrix=<{camera}> distortion=<-0.2,0.05>"
        return f"{text} method={method} antialias={antialias}"

    def filter(self):
        sigma = f"sigma={2 ** self.draw.uniform(-1, 3):.2f}"
        kinds = [f"gaussian {sigma}", f"unsharp {sigma}", f"box radius={self.draw.randint(1, 8)}"]
        return f"fusedfilter filter={self.draw.choice([*kinds, 'sobel'])}"

    def convert(self):
        format = self.draw.choice(["RGBA", "RGB", "NV12", "I420", "GRAY8"])
        return f"fusedconvert ! video/x-raw{{memory}},format={format}"

    def measure(self):
        measures = self.draw.choice(["mean+stddev", "histogram", "sharpness", "brightness+motion"])
        return f"fusedreduce post-messages=false measures={measures}"

    def steps(self, least, most):
        kinds = [self.resize] * 3 + [self.filter] * 2
        kinds += [self.crop, self.turn, self.boxes, self.warp, self.convert, self.measure]
        texts = [self.draw.choice(kinds)() for _ in range(self.draw.randint(least, most))]
        return tuple(step for text in texts for step in text.split(" ! "))

    def ending(self):
        return "fusedconvert", self.draw.choice([TENSOR, "video/x-raw{memory},format=RGBA"])


def random_chain(seed, number, divisor=1):
    """It does not depend on how many are drawn. One in five is a batch of cameras."""
    draw = random.Random(f"{seed} {number}")
    cameras = draw.choice([2, 4, 8]) if draw.random() < 0.2 else 1
    source = frames(
        draw.choice(SIZES[: -1 if cameras > 1 else None]), draw.choice(["NV12", "I420"])
    )
    source = source.shrunk(divisor)
    builder, name = Builder(draw, source.size, cameras), f"{seed}:{number}"
    if cameras == 1:
        return Chain(name, source, builder.steps(1, 5) + builder.ending())
    steps = (*builder.steps(0, 2), builder.resize())
    return Chain(name, source, steps, cameras, builder.steps(0, 2) + builder.ending())


def known_chains():
    draw, small, gaussian = random.Random(1), (640, 360), "fusedfilter filter=gaussian sigma={}"
    pyramid = [(960, 540), (240, 135), (60, 34)]
    named = {
        **{
            f"resize, then {count} boxes": (
                UHD,
                resize(*small),
                regions(draw, count, small, (300, 200), (64, 64)),
            )
            for count in (64, 256)
        },
        "blur, then 256 boxes": (
            HD,
            gaussian.format(3),
            regions(draw, 256, HD, (800, 600), (64, 64)),
        ),
        "4K to 2x2 to 4K": (UHD, resize(2, 2, "method=bicubic"), resize(*UHD, "method=bicubic")),
        "four reductions": (
            UHD,
            *(resize(*size) for size in pyramid),
            resize(15, 8, "method=lanczos"),
        ),
        "20 resizes": ((1280, 720), *[resize(1000, 600), resize(1280, 720)] * 10),
        "small blur, enlarged and turned": (
            UHD,
            resize(160, 90),
            gaussian.format(8),
            resize(2160, 3840, "video-direction=90r"),
        ),
        **{
            f"{count} unsharp": ((320, 240), *["fusedfilter filter=unsharp"] * count)
            for count in (16, 20, 24)
        },
    }
    return [Chain(name, frames(size), tuple(steps)) for name, (size, *steps) in named.items()]


def growing_chains():
    kinds = {
        "measures with crops between": (
            (2, 8),
            ("fusedreduce post-messages=false", "fusedcropresize left=2"),
        ),
        "unsharp": ((5, 20), ("fusedfilter filter=unsharp",)),
        "pairs of resizes": ((5, 50), (resize(1000, 600), resize(1280, 720))),
    }
    return [
        Chain(f"{count} {name}", frames((1280, 720)), steps * count)
        for name, (counts, steps) in kinds.items()
        for count in counts
    ]
