"""Libraries that do the same work. Each function takes a workload and a ring of NV12 frames, and
returns a function from a frame's number to its output."""

import ctypes
import importlib

import numpy as np
from worker import Absent
from workloads import DISTORTION, IMAGENET


def need(module):
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Absent(f"no Python module {module}") from None


def planes(workload, frame):
    """The crop's Y and UV."""
    width, height = workload.size
    x, y, w, h = workload.crops[0]
    luma, chroma = frame[:height], frame[height:].reshape(height // 2, width // 2, 2)
    return luma[y : y + h, x : x + w], chroma[y // 2 : (y + h) // 2, x // 2 : (x + w) // 2]


def undistortion_maps(workload):
    """Made once and in fixed point, which is OpenCV's fastest way."""
    cv2 = need("cv2")
    fx, fy, cx, cy = workload.camera
    camera = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    return cv2.initUndistortRectifyMap(
        camera, np.array(DISTORTION), None, camera, workload.size, cv2.CV_16SC2
    )


def opencv(workload, ring, threads):
    """It has only BT.601 for NV12, which costs the same. Buffers and borders are made once."""
    cv2 = need("cv2")
    cv2.setNumThreads(threads)
    width, height = workload.output_size
    _, top, _, rows = workload.picture
    code = cv2.COLOR_YUV2RGBA_NV12 if workload.target == "RGBA" else cv2.COLOR_YUV2RGB_NV12
    method = cv2.INTER_AREA if workload.antialias else cv2.INTER_LINEAR
    full = cv2.cvtColorTwoPlane(*planes(workload, ring[0]), code)
    small = cv2.resize(full, (width, rows))
    tensor = np.zeros((3, height, width), np.float32)
    maps, straight = undistortion_maps(workload) if workload.lens else None, np.zeros_like(full)

    def run(number):
        cv2.cvtColorTwoPlane(*planes(workload, ring[number % len(ring)]), code, dst=full)
        if not workload.resized:
            return full
        source = cv2.remap(full, *maps, cv2.INTER_LINEAR, dst=straight) if maps else full
        cv2.resize(source, (width, rows), dst=small, interpolation=method)
        if workload.target == "RGBA":
            return small
        for plane, channel in zip(tensor, cv2.split(small), strict=True):
            np.multiply(channel, np.float32(1 / 255), out=plane[top : top + rows])
        return tensor

    return run


def opencv_faces(workload, ring, threads):
    """Converts the frame once, warps each face, and normalises all of them together."""
    cv2 = need("cv2")
    cv2.setNumThreads(threads)
    (width, height), count = workload.resized, workload.slots
    maps = np.reshape(workload.face_maps, (count, 2, 3))
    full = np.zeros((workload.size[1], workload.size[0], 3), np.uint8)
    faces = np.zeros((count, height, width, 3), np.uint8)
    tensor = np.zeros((count, 3, height, width), np.float32)
    mean, std = (np.float32(values) for values in IMAGENET.values())
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

    def run(number):
        luma, chroma = np.split(ring[number % len(ring)], [len(full)])
        cv2.cvtColorTwoPlane(luma, chroma.reshape(len(chroma), -1, 2), cv2.COLOR_YUV2RGB_NV12, full)
        for face, rows in zip(faces, maps, strict=True):
            cv2.warpAffine(full, rows, (width, height), face, flags)
        for c, channel in enumerate(cv2.split(faces.reshape(-1, width, 3))):
            np.multiply(
                channel.reshape(count, height, width),
                1 / (255 * std[c]),
                out=tensor[:, c],
                dtype=np.float32,
            )
            tensor[:, c] -= mean[c] / std[c]
        return tensor

    return run


def libyuv(workload, ring):
    try:
        library = ctypes.CDLL("libyuv.so.0")
    except OSError:
        raise Absent("no libyuv") from None
    width, height = workload.output_size
    rgba = np.zeros((height, width, 4), np.uint8)
    scaled = np.zeros((height, width), np.uint8), np.zeros((height // 2, width), np.uint8)
    # Its ARGB is B, G, R, A in memory; swapping U and V throughout gives R, G, B, A.
    matrix = ctypes.byref(ctypes.c_char.in_dll(library, "kYvuH709Constants"))
    bilinear = 2

    def rows_of(*arrays):
        return [word for a in arrays for word in (ctypes.c_void_p(a.ctypes.data), a.strides[0])]

    def run(number):
        source = planes(workload, ring[number % len(ring)])
        if workload.resized:
            size = workload.crops[0][2:]
            library.NV12Scale(*rows_of(*source), *size, *rows_of(*scaled), width, height, bilinear)
            source = scaled
        library.NV21ToARGBMatrix(*rows_of(*source, rgba), matrix, width, height)
        return rgba

    return run


def pytorch(workload, ring, device):
    """Eager mode: convert the frame, then interpolate each crop."""
    torch = need("torch")
    functional = torch.nn.functional
    ring = [torch.from_numpy(frame).to(device) for frame in ring]
    width, height = workload.size
    _, top, columns, rows = workload.picture
    matrix = torch.tensor([[0, 1.5748], [-0.1873, -0.4681], [1.8556, 0]], device=device) / 224
    mean, std = (torch.tensor(v, device=device).view(3, 1, 1) for v in IMAGENET.values())

    def resize(picture):
        return functional.interpolate(
            picture[None], (rows, columns), mode="bilinear", antialias=workload.antialias
        )

    def run(number):
        frame = ring[number % len(ring)]
        chroma = (frame[height:].view(height // 2, width // 2, 2) - 128.0) @ matrix.T
        chroma = functional.interpolate(
            chroma.permute(2, 0, 1)[None], scale_factor=2, mode="bilinear"
        )
        rgb = chroma[0] + (frame[:height] - 16.0) / 219
        if workload.resized:
            rgb = torch.cat([resize(rgb[:, y : y + h, x : x + w]) for x, y, w, h in workload.crops])
        rgb = rgb.clamp_(0, 1)
        if workload.target == "RGBA":
            codes = (rgb.reshape(3, rows, columns) * 255).round_().byte().permute(1, 2, 0)
            return functional.pad(codes, (0, 1), value=255)
        if workload.letterbox:
            rgb = functional.pad(rgb, (0, 0, top, workload.output_size[1] - rows - top))
        return (rgb - mean) / std if workload.normalize else rgb

    return run
