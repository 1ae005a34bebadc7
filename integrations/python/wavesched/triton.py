"""Schedules the AMD kernels that Triton 3.9 compiles. Call `install()` once, before the first launch."""

import fcntl
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

import triton
from triton import knobs
from triton._C import libtriton

from . import find_binary

__all__ = ["SchedulingWarning", "install", "uninstall"]

_Stage = Callable[[str, dict[str, Any]], str]
_TRITON_SERIES = "3.9."
_CONTRACTIBLE = re.compile(r'^( +%(?:[^\s"]+|"[^"]*") = f(?:add|sub|mul) )', re.MULTILINE)


class SchedulingWarning(UserWarning):
    """A kernel is right, but was not scheduled as asked. Most often it is the stock compile."""


def install(
    *,
    solver: Literal["exact", "greedy", "ilp"] = "exact",
    effort: Literal["default", "max"] = "default",
    objective: Literal["hints", "cycles"] = "hints",
    strategy: Literal["max-occupancy", "coexec"] | None = None,
    ignore_pressure: bool = False,
    no_remat: bool = False,
    binary: str | os.PathLike[str] | None = None,
) -> None:
    """Schedule every AMD kernel that is compiled from now on. A second call replaces the first one's options.

    The options are those of `wavesched compile`. `binary` names another build of the command than the package's own.

    Raises:
        ValueError: if an option has no such value.
        RuntimeError: if Triton is not 3.9, whose private calls this relies on.
    """
    if not triton.__version__.startswith(_TRITON_SERIES):
        raise RuntimeError(f"wavesched needs Triton {_TRITON_SERIES}x, not {triton.__version__}")
    flags = [f"--solver={solver}", f"--effort={effort}", f"--objective={objective}"]
    flags += [f"--strategy={strategy}"] * (strategy is not None)
    flags += ["--ignore-pressure"] * ignore_pressure + ["--no-remat"] * no_remat
    command = _Command(Path(binary).resolve() if binary else find_binary(), flags)
    uninstall()
    _Hook.active = knobs.runtime.add_stages_inspection_hook = _Hook(command, knobs.runtime.add_stages_inspection_hook)


def uninstall() -> None:
    """Go back to stock compiles. Other hooks stay in place."""
    hook, _Hook.active = _Hook.active, None
    if hook is not None and knobs.runtime.add_stages_inspection_hook is hook:
        knobs.runtime.add_stages_inspection_hook = hook.earlier


class _Command:
    """`wavesched compile` with its options, and Triton's LLVM as its llc."""

    def __init__(self, binary: Path, flags: list[str]) -> None:
        self.words = [str(binary), "compile", *flags]
        # Arguments are read in order, so a bad one is refused before --help is served.
        checked = subprocess.run([*self.words, "--help"], capture_output=True, text=True, check=False)
        if checked.returncode:
            raise ValueError(checked.stderr.partition("\n\n")[0].removeprefix("error: "))
        version = subprocess.run([binary, "--version"], capture_output=True, text=True, check=True).stdout.strip()
        # Builds from git share a version number.
        self.key = " ".join([version, hashlib.sha256(binary.read_bytes()).hexdigest(), *flags])

    def run(self, ir: str, stock: _Stage, options: Any, metadata: dict[str, Any]) -> str:
        """Schedules while Triton's own stage runs."""
        with tempfile.TemporaryDirectory(prefix="wavesched") as name, ExitStack() as running:
            source, stock_path, report = (Path(name, file) for file in ("input.ll", "stock.s", "report.json"))
            source.write_text(_as_stock_reads(ir, options.enable_fp_fusion), encoding="utf-8")
            with stock_path.open("w", encoding="utf-8") as stock_file, source.open("rb") as stdin:
                fcntl.flock(stock_file, fcntl.LOCK_EX)
                words = self.arguments(options, stock_path, report)
                pipe = subprocess.PIPE
                child = subprocess.Popen(words, stdin=stdin, stdout=pipe, stderr=pipe, encoding="utf-8")
                running.enter_context(child)
                running.callback(child.kill)
                assembly = stock(ir, metadata)
                print(assembly, end="", file=stock_file, flush=True)
                # Closing would not free the lock if another thread has forked meanwhile.
                fcntl.flock(stock_file, fcntl.LOCK_UN)
            scheduled, messages = child.communicate()
            if child.returncode:
                cause = messages.strip() or f"wavesched ended with status {child.returncode}"
                _warn(f"`{metadata['name']}` falls back to the stock compile: {cause}")
                return assembly
            metadata["wavesched"] = json.loads(report.read_text(encoding="utf-8"))
        kernel = f"`{metadata['name']}`"
        for line in messages.splitlines():
            if message := line.partition(": warning: ")[2]:
                _warn(message if kernel in message else f"{kernel}: {message}")
        return scheduled

    def arguments(self, options: Any, stock: Path, report: Path) -> list[str]:
        # The program needs only Python's own library, and starts sooner with -S.
        llc = ["-S", str(Path(__file__).with_name("_llc.py")), f"--library={libtriton.__file__}", f"--stock={stock}"]
        own = [f"--cpu={options.arch}", f"--report={report}", f"--llc={sys.executable}", "--stock-from-other-llvm"]
        return [*self.words, *own, "-", "--", *llc]


