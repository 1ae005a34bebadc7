"""Generated kernels with two hazards that corrupt data on hardware, and that llc-22 does not pad.

A VALU instruction must not overwrite the data of a buffer store wider than 64 bits in the next issue slot, nor the C
of a 16x16x32 WMMA in the next four VALU slots. WAVESCHED_SEED picks other kernels.
"""

import os
import random
from itertools import count

import pytest
from final_code import OBJECTIVES, ROUTES, by_llc, by_route, read_kernel, share_rescheduled, vector_registers

SEED = os.environ.get("WAVESCHED_SEED", "0")
KERNELS = 80
TRIPLE = 'target triple = "amdgcn-amd-amdhsa"\n'
WALL = "call void @llvm.amdgcn.sched.barrier(i32 0)"
ARGUMENTS = "ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, <4 x i32> %resource, i32 %step, i32 %n"


class Generator:
    """A kernel of a few rounds, any of which may be a loop or be skipped. `%x` differs from lane to lane."""

    def __init__(self, rng):
        self.rng, self.numbers, self.code, self.block = rng, count(), [], "entry"
        self.wall_rate, self.assembly_rate = rng.choice([0, 0.2, 0.6]), rng.choice([0, 0, 0, 0.3])

    def value(self, text):
        name = f"%v{next(self.numbers)}"
        self.code.append(f"{name} = {text}")
        return name

    def element(self, kind, base):
        index = self.value(f"add i32 %index, {64 * next(self.numbers)}")
        return "ptr addrspace(1) " + self.value(f"getelementptr {kind}, ptr addrspace(1) {base}, i32 {index}")

    def load(self, kind):
        return self.value(f"load {kind}, {self.element(kind, '%in')}")

    def store(self, kind, value):
        self.code.append(f"store {kind} {value}, {self.element(kind, '%out')}")

    def arithmetic(self, x):
        constant = self.rng.randint(2, 999)
        if self.rng.random() < self.assembly_rate:
            return self.value(f'call float asm "v_add_f32 $0, {constant}.0, $1", "=v,v"(float {x})')
        return self.value(f"{self.rng.choice(['fmul', 'fadd'])} float {x}, {constant}.0")

    def vector(self, width, x):
        result, kind = "poison", f"<{width} x float>"
        for lane in range(width):
            result = self.value(f"insertelement {kind} {result}, float {self.arithmetic(x)}, i32 {lane}")
        return result

    def gap(self):
        """What may stand between the two ends of a hazard. Not all of it counts."""
        if self.rng.random() < self.wall_rate:
            self.code.append(WALL)
        if self.rng.random() < 0.25:
            text = self.rng.choice(["", "; nothing", "s_nop 0", "s_nop 7", "v_nop", "v_nop\\0Av_nop"])
            self.code.append(f'call void asm sideeffect "{text}", ""()')
        if self.rng.random() < 0.15:
            for mask in self.rng.sample([2, 8, 64], 2):
                self.code.append(f"call void @llvm.amdgcn.sched.group.barrier(i32 {mask}, i32 1, i32 0)")

    def enter(self, block):
        self.code.append(f"{block}:")
        self.block = block

    def loop(self, n):
        before = self.block
        self.code.append(f"br label %loop{n}")
        self.enter(f"loop{n}")
        self.code.append(f"%trip{n} = phi i32 [0, %{before}], [%next{n}, %loop{n}]")
        self.round(self.value(f"bitcast i32 {self.value(f'xor i32 %trip{n}, %index')} to float"))
        self.code += [f"%next{n} = add i32 %trip{n}, 1", f"%more{n} = icmp slt i32 %next{n}, %n"]
        self.code.append(f"br i1 %more{n}, label %loop{n}, label %end{n}")
        self.enter(f"end{n}")

    def skippable(self, n):
        skips = self.value(f"icmp eq i32 {self.rng.choice(['%n', '%n', '%index'])}, {n}")
        self.code.append(f"br i1 {skips}, label %end{n}, label %side{n}")
        self.enter(f"side{n}")
        self.round("%x")
        self.code.append(f"br label %end{n}")
        self.enter(f"end{n}")

    def straight(self, _):
        self.round("%x")

    def text(self, name):
        for n in range(self.rng.randint(1, 3)):
            self.rng.choice([self.straight, self.straight, self.loop, self.skippable])(n)
        head = [
            f"define amdgpu_kernel void @{name}({ARGUMENTS}) {{",
            "entry:",
            "%index = call i32 @llvm.amdgcn.workitem.id.x()",
            "%x = uitofp i32 %index to float",
        ]
        return "\n".join([*head, *self.code, "ret void", "}\n"])


class WideStores(Generator):
    def round(self, x):
        for _ in range(self.rng.randint(1, 5)):
            width = self.rng.choice([3, 4, 4])
            data = self.vector(width, self.load("float") if self.rng.random() < 0.3 else x)
            offset = self.value(f"mul i32 %step, {self.rng.randint(1, 9)}")
            intrinsic, operands = self.rng.choice(
                [
                    ("raw.buffer.store", f"i32 %index, i32 {offset}"),
                    ("raw.buffer.store", f"i32 0, i32 {offset}"),
                    ("struct.buffer.store", f"i32 %index, i32 0, i32 {offset}"),
                    ("raw.buffer.store.format", f"i32 %index, i32 {offset}"),
                    ("raw.tbuffer.store", f"i32 %index, i32 {offset}, i32 126"),
                ]
            )
            inputs = f"<{width} x float> {data}, <4 x i32> %resource, {operands}, i32 0"
            self.code.append(f"call void @llvm.amdgcn.{intrinsic}.v{width}f32({inputs})")
            self.gap()


