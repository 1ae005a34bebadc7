#!/usr/bin/env python3
"""Score a scheduler beside LLVM 22 on files named NAME.CPU.mir, NAME.CPU.ll or NAME.CPU.s. See README.md."""

import argparse
import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from statistics import geometric_mean, median
from subprocess import TimeoutExpired

import comparison
import llvm_view
import rules
from llvm_view import ALIAS_ANALYSES, Region, llc, timed
from timing import Timing

HINTS = ("SCHED_GROUP_BARRIER", "IGLP_OPT")
SUFFIXES = (".mir", ".ll", ".s")
MOST_STALL_SHARE = 0.5
FAULTS_SHOWN = 3


@dataclass
class Result:
    """Each pair is the command's and LLVM's."""

    path: Path
    seconds: tuple[float, float] | None = None
    fit: tuple[int, int] | None = None
    final: comparison.Comparison | None = None
    order_faults: list[str] = field(default_factory=list)

    def faults(self) -> list[str]:
        return self.order_faults + (self.final.faults if self.final else [])

    def setbacks(self) -> list[str]:
        found = ["fewer_slots"] if self.fit and self.fit[0] < self.fit[1] else []
        return found + (self.final.setbacks() if self.final else [])


def faults(before: str, after: str, regions: list[Region]) -> list[str]:
    """Why `after` is not a legal reordering of `before`. It may drop the hints that it has served."""
    old, new = llvm_view.blocks(before), llvm_view.blocks(after)
    found = [f"changed `{line[:90]}`" for line in llvm_view.header(before) - llvm_view.header(after)]
    for key, block in old.items():
        reordered = new.get(key, [])
        difference = Counter(map(rules.canonical, block))
        difference.subtract(map(rules.canonical, reordered))
        found += [
            f"{'lost' if n > 0 else 'added'} `{text[:90]}`"
            for text, n in difference.items()
            if n and not text.startswith(HINTS)
        ]
        moved_to = {n: to for n, to in rules.new_positions(block, reordered).items() if not block[n].startswith(HINTS)}
        inside = [region for region in regions if region.block == key]
        found += rules.crossings(inside, block, moved_to)
        for region in inside:
            found += rules.violations(region, block, moved_to)
        found += sorted(rules.changed_values(block, reordered, moved_to))
    return found


def total_fit(before: str, after: str, regions: list[Region]) -> int:
    old, new = llvm_view.blocks(before), llvm_view.blocks(after)
    total = 0
    for region in regions:
        block = old[region.block]
        moved_to = rules.new_positions(block, new.get(region.block, []))
        order = sorted(region.masks.keys() & moved_to.keys(), key=moved_to.__getitem__)
        total += sum(rules.fit(pipeline, order) for pipeline in rules.pipelines(region, block))
    return total


def compare_orders(cpu: str, path: Path, command: list[str], final: bool) -> Result:
    regions = llvm_view.regions(cpu, path)
    theirs, their_seconds = timed(llc(cpu, path, f"-run-pass={ALIAS_ANALYSES},machine-scheduler"))
    ours, our_seconds = timed(command)
    # llc renumbers registers as it reads, so its output is held against the input as it read it.
    renumbered, _ = timed(llc(cpu, path, "-run-pass=none"))
    source = path.read_text()
    found = faults(source, ours, regions)
    if found and len(from_llc := faults(renumbered, ours, regions)) < len(found):
        source, found = renumbered, from_llc
    if not found:
        llvm_view.verify(cpu, ours)
    fit = total_fit(source, ours, regions), total_fit(renumbered, theirs, regions)
    result = Result(path, (our_seconds, their_seconds), fit, order_faults=found)
    if final and not found:
        stock, _ = timed(llc(cpu, path.parent.parent / "ll" / path.with_suffix(".ll").name))
        result.final = comparison.compare(cpu, path, llvm_view.finish(cpu, ours), stock)
    return result


def judge(path: Path, template: list[str], final: bool) -> Result:
    cpu = path.suffixes[-2][1:]
    command = [word.replace("{cpu}", cpu).replace("{}", str(path)) for word in template]
    if path.suffix == ".mir":
        return compare_orders(cpu, path, command, final)
    ours, our_seconds = timed(command)
    if path.suffix == ".s":
        return Result(path, final=comparison.compare(cpu, path, ours, path.read_text()))
    stock, their_seconds = timed(llc(cpu, path))
    return Result(path, (our_seconds, their_seconds), final=comparison.compare(cpu, path, ours, stock))


def best_known(path: Path) -> int:
    table = path.parent.parent / "best.tsv"
    found = table.exists() and re.search(rf"^{re.escape(path.name)}\t(\d+)", table.read_text(), re.M)
    return int(found[1]) if found else 0


