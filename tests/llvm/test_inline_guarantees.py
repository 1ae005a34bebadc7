"""Generated kernels whose inline assembly relies on more than it declares: on its waits, and on what M0 holds.

LLVM promises neither, so only the kernels that stock gets right are judged. WAVESCHED_SEED picks other kernels.
"""

import os
import random
import re
from itertools import count

import pytest
from final_code import OBJECTIVES, ROUTES, by_llc, by_route, read_kernel, share_rescheduled, vector_registers

SEED = os.environ.get("WAVESCHED_SEED", "0")
LOAD_KERNELS, M0_KERNELS = 70, 100
TRIPLE = 'target triple = "amdgcn-amd-amdhsa"\n'
WALL = "call void @llvm.amdgcn.sched.barrier(i32 0)"
GFX12_LOADS = {"ds_read": "ds_load", "dwordx4": "b128", "dwordx2": "b64", "dword": "b32"}


def hint(rng):
    group = "call void @llvm.amdgcn.sched.group.barrier(i32 {}, i32 {}, i32 0)"
    groups = [group.format(rng.choice([2, 2, 4, 32, 64, 256]), rng.randint(1, 4)) for _ in range(rng.randint(1, 4))]
    leaky = f"call void @llvm.amdgcn.sched.barrier(i32 {rng.choice([1, 2, 6, 16, 128])})"
    return rng.choice([[WALL], [leaky], groups, [f"call void @llvm.amdgcn.s.setprio(i16 {rng.randint(0, 3)})"]])


