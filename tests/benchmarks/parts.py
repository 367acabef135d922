"""The parts of the benchmark. Each adds its rows to a session."""

import contextlib
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import kernel_cvcuda
import peer_ffmpeg
import peers
from cameras import cameras
from fusing import cliffs, fusing, lengths
from package import python
from session import SINK, numbers
from worker import Absent, Failed
from workloads import (
    BATCHES,
    CUDA,
    DETECT,
    FORMATS,
    GROWTH,
    MAIN,
    NEIGHBOURS,
    RATIOS,
    RESIZE_NEIGHBOURS,
    UNALIGNED,
    VARIANTS,
    WARPS,
    aliased,
)

MAIN_NAMES = [workload.name for workload in MAIN]
ALL_NAMES = list(dict.fromkeys(w.name for w in [*MAIN, *NEIGHBOURS, *WARPS, *sum(GROWTH, ())]))
RESIZES = ["convert", "thumbnail-aliased", "thumbnail", "detect-aliased", "detect"]
DEFAULTS = "backend=cuda"
UNWAITED = "backend=cuda wait=never"
PICTURE_FIELDS = r" (format|width|height|colorimetry|chroma-site|pixel-aspect-ratio)=\(\w+\)([^,]+)"


def has_steps_to_unfuse(workload):
    steps = [workload.resized, workload.target, workload.filter, workload.measure]
    return workload.name in MAIN_NAMES and sum(map(bool, steps)) > 1


def compile_kernels(session, chosen):
    """All at once, into the kernel cache. What fails here fails again in its own row."""
    with contextlib.suppress(Failed):
        for workload in chosen:
            for fuse in (True, False) if has_steps_to_unfuse(workload) else (True,):
                session.worker.ask("prepare", session.kernel_job(workload, fuse=fuse, ring=1))
        session.worker.ask("prepared", {})


def floor_job(session, workload):
    cropped = min(sum(width * height for _, _, width, height in workload.crops), workload.pixels)
    return session.kernel_job(workload, source=Path(__file__).with_name("floor.cu")) | {
        "by-pixel": (workload.format, workload.target) == ("NV12", "RGBA") and not workload.resized,
        "read": int(workload.input_bytes * cropped / workload.pixels),
        "written": workload.output_bytes,
    }


def kernel(session):
    """GPU time alone: a replayed graph of launches, 21 times; -x32 is for one camera of 32"""
    chosen = session.chosen(*ALL_NAMES, UNALIGNED.name, *(w.name for w in FORMATS + BATCHES))
    compile_kernels(session, chosen)
    for workload in chosen:
        measure = partial(session.measure, "kernel", workload)
        job = partial(session.kernel_job, workload)
        measure("fused", session.asking("fused", job(fuse=True)), "exact")
        if has_steps_to_unfuse(workload):
            measure("fuse=false", session.asking("fused", job(fuse=False)))
        measure("floor", session.asking("floor", floor_job(session, workload)), None)
        if workload.stock_can and workload.name in MAIN_NAMES:
            plain = workload.in_eight_bits()
            session.measure(
                "kernel", plain, "NPP", session.asking("npp", session.kernel_job(plain))
            )


def ratios(session):
    """GPU time of resizes at extreme ratios; the reference leaves out pictures larger than 4K"""
    chosen = [workload for workload in RATIOS if session.wants(workload.name)]
    if session.options.trial:
        chosen = [replace(workload, size=(160, 90)) for workload in chosen[:1]]
    compile_kernels(session, chosen)
    for workload in chosen:
        measure = partial(session.measure, "ratios", workload)
        is_huge = workload.pixels > 10**7
        fewer = {"launches": session.ring(workload), "rounds": 5} if is_huge else {}
        job = session.kernel_job(workload, fuse=True, **fewer)
        measure("fused", session.asking("fused", job), None if is_huge else "exact")
        measure("floor", session.asking("floor", floor_job(session, workload) | fewer), None)


def time_gpu_chain(session, part, workload, contender, chain, check="like", **settings):
    job = session.pipeline_job(workload, chain, CUDA, **settings)
    needs = "cudaconvertscale" if "cudaconvertscale" in chain else None
    name = f"{workload.name} x{job['streams']}" if part == "streams" else None
    session.measure(part, workload, contender, session.asking("pipeline", job, needs), check, name)


def time_stock(session, part, workload, **settings):
    plain = workload.in_eight_bits()
    chain = plain.stock_chain("cudaconvertscale", CUDA)
    time_gpu_chain(session, part, plain, "stock", chain, **settings)


