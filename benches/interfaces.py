#!/usr/bin/env python3
"""Times each way into wavesched beside LLVM 22, and prints a Markdown table. Run `cargo build --release` first."""

import argparse
import importlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WAVESCHED = ROOT / "target/release/wavesched"
# Without the alias analyses, LLVM's scheduler would see another graph than in a compile.
LLVM_SCHEDULER = "-run-pass=tbaa,scoped-noalias-aa,amdgpu-aa,amdgpu-aa-wrapper,machine-scheduler"
RUNS = 5
SECONDS_FOR_RUNS = 2.0

Command = tuple[str | Path, ...]


def seconds(job: Callable[[], object]) -> float:
    """The least of a few runs, or of one if it is slow."""
    times: list[float] = []
    while len(times) < RUNS and sum(times) < SECONDS_FOR_RUNS:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def run(command: Command) -> None:
    subprocess.run(command, capture_output=True, check=True)


@cache
def command_seconds(command: Command) -> float:
    return seconds(partial(run, command))


def print_row(name: str, ours: Sequence[float], theirs: Sequence[float]) -> None:
    def spread(times: Sequence[float]) -> str:
        return ", ".join(f"{1000 * pick(times):,.0f}" for pick in (min, statistics.median, max))

    speeds = [their / our for our, their in zip(ours, theirs, strict=True)]
    speed = ", ".join(f"{pick(speeds):.2f}" for pick in (min, statistics.geometric_mean, max))
    print(f"| {name} | {spread(ours)} | {spread(theirs)} | {speed} |", flush=True)


def rivals(source: Path, plugin: Path, scratch: Path) -> dict[str, tuple[Command, Command]]:
    """Our command and LLVM's for each row."""
    cpu = source.suffixes[-2][1:]
    llc, in_llc = ("llc-22", "-O3", f"-mcpu={cpu}"), (f"-load={plugin}", "-misched=wavesched")
    mir, unpadded = scratch / f"{source.stem}.mir", scratch / f"{source.stem}.unpadded.mir"
    run((*llc, "-stop-before=machine-scheduler", "-enable-ipra=false", source, "-o", mir))
    scheduler, stock = (*llc, LLVM_SCHEDULER, mir, "-o", "-"), (*llc, source, "-o", "-")
    rows: dict[str, tuple[Command, Command]] = {
        "`schedule`": ((WAVESCHED, "schedule", mir), scheduler),
        "`schedule --objective cycles`": ((WAVESCHED, "schedule", "--objective=cycles", mir), scheduler),
        "`explain --html`": ((WAVESCHED, "explain", mir, "--html", scratch / "page.html"), scheduler),
        "llc with the plugin": ((*stock, *in_llc), stock),
        "`compile`": ((WAVESCHED, "compile", source), stock),
        "`compile --emit obj`": ((WAVESCHED, "compile", "--emit=obj", source), (*stock, "-filetype=obj")),
    }
    if cpu.startswith("gfx9"):
        run((*llc, *in_llc, "-stop-before=post-RA-hazard-rec", source, "-o", unpadded))
        hazard_pass = (*llc, "-run-pass=post-RA-hazard-rec", unpadded, "-o", "-")
        rows["`hazards`"] = ((WAVESCHED, "hazards", unpadded), hazard_pass)
    return rows


def time_commands(folder: Path, plugin: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        kernels = [rivals(source, plugin, Path(scratch)) for source in sorted(folder.glob("*.*.ll"))]
        for name in max(kernels, key=len):
            pairs = [[command_seconds(command) for command in kernel[name]] for kernel in kernels if name in kernel]
            print_row(name, *zip(*pairs, strict=True))


def time_triton() -> None:
    sys.path[:0] = [str(ROOT / "integrations/python"), str(ROOT / "corpus")]
    builder, hook, triton = map(importlib.import_module, ("build_triton", "wavesched.triton", "triton"))
    cases = builder.load_cases()
    with tempfile.TemporaryDirectory() as folder:
        triton.knobs.cache.dir = folder
        for name, is_cached in ("Triton hook", False), ("The same, from Triton's cache", True):
            triton.knobs.compilation.always_compile = not is_cached
            theirs = [seconds(partial(builder.compile_case, case)) for case in cases]
            hook.install(binary=WAVESCHED)
            print_row(name, [seconds(partial(builder.compile_case, case)) for case in cases], theirs)
            hook.uninstall()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", type=Path, help="a folder of NAME.CPU.ll files")
    parser.add_argument("plugin", type=Path, help="what `wavesched plugin build` made")
    parser.add_argument("--triton", action="store_true", help="also time the hook on the corpus's Triton kernels")
    args = parser.parse_args()
    print("| Interface | ms: least, median, most | LLVM's ms | Speed against LLVM: least, mean, most |")
    print("|---|--:|--:|--:|")
    time_commands(args.kernels, args.plugin.resolve())
    if args.triton:
        time_triton()


if __name__ == "__main__":
    main()