class LoadKernel:
    """Loads, waits and uses in a random order that is right as written."""

    def __init__(self, rng, cpu):
        self.rng, self.is_gfx12, self.numbers = rng, cpu.startswith("gfx12"), count()
        self.width = rng.choice([1, 2, 4])
        self.type = "float" if self.width == 1 else f"<{self.width} x float>"
        self.clobber = rng.choice([["~{memory}"], ["~{memory}"], []])
        self.hint_rate, self.is_walled = rng.choice([0, 0.2, 0.5]), rng.random() < 0.25
        self.code, self.in_flight, self.arrived = [], {"vm": [], "lgkm": []}, []
        self.sums = ["zeroinitializer"] * rng.randint(1, 3)

    def value(self, text):
        name = f"%v{next(self.numbers)}"
        self.code.append(f"{name} = {text}")
        return name

    def element(self, base):
        index = self.value(f"add i32 %index, {64 * next(self.numbers)}")
        return self.value(f"getelementptr {self.type}, ptr addrspace(1) {base}, i32 {index}")

    def assembly_load(self):
        kind, offset = self.rng.choice(["global", "buffer", "ds", "ds"]), 16 * self.rng.randrange(64)
        size = "dword" + f"x{self.width}" * (self.width > 1)
        if kind == "global":
            text, constraints = f"global_load_{size} $0, $1, off", ["v"]
            inputs = f"ptr addrspace(1) {self.element('%in')}"
        elif kind == "buffer":
            text = f"buffer_load_{size} $0, $1, $2, {'null' if self.is_gfx12 else 0} offen offset:{offset}"
            constraints, inputs = ["v", "s"], "i32 %bytes, <4 x i32> %resource"
        else:
            text, constraints, inputs = f"ds_read_b{32 * self.width} $0, $1 offset:{offset}", ["v"], "i32 %bytes"
        if self.is_gfx12:
            text = re.sub("|".join(GFX12_LOADS), lambda old: GFX12_LOADS[old[0]], text)
        constraints = ",".join([self.rng.choice(["=v", "=&v"]), *constraints, *self.clobber])
        loaded = self.value(f'call {self.type} asm sideeffect "{text}", "{constraints}"({inputs})')
        self.in_flight["lgkm" if kind == "ds" else "vm"].append(loaded)

    def compiler_load(self):
        self.arrived.append(self.value(f"load {self.type}, ptr addrspace(1) {self.element('%in')}"))

    def wait(self, left):
        """`left` says how many loads may stay in flight, by counter."""
        if self.is_gfx12:
            text = "\\0A".join(f"s_wait_{'load' if name == 'vm' else 'ds'}cnt {n}" for name, n in left.items())
        else:
            text = "s_waitcnt " + " ".join(f"{name}cnt({n})" for name, n in left.items())
        self.code.append(f'call void asm sideeffect "{text}", "{",".join(self.clobber)}"()')
        self.code += [WALL] * self.is_walled
        for name, n in left.items():
            while len(self.in_flight[name]) > n:
                self.arrived.append(self.in_flight[name].pop(0))

    def partial_wait(self):
        if busy := [name for name, loads in self.in_flight.items() if loads]:
            names = self.rng.sample(busy, self.rng.randint(1, len(busy)))
            self.wait({name: self.rng.randrange(len(self.in_flight[name])) for name in names})

    def use(self):
        if not self.arrived:
            return
        x, which = self.arrived.pop(self.rng.randrange(len(self.arrived))), self.rng.randrange(len(self.sums))
        for _ in range(self.rng.randint(0, 2)):
            x = self.value(f"{self.rng.choice(['fmul', 'fadd'])} contract {self.type} {x}, %weight")
        if self.rng.random() < 0.25:
            self.store(x)
        else:
            self.sums[which] = self.value(f"fadd contract {self.type} {self.sums[which]}, {x}")

    def store(self, value):
        self.code.append(f"store {self.type} {value}, ptr addrspace(1) {self.element('%out')}")

    def unrelated_work(self):
        self.arrived.append(self.value(f"fmul {self.type} %weight, %own"))

    def steps(self, length):
        actions = [self.assembly_load, self.partial_wait, self.use, self.compiler_load, self.unrelated_work]
        for action in self.rng.choices(actions, [4, 3, 4, 1, 1], k=length):
            action()
            if self.rng.random() < self.hint_rate:
                self.code += hint(self.rng)

    def drain(self):
        if busy := {name: 0 for name, loads in self.in_flight.items() if loads}:
            self.wait(busy)
        while self.arrived:
            self.use()

    def block(self):
        for _ in range(self.rng.randint(1, 3)):
            self.assembly_load()
        self.steps(self.rng.randint(0, 9))

    def loop(self):

        before, self.sums = self.sums, [f"%sum{n}" for n in range(len(self.sums))]
        self.code += ["br label %loop", "loop:", "%trip = phi i32 [0, %entry], [%next, %loop]"]
        phis = len(self.code)
        self.block()
        self.drain()
        self.code[phis:phis] = [
            f"%sum{n} = phi {self.type} [{first}, %entry], [{last}, %loop]"
            for n, (first, last) in enumerate(zip(before, self.sums, strict=True))
        ]
        self.code += ["%next = add i32 %trip, 1", "%more = icmp slt i32 %next, %n"]
        self.code += ["br i1 %more, label %loop, label %end", "end:"]

    def diamond(self):
        """The loads stay in flight across a branch."""
        self.code += ["%skips = icmp eq i32 %n, 0", "br i1 %skips, label %end, label %side", "side:"]
        self.code += ["call void @llvm.amdgcn.s.sleep(i32 1)", "br label %end", "end:"]

    def text(self, name):
        shape = self.rng.choice(["straight", "straight", "loop", "loop", "diamond"])
        if shape != "loop" or self.rng.random() < 0.3:
            self.block()
        if shape == "loop":
            self.drain()
            self.loop()
        elif shape == "diamond":
            self.diamond()
            self.steps(4)
        self.drain()
        for total in self.sums:
            self.store(total)
        pointers = f"ptr addrspace(1) {self.rng.choice(['', 'noalias'])} %in, ptr addrspace(1) %out"
        head = [
            f"define amdgpu_kernel void @{name}({pointers}, <4 x i32> %resource, {self.type} %weight, i32 %n) {{",
            "entry:",
            "%index = call i32 @llvm.amdgcn.workitem.id.x()",
            "%bytes = shl i32 %index, 4",
            f"%place = getelementptr {self.type}, ptr addrspace(1) %out, i32 %index",
            f"%own = load {self.type}, ptr addrspace(1) %place",
        ]
        return "\n".join([*head, *self.code, "ret void", "}\n"])


