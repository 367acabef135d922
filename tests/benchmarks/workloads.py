"""What is timed, and how each contender is told to do it."""

import dataclasses
import math
from dataclasses import replace

IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
DISTORTION = (-0.3, 0.1, 0.001, -0.001, -0.02)
CUDA = "(memory:CUDAMemory)"
BYTES_A_PIXEL = {
    **{"NV12": 1.5, "I420": 1.5, "P010_10LE": 3, "RGBA": 4, "rggb": 1, "A420": 2.5, "v210": 8 / 3},
    **{"I422_10LE": 4, "I422_10BE": 4, "Y444_12LE": 6, "RGBA64_LE": 8},
}


def listed(numbers):
    return ",".join(map(str, numbers))


@dataclasses.dataclass(frozen=True)
class Workload:
    """Noise in BT.709, limited range, through any of warp, resize, convert, filter and measure."""

    name: str
    size: tuple
    format: str = "NV12"
    hdr: bool = False  # PQ and BT.2020 instead, which the convert maps to SDR
    crop: tuple = None  # x, y, width, height
    boxes: tuple = ()
    aligned: bool = False  # the boxes are tilted faces, and a warp takes the resize's place
    lens: bool = False  # undistorted first
    resized: tuple = None
    letterbox: bool = False
    method: str = "bilinear"  # or "lanczos"
    antialias: bool = True
    target: str = None  # a video format, or "tensor" for NCHW
    type: str = "float32"  # of a tensor; or "float16"
    normalize: bool = False
    filter: str = None
    measure: bool = False
    decoded_caps: str = None  # for frames of a clip, in place of noise
    cameras: int = 1  # in one launch, for kernel times

    @property
    def pixels(self):
        return self.size[0] * self.size[1]

    @property
    def input_bytes(self):
        return round(self.pixels * BYTES_A_PIXEL[self.format])

    @property
    def output_size(self):
        return self.resized or self.size

    @property
    def slots(self):
        return len(self.boxes) or 1

    @property
    def slot_step(self):
        """The reference reads the whole frame for each slot, so it takes eight of a batch."""
        return max(1, (self.slots - 1) // 7)

    @property
    def output_bytes(self):
        tensor = {"float16": 6, "float32": 12}[self.type]
        per_pixel = {None: 0, "RGBP": 3, "RGBA": 4, "tensor": tensor}[self.target]
        return self.output_size[0] * self.output_size[1] * self.slots * per_pixel

    @property
    def crops(self):
        """Clipped to the frame."""
        width, height = self.size
        crops = self.boxes or [self.crop or (0, 0, width, height)]
        return [(x, y, min(w, width - x), min(h, height - y)) for x, y, w, h in crops]

    @property
    def picture(self):
        """Where a crop lands in the output."""
        width, height = self.output_size
        _, _, crop_width, crop_height = self.crops[0]
        rows = round(width * crop_height / crop_width) if self.letterbox else height
        return 0, (height - rows) // 2, width, rows

    @property
    def camera(self):
        """fx, fy, cx and cy."""
        width, height = self.size
        return 0.7 * width, 0.7 * width, 0.51 * width, 0.49 * height

    @property
    def face_maps(self):
        """For each box, the two rows of a similarity from its slot to the frame, as OpenCV counts
        pixels. The tilts are from -0.6 to 0.6 radians."""
        maps, middle = [], (self.resized[0] - 1) / 2
        for number, (x, y, side, _) in enumerate(self.boxes):
            tilt, scale = (number * 7 % 25 - 12) / 20, side / self.resized[0]
            c, s = scale * math.cos(tilt), scale * math.sin(tilt)
            x, y = x + side / 2 - (c - s) * middle, y + side / 2 - (c + s) * middle
            maps.append((c, -s, x, s, c, y))
        return maps

    @property
    def resizes(self):
        return bool(self.resized) and not self.aligned

    @property
    def one_camera(self):
        return replace(self, name=self.name.removesuffix("-x32"), cameras=1)

    def shrunk(self, divisor):
        def side(length):
            return max(8, length // divisor // 8 * 8)

        def rectangle(x, y, width, height):
            return x // divisor // 2 * 2, y // divisor // 2 * 2, side(width), side(height)

        width, height = map(side, self.size)
        return replace(
            self,
            size=(width // 48 * 48 if self.format == "v210" else width, height),  # dense rows
            crop=self.crop and rectangle(*self.crop),
            boxes=tuple(rectangle(*box) for box in self.boxes),
            resized=self.resized and tuple(map(side, self.resized)),
            cameras=min(self.cameras, 3),
        )

    def input_caps(self, memory=""):
        if self.format == "rggb":
            size = "width={},height={}".format(*self.size)
            return f"video/x-bayer{memory},format=rggb,{size},framerate=30/1"
        yuv = f"{'bt2100-pq' if self.hdr else 'bt709'},chroma-site=mpeg2"
        color = "sRGB" if self.format.startswith("RGB") else yuv
        caps = self.decoded_caps or (
            f"video/x-raw,format={self.format},width={self.size[0]},height={self.size[1]},"
            f"colorimetry={color},pixel-aspect-ratio=1/1,framerate=30/1"
        )
        return caps.replace("video/x-raw", "video/x-raw" + memory)

    def margins(self):
        x, y, width, height = self.crop
        right, bottom = self.size[0] - x - width, self.size[1] - y - height
        return f"left={x} top={y} right={right} bottom={bottom}"

    def resize_element(self):
        words = ["fusedcropresize width={} height={}".format(*self.resized)]
        if self.crop:
            words.append(self.margins())
        if self.boxes:
            words.append("regions=<" + ",".join(f"<{listed(box)}>" for box in self.boxes) + ">")
        if self.letterbox:
            words.append("fit=contain")
        if self.method != "bilinear":
            words.append(f"method={self.method}")
        return " ".join([*words, f"antialias={str(self.antialias).lower()}"])

    def face_quads(self):
        last = self.resized[0] - 0.5
        for a, b, x, c, d, y in self.face_maps:
            corners = (-0.5, -0.5), (last, -0.5), (last, last), (-0.5, last)
            yield [
                n for u, v in corners for n in (a * u + b * v + x + 0.5, c * u + d * v + y + 0.5)
            ]

    def warp_element(self):
        if self.lens:
            camera, distortion = listed(self.camera), listed(DISTORTION)
            return f"fusedwarp camera-matrix=<{camera}> distortion=<{distortion}>"
        quads = ",".join(f"<{listed(quad)}>" for quad in self.face_quads())
        return "fusedwarp width={} height={} quads=<{}>".format(*self.resized, quads)

    def warp_settings(self):
        """As the core takes them: from the output, with pixel i covering i to i + 1."""
        if self.lens:
            fx, fy, cx, cy = self.camera
            cx, cy = cx + 0.5, cy + 0.5
            rows = 1 / fx, 0, -cx / fx, 0, 1 / fy, -cy / fy
            return {"maps": listed(rows), "lens": listed((fx, fy, cx, cy, *DISTORTION))}
        rows = [
            (a, b, x + (1 - a - b) / 2, c, d, y + (1 - c - d) / 2)
            for a, b, x, c, d, y in (self.face_maps if self.aligned else [])
        ]
        return {"maps": listed(sum(rows, ())) or None}

    def fused_chain(self, memory="", settings=""):
        """Our elements, each with `settings`."""
        steps = [f"{self.warp_element()} {settings}"] if self.aligned or self.lens else []
        if self.resizes:
            steps.append(f"{self.resize_element()} {settings}")
        if self.target:
            norms = IMAGENET.items() if self.normalize else ()
            words = [f"{name}=<{listed(values)}>" for name, values in norms]
            words += ["tone-map=bt2390"] * self.hdr
            steps.append(" ".join(["fusedconvert", *words, settings]))
            steps.append(
                f"other/tensors{memory},types={self.type}"
                if self.target == "tensor"
                else f"video/x-raw{memory},format={self.target}"
            )
        if self.filter:
            sigma = "sigma=3" if self.filter == "gaussian" else ""
            steps.append(f"fusedfilter filter={self.filter} {sigma} {settings}")
        if self.measure:
            steps.append(f"fusedreduce post-messages=false {settings}")
        return " ! ".join(step.strip() for step in steps)

    @property
    def stock_can(self):
        """Whether stock elements, NPP and libyuv have an 8-bit, aliased equal of this."""
        aliased = not (self.resized and self.antialias)
        return aliased and not (self.boxes or self.lens or self.filter or self.measure)

    def in_eight_bits(self):
        return replace(self, target="RGBP") if self.target == "tensor" else self

    def stock_chain(self, converter, memory=""):
        width, height = self.output_size
        caps = f"video/x-raw{memory},format={self.target},width={width},height={height}"
        crop = f"videocrop {self.margins()} ! " if self.crop else ""
        borders = f"add-borders={str(self.letterbox).lower()}"
        return f"{crop}{converter} {borders} ! {caps},pixel-aspect-ratio=1/1"

    def kernel_settings(self):
        """The keys of a job for the worker's kernel-*.c."""
        windows = [number for crop in self.crops for number in (*crop, *self.picture)]
        return {
            "format": self.format,
            "hdr": self.hdr,
            "width": self.size[0],
            "height": self.size[1],
            "out-width": self.output_size[0],
            "out-height": self.output_size[1],
            **self.warp_settings(),
            "windows": listed(windows) if self.resizes else None,
            "moving": bool(self.boxes),
            "method": self.method,
            "antialias": self.antialias,
            "target": self.target,
            "type": self.type,
            "cameras": self.cameras,
            **{name: listed(values) for name, values in IMAGENET.items() if self.normalize},
            "filter": self.filter,
            "sigma": 3,
            "measure": self.measure or None,
        }


def boxes(count):
    return tuple(
        (37 * k % 1700, 53 * k % 700, 60 + 3 * (k % 50), 120 + 5 * (k % 50)) for k in range(count)
    )


def faces(count):
    """From 60 to 256 pixels a side, inside 1080p."""
    return tuple((37 * k % 1600 + 30, 53 * k % 760 + 30, *[60 + 4 * k] * 2) for k in range(count))


def aliased(workload):
    return replace(workload, name=workload.name + "-aliased", antialias=False)


def with_aliased(workload):
    return [aliased(workload), workload]


# A kernel is timed on dense rows and a pipeline on pitched ones. They run the same code only if
# dense rows start on 16 bytes too.
UHD, HD, TEN_HD = (3840, 2160), (1920, 1080), (6080, 3420)
CONVERT = Workload("convert", UHD, target="RGBA")
THUMBNAIL = replace(CONVERT, name="thumbnail", crop=(320, 180, 3200, 1800), resized=(1280, 720))
DETECT = Workload("detect", HD, resized=(640, 640), letterbox=True, target="tensor")
CROPS = Workload("crops", HD, boxes=boxes(50), resized=(64, 128), target="tensor", normalize=True)
DETECT_MEASURE = replace(DETECT, name="detect-measure", measure=True)
VARIANTS = [
    replace(DETECT, name="detect-float16", resized=(640, 384), type="float16"),
    replace(DETECT, name="detect-lanczos", method="lanczos"),
    replace(DETECT, name="detect-4k", size=UHD),
]

MAIN = [
    CONVERT,
    *with_aliased(THUMBNAIL),
    *with_aliased(DETECT),
    *with_aliased(CROPS),
    Workload("measure", UHD, measure=True),
    DETECT_MEASURE,
    Workload("edges-laplace", HD, target="RGBA", filter="edge-laplace"),
    Workload("edges-gaussian", HD, target="RGBA", filter="gaussian"),
]
# These must keep up with stock's aliased resize, as detect and thumbnail must.
RESIZE_NEIGHBOURS = [
    replace(THUMBNAIL, name="thumbnail-i420", format="I420"),
    replace(THUMBNAIL, name="thumbnail-rgba", format="RGBA"),
    replace(THUMBNAIL, name="thumbnail-odd", crop=(321, 181, 3199, 1799)),
    replace(DETECT, name="detect-i420", format="I420"),
    replace(DETECT, name="detect-rgba", format="RGBA"),
    replace(DETECT, name="detect-odd", crop=(1, 1, 1917, 1079)),
]
NEIGHBOURS = [
    replace(CONVERT, name="convert-i420", format="I420"),
    replace(CONVERT, name="convert-p010", format="P010_10LE"),
    *RESIZE_NEIGHBOURS,
    replace(THUMBNAIL, name="thumbnail-ratio", resized=(1104, 622)),
    replace(DETECT, name="detect-p010", format="P010_10LE"),
    replace(DETECT, name="detect-416", resized=(416, 416)),
    *VARIANTS,
]
WARPS = [
    replace(CROPS, name="faces", boxes=faces(50), aligned=True, resized=(112, 112)),
    replace(DETECT, name="detect-lens", lens=True),
]
OTHER_FORMATS = [
    replace(DETECT, name=f"detect-{name.lower().replace('_', '-')}", format=name)
    for name in ("I422_10LE", "I422_10BE", "v210", "Y444_12LE", "A420", "RGBA64_LE")
]
FORMATS = [
    *OTHER_FORMATS,
    replace(DETECT, name="detect-bayer", format="rggb"),
    replace(DETECT, name="detect-4k-hdr", size=UHD, format="P010_10LE", hdr=True),
]
BATCHES = [
    replace(workload, name=workload.name + "-x32", cameras=32)
    for workload in (DETECT, *VARIANTS, THUMBNAIL, DETECT_MEASURE)
]
# Each with ten times its pixels or boxes.
GROWTH = [
    (
        replace(CONVERT, name="convert-1080p", size=HD),
        replace(CONVERT, name="convert-1080p-x10", size=TEN_HD),
    ),
    (DETECT, replace(DETECT, name="detect-x10", size=TEN_HD)),
    (CROPS, replace(CROPS, name="crops-x10", boxes=boxes(500))),
]
UNALIGNED = replace(DETECT, name="detect-x10-unaligned", size=(6072, 3416))
HOST = replace(DETECT, name="host", target="RGBP")
RATIOS = [
    Workload(
        f"{size[0]}x{size[1]}-to-{width}x{height}-{method}",
        size,
        resized=(width, height),
        method=method,
        target="RGBA",
    )
    for size, results in [
        (UHD, [(1, 1), (15, 8), (40, 24), (120, 68), (3840, 1), (8, 2160)]),
        ((16384, 16384), [(1, 1), (64, 64)]),
        ((4, 4), [UHD]),
    ]
    for width, height in results
    for method in ("bilinear", "lanczos")
]
ALL = {
    w.name: w
    for w in [
        *MAIN,
        *NEIGHBOURS,
        *WARPS,
        *FORMATS,
        *sum(GROWTH, ()),
        UNALIGNED,
        *BATCHES,
        *with_aliased(HOST),
    ]
}
