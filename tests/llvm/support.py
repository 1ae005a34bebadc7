"""Running the judge, the command and Triton's LLVM."""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HAZARD_DIFF = [sys.executable, ROOT / "judge/hazard_diff.py"]


def execute(*command, status=0, **options):
    """The finished process, which must have ended with `status`; `None` allows any. `input=` is its standard input."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert status in (None, done.returncode), done.stdout[-3000:] + done.stderr[-3000:]
    return done


def run(*command, **options):
    """The standard output of `execute`."""
    return execute(*command, **options).stdout


def judge(*arguments):
    """The figures of the judge's summary line. It fails on any fault."""
    output = run(sys.executable, ROOT / "judge/judge.py", *arguments)
    print(output)
    return {name: float(value) for name, value in re.findall(r"(\w+)=([\d.]+)", output.splitlines()[-1])}


def schedule(wavesched, source, output, *options):
    """Writes the scheduled MIR to `output`, and returns the report, which must have no warning."""
    report = json.loads(run(wavesched, "schedule", source, "-o", output, "--report", "-", *options))
    assert report["warnings"] == []
    return report


def cpu_of(path):
    return path.suffixes[-2][1:]


def llvm24(action, source, cpu, *options):
    return run(sys.executable, ROOT / "corpus/llvm24.py", action, source, "--cpu", cpu, *options)


def figure(assembly, label):
    return int(re.findall(rf"{label}: +(\d+)", assembly)[0])
