"""Compares timed outputs with the float64 reference."""

import numpy as np
from worker import Failed
from workloads import IMAGENET

# Peers place chroma and round in their own ways, and `fuse=false` subsamples between steps. On
# noise that moves samples by tens of codes. A wrong crop gives 0, and swapped channels less.
LEAST_LUMA_CORRELATION, LEAST_CHROMA_CORRELATION = 0.4, 0.05


def load_output(workload, path):
    """As [camera][slot][channel][y][x]."""
    width, height = workload.output_size
    samples = np.fromfile(path, workload.type if workload.target == "tensor" else np.uint8)
    if workload.target == "RGBA":
        return samples.reshape(workload.cameras, 1, height, width, 4).transpose(0, 1, 4, 2, 3)
    return samples.reshape(workload.cameras, workload.slots, 3, height, width)[
        :, :: workload.slot_step
    ]


def check_exact(workload, got, want, slack=0):
    """The reference gives NaN for samples so near a threshold that either side is right."""
    error = np.where(np.isnan(want), 0, np.maximum(np.abs(got - want) - slack, 0))
    if workload.type == "float16":  # its own rounding comes on top of the bound
        error = np.maximum(error - np.abs(np.nan_to_num(want)) * 2.0**-11, 0)
    if workload.target == "tensor":
        std = np.float32(IMAGENET["std"] if workload.normalize else (1, 1, 1))
        error *= 255 * std.reshape(3, 1, 1)
    bound = 0.25 if workload.target == "tensor" else 1
    share = np.count_nonzero(~(error <= bound)) / error.size
    if share:
        raise Failed(f"{share:.3%} of samples are off, by up to {error.max():.2f} codes")
    return f"within {error.max():.2f} codes"


def correlation(a, b):
    a, b = a - a.mean(), b - b.mean()
    return (a * b).sum() / (np.sqrt((a * a).sum() * (b * b).sum()) + 1e-9)


def luma_steps_and_chroma(picture):
    """Flat borders cannot improve the correlation of either."""
    red, green, blue = np.nan_to_num(picture[:, :3, ::3].astype(np.float32)).swapaxes(0, 1)
    return np.diff(0.21 * red + 0.72 * green + 0.07 * blue), red - blue


def check_likeness(got, want):
    luma, chroma = map(correlation, luma_steps_and_chroma(got), luma_steps_and_chroma(want))
    text = f"correlation {luma:.2f} in luma and {chroma:.2f} in chroma"
    if not (luma >= LEAST_LUMA_CORRELATION and chroma >= LEAST_CHROMA_CORRELATION):
        raise Failed(text)
    return text


def check_statistics(answers, channels):
    for name, measure in ("min", np.min), ("max", np.max), ("mean", np.mean), ("stddev", np.std):
        got = list(map(float, answers[name]))
        want = [float(measure(channel.astype(np.float64))) for channel in channels]
        if len(got) != len(want) or not np.allclose(got, want, rtol=1e-5, atol=1e-6):
            raise Failed(f"{name} is {got}, not {want}")


def check(workload, output, answers, reference, exact):
    """Returns how close the output is. `reference` is the input where nothing is written."""
    if not workload.target:
        luma, chroma = np.split(np.fromfile(reference, np.uint8), [workload.pixels])
        check_statistics(answers, [luma, chroma[0::2], chroma[1::2]])
        return "same statistics"
    got = load_output(workload, output)
    saved = np.fromfile(reference, np.float32).reshape(got.shape[1], -1, *got.shape[2:])
    want, slack = saved[:, 0], saved[:, 1] if workload.hdr else 0
    if workload.measure:
        check_statistics(answers, [channel for camera in got for channel in camera[0]])
    return check_exact(workload, got, want, slack) if exact else check_likeness(got[-1], want)