def counter_of(one, is_gfx12):
    """The counter on which it completes in order. Scalar loads overtake, and gfx12 counts stores apart."""
    if one.opcode.startswith("ds_"):
        return "ds"
    return "vm" if re.match("(global|buffer)_" + ("load" if is_gfx12 else "(load|store)"), one.opcode) else None


def allowed_in_flight(one, counter):
    patterns = {
        "vm": r"vmcnt\((\d+)|s_wait_loadcnt (\w+)|s_wait_loadcnt_dscnt (\w+)",
        "ds": r"lgkmcnt\((\d+)|s_wait_dscnt (\w+)|s_wait_\w+cnt_dscnt (\w+)",
    }
    if not (found := re.search(patterns[counter], one.text)):
        return None
    number = int(found[found.lastindex], 0)
    return number if found.lastindex < 3 else divmod(number, 256)[counter == "ds"]


def early_touches(kernel, is_gfx12=False):
    """Each load of inline assembly, with each instruction that names its result while it may be in flight."""

    def touches(index, load):
        counter = counter_of(load, is_gfx12)

        def step(one, younger):
            allowed = allowed_in_flight(one, counter)
            if allowed is not None and allowed <= younger:
                return None
            return min(younger + (counter_of(one, is_gfx12) == counter), 64)

        reached = kernel.walk([index + 1], 0, step)
        return [(load.text, one.text) for one, _ in reached if load.registers(0) & vector_registers(one.text)]

    loads = [(index, one) for index, one in enumerate(kernel.code) if one.is_inline and counter_of(one, is_gfx12)]
    assert loads
    return [touch for index, load in loads for touch in touches(index, load)]


