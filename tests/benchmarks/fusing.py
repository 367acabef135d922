"""The parts of the benchmark that look for chains where fusing loses."""

import contextlib
import os
import queue
import shlex
import statistics
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from chains import growing_chains, known_chains, random_chain
from session import SINK, numbers
from worker import Failed, OutOfTime
from workloads import CUDA

WORST = 5
# The kernel cache holds 1024 kernels.
CHAINS_IN_CACHE = 100
# Rounds of each contender, of which two are compared in turns.
TURNS, ROUNDS = ("fuse=false", "fused", "fused", "fuse=false"), 2


def as_command(chain, memory, settings):
    """To paste into a shell."""
    source = f"videotestsrc pattern=snow num-buffers=1 ! {chain.source.input_caps()}"
    source += f" ! {'cudaupload ! ' * bool(memory)}imagefreeze num-buffers=100"
    words = f"gst-launch-1.0 {chain.line(source, memory, settings)} ! fakesink".split()
    return " ".join(word if word == "!" else shlex.quote(word) for word in words)


def settings_for(session, contender):
    backend = "backend=cuda" if session.has_gpu else "backend=cpu"
    return backend + " fuse=false" * (contender != "fused")


def chain_job(session, chain, contender):
    """One appsrc feeds all cameras, through a tee with a queue for each."""
    memory, settings = CUDA * session.has_gpu, settings_for(session, contender)
    job = session.pipeline_job(chain.source, "identity", memory, rounds=ROUNDS)
    source = job["launch"].partition(" ! ")[0]
    if chain.cameras == 1:
        line = chain.line(source, memory, settings)
    else:
        line = f"{source} ! tee name=t {chain.line('t. ! queue', memory, settings)}"
    return job | {"launch": f"{line} ! {SINK}", "least-frames": 2, "ring": min(job["ring"], 8)}


def compiled_ahead(session, chains):
    """Yields the chains once their kernels are in the cache, which all cores fill in turns with the
    timing. What fails here fails again in its own row."""

    def compile_job(job):
        worker = idle.get()
        with contextlib.suppress(Failed):
            worker.ask("pipeline", job | {"rounds": 0, "frames": 1, "ring": 1})
        idle.put(worker)

    cores, idle = len(os.sched_getaffinity(0)), queue.SimpleQueue()
    with contextlib.ExitStack() as workers, ThreadPoolExecutor(cores) as pool:
        for _ in range(cores):
            idle.put(workers.enter_context(session.new_worker()))
        for first in range(0, len(chains), CHAINS_IN_CACHE):
            group = chains[first : first + CHAINS_IN_CACHE]
            if session.has_gpu:
                jobs = [chain_job(session, chain, name) for name in TURNS[:2] for chain in group]
                list(pool.map(compile_job, jobs))
            yield from group


def compare(session, part, chain):
    """Adds a row with the ratio. A fused chain that gives no answer in time counts as infinite."""
    times = {contender: [] for contender in TURNS}
    row = {"part": part, "workload": chain.name, "contender": "ratio"}
    command = as_command(chain, CUDA * session.has_gpu, settings_for(session, "fused"))
    for contender in TURNS:
        job = chain_job(session, chain, contender)
        try:
            times[contender] += numbers(session.worker.ask("pipeline", job), "times")
        except Failed as error:
            if contender != "fused" or not isinstance(error, OutOfTime):
                session.rows.append(row | {"failed": f"{contender}: {error}: {command}"})
                return None
            times["fused"] = [np.inf]
            break
    fused, apart = (statistics.median(times[name]) for name in ("fused", "fuse=false"))
    row = session.add(part, chain.name, "ratio", [fused / apart], "times")
    row["command"] = command
    return row


def cliffs(session):
    """chains that are known to tempt the planner, fused against fuse=false"""
    chains = [chain for chain in known_chains() if session.wants(chain.name)]
    for chain in compiled_ahead(session, chains):
        compare(session, "cliffs", chain)


def lengths(session):
    """the first frame of ever longer chains, each in a new process with an empty kernel cache"""

    def start(chain, job):
        cache = session.folder / f"cache of {chain.name}"
        with session.new_worker(XDG_CACHE_HOME=str(cache), CUDA_CACHE_DISABLE="1") as worker:
            return worker.ask("pipeline", job | {"rounds": 0, "frames": 1, "ring": 1})

    chains = [chain for chain in growing_chains() if session.wants(chain.name)]
    jobs = [chain_job(session, chain, "fused") for chain in chains]
    with ThreadPoolExecutor(max(1, len(os.sched_getaffinity(0)) // 2)) as pool:
        for chain, answers in zip(chains, pool.map(start, chains, jobs), strict=True):
            seconds = numbers(answers, "first")[0] / 1e6
            session.add("lengths", chain.name, "first frame", [seconds], "s")
            session.add("lengths", chain.name, "compiles", numbers(answers, "compiles"), "calls")


def fusing(session):
    """seeded random chains, fused against fuse=false; it prints the worst as gst-launch lines"""
    options = session.options
    divisor = 12 if options.trial else 1
    chains = (random_chain(options.seed, number, divisor) for number in range(options.chains))
    chains = [chain for chain in chains if session.wants(chain.name)]
    # Chains with one input follow each other, since the worker keeps its last.
    chains.sort(key=lambda chain: (chain.source.size, chain.source.format))
    rows = [compare(session, "fusing", chain) for chain in compiled_ahead(session, chains)]
    rows = sorted(filter(None, rows), key=lambda row: -row["median"])
    session.rows = [row for row in session.rows if row not in rows] + rows
    for row in rows[WORST:]:
        row["is_hidden"] = True
    if ratios := [row["median"] for row in rows]:
        session.add("fusing", "median", "ratio", [statistics.median(ratios)], "times")
        session.add("fusing", "worst", "ratio", ratios[:1], "times")
        session.add(
            "fusing", "over 1.5", "ratio", [sum(r > 1.5 for r in ratios)], f"of {len(rows)}"
        )
