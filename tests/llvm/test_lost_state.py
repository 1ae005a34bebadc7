"""State that MIR text loses, in known cases and in generated modules.

The right answers come from the generator, from the judge's interpreter and from llc run in one go.
WAVESCHED_SEEDS sets how many modules of each kind are tried with each llc.
"""

import os
import random
import re
import sys

import numpy as np
import pytest
from support import execute, figure, run

import interpreter

LLCS = ["llc-22", "llc-19"]
SEEDS = range(int(os.environ.get("WAVESCHED_SEEDS", "12")))
CPUS = ["gfx90a", "gfx942", "gfx1201"]
TRIPLE = 'target triple = "amdgcn-amd-amdhsa"\n'
SCOPES = ["", "singlethread", "wavefront", "workgroup", "agent", "one-as", "agent-one-as", "workgroup-one-as"]
ORDERINGS = ["acquire", "release", "acq_rel", "seq_cst"]

DEBUG_INFO = """
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind: FullDebug, isOptimized: true)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "k.c", directory: "/")
!3 = distinct !DISubprogram(name: "k", file: !2, type: !DISubroutineType(types: !{}), unit: !0,
                            spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 1, scope: !3)
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
declare void @llvm.dbg.declare(metadata, metadata, metadata)
"""


@pytest.fixture
def builds(wavesched, tmp_path):
    """Our finished process and the stock assembly, for text or for a file."""

    def build(source, cpu, *flags, llc="llc-22"):
        if isinstance(source, str):
            (tmp_path / "k.ll").write_text(source)
            source = tmp_path / "k.ll"
        ours = execute(wavesched, "compile", "--cpu", cpu, "--llc", llc, source, "--", *flags)
        return ours, run(llc, "-O3", f"-mcpu={cpu}", *flags, source, "-o", "-")

    return build


def result_of(assembly, cpu, size, *scalars):
    """What a kernel leaves in its first argument, an array of `size` integers."""
    workload = interpreter.Workload([np.zeros(size, np.int32), *map(np.int32, scalars)], output=0)
    return interpreter.run(cpu, assembly, workload).buffers[0].tolist()


def hip(path, *flags):
    device = ["-x", "hip", "--cuda-device-only", "--offload-arch=gfx942", "-nogpulib", "-nogpuinc"]
    return run("clang-22", *device, "-O3", "-S", "-emit-llvm", *flags, path, "-o", "-")


def bodies(assembly):
    return dict(re.findall(r"; -- Begin function (\S+)\n(.*?); -- End function", assembly, re.DOTALL))


def fences_in(assembly):
    """The cache operations of each function, between the marks that tell its fences apart."""
    pattern = r"^\t(s_sleep \d+|(?:buffer|global)_(?:inv|wb).*)"
    return {name: re.findall(pattern, body, re.MULTILINE) for name, body in bodies(assembly).items()}


def metadata_of(assembly, cpu, llc, folder):
    """What the runtime is told once the assembler has added everything up, less what an order may change."""
    target = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-filetype=obj"]
    run(llc.replace("llc", "llvm-mc"), *target, "-o", folder / "k.o", input=assembly)
    lines = run("llvm-readelf-22", "--notes", folder / "k.o").split("amdhsa.kernels")[1].splitlines()
    return sorted(line for line in lines if not re.search(r"gpr_|private_segment_fixed_size", line))


def assert_emergency_slot_is_apart(assembly):
    """The kernel's own accesses to scratch are volatile, and so have a scope."""
    stores = re.findall(r"scratch_store_b32 off, v\d+, off(?: offset:(\d+))?( scope)?", assembly)
    variables, saves = ({int(offset or 0) for offset, scope in stores if bool(scope) == own} for own in (True, False))
    assert variables
    assert saves
    assert not variables & saves
    assert max(saves) + 4 <= figure(assembly, "; ScratchSize")