def pipeline(session):
    """appsrc ! ... ! fakesink in CUDA memory, with the bus drained and post-messages=false"""
    for workload in sorted(session.chosen(*ALL_NAMES), key=lambda w: (w.size, w.format)):
        time_chain = partial(time_gpu_chain, session, "pipeline", workload)
        time_chain("fused", workload.fused_chain(CUDA, DEFAULTS), "exact")
        time_chain("wait=never", workload.fused_chain(CUDA, UNWAITED), "exact")
        if has_steps_to_unfuse(workload):
            time_chain("fuse=false", workload.fused_chain(CUDA, DEFAULTS + " fuse=false"))
        if workload.stock_can:
            time_stock(session, "pipeline", workload)
        elif workload.name in (w.name for w in RESIZE_NEIGHBOURS):
            time_stock(session, "pipeline", aliased(workload))
        if workload.name == "convert":
            time_chain("identity", "identity", None)


def pytorch(session):
    """the same work in eager PyTorch, beside the pipeline times"""

    def run(workload, output):
        torch = peers.need("torch")
        if not torch.cuda.is_available():
            raise Absent("PyTorch has no GPU")
        make_peer = partial(peers.pytorch, workload, device="cuda")
        timed = session.calling(
            workload, make_peer, lambda t: t.cpu().numpy(), torch.cuda.synchronize
        )
        return timed(output)

    for workload in session.chosen(*RESIZES, "crops-aliased", "crops"):
        session.measure("pipeline", workload, "PyTorch", partial(run, workload))


def cvcuda(session):
    """the same work in CV-CUDA, where it is installed, beside the kernel times"""
    names = [*RESIZES, *(workload.name for workload in (*VARIANTS, *BATCHES))]
    for workload in filter(kernel_cvcuda.can_do, session.chosen(*names)):
        run = partial(kernel_cvcuda.time_kernels, session, workload)
        session.measure("kernel", workload, "CV-CUDA", run)


def host(session):
    """system memory in and out, on the GPU"""
    for workload in session.chosen("host-aliased", "host"):
        measure = partial(session.measure, "host", workload)
        job = partial(session.pipeline_job, workload, memory="", gpu=True, map=True)
        ours = workload.fused_chain("", DEFAULTS)
        measure("fused", session.asking("pipeline", job(ours)), "exact")
        measure("our pool", session.asking("pipeline", job(ours, offered=True)), "exact")
        if workload.stock_can:
            stock = workload.stock_chain("cudaconvertscale", CUDA)
            chain = f"cudaupload ! {stock} ! cudadownload ! video/x-raw"
            measure("stock", session.asking("pipeline", job(chain), "cudaconvertscale"))