class M0Kernel:
    """Loads to LDS, each known by its offset. `meant` has the value of M0 that the author means each to see."""

    def __init__(self, rng):
        self.rng, self.code, self.meant, self.numbers = rng, [], {}, count()
        self.clobber = rng.choice([",~{memory}", ",~{memory}", ""])

    def address(self):
        """As an operand, and as `m0_values` spells it."""
        argument, n = self.rng.randrange(4), next(self.numbers)
        if self.rng.random() < 0.5:
            return f"%lds{argument}", f"argument{4 * argument}"
        self.code.append(f"%at{n} = add i32 %lds{argument}, {256 * (n + 1)}")
        return f"%at{n}", f"{256 * (n + 1)}+argument{4 * argument}"

    def reader(self, value):
        offset = 4 * (len(self.meant) + 1)
        self.meant[offset] = {value}
        return offset

    def intrinsic(self, address, value):
        pointer, offset = f"%to{next(self.numbers)}", self.reader(value)
        self.code.append(f"{pointer} = inttoptr i32 {address} to ptr addrspace(3)")
        to = f"ptr addrspace(3) {pointer}, i32 4"
        by_global = f"global.load.lds(ptr addrspace(1) %from, {to}"
        by_buffer = f"raw.buffer.load.lds(<4 x i32> %resource, {to}, i32 %index, i32 0"
        self.code.append(f"call void @llvm.amdgcn.{self.rng.choice([by_global, by_buffer])}, i32 {offset}, i32 0)")

    def set_m0(self, operand, clobber=""):
        self.code.append(f'call void asm sideeffect "s_mov_b32 m0, $0", "s{self.clobber}{clobber}"(i32 {operand})')

    def assembly_load(self, clobber=""):
        operand, value = self.address()
        load = f"s_nop 0\\0Aglobal_load_lds_dword $1, off offset:{self.reader(value)}"
        if self.rng.random() < 0.5 and not clobber:
            self.set_m0(operand)
        else:
            load = "s_mov_b32 m0, $0\\0A" + load
        inputs = f"i32 {operand}, ptr addrspace(1) %from"
        self.code.append(f'call void asm sideeffect "{load}", "s,v{self.clobber}{clobber}"({inputs})')

    def saved_and_restored(self):
        saved = f"%saved{next(self.numbers)}"
        self.code.append(f'{saved} = call i32 asm sideeffect "s_mov_b32 $0, m0", "=s"()')
        for _ in range(self.rng.randint(1, 2)):
            self.assembly_load()
            self.other_work()
        self.set_m0(saved)

    def declared(self):
        self.assembly_load(",~{m0}")

    def ordinary(self):
        constant = str(self.rng.choice([0, 0, 64, 1024]))
        self.intrinsic(*(self.address() if self.rng.random() < 0.3 else (constant, constant)))

    def hipkittens(self):
        operand, value = self.address()
        self.set_m0(operand)
        self.intrinsic(0, value)

    def other_work(self):
        if self.rng.random() < 0.25:
            self.code += hint(self.rng)
        if self.rng.random() < 0.6:
            n = next(self.numbers)
            self.code += [
                f"%p{n} = getelementptr float, ptr addrspace(1) %from, i32 {64 * n}",
                f"%x{n} = load float, ptr addrspace(1) %p{n}",
                f"%y{n} = fmul float %x{n}, %x{n}",
                f"store float %y{n}, ptr addrspace(1) %p{n}",
            ]

    def text(self, name):
        restoring = [self.saved_and_restored, self.ordinary]
        mixed = [*restoring, self.ordinary, self.declared, self.assembly_load]
        actions = self.rng.choice([[self.hipkittens], restoring, restoring, mixed, [*mixed, self.hipkittens]])
        length = self.rng.randint(2, 6)
        loop_start = self.rng.randrange(2 * length)
        for step in range(length):
            if step == loop_start:
                self.code += ["br label %loop", "loop:", "%trip = phi i32 [0, %entry], [%next, %loop]"]
            self.rng.choice(actions)()
            self.other_work()
        if loop_start < length:
            self.code += ["%next = add i32 %trip, 1", "%more = icmp slt i32 %next, %n"]
            self.code += ["br i1 %more, label %loop, label %end", "end:"]
        arguments = "i32 %lds0, i32 %lds1, i32 %lds2, i32 %lds3, <4 x i32> %resource, ptr addrspace(1) %in, i32 %n"
        head = [
            f'define amdgpu_kernel void @{name}({arguments}) "amdgpu-lds-size"="32768" {{',
            "entry:",
            "%index = call i32 @llvm.amdgcn.workitem.id.x()",
            "%from = getelementptr float, ptr addrspace(1) %in, i32 %index",
        ]
        return "\n".join([*head, *self.code, "ret void", "}\n"])


def scalar_registers(operand):
    if found := re.fullmatch(r"s\[(\d+):(\d+)\]", operand):
        return [f"s{n}" for n in range(int(found[1]), int(found[2]) + 1)]
    return [operand] if re.fullmatch(r"s\d+|m0", operand) else []


def scalar_step(one, state):
    """Follows constants, the kernel's arguments, and sums of one of each. Any other value is forgotten."""
    known, (result, *sources) = dict(state), one.operands
    if re.match("s_cmp|s_bitcmp", one.opcode) or not (results := scalar_registers(result)):
        return state
    values = [str(int(word, 0)) if re.fullmatch(r"0x\w+|\d+", word) else known.get(word, "?") for word in sources]
    if one.opcode == "s_addk_i32":
        values.append(known.get(result, "?"))
    for register in results:
        known.pop(register, None)
    if one.opcode.startswith("s_load_"):
        known |= {register: f"argument{int(values[1]) + 4 * n}" for n, register in enumerate(results)}
    elif one.opcode in ("s_mov_b32", "s_movk_i32"):
        known[result] = values[0]
    elif one.opcode in ("s_add_i32", "s_addk_i32") and re.fullmatch(r"\d+\+argument\d+", "+".join(sorted(values))):
        known[result] = "+".join(sorted(values))
    return frozenset(known.items())