def kernel_with_locals(rng):
    """IR that writes at constant places of its arrays and reads at computed ones, and the values that it reads."""
    has_debug_info, code, reads, values = rng.random() < 0.5, [], [], []
    sizes = [rng.choice([1, 3, 17, 301, 1100, 1501]) for _ in range(rng.randint(3, 6))]
    allocas = [
        f"%a{array} = alloca [{size} x i32], align {rng.choice([4, 4, 8, 16, 64])}, addrspace(5)"
        for array, size in enumerate(sizes)
    ]
    for array, size in enumerate(sizes):
        pointer, is_scoped, own = f"ptr addrspace(5) %a{array}", rng.random() < 0.3, []
        code += [f"call void @llvm.lifetime.start.p5(i64 {4 * size}, {pointer})"] * is_scoped
        variable = f'!DILocalVariable(name: "a{array}", scope: !3, type: !5)'
        declare = f"call void @llvm.dbg.declare(metadata {pointer}, metadata {variable}, metadata !DIExpression())"
        code += [f"{declare}, !dbg !4"] * has_debug_info
        for index in sorted({0, size - 1}):
            n = len(values)
            values.append(rng.randrange(1, 1 << 30))
            code += [
                f"%w{n} = getelementptr inbounds i32, {pointer}, i32 {index}",
                f"store volatile i32 {values[n]}, ptr addrspace(5) %w{n}",
            ]
            own += [
                f"%i{n} = xor i32 %zero, {index}",
                f"%r{n} = getelementptr i32, {pointer}, i32 %i{n}",
                f"%v{n} = load volatile i32, ptr addrspace(5) %r{n}",
                f"%o{n} = getelementptr i32, ptr addrspace(1) %out, i32 {n}",
                f"store i32 %v{n}, ptr addrspace(1) %o{n}",
            ]
        if is_scoped:
            code += [*own, f"call void @llvm.lifetime.end.p5(i64 {4 * size}, {pointer})"]
        else:
            reads += own
    head = 'define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %zero) "amdgpu-flat-work-group-size"="64,64"'
    end = "ret void, !dbg !4\n}" + DEBUG_INFO if has_debug_info else "ret void\n}"
    return "\n".join([TRIPLE + head + " !dbg !3" * has_debug_info + " {", *allocas, *code, *reads, end]), values


def fence(rng):
    scope = rng.choice(SCOPES)
    return "fence " + f'syncscope("{scope}") ' * bool(scope) + rng.choice(ORDERINGS)


def module_with_calls(rng):
    """Kernels and their callees in any order, with fences of several scopes, some of them in dead code."""
    callees = [f"f{number}" for number in range(rng.randint(0, 3))]
    functions = []
    for rank, name in enumerate([*callees, *["k0", "k1"][: rng.randint(1, 2)]]):
        code = [f"%a{n} = alloca [{rng.randint(1, 40)} x i32], align {4 << n}, addrspace(5)" for n in range(3)]
        code += ["br label %live", "dead:", fence(rng), f"; {fence(rng)}", "br label %live", "live:"]
        code += [f"store volatile i32 %x, ptr addrspace(5) %a{n}" for n in range(3) if rng.random() < 0.3]
        for mark in range(rng.randint(1, 3)):
            code += ["store i32 %x, ptr addrspace(1) %p", fence(rng), f"call void @llvm.amdgcn.s.sleep(i32 {mark})"]
        # Every function is called, since llc-19 crashes on an internal one that is not.
        called = [callee for callee in callees[:rank][:-1] if rng.random() < 0.5] + callees[:rank][-1:]
        code += [f"call void @{callee}(ptr addrspace(1) %p, i32 %x)" for callee in called]
        kind = "amdgpu_kernel" if name not in callees else rng.choice(["", "hidden", "internal"])
        head = f"define {kind} void @{name}(ptr addrspace(1) %p, i32 %x) noinline {rng.choice(['', 'norecurse'])} {{"
        functions.append("\n".join([head, *code, "ret void", "}\n"]))
    rng.shuffle(functions)
    return TRIPLE + "".join(functions)


def kernel_with_far_branch(stores, variables, scoped):
    """For gfx1201. Every SGPR is live across a branch over `stores` stores. Scoped arrays leave dead stack objects."""
    pairs = [(f"s[{n}:{n + 1}]", "i64") for n in range(0, 104, 2) if n != 32]
    registers = [*pairs, ("s104", "i32"), ("vcc_lo", "i32")]
    code = [f"%a{n} = alloca [2 x i32], addrspace(5)" for n in range(scoped + variables)]
    for n in range(scoped + variables):
        marks = [f"call void @llvm.lifetime.{end}.p5(i64 8, ptr addrspace(5) %a{n})" for end in ("start", "end")]
        store = f"store volatile i32 {n}, ptr addrspace(5) %a{n}"
        code += [marks[0], store, marks[1]] if n < scoped else [store]
    code += [f'%r{n} = call {kind} asm sideeffect "", "={{{name}}}"()' for n, (name, kind) in enumerate(registers)]
    code += ['%c = call i32 asm sideeffect "s_mov_b32 $0, 0", "={m0}"()', "%z = icmp eq i32 %c, 0"]
    code += ["br i1 %z, label %far, label %long", "long:"]
    walled = "store volatile i32 0, ptr addrspace(1) null\ncall void @llvm.amdgcn.sched.barrier(i32 0)"
    code += [*[walled] * stores, "br label %far", "far:"]
    code += [f'call void asm sideeffect "", "{{{name}}}"({kind} %r{n})' for n, (name, kind) in enumerate(registers)]
    return "\n".join([TRIPLE + "define amdgpu_kernel void @k() {", *code, "ret void", "}"])


