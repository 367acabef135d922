"""FFmpeg's tone mapping, through its command. It gets planar input, and draws no borders."""

import shutil
import subprocess
import time

import numpy as np
from worker import Absent

TO_LINEAR = "rin=limited:min=2020_ncl:pin=2020:tin=smpte2084:cin=left:t=linear:npl=203:p=709"
MAP = "format=gbrpf32le,tonemap=mobius:desat=0:peak=4.93"
ORDERS = {
    "FFmpeg": f"zscale={{size}}:{TO_LINEAR},{MAP},zscale=t=709",
    "FFmpeg, late resize": f"zscale={TO_LINEAR},{MAP},zscale=t=709,zscale={{size}}",
}


def write_planar(session, workload):
    luma, chroma = np.split(np.fromfile(session.input(workload), "<u2") >> 6, [workload.pixels])
    path = session.folder / "planar"
    np.concatenate([luma, chroma[0::2], chroma[1::2]]).tofile(path)
    return path


def time_tone_map(session, workload, order, output):
    listing = ["ffmpeg", "-v", "error", "-filters"]
    if not shutil.which("ffmpeg") or b"zscale" not in subprocess.check_output(listing):
        raise Absent("no FFmpeg with zscale")
    _, top, width, rows = workload.picture
    filters = order.format(size=f"w={width}:h={rows}:f=bilinear")
    source = "-f rawvideo -pix_fmt yuv420p10le -s {}x{}".format(*workload.size).split()
    source += ["-i", write_planar(session, workload)]

    def run(frames, sink):
        """Returns the seconds, and what was written."""
        command = ["ffmpeg", "-v", "error", "-threads", "1", "-filter_threads", "1", *source]
        command += ["-vf", f"loop={frames - 1}:1,{filters}", "-f", sink, "-"]
        start = time.perf_counter()
        written = subprocess.check_output(command, stdin=subprocess.DEVNULL)
        return time.perf_counter() - start, written

    if output:
        planes = np.frombuffer(run(1, "rawvideo")[1], np.float32).reshape(3, rows, width)[[2, 0, 1]]
        borders = top, workload.output_size[1] - rows - top
        np.pad(planes.clip(0, 1), ((0, 0), borders, (0, 0))).tofile(output)
    more = 20
    return {
        "times": [(run(2 + more, "null")[0] - run(2, "null")[0]) / more * 1e6 for _ in range(3)]
    }
