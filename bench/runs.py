"""Times whole runs of the command: runs.py BIN NAME [ARGUMENT]

NAME is `speed PYTHON`, `against OTHER_BIN`, `memory`, `real-faults` or `python-faults`.
CPU time is that of the runner and its workers together, start-up and shrinking included.
"""

import importlib
import json
import os
import re
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BIN = Path(sys.argv[1])
HERE = Path(__file__).parent
SMALL = [
    f"--suite=broadcast/{name}" for name in ("pairs", "triples", "unary", "scalars", "promotion")
]
BASELINE_WORK = "gradient/broadcasts"
BASELINE_CASES = 200_000

Baseline = dict[str, dict[str, float]]  # By test, its rate and its elements in a case.


@dataclass
class Run:
    report: dict[str, Any]
    wall: float
    cpu: float
    peak_megabytes: float  # Of the runner alone.

    @property
    def rate(self) -> float:
        return float(self.report["cases"] / self.cpu)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def wait_for_peak(process: subprocess.Popen[bytes]) -> float:
    peak = 0.0
    while process.poll() is None:
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = int(found[1]) * 1024 / 1e6
        time.sleep(0.02)
    return peak


def run(*options: str, seed: int = 1, status: int | None = 0, folder: Path = BIN) -> Run:
    with tempfile.TemporaryDirectory() as out:
        cpu, wall = children_cpu_seconds(), time.monotonic()
        words = [str(folder / "tensorcheck"), "run", f"--seed={seed}", f"--out={out}", *options]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
            peak = wait_for_peak(process)
        if status not in (None, process.returncode):
            sys.exit(f"{shlex.join(words)} exited with {process.returncode}")
        cpu, wall = children_cpu_seconds() - cpu, time.monotonic() - wall
        return Run(json.loads((Path(out) / "report.json").read_text()), wall, cpu, peak)


def show(name: str, *options: str, folder: Path = BIN) -> Run:
    done = run(*options, folder=folder)
    print(
        f"{name:32} {done.report['cases']:>10,} cases {done.wall:6.1f} s {done.cpu:6.1f} CPU-s"
        f" {done.rate:>7,.0f} per CPU-s {done.peak_megabytes:4.0f} MB",
        flush=True,
    )
    return done


