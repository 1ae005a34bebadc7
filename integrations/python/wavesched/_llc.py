"""As much of llc as `wavesched compile` asks for, on the LLVM inside Triton.

It is a program because LLVM's options are process-wide, and because LLVM aborts on MIR that it cannot read.
"""

import argparse
import ctypes
import fcntl
import os
import re
import sys
import tempfile
import threading
from importlib import util
from pathlib import Path
from typing import Any

STEPS = ("-start-", "-stop-", "-run-pass", "-disable-machine-sink")

# A gfx1250 kernel must open with a fixed sequence, to avoid a hardware fault. Triton's core LLVM writes an earlier
# form of it than its code generator does, which Triton's assembler objects to.
OUTDATED_ENTRY = "; %bb.0:\n\tglobal_prefetch_b8 v0, s[0:1] scope:SCOPE_SE\n\tv_nop\n"
ENTRY = re.compile(r"; %bb\.0:\n(?:\ts_setreg.*\n)?\ts_mov_b64 s\[64:65\], 0\n\tv_nop\n\tglobal_prefetch_b8 .*\n")
ENTRY_SGPRS = 66

PLUS_ZERO = re.compile(r"(\tv_fma_mix(?:lo|hi)_b?f16 .*, )0(?= |$)", re.MULTILINE)


class Llvm:
    """Triton's core library, loaded without the Python package around it, which takes most of the start-up time."""

    def __init__(self, path: str, cpu: str) -> None:
        spec = util.spec_from_file_location("libtriton", path)
        if spec is None or spec.loader is None:
            sys.exit(f"error: {path} is not a Python extension")
        library: Any = util.module_from_spec(spec)
        spec.loader.exec_module(library)
        self.calls = library.llvm
        self.calls.init_targets()
        self.parse_options = ctypes.CDLL(path).LLVMParseCommandLineOptions
        # The triple, the CPU, its features, boolean options, fusion that the IR does not permit, and object output.
        self.target: tuple[Any, ...] = (library.amd.get_target_triple(cpu), cpu, "", [], False, False)

    def set_options(self, options: list[str]) -> None:
        """Triton's own calls can only switch booleans on."""
        words = [word.encode() for word in ("llc", *options)]
        self.parse_options(len(words), (ctypes.c_char_p * len(words))(*words), b"")

    def compile_ir(self, ir: str, options: list[str]) -> str:
        self.set_options(options)
        return str(self.calls.translate_to_asm(ir, *self.target, False))

    def compile_mir(self, mir: str, options: list[str]) -> str:
        """Triton sets -start-before=machine-scheduler, opens the file, and only then builds the passes.

        So the file is a pipe, and the options are set while LLVM waits at its other end.
        """
        with tempfile.TemporaryDirectory(prefix="wavesched") as folder:
            pipe = Path(folder, "input.mir")
            os.mkfifo(pipe)

            def feed() -> None:
                with pipe.open("w", encoding="utf-8") as file:
                    # Both ends are open, and nothing is cleaned up if LLVM aborts.
                    pipe.unlink()
                    pipe.parent.rmdir()
                    self.set_options(["-start-before=", *options])
                    file.write(mir)

            threading.Thread(target=feed, daemon=True).start()
            return str(self.calls.translate_mir_to_asm(str(pipe), *self.target, False))


def without_run_pass(options: list[str]) -> list[str]:
    """Triton brings its own alias analysis, so of a list of analyses and one pass, only the pass is needed."""
    kept = []
    for option in options:
        last = option.rpartition(",")[2]
        kept += [f"-start-before={last}", f"-stop-after={last}"] if option.startswith("-run-pass=") else [option]
    return kept


def with_entry_of(stock: str, assembly: str) -> str:
    """The stock compile's opening sequence writes only registers that hold nothing yet."""
    entry = ENTRY.search(stock)
    if entry is None or ENTRY.search(assembly):
        return assembly
    if OUTDATED_ENTRY not in assembly:
        sys.exit("error: the kernel lacks the opening sequence that the hardware needs")
    used = re.search(r"\.amdhsa_next_free_sgpr (\d+)", assembly)
    more = max(0, ENTRY_SGPRS - int(used[1])) if used else 0
    counts = r"(\.amdhsa_next_free_sgpr |\.numbered_sgpr, |\.sgpr_count: +|; TotalNumSgprs: )(\d+)"
    return re.sub(counts, lambda count: f"{count[1]}{int(count[2]) + more}", assembly.replace(OUTDATED_ENTRY, entry[0]))


def with_signed_products(stock: str, assembly: str) -> str:
    """The older LLVM narrows a product by adding +0 to it, which loses the sign of a zero.

    If the stock compile adds +0 too, the kernel asks for it somewhere, and the two cases cannot be told apart.
    """
    return assembly if PLUS_ZERO.search(stock) else PLUS_ZERO.sub(r"\1neg(0)", assembly)


def read_stock(path: Path) -> str:
    """The hook keeps the file locked until Triton's own compile, which runs meanwhile, has filled it."""
    with path.open(encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        return file.read()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--library", required=True, help="libtriton")
    parser.add_argument("--stock", required=True, type=Path, help="the answer to a compile in one go")
    parser.add_argument("-mcpu", required=True)
    parser.add_argument("-x", default="ir", choices=["ir", "mir"])
    # Triton fixes the triple, the features and the level, and the result always goes to standard output.
    for ignored in "-mtriple", "-mattr", "-O", "-o", "input":
        parser.add_argument(ignored)
    args, options = parser.parse_known_args()

    if any(option.startswith(STEPS) for option in options):
        # The program is started ahead of its input, so that LLVM loads while an earlier step runs.
        llvm = Llvm(args.library, args.mcpu)
        compile_source = llvm.compile_mir if args.x == "mir" else llvm.compile_ir
        result = compile_source(sys.stdin.buffer.read().decode(), without_run_pass(options))
        if not result.startswith("--- |"):
            stock = read_stock(args.stock)
            result = with_signed_products(stock, with_entry_of(stock, result))
    else:
        result = read_stock(args.stock)
    sys.stdout.buffer.write(result.encode())


if __name__ == "__main__":
    main()