def streams(session):
    """1, 8 and 32 pipelines at once in one context; the time is for one frame of one"""
    for workload in session.chosen("detect-aliased", "detect"):
        for count in (1, 8, 32):
            settings = {"streams": count, "ring": session.ring(workload) * (1 + count // 8)}
            for contender, words in (("fused", DEFAULTS), ("wait=never", UNWAITED)):
                chain = workload.fused_chain(CUDA, words)
                time_gpu_chain(session, "streams", workload, contender, chain, "exact", **settings)
            if workload.stock_can:
                time_stock(session, "streams", workload, **settings)


def decode(session):
    """from --clip through NVDEC"""
    decoder, clip = session.options.decoder, session.options.clip

    def playing(chain, needs=None):
        source = f'filesrc location="{clip}" ! parsebin ! {decoder} ! video/x-raw{CUDA},format=NV12'
        job = {"launch": f"{source} ! {chain} ! {SINK}", "rounds": 3, "gpu": True}
        return session.asking("clip", job, needs)

    def decode_only(_):
        if not clip:
            raise Absent("no --clip")
        return playing("identity", decoder.split()[0])(session.folder / "decoded")

    answers = session.measure("decode", DETECT, "identity", decode_only, None, "decode")
    for workload in session.chosen("detect-aliased", "detect") if answers else []:
        fields = dict(re.findall(PICTURE_FIELDS, answers["caps"][0]))
        caps = ",".join(["video/x-raw,framerate=30/1", *map("=".join, fields.items())])
        size = int(fields["width"]), int(fields["height"])
        workload = replace(workload, size=size, decoded_caps=caps)
        ours = playing(workload.fused_chain(CUDA, DEFAULTS))
        session.measure("decode", workload, "fused", ours, "exact")
        if workload.stock_can:
            plain = workload.in_eight_bits()
            stock = playing(plain.stock_chain("cudaconvertscale", CUDA), "cudaconvertscale")
            session.measure("decode", plain, "stock", stock)


def start(session):
    """from a ready context to the first finished frame, in a new process"""
    environment = {"XDG_CACHE_HOME": str(session.folder / "cache"), "CUDA_CACHE_DISABLE": "1"}
    for workload in session.chosen("detect-measure"):
        job = session.pipeline_job(workload, workload.fused_chain(CUDA, DEFAULTS), CUDA, rounds=0)
        for cache in ("cold cache", "warm cache"):

            def run(output, job=job):
                with session.new_worker(**environment) as worker:
                    answers = worker.ask("pipeline", job | {"output": output})
                answers["times"] = answers["first"]
                return answers

            if answers := session.measure("start", workload, cache, run, "exact"):
                compiles = sum(numbers(answers, "compiles"))
                session.add("start", "compiles", cache, [compiles], "calls")


def memory(session):
    """what a pipeline takes at first, and how that grows over a million frames"""
    for workload in session.chosen("detect-aliased"):
        frames = 4 if session.options.trial else 100_000
        chain = workload.fused_chain(CUDA, UNWAITED)
        job = session.pipeline_job(workload, chain, CUDA, rounds=10, frames=frames)
        with session.checking(), session.new_worker() as worker:
            run = session.asking("pipeline", job, worker=worker)
            answers = session.measure("memory", workload, "wait=never", run, "exact")
        for kind in ("resident", "device") if answers else ():
            before, first, *_, last = (size / 2**20 for size in numbers(answers, kind))
            session.add("memory", "after a tenth", kind, [first - before], "MiB")
            session.add("memory", "growth since", kind, [last - first], "MiB")


def time_on_cpu(session, workload, threads):
    name = f"{workload.name} x{threads}"

    def time_chain(contender, work, chain, check="like"):
        run = session.asking("pipeline", session.pipeline_job(work, chain, ""))
        session.measure("cpu", work, contender, run, check, name)

    def time_peer(contender, make_peer):
        session.measure("cpu", workload, contender, session.calling(workload, make_peer), name=name)

    settings = f"backend=cpu n-threads={threads}"
    time_chain("fused", workload, workload.fused_chain("", settings), "exact")
    if threads == 1 and has_steps_to_unfuse(workload):
        time_chain("fuse=false", workload, workload.fused_chain("", settings + " fuse=false"))
    if workload.stock_can:
        plain = workload.in_eight_bits()
        time_chain("stock", plain, plain.stock_chain(f"videoconvertscale n-threads={threads}"))
    if workload.aligned:
        time_peer("OpenCV", partial(peers.opencv_faces, workload, threads=threads))
    if workload.name in RESIZES or workload.lens:
        time_peer("OpenCV", partial(peers.opencv, workload, threads=threads))
    for contender, order in peer_ffmpeg.ORDERS.items() if workload.hdr else ():
        run = partial(peer_ffmpeg.time_tone_map, session, workload, order)
        session.measure("cpu", workload, contender, run, name=name)
    if workload.name in ("convert", "thumbnail-aliased") and threads == 1:
        time_peer("libyuv", partial(peers.libyuv, workload))


def cpu(session):
    """appsrc ! ... ! fakesink on the CPU, with one thread and with two"""
    for workload in session.chosen(*MAIN_NAMES, *(w.name for w in (*NEIGHBOURS, *WARPS, *FORMATS))):
        for threads in (1, 2) if workload.name in RESIZES else (1,):
            time_on_cpu(session, workload, threads)


def take_turns(session, workload, workers):
    job = session.pipeline_job(workload, workload.fused_chain(CUDA, UNWAITED), CUDA)
    job["rounds"] = min(job["rounds"], 5)
    times = {contender: [] for contender in workers}
    for contender in ["fused", "other", "other", "fused"] * 2:
        times[contender] += numbers(workers[contender].ask("pipeline", job), "times")
    for contender, values in times.items():
        session.add("ab", workload.name, contender, values)


def ab(session):
    """the GPU pipelines at wait=never, with this plugin and the one in --against taking turns"""
    other = session.new_worker(
        GST_PLUGIN_PATH=str(session.options.against.resolve()),
        GST_REGISTRY=str(session.folder / "registry.bin"),
    )
    with other:
        for workload in sorted(session.chosen(*ALL_NAMES), key=lambda w: (w.size, w.format)):
            if not (workload.aligned or workload.lens):  # an older build has no fusedwarp
                take_turns(session, workload, {"fused": session.worker, "other": other})


GPU_PARTS = [
    kernel,
    ratios,
    pipeline,
    host,
    streams,
    cameras,
    decode,
    start,
    pytorch,
    cvcuda,
    memory,
]
# These take the GPU if there is one, and run only when they are named.
EITHER_PARTS = [python, cliffs, fusing, lengths]
PARTS = {part.__name__: part for part in [*GPU_PARTS, cpu, *EITHER_PARTS, ab]}
