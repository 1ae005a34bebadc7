#!/usr/bin/env python3
"""Deletes or weakens one wait at a time in stock builds, and fails if a change does harm that the checker misses.

A change is found if `hazards --check --deny-warnings` fails against a baseline of the unchanged kernel. It does harm
if the interpreter then faults, finds a new race, or gives other bytes.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import execution

WAIT = re.compile(r"(?m)^\s*s_waitcnt .*$")
COUNT = re.compile(r"(vmcnt|lgkmcnt)\((\d+)\)")
IDLE = {"vmcnt": 63, "lgkmcnt": 15}


def mutants(text: str) -> Iterator[tuple[str, str]]:
    """Each with its description. Lines keep their numbers."""
    for wait in WAIT.finditer(text):
        changes = {wait[0].count("\n") * "\n"}
        for count in COUNT.finditer(wait[0]):
            for weaker in min(int(count[2]) + 1, IDLE[count[1]]), IDLE[count[1]]:
                changes.add(wait[0].replace(count[0], f"{count[1]}({weaker})"))
        line = text.count("\n", 0, wait.end()) + 1
        for change in sorted(changes - {wait[0]}):
            yield (
                f"{line}: `{wait[0].strip()}` to `{change.strip()}`",
                text[: wait.start()] + change + text[wait.end() :],
            )


def try_kernel(wavesched: Path, every: int, path: Path) -> Counter[str]:
    """Runs each change that is not found, and one in `every` of the others."""
    stock, counts = path.read_text(), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        kernel = Path(folder, "kernel.s")
        check = [str(wavesched), "hazards", "--check", "--deny-warnings", f"--baseline={folder}/known", str(kernel)]
        kernel.write_text(stock)
        subprocess.run([*check, "--update-baseline"], capture_output=True, check=True)
        for number, (change, text) in enumerate(mutants(stock)):
            kernel.write_text(text)
            status = subprocess.run(check, capture_output=True, check=False).returncode
            outcome = {0: "passed", 1: "found"}[status]
            counts[outcome] += 1
            if outcome == "passed" or number % every == 0:
                verdict = execution.compare(path.suffixes[-2][1:], path, text, stock)
                kind = "unexecuted" if verdict.unexecuted else "harmful" if verdict.faults else "harmless"
                counts[f"{outcome}_{kind}"] += 1
                if (outcome, kind) == ("passed", "harmful"):
                    print(f"MISSED {path.name}:{change}: {verdict.faults[0]}", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wavesched", type=Path)
    parser.add_argument("kernels", type=Path, nargs="+", help="SET/asm/NAME.CPU.s, with SET/workloads.py")
    parser.add_argument("--every", type=int, default=20, help="also run one in so many changes that are found")
    args = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        counts = sum(pool.map(partial(try_kernel, args.wavesched, args.every), args.kernels), Counter[str]())
    kinds = ("", "_harmful", "_harmless", "_unexecuted")
    print(" ".join(f"{outcome}{kind}={counts[outcome + kind]}" for outcome in ("found", "passed") for kind in kinds))
    return int(counts["passed_harmful"] > 0)


if __name__ == "__main__":
    sys.exit(main())
