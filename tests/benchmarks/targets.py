"""The speeds that the project aims at. Times in microseconds are for an H100."""

import dataclasses
import operator

from chains import known_chains
from peer_ffmpeg import ORDERS
from workloads import DETECT, GROWTH, OTHER_FORMATS, RATIOS, RESIZE_NEIGHBOURS, THUMBNAIL, WARPS


@dataclasses.dataclass(frozen=True)
class Target:
    """One row's median, or several combined, against a bound. A row is part/workload/contender."""

    text: str
    rows: tuple
    bound: float
    holds: object = operator.le
    combine: object = operator.truediv

    def judge(self, medians):
        """Returns the figure and whether it meets the bound; None if it was not measured."""
        if not all(row in medians for row in self.rows):
            return None
        values = [medians[row] for row in self.rows]
        figure = self.combine(*values) if len(values) > 1 else values[0]
        return figure, self.holds(figure, self.bound)


def at_most(row, bound, unit="us"):
    return Target(f"{row}, at most {bound} {unit}", (row,), bound)


def within(row, factor, other):
    return Target(f"{row}, at most {factor} times {other}", (row, other), factor)


def faster(row, factor, other):
    return Target(f"{row}, {factor} times as fast as {other}", (other, row), factor, operator.ge)


def adds(row, bound, other):
    return Target(
        f"{row}, at most {bound} us over {other}", (row, other), bound, combine=operator.sub
    )


def near_floor(name, factor):
    return within(f"kernel/{name}/fused", factor, f"kernel/{name}/floor")


def as_nv12_per_byte(workload, factor):
    """Of the bytes that are read and written."""
    share = (workload.input_bytes + workload.output_bytes) / (
        DETECT.input_bytes + DETECT.output_bytes
    )
    row = f"kernel/{workload.name}/fused"
    text = f"{row}, at most {factor} times detect's time per byte"
    return Target(text, (row, "kernel/detect/fused"), factor, combine=lambda a, b: a / b / share)


def beats_stock(name, ours):
    return within(f"pipeline/{ours}/wait=never", 1, f"pipeline/{name}-aliased/stock")


def edge_targets(name, bound):
    row = f"kernel/{name}/fused"
    return [at_most(row, bound), within(row, 1, f"kernel/{name}/fuse=false")]


RESIZE_TARGETS = [
    near_floor("detect-x32", 1.15),
    *(near_floor(f"{name}-x32", 1.25) for name in ("detect-float16", "detect-4k")),
    *(near_floor(f"{name}-x32", 1.45) for name in ("detect-lanczos", "thumbnail")),
    at_most("kernel/detect/fused", 5.3),
    at_most("kernel/thumbnail/fused", 8.5),
    *(beats_stock(w.name, w.name) for w in (DETECT, THUMBNAIL, *RESIZE_NEIGHBOURS)),
    at_most("kernel/detect-aliased/fused", 4.2),
    at_most("kernel/thumbnail-aliased/fused", 7.5),
    *(beats_stock(name, f"{name}-aliased") for name in ("detect", "thumbnail")),
]

CAMERA_TARGETS = [
    *(at_most(f"cameras/32 {kind}/launches", 1, "a batch") for kind in ("cameras", "mixed")),
    within("cameras/32 cameras/fused", 0.8, "cameras/32 cameras/a pipeline each"),
    at_most("cameras/32 cameras/fused", 32 * 4),
    within("cameras/32 mixed/fused", 1.1, "cameras/32 mixed/its groups added up"),
    *(at_most(f"cameras/after the {event}/fused", 1000) for event in ("last frame", "timeout")),
    *(
        within(f"cameras/250 cameras/{column}", 10, f"cameras/25 cameras/{column}")
        for column in ("fused", "resident", "device")
    ),
    Target(
        "cameras/clip of 16/fused, at most one frame and 1.2 copies",
        tuple(f"cameras/clip of 16/{column}" for column in ("fused", "one frame", "a copy")),
        1.2,
        combine=lambda clip, frame, copy: (clip - frame) / copy,
    ),
]