def pair(label: str, ours: float, theirs: float) -> str:
    return f"{label} {ours:.0f}/{theirs:.0f}"


def row(result: Result) -> str:
    cells = [f"{result.path.stem:32}"]
    if result.seconds:
        cells.append(pair("ms", *(1e3 * seconds for seconds in result.seconds)).ljust(14))
    if result.fit:
        cells.append(f"{pair('fit', *result.fit)} best {best_known(result.path)}".ljust(22))
    if final := result.final:
        cells += [pair("vgprs", *final.vgprs), pair("spills", *final.spills)]
        for name, (ours, stock) in final.kernels.items():
            cells += [f"{name}:"] * (len(final.kernels) > 1)
            cells.append(f"occupancy {ours.occupancy:g}/{stock.occupancy:g}")
            if (a := ours.timing) and (b := stock.timing):
                cells += [
                    pair("time", a.near.slots, b.near.slots),
                    pair("far", a.far.slots, b.far.slots),
                    pair("floor", a.near.floor, b.near.floor),
                ]
    return "  ".join(cells + result.setbacks())


def remarks(result: Result) -> list[tuple[str, str]]:
    found = [("FAULT", fault) for fault in result.faults()[:FAULTS_SHOWN]]
    if final := result.final:
        found += [("UNEXECUTED", final.unexecuted)] if final.unexecuted else []
        found += [("NOTE", note) for note in final.notes]
    return found


def stall_shares(ours: Timing, stock: Timing) -> tuple[float, float]:
    """Each build's time above the lower floor, as a share of stock's time; scaled down if either is above a half."""
    floor = min(ours.near.floor, stock.near.floor)
    mine, theirs = (max(0.0, timing.near.slots - floor) for timing in (ours, stock))
    unit = max(stock.near.slots, max(mine, theirs) / MOST_STALL_SHARE)
    return mine / unit, theirs / unit


def time_figures(timings: list[tuple[Timing, Timing]]) -> dict[str, float]:
    near, far = zip(*(ours.over(stock) for ours, stock in timings), strict=True)
    our_stalls, their_stalls = map(sum, zip(*(stall_shares(*kernel) for kernel in timings), strict=True))
    return {
        "time": geometric_mean(near),
        "median_time": median(near),
        "time_far": geometric_mean(far),
        "stalls": our_stalls / their_stalls if their_stalls else 1,
    }


def summary(results: list[Result]) -> dict[str, float]:
    finals = [result.final for result in results if result.final]
    unexecuted = sum(final.unexecuted is not None for final in finals)
    figures: dict[str, float] = {
        "files": len(results),
        "faulty": sum(bool(result.faults()) for result in results),
        "executed": len(finals) - unexecuted,
        "unexecuted": unexecuted,
    }
    counts = Counter(name for result in results for name in result.setbacks())
    figures |= {name: counts[name] for name in ("fewer_slots", "more_spills", "lower_occupancy", "slower")}
    for name, side in ("missed", 0), ("llvm_missed", 1):
        figures[name] = sum(max(0, best_known(result.path) - result.fit[side]) for result in results if result.fit)
    if speedups := [result.seconds[1] / result.seconds[0] for result in results if result.seconds]:
        figures |= {"speedup": geometric_mean(speedups), "least_speedup": min(speedups)}
    if timings := [kernel for final in finals for kernel in final.timings()]:
        figures |= time_figures(timings)
    return figures


def inputs(path: Path) -> list[Path]:
    return sorted(file for file in path.iterdir() if file.suffix in SUFFIXES) if path.is_dir() else [path]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, usage="%(prog)s [--final] PATH... -- COMMAND...")
    parser.add_argument("paths", type=Path, nargs="+", help="MIR, IR or assembly files, or folders of them")
    parser.add_argument("--final", action="store_true", help="also compile MIR to assembly, and run and time that")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args, template = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    if not template:
        parser.error("name the scheduler after --")

    results = []
    print("each pair of figures is COMMAND/LLVM")
    for path in chain.from_iterable(map(inputs, args.paths)):
        try:
            result = judge(path, template, args.final)
            print(row(result), flush=True)
        except (RuntimeError, OSError, TimeoutExpired) as error:
            result = Result(path, order_faults=[str(error)])
        results.append(result)
        for label, text in remarks(result):
            print(f"{label} {path.name}: {text}", flush=True)
    figures = summary(results)
    print(*(f"{name}={round(value, 3)}" for name, value in figures.items()))
    return int(figures["faulty"] > 0 or not results)


if __name__ == "__main__":
    sys.exit(main())
