"""Tests that the benchmark runs and that its checks can fail. Nothing here depends on a time."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from pytest import importorskip, mark


def test_measures_and_reports(backend):
    importorskip("numpy")
    parts = ["cpu"] if backend == "cpu" else ["kernel", "pipeline", "host", "streams", "memory"]
    with tempfile.TemporaryDirectory() as folder:
        data, chart = Path(folder, "data.json"), Path(folder, "chart.svg")
        command = [sys.executable, Path(__file__).with_name("benchmark"), "--trial", *parts]
        command += ["--build", os.environ["FUSED_BUILD_DIR"], "--data", data, "--chart", chart]
        subprocess.run([*command, "-w", "convert,detect-aliased,measure,host"], check=True)
        ours = [
            row
            for row in json.loads(data.read_text())["rows"]
            if row["contender"] in ("fused", "wait=never")
        ]
        assert {row["part"] for row in ours} == set(parts)
        assert all("check" in row for row in ours), ours
        assert "detect-aliased" in " ".join(ElementTree.parse(chart).getroot().itertext())


def run_trial(backend, *arguments):
    importorskip("numpy")
    command = [sys.executable, Path(__file__).with_name("benchmark"), "--trial", *arguments]
    command += ["--build", os.environ["FUSED_BUILD_DIR"], "--data", "data.json"]
    command += ["--markdown", "tables.md", *["--no-gpu"] * (backend == "cpu")]
    subprocess.run(command, check=True)
    return json.loads(Path("data.json").read_text())["rows"]


@mark.cuda
def test_times_batches_and_clips():
    rows = run_trial("cuda", "cameras")
    ours = [row for row in rows if row["contender"] == "fused"]
    assert len(ours) == 10 and all("check" in row for row in ours), ours
    assert {row["median"] for row in rows if row["contender"] == "launches"} == {1}


@mark.cuda
def test_times_kernels_of_many_cameras():
    rows = run_trial("cuda", "kernel", "-w", "detect-float16-x32,detect-measure-x32")
    assert [row["contender"] for row in rows] == ["fused", "floor"] * 2
    assert all("check" in row for row in rows[::2]), rows


def test_times_warps(backend):
    part, peer = ("cpu", "OpenCV") if backend == "cpu" else ("kernel", "floor")
    rows = run_trial(backend, part, "-w", "faces,detect-lens")
    assert [row["contender"] for row in rows] == ["fused", peer] * 2
    assert all("check" in row for row in rows[::2]), rows


def test_times_other_formats_and_hdr(backend):
    part = "cpu" if backend == "cpu" else "kernel"
    rows = run_trial(backend, part, "-w", "detect-v210,detect-rgba64-le,detect-bayer,detect-4k-hdr")
    ours = [row for row in rows if row["contender"] == "fused"]
    assert len(ours) == 4 and all("check" in row for row in ours), rows


def test_times_the_python_package(backend):
    importorskip("gstfused")
    rows = run_trial(backend, "python")
    assert len(rows) == 4 and all("check" in row for row in rows), rows


def test_the_worst_random_chains_can_be_pasted(backend):
    count = 40 if backend == "cpu" else 2
    rows = run_trial(backend, "fusing", "--seed", "7", "--chains", str(count))
    ratios = sorted((row["median"] for row in rows if "command" in row), reverse=True)
    assert len(ratios) == count and ratios[0] == next(
        r["median"] for r in rows if r["workload"] == "worst"
    )
    printed = [line for line in Path("tables.md").read_text().splitlines() if "gst-launch" in line]
    assert len(printed) == min(5, count)
    subprocess.run(
        ["bash", "-ec", "\n".join(printed).replace("buffers=100", "buffers=2")], check=True
    )


def test_kernels_get_rows_as_aligned_as_those_of_pipelines():
    from workloads import ALL

    unaligned = [name for name, workload in ALL.items() if workload.size[0] % 32]
    assert unaligned == ["detect-x10-unaligned"]


def test_wrong_outputs_fail():
    np = importorskip("numpy")
    import checks
    from worker import Failed
    from workloads import CONVERT

    right = np.random.default_rng(1).integers(256, size=(1, 4, 96, 96)).astype(np.float32)
    one_off = right.copy()
    one_off[0, 1, 50, 50] += 2
    checks.check_exact(CONVERT, right, right)
    checks.check_likeness(one_off, right)
    for index, wrong in enumerate(
        [one_off, np.roll(right, 1, 3), right[:, [2, 1, 0, 3]], 0 * right]
    ):
        try:
            checks.check_likeness(wrong, right) if index else checks.check_exact(
                CONVERT, wrong, right
            )
        except Failed:
            continue
        raise AssertionError(f"wrong picture {index} passed")