TARGETS = [
    *CAMERA_TARGETS,
    adds("python/Reader/Python", 20, "python/Reader/C"),
    at_most("python/Transform/Python", 60),
    *(at_most(f"cliffs/{chain.name}/ratio", 1.25, "times") for chain in known_chains()),
    *(
        Target(
            f"ratios/{workload.name}/fused, as a share of 5 times its floor or 50 us",
            (f"ratios/{workload.name}/fused", f"ratios/{workload.name}/floor"),
            1,
            combine=lambda fused, floor: fused / max(5 * floor, 50),
        )
        for workload in RATIOS
    ),
    at_most("fusing/worst/ratio", 1.5, "times"),
    at_most("fusing/median/ratio", 0.8, "times"),
    faster("pipeline/convert/wait=never", 2.2, "pipeline/convert/stock"),
    near_floor("convert", 1.15),
    *RESIZE_TARGETS,
    *(as_nv12_per_byte(workload, 1.3) for workload in OTHER_FORMATS),
    near_floor("detect-bayer", 2),
    near_floor("detect-4k-hdr", 1.5),
    at_most("kernel/crops-aliased/fused", 4.5),
    at_most("kernel/crops/fused", 6.5),
    near_floor("crops-x10", 1.6),
    near_floor("faces", 2),
    near_floor("detect-lens", 2.5),
    at_most("pipeline/crops-aliased/wait=never", 16),
    at_most("pipeline/crops/wait=never", 16),
    at_most("kernel/measure/fused", 8),
    adds("kernel/detect-measure/fused", 2.5, "kernel/detect/fused"),
    adds("kernel/detect-measure-x32/fused", 0.5, "kernel/detect-x32/fused"),
    adds("pipeline/detect-measure/wait=never", 15, "pipeline/detect/wait=never"),
    *edge_targets("edges-laplace", 17),
    *edge_targets("edges-gaussian", 15),
    *(faster(f"host/{n}/fused", 3, "host/host-aliased/stock") for n in ("host-aliased", "host")),
    *(at_most(f"host/{name}/our pool", 160) for name in ("host-aliased", "host")),
    at_most("start/detect-measure/cold cache", 1_000_000),
    at_most("start/compiles/warm cache", 0, "calls"),
    *(
        within(f"{part}/{large.name}/fused", 10, f"{part}/{usual.name}/fused")
        for part in ("kernel", "pipeline")
        for usual, large in GROWTH
    ),
    *(
        within(f"streams/detect x{count}/wait=never", 1, "streams/detect x1/wait=never")
        for count in (8, 32)
    ),
    *(at_most(f"memory/growth since/{kind}", 1, "MiB") for kind in ("resident", "device")),
    faster("cpu/convert x1/fused", 3, "cpu/convert x1/stock"),
    faster("cpu/convert x1/fused", 1, "cpu/convert x1/libyuv"),
    faster("cpu/thumbnail-aliased x1/fused", 2, "cpu/thumbnail-aliased x1/stock"),
    faster("cpu/thumbnail x1/fused", 1, "cpu/thumbnail-aliased x1/stock"),
    faster("cpu/detect-aliased x1/fused", 3, "cpu/detect-aliased x1/OpenCV"),
    *(faster("cpu/detect-4k-hdr x1/fused", 10, f"cpu/detect-4k-hdr x1/{peer}") for peer in ORDERS),
    faster("cpu/detect x1/fused", 5, "cpu/detect x1/OpenCV"),
    *(faster(f"cpu/{w.name} x1/fused", 2, f"cpu/{w.name} x1/OpenCV") for w in WARPS),
    *(
        faster(f"cpu/{name} x2/fused", 1.7, f"cpu/{name} x1/fused")
        for name in ("convert", "thumbnail", "detect")
    ),
]
