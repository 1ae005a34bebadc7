"""Generated kernels unlike the corpus: whatever stock llc compiles, the command and the plugin compile too.

WAVESCHED_SEED chooses another set of kernels.
"""

import json
import os
import random
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest
from irregular_kernels import module
from support import execute, run

SEED = int(os.environ.get("WAVESCHED_SEED", "0"))
CPUS = ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1200", "gfx1201", "gfx1250"]
KERNELS = [f"k{number}" for number in range(10)]
# More than 500 kernels, since stock llc crashes on a few.
MODULES = 56
ROUTES = ["command", "plugin"]
HIP = ["clang-22", "-x", "hip", "--cuda-device-only", "-nogpulib", "-nogpuinc", "-O3", "-S", "-emit-llvm"]
LLC = ["llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", "-o", "-"]
VERIFY = "-verify-machineinstrs"
INTERNAL = re.compile(r"internal error|panicked|the checker reject|Stack dump|LLVM ERROR|Bad machine code")
FEATURES = {
    "divergence": r"s_\w+_saveexec|v_cmpx",
    "global atomics": r"global_atomic",
    "flat atomics": r"flat_atomic",
    "LDS atomics": r"ds_\w+_rtn",
    "barriers": r"s_barrier",
    "calls": r"s_swap_?pc",
    "scratch": r"scratch_store|buffer_store",
    "whole-wave code": r"(?s)s_or_saveexec_b\d+ \S+ -1.*_dpp",
    "inline assembly": r";;#ASMSTART",
    "hints": r"; (sched_barrier|sched_group_barrier|iglp_opt)",
    "debug information": r"\.loc\s",
}


@dataclass
class Outcome:
    """What one route made of one module."""

    faults: list[str]
    messages: list[str]
    scheduled: set[str] = field(default_factory=set)


def kernels_in(assembly):
    bodies = dict(re.findall(r"; -- Begin function (\S+)\n(.*?); -- End function", assembly, re.DOTALL))
    return {name: bodies[name] for name in KERNELS if f".amdhsa_kernel {name}\n" in assembly}


def errors_in(wavesched, assembly):
    checked = execute(wavesched, "hazards", "--check", "-", input=assembly, status=None)
    return [line for line in checked.stderr.splitlines() if ": error: " in line]


def outcome_of(wavesched, command, cpu, report):
    done = execute(*command, status=None, timeout=600)
    outcome = Outcome([], re.findall(r"(?:warning|remark): (?:\S+:\d+:\d+: )?(.*)", done.stderr))
    if done.returncode or INTERNAL.search(done.stderr):
        outcome.faults.append(f"status {done.returncode}: {INTERNAL.findall(done.stderr)}\n{done.stderr[-3000:]}")
    else:
        target = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-filetype=obj", "-o", report.with_suffix(".o")]
        assembled = execute("llvm-mc-22", *target, input=done.stdout, status=None)
        outcome.faults += [f"does not assemble: {assembled.stderr[:2000]}"] * bool(assembled.returncode)
        outcome.faults += [f"{name} is missing" for name in KERNELS if name not in kernels_in(done.stdout)]
        outcome.faults += errors_in(wavesched, done.stdout) if cpu.startswith("gfx9") else []
        outcome.scheduled = {one["function"] for one in json.loads(report.read_text())["functions"]} & set(KERNELS)
    outcome.faults = [f"{' '.join(map(str, command))}\n{fault}" for fault in outcome.faults]
    return outcome


def compile_module(wavesched, plugin, folder, number):
    """The stock assembly and each route's outcome, or `None` if stock llc fails."""
    # The number of CPUs is odd, so each meets every pairing of debug information and objective.
    cpu, debug, objective = CPUS[number % len(CPUS)], ["-g0", "-g"][number % 2], ["hints", "cycles"][number // 2 % 2]
    source, ir = folder / f"{number}.{cpu}.hip", folder / f"{number}.{cpu}.ll"
    source.write_text(module(random.Random(f"{SEED}/{number}"), cpu, KERNELS))
    run(*HIP, f"--offload-arch={cpu}", debug, source, "-o", ir)
    for verify in [VERIFY], []:
        llc = [*LLC, f"-mcpu={cpu}", *verify, ir]
        if (stock := execute(*llc, status=None)).returncode == 0:
            break
    else:
        return None
    report = ir.with_suffix(".json")
    switches = ["-misched=wavesched", f"-wavesched-objective={objective}", f"-wavesched-report={report}"]
    commands = {
        "command": [wavesched, "compile", "--cpu", cpu, "--objective", objective, "--report", report, ir],
        "plugin": [*llc, f"-load={plugin}", *switches, "-pass-remarks-missed=wavesched"],
    }
    return stock.stdout, {route: outcome_of(wavesched, commands[route], cpu, report) for route in ROUTES}


@pytest.fixture(scope="module")
def compiled(wavesched, plugin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("irregular")
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda number: compile_module(wavesched, plugin, folder, number), range(MODULES))
    return [result for result in results if result]


def test_stock_compiles_500_kernels_with_every_feature(compiled):
    bodies = [body for stock, _ in compiled for body in kernels_in(stock).values()]
    counts = {name: sum(bool(re.search(pattern, body)) for body in bodies) for name, pattern in FEATURES.items()}
    print(len(bodies), "kernels:", counts)
    assert len(bodies) >= 500
    assert min(counts.values()) >= 20, counts


def test_the_stock_code_has_errors_for_the_guard_to_repair(wavesched, compiled):
    errors = "".join(error for stock, _ in compiled if "--gfx9" in stock for error in errors_in(wavesched, stock))
    assert "write-back" in errors and "sgpr-valu" in errors


@pytest.mark.parametrize("route", ROUTES)
def test_no_crash_that_stock_lacks_and_no_error_of_the_checker(compiled, route):
    faults = [fault for _, outcomes in compiled for fault in outcomes[route].faults]
    assert not faults, "\n\n".join(faults)


@pytest.mark.parametrize("route", ROUTES)
def test_the_guard_sees_all_code(compiled, route):
    messages = [message for _, outcomes in compiled for message in outcomes[route].messages]
    assert [message for message in messages if "cannot be checked" in message] == []


@pytest.mark.parametrize("route", ROUTES)
def test_most_kernels_are_scheduled(compiled, route):
    outcomes = [outcomes[route] for _, outcomes in compiled]
    causes = Counter(re.sub(r"`.*?`|\b\d+\b", "_", message) for one in outcomes for message in one.messages)
    scheduled = sum(len(one.scheduled) for one in outcomes)
    print(scheduled, "scheduled", *(f"{count:4} {cause}" for cause, count in causes.most_common()), sep="\n")
    assert scheduled > len(KERNELS) * len(compiled) / 2
