"""Kernels whose final code once lacked a wait or a wait state, by every route. Each file says what is right."""

import re

import pytest
from support import cpu_of, execute, run
from triton.backends.compiler import GPUTarget, Language
from triton.compiler import make_backend

DEVICE = ["-x", "hip", "--cuda-device-only", "-nogpulib", "-nogpuinc", "-O3", "-S", "-emit-llvm", "-o", "-"]
TARGET = "-mtriple=amdgcn-amd-amdhsa"


@pytest.fixture(params=["compile", "object", "plugin", "hook"])
def final(request, wavesched, plugin, hook, faults, tmp_path):
    """The instructions that ship for one of the files, or for one of its kernels."""

    def by_compile(ir, cpu):
        done = execute(wavesched, "compile", "--cpu", cpu, "-", input=ir)
        assert "warning" not in done.stderr
        return done.stdout

    def by_object(ir, cpu):
        run(wavesched, "compile", "--cpu", cpu, "-", "-o", tmp_path / "k.o", input=ir)
        return run("llvm-objdump-22", "-d", "--symbolize-operands", tmp_path / "k.o")

    def by_plugin(ir, cpu):
        options = [f"-load={plugin}", "-misched=wavesched", "-verify-machineinstrs"]
        done = execute("llc-22", "-O3", TARGET, f"-mcpu={cpu}", *options, input=ir)
        assert done.stderr == ""
        return done.stdout

    def by_hook(ir, cpu):
        hook.install(binary=wavesched)
        backend, stages = make_backend(GPUTarget("hip", cpu, 64 if cpu.startswith("gfx9") else 32)), {}
        backend.add_stages(stages, backend.parse_options({}), Language.TRITON)
        # Triton looks for these very words.
        return stages["amdgcn"](re.sub(r"define [\w ]*amdgpu_kernel", "define amdgpu_kernel", ir), {})

    def build(name, cpu=None, kernel=None):
        path = faults / name
        cpu = cpu or cpu_of(path)
        ir = path.read_text() if path.suffix == ".ll" else run("clang-22", *DEVICE, f"--offload-arch={cpu}", path)
        if kernel:
            ir = run("llvm-extract-22", "-S", f"--func={kernel}", input=ir)
        route = {"compile": by_compile, "object": by_object, "plugin": by_plugin, "hook": by_hook}[request.param]
        return instructions(route(ir, cpu))

    return build


def instructions(assembly):
    """With labels, up to the end of the first kernel."""
    lines = (re.sub(r"(;|//).*|^\w+ (?=<L)", "", line).strip() for line in assembly.split("s_endpgm")[0].splitlines())
    return [line for line in lines if re.match(r"(s|v|ds|global|buffer)_|\.LBB|<L", line)]


def place(code, pattern):
    return next(index for index, line in enumerate(code) if re.search(pattern, line))


def has_between(code, first, wanted, last):
    start = place(code, first)
    return any(re.search(wanted, line) for line in code[start : start + place(code[start:], last)])


def two_trips(code):
    end = place(code, "s_cbranch_scc")
    return 2 * code[max(index for index in range(end) if code[index].endswith(":")) : end]


def vector_registers(text):
    ranges = re.findall(r"\bv\[?(\d+):?(\d*)", text)
    return {number for low, high in ranges for number in range(int(low), int(high or low) + 1)}


def operands(line):
    return [vector_registers(word) for word in line.partition(" ")[2].split(",")]


def written(line):
    return set().union(*(operands(half.strip())[0] for half in line.split("::")))


@pytest.mark.parametrize(
    ("name", "cpu", "access", "wait"),
    [
        ("barrier-wait.gfx942.ll", None, "ds_write", r"lgkmcnt\(0\)"),
        ("barrier-wait.gfx942.ll", "gfx1201", "ds_store", "dscnt 0x0"),
        ("barrier-wait-lost-by-llvm.gfx942.ll", None, "ds_write", r"lgkmcnt\(0\)"),
        ("barrier-wait-lost-by-llvm.gfx942.ll", "gfx1201", "ds_store", "dscnt 0x0"),
        ("barrier-wait-transfer.gfx942.ll", None, "global_load_lds", r"vmcnt\(0\)"),
    ],
)
def test_a_fence_keeps_its_wait_on_the_back_edge(final, name, cpu, access, wait):
    assert has_between(two_trips(final(name, cpu)), access, wait, "s_barrier")


@pytest.mark.parametrize(
    ("name", "access", "wait"),
    [
        ("barrier-wait.gfx942.ll", "ds_write", r"lgkmcnt\(0\)"),
        ("barrier-wait-lost-by-llvm.gfx942.ll", "ds_write", r"lgkmcnt\(0\)"),
        ("barrier-wait-transfer.gfx942.ll", "global_load_lds", r"vmcnt\(0\)"),
    ],
)
def test_so_it_does_with_llvm_19(wavesched, faults, name, access, wait):
    code = instructions(run(wavesched, "compile", "--cpu", "gfx942", "--llc", "llc-19", faults / name))
    assert has_between(two_trips(code), access, wait, "s_barrier")


def test_a_load_to_lds_is_awaited_before_a_typed_read(final):
    assert has_between(final("transfer-then-typed-read.gfx950.ll"), "global_load_lds", r"vmcnt\(0\)", "ds_read")


