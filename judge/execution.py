"""Runs two builds of a kernel on its workload, and compares what they did."""

import runpy
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

import assembly
from interpreter import Fault, Outcome, Unsupported, Workload, run

TOLERANCE = 0.005  # Of the largest answer. Results in f16 are within a tenth of this.
STOCK_JUNK, OUR_JUNK = 1, 2


@dataclass
class Verdict:
    faults: list[str] = field(default_factory=list)
    unexecuted: str | None = None
    """Why nothing is known."""
    notes: list[str] = field(default_factory=list)
    """What is wrong with the stock build."""


@lru_cache(maxsize=1)
def workload_of(path: Path) -> Workload | None:
    """For SET/KIND/NAME.CPU.*, what `workload("NAME.CPU")` of SET/workloads.py gives."""
    script = path.resolve().parent.parent / "workloads.py"
    return runpy.run_path(str(script))["workload"](path.stem) if script.exists() else None


def check_stock(stock: Outcome, workload: Workload) -> None:
    """Raise if agreement with this run would prove little."""
    result = stock.buffers[workload.output].astype(float)
    if not np.isfinite(result).all() or np.array_equal(result, workload.arguments[workload.output]):
        raise Fault("its result is missing or not finite")
    if workload.answer is not None:
        error = np.abs(result - workload.answer).max() / np.abs(workload.answer).max()
        if error > TOLERANCE:
            raise Fault(f"its result is off by {error:.1%}")


def differences(ours: Outcome, stock: Outcome) -> list[str]:
    found = []
    for kind, places in ours.races.items():
        if new := places - stock.races.get(kind, set()):
            found.append(f"LDS race that stock lacks: {kind}, at byte {min(new)} and {len(new) - 1} more")
    if not np.array_equal(ours.memory, stock.memory):
        changed = [
            f"argument {number}"
            for number, buffer in ours.buffers.items()
            if buffer.tobytes() != stock.buffers[number].tobytes()
        ]
        found.append(f"the result differs from stock's in {', '.join(changed) or 'memory outside the buffers'}")
    return found


@lru_cache(maxsize=2)
def run_stock(cpu: str, workload: Workload, stock: str, miscounts_transfers: bool) -> Outcome:
    """Kept, since several builds are often held against one stock build in a row."""
    outcome = run(cpu, stock, workload, assembly.dynamic_lds(stock), STOCK_JUNK, miscounts_transfers)
    check_stock(outcome, workload)
    return outcome


def run_both(cpu: str, workload: Workload, ours: str, stock: str, miscounts_transfers: bool) -> Verdict:
    """The two runs start from different junk, so that a result which depends on it differs."""
    try:
        expected = run_stock(cpu, workload, stock, miscounts_transfers)
    except Unsupported as lacking:
        return Verdict(unexecuted=f"the interpreter lacks {lacking}")
    except Fault as fault:
        return Verdict(unexecuted=f"the stock build fails: {fault}")
    try:
        outcome = run(cpu, ours, workload, assembly.dynamic_lds(stock), OUR_JUNK, miscounts_transfers)
        faults = differences(outcome, expected)
    except Unsupported as lacking:
        return Verdict(unexecuted=f"the interpreter lacks {lacking}, which stock does not use")
    except Fault as fault:
        faults = [str(fault)]
    return Verdict(faults, notes=[f"stock has an LDS race of its own: {kind}" for kind in expected.races])


def compare(cpu: str, path: Path, ours: str, stock: str) -> Verdict:
    workload = workload_of(path)
    if workload is None:
        return Verdict(unexecuted="it has no workload")
    verdict = run_both(cpu, workload, ours, stock, miscounts_transfers=False)
    if verdict.unexecuted and "global_load_lds" in stock:
        lenient = run_both(cpu, workload, ours, stock, miscounts_transfers=True)
        if not lenient.unexecuted:
            lenient.notes.append("stock runs only if global_load_lds counts on lgkmcnt (llvm#179305), so both ran so")
            return lenient
    return verdict