def m0_values(kernel):
    """What M0 may hold at each load to LDS, by the load's offset."""
    seen = {}
    for one, state in kernel.walk([0], frozenset(), scalar_step):
        if re.search(r"load_lds|\blds$", one.text):
            seen.setdefault(int(re.search(r"offset:(\d+)", one.text)[1]), set()).add(dict(state).get("m0", "?"))
    return seen


@pytest.mark.parametrize(
    ("between", "is_early"),
    [
        ("", True),
        ("s_waitcnt vmcnt(0)", False),
        ("s_waitcnt lgkmcnt(0)", True),
        ("s_waitcnt vmcnt(1)", True),
        ("global_load_dword v3, v[0:1], off\ns_waitcnt vmcnt(1)", False),
        ("ds_read_b32 v3, v0\ns_waitcnt vmcnt(1)", True),
        ("s_wait_loadcnt_dscnt 0x1", False),
        ("s_wait_loadcnt_dscnt 0x100", True),
        ("s_cbranch_scc1 .Lskip\ns_waitcnt vmcnt(0)\n.Lskip:", True),
    ],
)
def test_the_counter_oracle(between, is_early):
    load = ";;#ASMSTART\nglobal_load_dwordx2 v[4:5], v[0:1], off\n;;#ASMEND"
    assert bool(early_touches(read_kernel(f"{load}\n{between}\nv_mov_b32 v2, v5\ns_endpgm"))) == is_early


def test_the_m0_oracle_sees_a_value_from_the_back_edge():
    code = """
        s_load_dwordx2 s[2:3], s[0:1], 0x8
        s_mov_b32 m0, 64
    .Lloop:
        global_load_lds_dword v[0:1], off offset:4
        s_add_i32 m0, s3, 0x100
        s_cbranch_scc1 .Lloop
        s_endpgm
    """
    assert m0_values(read_kernel(code)) == {4: {"64", "256+argument12"}}


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("cpu", ["gfx90a", "gfx942", "gfx950", "gfx1201"])
def test_no_register_is_touched_while_assembly_loads_it(wavesched, plugin, cpu, route, objective):
    rng, is_gfx12 = random.Random(f"{SEED} {cpu}"), cpu.startswith("gfx12")
    ir = TRIPLE + "".join(LoadKernel(rng, cpu).text(f"k{n}") for n in range(LOAD_KERNELS))
    stock, ours = by_llc(ir, cpu), by_route(wavesched, plugin, route, objective, ir, cpu)
    judged = [name for name, kernel in stock.items() if not early_touches(kernel, is_gfx12)]
    assert len(judged) > LOAD_KERNELS / 4
    assert {name: touches[0] for name in judged if (touches := early_touches(ours[name], is_gfx12))} == {}
    assert share_rescheduled(ours, stock, judged) > 0.5


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("cpu", ["gfx942", "gfx950"])
def test_each_reader_of_m0_sees_what_it_sees_in_stock(wavesched, plugin, cpu, route, objective):
    rng = random.Random(f"{SEED} {cpu}")
    kernels = {f"k{n}": M0Kernel(rng) for n in range(M0_KERNELS)}
    ir = TRIPLE + "".join(kernel.text(name) for name, kernel in kernels.items())
    stock, ours = by_llc(ir, cpu), by_route(wavesched, plugin, route, objective, ir, cpu)
    judged = {name: kernel.meant for name, kernel in kernels.items() if m0_values(stock[name]) == kernel.meant}
    assert len(judged) > M0_KERNELS / 3
    assert {name: m0_values(ours[name]) for name in judged} == judged
    assert share_rescheduled(ours, stock, judged) > 0.5