def test_a_load_to_lds_does_not_count_as_an_lds_access(final):
    assert has_between(final("transfer-miscounted.gfx950.ll"), "ds_read", r"lgkmcnt\(0\)", "global_store")


@pytest.mark.parametrize(
    ("name", "kernel", "load", "wait"),
    [
        ("assembly-load-then-wait.gfx942.hip", None, "global_load", r"vmcnt\(0\)"),
        *[
            ("assembly-lds-read-then-wait.gfx950.hip", kernel, "ds_read", r"lgkmcnt\(0\)")
            for kernel in ("plain", "walled", "setprio")
        ],
    ],
)
def test_what_assembly_loads_is_used_below_its_wait(final, name, kernel, load, wait):
    in_flight, loads = set(), 0
    for line in final(name, kernel=kernel):
        assert not in_flight & vector_registers(line), line
        if line.startswith(load):
            in_flight, loads = in_flight | written(line), loads + 1
        elif re.search(wait, line):
            in_flight = set()
    assert loads >= 2


def test_a_restored_m0_does_not_replace_the_compilers(final):
    code = [line for line in final("m0-restored.gfx942.ll") if re.search("m0,|load_lds", line)]
    assert code[-2] == "s_mov_b32 m0, 64"


def test_a_wide_store_is_a_wait_state_ahead_of_a_write_of_its_data(final):
    code = final("wide-store.gfx950.hip")
    stores = [index for index, line in enumerate(code[:-1]) if line.startswith("buffer_store_dwordx4")]
    assert len(stores) >= 7
    for store, after in (code[index : index + 2] for index in stores):
        assert not (after.startswith("v_") and written(after) & operands(store)[0]), after


def test_a_wmmas_c_is_not_written_within_four_valu_slots(final):
    code = [line for line in final("wmma-c-reused.gfx1250.hip") if line.startswith("v_")]
    wmma, *after = code[place(code, "v_wmma") :]
    assert not any(written(line) & operands(wmma)[3] for line in after[:4]), after


SHIFT = """
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %amount = call i32 asm sideeffect "v_mov_b32 $0, 3", "={v7}"()
  %value = load volatile i64, ptr addrspace(1) %out
  %wide = zext i32 %amount to i64
  %shifted = lshr i64 %value, %wide
  store i64 %shifted, ptr addrspace(1) %out
  ret void
}
"""


@pytest.mark.parametrize("cpu", ["gfx90a", "gfx942", "gfx950"])
def test_no_wide_shift_takes_its_amount_from_the_last_vgpr(final, tmp_path, cpu):
    assert re.search(r"v_lshrrev_b64 \S+ v7,", run("llc-22", TARGET, "-mcpu=gfx942", input=SHIFT))
    (tmp_path / "shift.ll").write_text(f'target triple = "amdgcn-amd-amdhsa"{SHIFT}')
    code = final(tmp_path / "shift.ll", cpu)
    assert operands(code[place(code, "v_lshrrev_b64")])[1] != {7}


def test_neither_does_a_wide_shift_in_inline_assembly(final, tmp_path):
    inline = 'call i64 asm "s_nop 0\\0Av_lshrrev_b64 $0, $1, $2", "=v,{v7},v"(i32 %amount, i64 %value)'
    source = SHIFT.replace("lshr i64 %value, %wide", inline)
    assert re.search(r"v_lshrrev_b64 \S+ v7,", run("llc-22", TARGET, "-mcpu=gfx942", input=source))
    (tmp_path / "shift.ll").write_text(f'target triple = "amdgcn-amd-amdhsa"{source}')
    code = final(tmp_path / "shift.ll", "gfx942")
    assert operands(code[place(code, "v_lshrrev_b64")])[1] != {7}


def test_a_function_that_ends_in_unreachable_is_checked(wavesched):
    body = """(i32 %n, ptr addrspace(1) %out) {
      %is_right = icmp eq i32 %n, 0
      br i1 %is_right, label %right, label %wrong, !prof !{!"branch_weights", i32 2000, i32 1}
    right:
      store i32 1, ptr addrspace(1) %out
      fence syncscope("agent") release
      ret void
    wrong:
      call void asm sideeffect "", ""()
      unreachable
    }
    """
    module = "".join(f"define amdgpu_kernel void @{name}{body}" for name in "ab")
    done = execute(wavesched, "compile", "--cpu", "gfx942", "-", input=module)
    assert "warning" not in done.stderr


def test_assembly_that_takes_every_vgpr_still_compiles(plugin):
    module = """define void @f(ptr addrspace(3) %cell) "amdgpu-waves-per-eu"="8,8" "amdgpu-agpr-alloc"="0" {
      %new = call i32 asm "", "=v"()
      %all = call {<32 x i32>, <32 x i32>} asm sideeffect "", "={v[0:31]},={v[32:63]}"()
      %old = atomicrmw xchg ptr addrspace(3) %cell, i32 %new monotonic
      %low = extractvalue {<32 x i32>, <32 x i32>} %all, 0
      %high = extractvalue {<32 x i32>, <32 x i32>} %all, 1
      call void asm sideeffect "", "{v[0:31]},{v[32:63]}"(<32 x i32> %low, <32 x i32> %high)
      call void asm "; $0", "v"(i32 %old)
      ret void
    }"""
    assert "ds_wrxchg" in run("llc-22", TARGET, "-mcpu=gfx90a", f"-load={plugin}", "-misched=wavesched", input=module)