def test_local_objects_keep_their_distances(builds, faults):
    ours, _ = builds(hip(faults / "frame.gfx942.hip"), "gfx942")
    assert "warning" not in ours.stderr
    assert result_of(ours.stdout, "gfx942", 1, 0, 300, 300) == [3 + 2 + 300]


def test_a_far_branch_over_inline_assembly_saves_in_its_own_slot(builds, faults):
    ours, _ = builds(run(sys.executable, faults / "far_branch.py"), "gfx1201")
    assert_emergency_slot_is_apart(ours.stdout)


@pytest.mark.slow
def test_a_far_branch_over_128_kb_of_instructions_saves_in_its_own_slot(builds):
    ours, _ = builds(kernel_with_far_branch(stores=8300, variables=1, scoped=2), "gfx1201")
    assert "warning" not in ours.stderr
    assert_emergency_slot_is_apart(ours.stdout)


def test_named_barriers_are_counted(builds, faults):
    ours, _ = builds(faults / "named-barrier.gfx1250.ll", "gfx1250")
    assert ".set k.num_named_barrier, max(1, " in ours.stdout


@pytest.mark.parametrize(("name", "flag"), [("callee-last", "-g0"), ("debug-arrays", "-g")])
def test_no_needless_fallback(builds, faults, name, flag):
    ours, _ = builds(hip(faults / f"fallback-{name}.gfx942.hip", flag), "gfx942", "-verify-machineinstrs")
    assert "falls back" not in ours.stderr
    assert "nothing is scheduled" not in ours.stderr
    assert ("a debugger finds only one" in ours.stderr) == (flag == "-g")


@pytest.mark.parametrize("output", ["k.s", "k.o"])
def test_a_crash_of_the_stock_compile_is_a_warning(wavesched, faults, tmp_path, output):
    done = execute(wavesched, "compile", faults / "stock-crashes.gfx942.ll", "-o", tmp_path / output)
    assert "warning: llc cannot compile the module with its own schedulers" in done.stderr
    assert "falls back" not in done.stderr
    code = (tmp_path / output).read_text() if output == "k.s" else run("llvm-objdump-22", "-d", tmp_path / output)
    assert "global_store_dword" in code


def test_only_the_function_with_unknown_state_falls_back(builds):
    kernel = "define amdgpu_kernel void @{}() {{\ncall void @llvm.amdgcn.s.sleep(i32 1) {}\nret void\n}}\n"
    ours, _ = builds(TRIPLE + kernel.format("odd", "returns_twice") + kernel.format("plain", ""), "gfx942")
    assert re.findall(r"`(\w+)` falls back.*`(\w+)`", ours.stderr) == [("odd", "exposesReturnsTwice")]


def test_a_function_that_nothing_calls_is_left_out(builds):
    ir = "define internal void @unused() {\nret void\n}\ndefine amdgpu_kernel void @k() {\nret void\n}"
    ours, stock = builds(TRIPLE + ir, "gfx942")
    assert "warning" not in ours.stderr
    assert list(bodies(ours.stdout)) == list(bodies(stock)) == ["k"]


@pytest.mark.parametrize("llc", LLCS)
@pytest.mark.parametrize("seed", SEEDS)
def test_generated_locals(builds, llc, seed):
    (ir, values), cpu = kernel_with_locals(random.Random(seed)), CPUS[seed % len(CPUS)]
    ours, _ = builds(ir, cpu, llc=llc)
    assert result_of(ours.stdout, cpu, len(values), 0) == values
    assert "falls back" not in ours.stderr


@pytest.mark.parametrize("llc", LLCS)
@pytest.mark.parametrize("seed", SEEDS)
def test_generated_calls_and_fences(builds, tmp_path, llc, seed):
    source, cpu = module_with_calls(random.Random(seed)), CPUS[seed % len(CPUS)]
    if seed % 2:
        # The bitcode's table of scopes still lists those of the dead code.
        run(llc.replace("llc", "opt"), "-passes=simplifycfg", "-o", tmp_path / "k.bc", input=source)
        source = tmp_path / "k.bc"
    ours, stock = builds(source, cpu, llc=llc)
    assert fences_in(ours.stdout) == fences_in(stock) != {}
    assert metadata_of(ours.stdout, cpu, llc, tmp_path) == metadata_of(stock, cpu, llc, tmp_path)
    assert not re.search("MIR text (does|may) not keep (its|the scope)|llc cannot", ours.stderr)


@pytest.mark.parametrize("llc", LLCS)
@pytest.mark.parametrize("seed", SEEDS[::4])
def test_generated_far_branches(builds, llc, seed):
    rng = random.Random(seed)
    ir = kernel_with_far_branch(rng.randint(20, 60), variables=rng.randint(1, 3), scoped=rng.randint(0, 4))
    ours, _ = builds(ir, "gfx1201", "-amdgpu-s-branch-bits=6", llc=llc)
    assert "warning" not in ours.stderr
    assert_emergency_slot_is_apart(ours.stdout)