class _Hook:
    """The value of Triton's one slot for a pipeline hook."""

    active: "_Hook | None" = None
    """A later hook may hold on to one that has been replaced, which then only passes calls on."""

    def __init__(self, command: _Command, earlier: Callable[..., Any] | None) -> None:
        self.command = command
        self.earlier = earlier
        self.digest = hashlib.sha256(command.key.encode()).hexdigest()

    def __call__(self, *arguments: Any) -> Any:
        if not arguments:
            return self.keys()
        backend, stages, options = arguments[:3]
        if self is _Hook.active and backend.target.backend == "hip":
            stages["amdgcn"] = self.scheduled(stages["amdgcn"], options)
        # It comes second, so that what it does to the stage's input and output is not lost.
        return self.earlier(*arguments) if self.earlier else None

    def keys(self) -> tuple[str, str]:
        """For the cache on disk, and for the one that every launch looks in."""
        on_disk, at_launch = self.earlier() if self.earlier else ("", "")
        if self is not _Hook.active:
            return on_disk, at_launch
        return f"{on_disk}{self.command.key}", f"{at_launch}{self.digest}"

    def scheduled(self, stock: _Stage, options: Any) -> _Stage:
        def amdgcn(ir: str, metadata: dict[str, Any]) -> str:
            metadata["wavesched"] = None
            if knobs.amd.swap_mir or knobs.getenv_bool("DISABLE_LLVM_OPT", False):
                # The user has asked for an order of their own, or for none.
                return stock(ir, metadata)
            if setting := _unsupported_setting(options):
                assembly = stock(ir, metadata)
                _warn(f"`{metadata['name']}` falls back to the stock compile: {setting} needs Triton's code generator")
                return assembly
            return self.command.run(ir, stock, options, metadata)

        return amdgcn


def _as_stock_reads(ir: str, fuse: bool) -> str:
    """Triton's code generator is handed bitcode, which differs from the text in two ways that change results."""
    # Only the bitcode reader knows the attribute's old name.
    ir = ir.replace('"denormal-fp-math-f32"="preserve-sign"', "denormal_fpenv(float: preservesign)")
    # LLVM's global option would also fuse what logarithms, exponentials and the like expand into.
    return _CONTRACTIBLE.sub(r"\1contract ", ir) if fuse else ir


def _unsupported_setting(options: Any) -> str | None:
    """One that the older LLVM does not know, or might ignore without a word."""
    if options.arch.endswith("-strict"):
        return str(options.arch)
    if os.environ.get("DISABLE_LLVM_OPT", "").lower() not in {"", "0", "false", "off"}:
        return "a list in DISABLE_LLVM_OPT"
    if knobs.amd.codegen_path is not None:
        return "TRITON_AMD_CODEGEN_PATH"
    return None


def _warn(message: str) -> None:
    warnings.warn(message, SchedulingWarning, stacklevel=1)