def output_of(*words: object, given: str | None = None) -> str:
    return subprocess.run(
        [str(word) for word in words], input=given, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def against_baseline(backend: str, baseline: Baseline, *options: str) -> float:
    """Returns the microseconds for a case on one core, which is what the baseline uses."""
    work = (f"--backend={backend}", f"--suite={BASELINE_WORK}", f"--cases={BASELINE_CASES}")

    def compared(name: str) -> Run:
        ours = show(name, *work, "--jobs=1", *options)
        for test, theirs in baseline.items():
            rate = theirs["rate"]
            print(f"  {ours.rate / rate:.1f} times Hypothesis with {test}, at {rate:.0f} per CPU-s")
        return ours

    compared(f"{BASELINE_WORK}, {backend}")
    with one_core():
        return 1e6 / compared("the same, on one core").rate


def time_libtorch(baseline: Baseline) -> None:
    whole = against_baseline("libtorch", baseline)
    limit = json.loads(output_of(BIN / "bench-limit", BASELINE_WORK, BASELINE_CASES))
    stages = limit["stages"]
    theirs = " and ".join(f"{each['elements']:.0f}" for each in baseline.values())
    print(f"  elements compared in a case: {limit['elements']:.0f}, to {theirs}")
    print(f"  {whole / stages['libtorch']:.1f} times libtorch alone; of {whole:.1f} µs for a case:")
    for stage, cost in (stages | {"the rest": whole - sum(stages.values())}).items():
        print(f"  {cost:7.1f} {stage}")


def time_torch(baseline: Baseline, python: str) -> None:
    whole = against_baseline("torch", baseline, f"--python={python}")
    cases = output_of(BIN / "tensorcheck", "export", f"--suite={BASELINE_WORK}", "--cases=20000")
    alone = json.loads(output_of(python, HERE / "torch_alone.py", given=cases))
    print(
        f"  {whole / alone['microseconds']:.1f} times PyTorch alone, at {whole:.0f} µs for a case"
    )


def time_a_small_library() -> None:
    os.environ.update(PYTHONPATH=str(HERE), PYTHONDONTWRITEBYTECODE="1")
    for backend in ("numpy", "python:three_ops"):
        show(f"the default run, {backend}", f"--backend={backend}", "--jobs=1")


def time_planted_faults() -> None:
    worker = BIN / "bench-planted-xtensor"
    backends = [
        f"--backend=exec:TENSORCHECK_PLANT={name} exec {shlex.quote(str(worker))}"
        for name in output_of(worker).split()
    ]
    seconds = [
        run(backend, "--fail-fast", "--jobs=1", seed=seed, status=1).cpu
        for backend in backends
        for seed in range(1, 6)
    ]
    median, most = statistics.median(seconds), max(seconds)
    print(f"a fault planted on xtensor, shrunk: median {median:.2f} CPU-s, at most {most:.2f}")


def time_a_crash() -> None:
    backend = f"--backend=exec:exec {shlex.quote(str(BIN / 'bench-crashing-libtorch'))}"
    options = (backend, "--suite=broadcast/pairs", "--fail-fast", "--jobs=1")
    seconds = [run(*options, seed=seed, status=1).wall for seed in range(1, 11)]
    median, most = statistics.median(seconds), max(seconds)
    print(f"a crash planted on libtorch, shrunk: median {median:.2f} s, at most {most:.2f}")


def speed(python: str) -> None:
    show("the default run")
    for backend in ("libtorch", "xtensor"):
        show(
            f"small broadcasts, {backend}",
            f"--backend={backend}",
            "--jobs=1",
            "--cases=40000",
            *SMALL,
        )
    baseline = json.loads(output_of(python, HERE / "hypothesis_baseline.py"))
    time_libtorch(baseline)
    time_torch(baseline, python)
    time_a_small_library()
    # The reference runs inside the runner, so one job has one core.
    one, two = (
        show(f"the reference, --jobs {jobs}", "--backend=reference", f"--jobs={jobs}")
        for jobs in (1, 2)
    )
    print(f"  two jobs are {one.wall / two.wall:.2f} times as fast")
    time_planted_faults()
    time_a_crash()


def against(other: str) -> None:
    """Each work on another build and on this one, in turn, so that both meet the same machine."""
    gradients = ("--backend=libtorch", f"--suite={BASELINE_WORK}", f"--cases={BASELINE_CASES}")
    for name, options in {"the default run": (), BASELINE_WORK: (*gradients, "--jobs=1")}.items():
        theirs = show(f"{name}, the other", *options, folder=Path(other))
        ours = show(name, *options)
        print(f"  {ours.rate / theirs.rate:.2f} times as many cases per CPU-s")


def memory() -> None:
    for cases in (200_000, 2_000_000):
        show("small broadcasts, xtensor", "--backend=xtensor", f"--cases={cases}", *SMALL)


def most_undecided(parts: list[dict[str, Any]]) -> str:
    """The ops with the largest undecided share of their bounded float32 and float64 elements."""
    elements: Counter[str] = Counter()
    undecided: Counter[str] = Counter()
    for part in parts:
        elements.update(part["bounded_elements"])
        undecided.update(part["bounded_undecided"])
    shares = sorted(
        ((undecided[op] / count, op) for op, count in (+elements).items()), reverse=True
    )
    return ", ".join(f"{op} {share:.2%}" for share, op in shares[:3])


def real_faults() -> None:
    """On how many of ten seeds a default run meets each known fault, by generation."""
    for backend in ("libtorch", "xtensor"):
        runs = [
            run(f"--backend={backend}", "--strict", seed=seed, status=1) for seed in range(1, 11)
        ]
        parts = [each.report["backends"][0] for each in runs]
        longest = max(each.wall for each in runs)
        cases = sum(each.report["cases"] for each in runs)
        print(f"{backend} {parts[0]['version']}, {cases:,} cases, at most {longest:.0f} s a run")
        print(f"  most undecided: {most_undecided(parts)}")
        for seed, each in enumerate(runs, 1):
            for fault in each.report["faults"]:
                if not fault["known"]:
                    print(f"  new from seed {seed}: {fault['op']}, {fault['property']}")
        for met in zip(*(part["known_faults"] for part in parts), strict=True):
            print(f"  {sum(fault['count'] > 0 for fault in met):>2}/10 {met[0]['id']}", flush=True)


def python_faults() -> None:
    """On how many of ten seeds a default run finds each fault that is planted in a namespace."""
    folder = HERE.parent / "tests/python/namespaces"
    sys.path.append(str(folder))
    faults = importlib.import_module("planted").FAULTS
    for name, (op, suite, _) in faults.items():
        os.environ.update(PLANTED=name, PYTHONPATH=str(folder), PYTHONDONTWRITEBYTECODE="1")
        options = ("--backend=python:planted", f"--suite={suite}", "--fail-fast")
        reports = [run(*options, seed=seed, status=None).report for seed in range(1, 11)]
        found = sum(any(fault["op"] == op for fault in each["faults"]) for each in reports)
        print(f"  {found:>2}/10 {name}", flush=True)


if __name__ == "__main__":
    benchmarks: list[Callable[..., None]] = [speed, against, memory, real_faults, python_faults]
    {each.__name__.replace("_", "-"): each for each in benchmarks}[sys.argv[2]](*sys.argv[3:])