class Wmmas(Generator):
    def wmma(self, matrix, c):
        """D has another type than C, or C is used again: either way the two get different registers."""
        kind, name = self.rng.choice(
            [
                ("<8 x bfloat>", "bf16f32.16x16x32.bf16.v8bf16.v16bf16.v8f32"),
                ("<8 x float>", "f32.16x16x32.bf16.v8f32.v16bf16"),
            ]
        )
        inputs = f"i1 0, <16 x bfloat> {matrix}, i1 0, <16 x bfloat> {matrix}, i16 0, <8 x float> {c}, i1 0, i1 0"
        return kind, self.value(f"call {kind} @llvm.amdgcn.wmma.{name}({inputs})")

    def round(self, x):
        matrices, results = [self.load("<16 x bfloat>") for _ in range(self.rng.randint(1, 2))], []
        for _ in range(self.rng.randint(1, 2)):
            c = self.vector(8, x)
            results += [self.wmma(matrix, c) for matrix in matrices]
            self.gap()
            x = self.value(f'call float asm sideeffect "", "=v,0"(float {x})')
            changed = self.value(f"fmul <8 x float> {c}, {c}") if self.rng.random() < 0.5 else self.vector(8, x)
            self.store("<8 x float>", changed)
            self.gap()
        # While A, B and D are live, the padding that LLVM adds for them cannot hide the hazard.
        for kind, value in [*results, *(("<16 x bfloat>", matrix) for matrix in matrices)]:
            self.store(kind, value)


def valu_results(one):
    """Both halves of a VOPD pair have one. LLVM orders one WMMA after another by rules of their own."""
    if not one.opcode.startswith("v_") or "wmma" in one.opcode:
        return frozenset()
    results = 2 if "swap" in one.opcode else 1
    return vector_registers(" ".join(word for half in one.text.split("::") for word in half.split(",")[:results]))


def overwrites(kernel, index, registers, slots, takes_slot):
    def step(one, left):
        return left - takes_slot(one) or None

    reached = kernel.walk([index + 1], slots, step)
    return [(kernel.code[index].text, one.text) for one, _ in reached if valu_results(one) & registers]


def overwritten_store_data(kernel):
    return [
        pair
        for index, one in enumerate(kernel.code)
        if "buffer_store" in one.opcode and len(one.registers(0)) > 2
        for pair in overwrites(kernel, index, one.registers(0), 1, lambda _: True)
    ]


def overwritten_c(kernel):
    return [
        pair
        for index, one in enumerate(kernel.code)
        if one.opcode.startswith("v_wmma")
        for pair in overwrites(kernel, index, one.registers(3), 4, lambda other: other.opcode.startswith("v_"))
    ]


@pytest.mark.parametrize(
    ("after", "is_hazard"),
    [
        ("v_mov_b32 v7, 0", True),
        (".Lnext:\n; nothing\nv_pk_mul_f32 v[4:5], v[0:1], v[0:1]", True),
        ("s_nop 0\nv_mov_b32 v7, 0", False),
        ("v_mov_b32 v8, v7", False),
    ],
)
def test_the_store_oracle(after, is_hazard):
    kernel = read_kernel(f"buffer_store_dwordx4 v[4:7], v0, s[0:3], s4 offen\n{after}\ns_endpgm")
    assert bool(overwritten_store_data(kernel)) == is_hazard


@pytest.mark.parametrize(
    ("between", "is_hazard"),
    [
        ("v_nop\n" * 3, True),
        ("v_nop\n" * 4, False),
        ("v_nop\n" * 3 + "s_nop 7\n", True),
        ("v_dual_mov_b32 v30, 0 :: v_dual_mov_b32 v31, 0\n" * 3, True),
    ],
)
def test_the_wmma_oracle_across_a_back_edge(between, is_hazard):
    write = "v_dual_mov_b32 v30, 0 :: v_dual_mov_b32 v23, 0"
    wmma = "v_wmma_f32_16x16x32_bf16 v[0:7], v[8:15], v[8:15], v[16:23]"
    kernel = read_kernel(f".Lloop:\n{write}\n{wmma}\n{between}s_cbranch_scc1 .Lloop\ns_endpgm")
    assert bool(overwritten_c(kernel)) == is_hazard


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("cpu", "generator", "oracle"),
    [
        ("gfx942", WideStores, overwritten_store_data),
        ("gfx950", WideStores, overwritten_store_data),
        ("gfx1250", Wmmas, overwritten_c),
    ],
)
def test_no_operand_is_overwritten_too_soon(wavesched, plugin, cpu, generator, oracle, route, objective):
    rng = random.Random(f"{SEED} {cpu}")
    ir = TRIPLE + "".join(generator(rng).text(f"k{n}") for n in range(KERNELS))
    stock, ours = by_llc(ir, cpu), by_route(wavesched, plugin, route, objective, ir, cpu)
    assert sum(bool(oracle(kernel)) for kernel in stock.values()) > KERNELS / 10
    assert {name: pairs[0] for name in stock if (pairs := oracle(ours[name]))} == {}
    assert share_rescheduled(ours, stock, list(stock)) > 0.5
