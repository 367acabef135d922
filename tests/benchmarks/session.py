"""One run of the benchmark: its files, its worker and the rows that it has measured."""

import collections
import contextlib
import fnmatch
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import checks
import numpy as np
import report
import workloads
from worker import Absent, Failed, Worker

RING = 24
SINK = "fakesink name=sink sync=false async=false enable-last-sample=false"


def numbers(answers, key):
    return [float(text) for text in answers[key]]


class Session:
    def __init__(self, options, folder):
        self.options = options
        self.folder = folder
        self.worker = self.new_worker()
        self.rows = []
        self.unchecked = collections.defaultdict(list)
        self.outputs = 0
        self.elements = []
        self.has_gpu = False
        self.rounds = 2 if options.trial else 9
        self.round_seconds = 0 if options.trial else 0.02

    def new_worker(self, **environment):
        program = self.options.build / "tests/benchmarks/benchmark-worker"
        return Worker(program, self.options.patience, **environment)

    def sized(self, workload):
        return workload.shrunk(12) if self.options.trial else workload

    def wants(self, name):
        return any(fnmatch.fnmatch(name, pattern) for pattern in self.options.workloads)

    def chosen(self, *names):
        return [self.sized(workloads.ALL[name]) for name in names if self.wants(name)]

    def need(self, element):
        if element not in self.elements:
            raise Absent(f"no {element}")

    def ring(self, workload):
        if self.options.trial or workload.cameras > 1:
            return 2
        return RING if workload.pixels < 10**7 else RING // 4

    def input(self, workload):
        if workload.decoded_caps:
            return self.folder / "decoded"
        path = self.folder / "{}-{}x{}".format(workload.format, *workload.size)
        if not path.exists():
            noise = np.frombuffer(np.random.default_rng(1).bytes(int(workload.input_bytes)), "<u2")
            (noise & 0xFFC0 if workload.format == "P010_10LE" else noise).tofile(path)
        return path

    def add(self, part, name, contender, values, unit="us"):
        row = {"part": part, "workload": name, "contender": contender, "unit": unit}
        row.update(median=statistics.median(values), low=min(values), high=max(values))
        self.rows.append(row)
        print(report.progress(row), flush=True)
        return row

    def new_output(self):
        self.outputs += 1
        return self.folder / f"output-{self.outputs}" if self.options.check else None

    def measure(self, part, workload, contender, run, check="like", name=None):
        """`run(output)` returns answers with "times". `check` is "exact", "like" or None."""
        output = self.new_output() if check else None
        name = name or workload.name
        try:
            answers = run(output)
        except Exception as error:  # one row must not cost the others
            row = {"part": part, "workload": name, "contender": contender}
            self.rows.append(
                row | {"absent" if isinstance(error, Absent) else "failed": str(error)}
            )
            print(report.progress(self.rows[-1]), flush=True)
            return None
        row = self.add(part, name, contender, numbers(answers, "times"))
        if self.options.verbose:
            print("".join(f"    {plan}\n" for plan in answers.get("plan", [])), end="")
        if output:
            self.check_later(workload, row, output, answers, check == "exact")
        return answers

    def check_later(self, workload, row, output, answers, exact):
        """A batch shares its reference with one camera."""
        self.unchecked[workload.one_camera].append((workload, row, output, answers, exact))

    def kernel_job(self, workload, **settings):
        launches, rounds = (
            (2, 2) if self.options.trial else (96 if workload.cameras == 1 else 8, 21)
        )
        return {
            **workload.kernel_settings(),
            "input": self.input(workload),
            "ring": self.ring(workload),
            "launches": launches,
            "rounds": rounds,
            **settings,
        }

    def pipeline_job(self, workload, chain, memory, **settings):
        """appsrc holds at most a few thousand frames, so that its queue stays small."""
        source = "appsrc name=src format=time max-bytes=0 max-buffers=4096 block=true"
        return {
            "launch": f"{source} ! {chain} ! {SINK}",
            "caps": workload.input_caps(memory),
            "input": self.input(workload),
            "ring": self.ring(workload),
            "gpu": bool(memory),
            "streams": 1,
            "rounds": self.rounds,
            "round-microseconds": int(self.round_seconds * 1e6),
            "least-frames": 2 if self.options.trial else 2 * RING if memory else 6,
            **settings,
        }

    def asking(self, kind, job, needs=None, worker=None):
        def run(output):
            if needs:
                self.need(needs)
            return (worker or self.worker).ask(kind, {**job, "output": output})

        return run

    def calling(self, workload, make_peer, fetch=np.asarray, wait=lambda: None):
        """Times a function of peers.py. `make_peer` takes the ring."""

        def run(output):
            frame = np.fromfile(self.input(workload), np.uint8).reshape(-1, workload.size[0])
            peer = make_peer([frame.copy() for _ in range(self.ring(workload))])
            calls, frames, times = 0, 3, []
            for _ in range(self.rounds + 2):
                start = time.perf_counter()
                for number in range(calls, calls + frames):
                    result = peer(number)
                wait()
                times.append((time.perf_counter() - start) / frames * 1e6)
                calls += frames
                frames = max(3, int(self.round_seconds * 1e6 / times[-1]))
            if output:
                fetch(result).tofile(output)
            return {"times": times[2:]}

        return run

    def render_reference(self, workload, path):
        if not workload.target:
            return self.input(workload)
        chain = workload.fused_chain("", "backend=cpu")
        job = {"chain": chain, "caps": workload.input_caps(), "output": path}
        job["slot-step"] = workload.slot_step
        with self.new_worker() as worker:
            worker.ask("reference", {**job, "input": self.input(workload)})
        return path

    def check_workload(self, workload, outputs):
        path, reference = outputs[0][2].with_suffix(".reference"), None
        for timed, row, output, answers, exact in outputs:
            try:
                reference = reference or self.render_reference(workload, path)
                row["check"] = checks.check(timed, output, answers, reference, exact)
            except (Failed, ValueError) as error:
                row["failed"] = f"wrong output: {error}"
            output.unlink(missing_ok=True)
        path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def checking(self):
        """Checks the outputs so far, on every core, while the body runs."""
        waiting, self.unchecked = self.unchecked, collections.defaultdict(list)
        largest_first = sorted(waiting.items(), key=lambda item: -item[0].pixels)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = [pool.submit(self.check_workload, *item) for item in largest_first]
            yield
        for result in results:
            result.result()

    def check_outputs(self):
        with self.checking():
            pass
