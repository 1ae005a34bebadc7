#!/usr/bin/env python3
"""Generates the corpus's IR, MIR and stock assembly in target/corpus/. A set that is up to date is left alone."""

import argparse
import fcntl
import hashlib
import importlib.metadata
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
OUTPUT = HERE.parent / "target/corpus"


def llvm_versions() -> str:
    return "".join(subprocess.check_output([tool, "--version"], text=True) for tool in ("clang-22", "llc-22"))


# For each set, the versions of its compilers. Its sources are in SET/, and its builder is build_SET.py.
SETS: dict[str, Callable[[], str]] = {"clang": llvm_versions, "triton": lambda: importlib.metadata.version("triton")}


def fingerprint(name: str) -> str:
    """Of all that goes into a set."""
    digest = hashlib.sha256(SETS[name]().encode())
    for path in sorted([*HERE.glob("*.py"), *(HERE / name).rglob("*")]):
        if path.is_file() and path.suffix != ".pyc":
            digest.update(f"{path.relative_to(HERE)}\0".encode() + path.read_bytes())
    return digest.hexdigest()


def update(name: str) -> None:
    folder, wanted = OUTPUT / name, fingerprint(name)
    stamp = folder / "fingerprint"
    if not stamp.exists() or stamp.read_text() != wanted:
        print("generating", folder, flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        # Shown only on a failure: Triton prints harmless errors as it dumps wave32 code.
        done = subprocess.run([sys.executable, HERE / f"build_{name}.py", folder], capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
        # Last, so that an interrupted build is done again.
        stamp.write_text(wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SETS, help="generate one set, which needs only its own compiler")
    args = parser.parse_args()
    OUTPUT.mkdir(parents=True, exist_ok=True)
    # Parallel tests each run this command.
    with (OUTPUT / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name in [args.only] if args.only else SETS:
            try:
                update(name)
            except (FileNotFoundError, ImportError) as error:
                raise SystemExit(f"cannot generate the {name} set: {error}; see CONTRIBUTING.md") from error


if __name__ == "__main__":
    main()
