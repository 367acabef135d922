"""CV-CUDA's kernel time, by its fastest way, on PyTorch's memory. Borders are left out."""

import numpy as np
from peers import need
from worker import Absent, Failed

# Long enough, at about 10 ms, for the host to queue a round behind it.
PAUSE_CYCLES = 20_000_000


def can_do(workload):
    """One NV12 window, resized."""
    is_plain = not (workload.boxes or workload.filter or workload.measure)
    ends_well = workload.target == "tensor" or workload.antialias
    return is_plain and ends_well and workload.format == "NV12" and bool(workload.resized)


def make_steps(torch, cvcuda, workload, stream):
    """Returns a function that queues the work for a batch of frames, and its output."""
    count, (width, height) = workload.cameras, workload.size
    x, y, crop_width, crop_height = workload.crops[0]
    _, _, columns, rows = workload.picture
    channels, pixel = (
        (4, cvcuda.Format.RGBA8) if workload.target == "RGBA" else (3, cvcuda.Format.RGB8)
    )
    method = cvcuda.Interp.LANCZOS if workload.method == "lanczos" else cvcuda.Interp.LINEAR

    def new(*shape, dtype=torch.uint8):
        return torch.zeros((count, *shape), dtype=dtype, device="cuda")

    full, small = new(height, width, channels), new(rows, columns, channels)
    planar = new(3, rows, columns, dtype=getattr(torch, workload.type))
    cropped = full[:, y : y + crop_height, x : x + crop_width]
    converted, window, resized = (cvcuda.as_tensor(t, "NHWC") for t in (full, cropped, small))
    tensor = cvcuda.as_tensor(planar, "NCHW")

    def run(frames):
        code = cvcuda.ColorConversion.YUV2RGB_NV12
        cvcuda.advcvtcolor_into(converted, frames, code, cvcuda.ColorSpec.BT709, stream=stream)
        if workload.antialias:
            cvcuda.pillowresize_into(resized, window, pixel, method, stream=stream)
        if workload.target == "tensor":
            cvcuda.resize_crop_convert_reformat_into(
                tensor,
                resized if workload.antialias else window,
                (columns, rows),
                cvcuda.Interp.NEAREST if workload.antialias else method,
                (0, 0),
                scale=1 / 255,
                stream=stream,
            )

    return run, planar if workload.target == "tensor" else small


def time_round(torch, run, batches):
    """Microseconds. CV-CUDA refuses to be captured in a graph, so the work is queued while the GPU
    is kept busy, which takes the host out of the time too."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for cycles in (PAUSE_CYCLES, 4 * PAUSE_CYCLES, 16 * PAUSE_CYCLES):
        torch.cuda._sleep(cycles)
        start.record()
        for frames in batches:
            run(frames)
        end.record()
        was_ahead = not start.query()
        end.synchronize()
        if was_ahead:
            return 1000 * start.elapsed_time(end)
    raise Failed("the host did not keep ahead of the GPU")


def save_with_borders(workload, result, path):
    _, top, _, rows = workload.picture
    borders = [(0, 0)] * 4
    borders[2 if workload.target == "tensor" else 1] = top, workload.output_size[1] - rows - top
    np.pad(result.cpu().numpy(), borders).tofile(path)


def time_kernels(session, workload, output):
    cvcuda, torch = need("cvcuda"), need("torch")
    if not torch.cuda.is_available():
        raise Absent("PyTorch has no GPU")
    pixels = np.fromfile(session.input(workload), np.uint8).reshape(1, -1, workload.size[0], 1)
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        frame = torch.from_numpy(pixels).cuda()
        ring = [frame.repeat(workload.cameras, 1, 1, 1) for _ in range(session.ring(workload))]
        batches = [cvcuda.as_tensor(frames, "NHWC") for frames in ring]
        run, result = make_steps(torch, cvcuda, workload, cvcuda.as_stream(stream.cuda_stream))
        for frames in batches:
            run(frames)
        torch.cuda.synchronize()
        times = [time_round(torch, run, batches) for _ in range(session.rounds)]
        if output:
            save_with_borders(workload, result, output)
    return {"times": [time / len(batches) / workload.cameras for time in times]}
