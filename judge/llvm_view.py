"""What LLVM 22 says about a MIR file: its blocks, its dependence graph, its final code. Needs no numpy."""

import hashlib
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from pathlib import Path

BlockKey = tuple[str, int]
ALIAS_ANALYSES = "tbaa,scoped-noalias-aa,amdgpu-aa,amdgpu-aa-wrapper"


@dataclass
class Region:
    """Instructions between two scheduling boundaries, named by their position in the block."""

    block: BlockKey
    masks: dict[int, int] = field(default_factory=dict)
    edges: list[tuple[int, int, str]] = field(default_factory=list)


def timed(command: list[str], timeout: float = 600, stdin: str | None = None) -> tuple[str, float]:
    start = time.perf_counter()
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=timeout)
    if done.returncode:
        lines = re.findall("Bad machine code.*", done.stderr) + done.stderr.splitlines()
        reason = next((line for line in lines if line.strip("# ")), "")
        raise RuntimeError(f"{Path(command[0]).name} exited with {done.returncode}: {reason}")
    return done.stdout, time.perf_counter() - start


def llc(cpu: str, path: Path, *flags: str) -> list[str]:
    return ["llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", *flags, "-o", "-", str(path)]


def blocks(mir: str) -> dict[BlockKey, list[str]]:
    """Each block's instructions, a bundle as one. Blocks are numbered by layout, as llc reads them."""
    found: dict[BlockKey, list[str]] = {}
    for name, body in re.findall(r"^name: +(\S+)$.*?^body: +\|$(.*?)(?=^\.\.\.$|^---|\Z)", mir, re.M | re.S):
        block: list[str] = []
        numbers, in_bundle = count(), False
        for line in map(str.strip, body.splitlines()):
            if re.match(r"bb\.\d", line):
                block = found[name.strip("'\""), next(numbers)] = []
            elif in_bundle:
                block[-1] += line
                in_bundle = line != "}"
            elif line and not line.startswith((";", "successors:", "liveins:")):
                block.append(line)
                in_bundle = line.endswith("{")
    return found


def header(mir: str) -> Counter[str]:
    """The lines that describe functions and blocks, less the occupancy, which a scheduler may set."""
    functions = "".join(re.findall(r"^name:.*?^body:", mir, re.M | re.S))
    lines = functions.splitlines() + re.findall(r"^ +(?:bb\.\d|successors:|liveins:).*", mir, re.M)
    return Counter(line.strip() for line in lines if "occupancy:" not in line)


@cache
def built(name: str, *flags: str) -> Path:
    """One of this folder's C++ files, compiled on first use."""
    source = Path(__file__).with_name(name)
    digest = hashlib.sha256(source.read_bytes()).hexdigest()[:12]
    product = Path(tempfile.gettempdir(), f"{source.stem}-{digest}{'.so' if '-shared' in flags else ''}")
    if not product.exists():
        unfinished = product.with_suffix(f".{os.getpid()}")
        timed(["g++", *flags, str(source), "-o", str(unfinished)])
        unfinished.replace(product)
    return product


@cache
def plugin() -> Path:
    flags = timed(["llvm-config-22", "--cxxflags"])[0].split()
    return built("dump_graph.cpp", "-O1", "-DNDEBUG", "-shared", "-fPIC", *flags)


def regions(cpu: str, path: Path) -> list[Region]:
    flags = [f"-load={plugin()}", "-misched=dump-graph", "-dag-maps-huge-region=1000000"]
    dump, _ = timed(llc(cpu, path, *flags, f"-run-pass={ALIAS_ANALYSES},machine-scheduler"))
    found: list[Region] = []
    for kind, *words in (line.split() for line in dump.splitlines() if re.match("region |node |edge ", line)):
        if kind == "region":
            found.append(Region((words[0], int(words[1]))))
        elif kind == "node":
            found[-1].masks[int(words[0])] = int(words[2])
        else:
            found[-1].edges.append((int(words[0]), int(words[1]), words[2]))
    return found


def verify(cpu: str, mir: str) -> None:
    """Raise if llc's verifier objects, as it does to a stale `killed` or `dead`."""
    with tempfile.NamedTemporaryFile("w", suffix=".mir") as source:
        source.write(mir)
        source.flush()
        timed(llc(cpu, Path(source.name), "-run-pass=none", "-verify-machineinstrs"))


def finish(cpu: str, mir: str) -> str:
    """Compile scheduled MIR to assembly, keeping its order."""
    steps = [
        [
            "-start-before=machine-scheduler",
            "-enable-misched=false",
            "-enable-post-misched=false",
            "-verify-machineinstrs",
        ]
    ]
    if re.search(r"LOAD_\w*_LDS|LOAD_LDS", mir):
        # A resumed llc has no alias analysis, and without it these loads get needless waits.
        steps[0].append("-stop-before=si-insert-waitcnts")
        steps += [[f"-run-pass={ALIAS_ANALYSES},aa,si-insert-waitcnts"], ["-start-after=si-insert-waitcnts"]]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "step.mir")
        for flags in steps:
            path.write_text(mir)
            mir, _ = timed(llc(cpu, path, *flags))
    return mir


def refusals(cpu: str, assembly: str) -> set[str]:
    """What the assembler objects to, each as an opcode or directive and the reason."""
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-filetype=null"]
    done = subprocess.run(command, input=assembly, capture_output=True, text=True, timeout=600)
    found = {f"{word}: {reason}" for reason, word in re.findall(r"error: (.*)\n\s*(\S*)", done.stderr)}
    return found or ({f"the file, with status {done.returncode}"} if done.returncode else set())
