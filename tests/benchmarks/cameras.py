"""The part of the benchmark with many cameras in one launch."""

from dataclasses import replace

from session import SINK, numbers
from workloads import CUDA, DETECT, UHD

DEFAULTS = "backend=cuda"
HD_NV12 = DETECT
SMALL_I420 = replace(DETECT, name="detect-720p-i420", size=(1280, 720), format="I420")
UHD_P010 = replace(DETECT, name="detect-4k-p010", size=UHD, format="P010_10LE")
MIXED = {"NV12 1080p": (HD_NV12, 16), "I420 720p": (SMALL_I420, 8), "P010 4K": (UHD_P010, 8)}
CLIP_FRAMES = 16
FRAMES = 400  # of each camera in a round, next to which starting its feeder is short
TIMEOUT = 40_000  # microseconds, the default
NO_TIMEOUT = f"timeout={10**12} stall-timeout=0"  # for the warm-up, which compiles


def sized(session, groups):
    """A trial has a tenth of the cameras, and at least two."""
    trial = session.options.trial
    return [
        (session.sized(work), max(2, count // 10) if trial else count) for work, count in groups
    ]


def frames(session):
    return 2 if session.options.trial else FRAMES


def batch_launch(groups, settings="", live=False):
    chains = [work.fused_chain(CUDA, DEFAULTS) for work, count in groups for _ in range(count)]
    source = f"format=time max-bytes=0 is-live={str(live).lower()}"
    sources = (f"appsrc name=src{n} {source} ! {chain} ! batch." for n, chain in enumerate(chains))
    return f"fusedbatch name=batch {settings} ! {SINK} {' '.join(sources)}"


def time_groups(session, name, contender, groups, launch, worker=None, **settings):
    """Adds a row with the time of a whole buffer, and checks a slot of each group."""
    count = sum(count for _, count in groups)
    job = {
        "launch": launch,
        "slots": count,
        "ring": session.ring(groups[0][0]),
        "rounds": session.rounds,
        "frames": frames(session),
    } | settings
    outputs = [session.new_output() for _ in groups]
    for n, ((work, count), output) in enumerate(zip(groups, outputs, strict=True)):
        job |= {f"caps{n}": work.input_caps(CUDA), f"input{n}": session.input(work)}
        job |= {f"count{n}": count, f"output{n}": output}
    run = session.asking("cameras", job, worker=worker)
    answers = session.measure("cameras", groups[0][0], contender, run, None, name)
    for (work, _), output in zip(groups, outputs, strict=True):
        if answers and output:
            session.check_later(work, session.rows[-1], output, answers, True)
    return answers


def time_batch(session, name, groups, worker=None):
    groups = sized(session, groups)
    answers = time_groups(session, name, "fused", groups, batch_launch(groups), worker)
    if answers:
        session.add("cameras", name, "launches", numbers(answers, "launches"), "a batch")
    return answers


def against_pipelines(session):
    """The same cameras with a pipeline each, as the time for a frame of all."""
    [(work, count)] = sized(session, [(HD_NV12, 32)])
    time_batch(session, "32 cameras", [(HD_NV12, 32)])
    job = session.pipeline_job(work, work.fused_chain(CUDA, DEFAULTS), CUDA, streams=count)
    job |= {"ring": session.ring(work) * (1 + count // 8), "least-frames": frames(session)}

    def run(output):
        answers = session.asking("pipeline", job)(output)
        return answers | {"times": [time * count for time in numbers(answers, "times")]}

    session.measure("cameras", work, "a pipeline each", run, "exact", "32 cameras")


def mixed(session):
    time_batch(session, "32 mixed", list(MIXED.values()))
    own = [time_batch(session, f"{group[1]} {name}", [group]) for name, group in MIXED.items()]
    if all(own):
        rounds = zip(*(sorted(numbers(answers, "times")) for answers in own), strict=True)
        session.add("cameras", "32 mixed", "its groups added up", list(map(sum, rounds)))


def growth(session):
    for count in (25, 250):
        with session.new_worker() as worker:
            answers = time_batch(session, f"{count} cameras", [(HD_NV12, count)], worker)
        for kind in ("resident", "device") if answers else ():
            before, after = numbers(answers, kind)
            session.add("cameras", f"{count} cameras", kind, [(after - before) / 2**20], "MiB")


def delays(session):
    groups = sized(session, [(HD_NV12, 32)])
    launch = batch_launch(groups, NO_TIMEOUT, live=True)
    rounds = 2 if session.options.trial else 21
    for name, timeout in (("after the last frame", None), ("after the timeout", TIMEOUT)):
        time_groups(
            session, name, "fused", groups, launch, live=True, timeout=timeout, rounds=rounds
        )


def clip(session):
    work = session.sized(HD_NV12)
    chain = work.fused_chain(CUDA, DEFAULTS)
    launch = f"appsrc name=src0 format=time max-bytes=0 ! {chain} ! "
    launch += f"fusedclip frames={CLIP_FRAMES} hop=1 ! {SINK}"
    name = f"clip of {CLIP_FRAMES}"
    time_groups(session, name, "fused", [(work, 1)], launch, slots=CLIP_FRAMES)
    alone = session.asking("pipeline", session.pipeline_job(work, chain, CUDA))
    session.measure("cameras", work, "one frame", alone, "exact", name)
    copy = {"bytes": CLIP_FRAMES * work.output_bytes, "ring": 4, "rounds": session.rounds}
    session.measure("cameras", work, "a copy", session.asking("copy", copy), None, name)


def cameras(session):
    """detect for many cameras through fusedbatch, and for clips; the time is for a whole buffer"""
    for section in (
        (against_pipelines, mixed, growth, delays, clip) if session.wants("detect") else ()
    ):
        section(session)
