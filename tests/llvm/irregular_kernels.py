"""Random HIP modules of what tuned loops lack. They are meant to be compiled, and never run.

Every function has divergent integers `v0`-`v3`, floats `f0`-`f2` and uniform integers `u0`-`u1`. Statements mix them,
and the function's result depends on all of them, so that little is optimised away.
"""

import re

PRELUDE = """
#define DEVICE __attribute__((device))
#define CALLEE DEVICE __attribute__((noinline))
#define KERNEL extern "C" __attribute__((global)) void
#define ROLLED _Pragma("nounroll")
using float4 = float __attribute__((ext_vector_type(4)));
using float8 = float __attribute__((ext_vector_type(8)));
using half4 = _Float16 __attribute__((ext_vector_type(4)));
using half8 = _Float16 __attribute__((ext_vector_type(8)));
using half16 = _Float16 __attribute__((ext_vector_type(16)));
using Callee = int (*)(int *, int, int);
extern "C" DEVICE int set_inactive(int, int) __asm("llvm.amdgcn.set.inactive.i32");
extern "C" DEVICE int strict_wwm(int) __asm("llvm.amdgcn.strict.wwm.i32");
extern DEVICE int elsewhere(int *, int, int);
extern DEVICE Callee table[4];
"""

# In these templates $v, $f and $u are variables, $n is a small number, and <<a|b>> is a choice.
PLAIN = [
    "$v = $v <<+|-|*|^|&>> ($v + $n);",
    "$v += $v <</|%>> (<<$v|$u>> + $n);",
    "$v ^= (long)$v * $v >> ($v & 63);",
    "$u = $u * $n + sizes[$u & 15];",
    "$f = $f * $f + <<$f|$v|$u>>;",
    "$f += <<$f / $f|__builtin_sqrtf($f)|__builtin_amdgcn_exp2f($f)|(double)$f * 0.1|(_Float16)$f * (_Float16)$f>>;",
    "$v += $f < $f ? $v : (int)$f;",
    "$v += words[<<$v|$u|lane>> + $n]; $f += floats[lane + 64 * $n];",
    "<<words|floats|lds|flat>>[<<$v|lane>> & 255] = $v;",
    "$v ^= <<lds|flat|((volatile int *)words)|((short *)words)>>[$v & 255];",
    "{ float4 x = ((float4 *)floats)[$v]; ((float4 *)floats)[lane + $n] = x * $f; $f += x.z; }",
]
ORDER = "__ATOMIC_<<RELAXED|RELAXED|ACQUIRE|RELEASE|SEQ_CST>>"
SCOPE = "__HIP_MEMORY_SCOPE_<<WAVEFRONT|WORKGROUP|AGENT|SYSTEM>>"
WORD = "<<words|lds|flat>> + (<<$v|$u>> & 255)"
ATOMICS = [
    f"<<$v +=|>> __hip_atomic_fetch_<<add|and|or|xor|min|max>>({WORD}, <<$v|$u>>, {ORDER}, {SCOPE});",
    f"$v += __hip_atomic_exchange({WORD}, $v, {ORDER}, {SCOPE});",
    f"$f += __hip_atomic_fetch_<<add|max>>((float *)({WORD}), $f, {ORDER}, {SCOPE});",
    f"$v += __hip_atomic_fetch_add((long *)<<words|flat>> + $v, (long)$v, {ORDER}, {SCOPE});",
    f"{{ int old = $v; __hip_atomic_compare_exchange_strong({WORD}, &old, $v, {ORDER}, 0, {SCOPE}); $v += old; }}",
    f"while (__hip_atomic_load({WORD}, __ATOMIC_ACQUIRE, {SCOPE}) == $n) __builtin_amdgcn_s_sleep(1);",
    f"__hip_atomic_store({WORD}, $v, __ATOMIC_RELEASE, {SCOPE});",
]
FENCES = [
    '__builtin_amdgcn_fence(__ATOMIC_<<ACQUIRE|RELEASE|ACQ_REL|SEQ_CST>>, "<<wavefront|workgroup|agent|>>");',
    'lds[lane] = $v; __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); __builtin_amdgcn_s_barrier(); '
    '__builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); $v += lds[lane ^ $n];',
    "__builtin_amdgcn_<<s|wave>>_barrier();",
]
SCRATCH = [
    "stack[<<$v|$u>> & 31] = $v; $v += stack[<<$v|$u>> & 31];",
    "{ int a[<<5|40|300|1100>>]; ROLLED for (int j = 0; j < $u; ++j) a[j] = $v + j; $v += a[$v]; }",
    "{ volatile int a[3]; a[$v & 1] = $v; $v += a[$u & 1]; }",
    "{ float8 x = ((float8 *)floats)[lane]; x[<<$v|$u>> & 7] = $f; $f += x[<<$v|$u>> & 7]; }",
]
DPP = "0x<<111|112|114|118|b1|140>>, 15, 15, <<false|true>>"
WHOLE_WAVE = [
    f"{{ int x = set_inactive($v, 0); x += __builtin_amdgcn_update_dpp(0, x, {DPP}); "
    f"x += __builtin_amdgcn_update_dpp(0, x, {DPP}); $v += strict_wwm(x); }}",
    f"{{ int x = set_inactive($v, -1); x &= __builtin_amdgcn_update_dpp(-1, x, {DPP}); "
    "$u += strict_wwm(__builtin_amdgcn_readlane(x, 31)); }",
]
CROSS_LANE = [
    f"$v += __builtin_amdgcn_update_dpp($v, $v, {DPP});",
    "$u += __builtin_popcountl(__builtin_amdgcn_ballot_w64($v > $v + $u));",
    "$u ^= __builtin_amdgcn_<<readlane($v, $u & 31)|readlane($v, $n)|readfirstlane($v)>>;",
    "$v += __builtin_amdgcn_<<ds_bpermute($v, $v)|ds_swizzle($v, 0x41f)|mbcnt_lo($u, $v)>>;",
]
ASSEMBLY = [
    'asm <<volatile|>>("v_xor_b32 %0, %1, %2" : "=v"($v) : "v"($v), "v"($v));',
    'asm volatile("v_mul_f32 %0, %1, %0" : "+v"($f) : "s"(__builtin_amdgcn_readfirstlane($v)));',
    'asm volatile("" : "+v"($f) :: "memory");',
    'asm volatile("<<s_add_u32 %0, %1, $n|s_mov_b32 %0, %1>>" : "=s"($u) : "s"(__builtin_amdgcn_readfirstlane($v)) '
    ': "scc");',
]
# The groups share one sync id, since stock llc often crashes on two.
HINTS = [
    "__builtin_amdgcn_sched_barrier(<<0|0|1|6|0x30|0x380>>);",
    "$f += floats[lane + $n] * lds[$v & 255]; $v += words[lane + $u] * $v; "
    + "__builtin_amdgcn_sched_group_barrier(<<2|4|8|0x20|0x40|0x100|0x200>>, <<1|2|4>>, 0); " * 3,
    "$matrix lds[lane] = $f; __builtin_amdgcn_iglp_opt(0);",
    "$matrix __builtin_amdgcn_sched_group_barrier(0x100, 1, 0); __builtin_amdgcn_sched_group_barrier(8, 1, 0);",
]
CALLS = [
    "$v += $callee(<<words|flat|stack>>, $v, $u);",
    "$v += <<table[$v & 3]|table[$u & 3]|($v > $n ? $callee : elsewhere)>>(flat, $v, $v);",
]
# $body is a nested list of statements.
CONTROL = [
    "if (<<$v > $v + $n|$f < $n|lane & $n|$u > $n>>) { $body }",
    "if (<<$v & $n|$u & $n>>) { $body } else { $body }",
    "ROLLED for (int i = 0, n = <<$v|$u>>; i < n; ++i) { $v += words[i]; $body }",
    "ROLLED for (int i = 0; i < sizes[$n]; ++i) { $body if (<<$v|$u>> == i) <<break|continue>>; $body }",
    "switch (<<$v|$u>> & 7) { case 0: $body break; case 1: $v += $n; case 4: $body break; default: $v ^= $u; }",
    "if (<<$v|$u>> == 1000 + $n) <<$return|$return|__builtin_trap();>>",
]
FAMILIES = [ATOMICS, FENCES, SCRATCH, WHOLE_WAVE, CROSS_LANE, ASSEMBLY, HINTS, CALLS]

MATRIX = {
    "gfx9": "float4 c = $f; half4 a = ((half4 *)lds)[lane]; "
    "c = __builtin_amdgcn_mfma_f32_16x16x16f16(a, a, c, 0, 0, 0);",
    "gfx120": "float8 c = $f; half8 a = ((half8 *)lds)[lane]; "
    "c = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, a, c);",
    "gfx125": "float8 c = $f; half16 a = ((half16 *)lds)[lane]; "
    "c = __builtin_amdgcn_wmma_f32_16x16x32_f16(0, a, 0, a, 0, c, 0, 0);",
}

START = """
int lane = __builtin_amdgcn_workitem_id_x(), stack[32];
int v0 = words[lane], v1 = lane * u0, v2 = words[lane + 64], v3 = lane + u1;
float f0 = floats[lane], f1 = v1, f2 = u1;
"""
RESULT = "(v0 ^ v1) + (v2 ^ v3) + (int)(f0 * f1 + f2) + u0 * u1"


class Function:
    """The text of one function. It draws on a few families only, so that some have no call or no stack."""

    def __init__(self, rng, cpu, callees, leave):
        self.rng, self.families = rng, rng.sample(FAMILIES, rng.randint(2, 5))
        # Stock llc crashes on many functions that have both whole-wave code and debug information.
        self.attributes = "__attribute__((nodebug))" * (WHOLE_WAVE in self.families and rng.random() < 0.85)
        self.words = {
            "v": ["v0", "v1", "v2", "v3"],
            "f": ["f0", "f1", "f2"],
            "u": ["u0", "u1"],
            "n": [str(n) for n in range(1, 16)],
            "callee": callees,
            "return": [leave],
            "matrix": [f"{{ {code} $f += c.x * c.w; }}" for name, code in MATRIX.items() if cpu.startswith(name)],
        }

    def statements(self, count, depth):
        return "\n".join(self.statement(depth) for _ in range(count))

    def statement(self, depth):
        is_nested = self.rng.random() < 0.15 * depth
        family = CONTROL if is_nested else self.rng.choice([PLAIN, self.rng.choice(self.families)])
        return self.expand(self.rng.choice(family), depth)

    def expand(self, template, depth):
        def word(match):
            if match[1] == "body":
                return self.statements(self.rng.randint(1, 3), depth - 1)
            return self.expand(self.rng.choice(self.words[match[1]]), depth)

        chosen = re.sub(r"<<(.*?)>>", lambda match: self.rng.choice(match[1].split("|")), template)
        return re.sub(r"\$([a-z]+)", word, chosen)


def callee(rng, cpu, name, callees):
    function = Function(rng, cpu, callees, "return v0;")
    recursion = f"if (v0 > u1) v1 *= {name}(flat + 1, v2, u1 - 1) + v3;" * (rng.random() < 0.4)
    return f"""CALLEE {function.attributes} int {name}(int *flat, int u0, int u1) {{
int *words = flat + u1, *sizes = flat; float *floats = (float *)flat;
{START}{function.statements(rng.randint(1, 3), depth=1)}
{recursion}
return {RESULT};
}}
"""


def kernel(rng, cpu, name, callees):
    function = Function(rng, cpu, callees, "return;")
    limits = ["", "", "amdgpu_flat_work_group_size(64, 64)", "amdgpu_waves_per_eu(2, 4)", "amdgpu_num_vgpr(48)"]
    return f"""KERNEL {function.attributes} __attribute__(({rng.choice(limits)}))
{name}(int *words, float *floats, const int *__restrict sizes, int **pointers, int u0, int u1) {{
int *flat = u0 & 1 ? lds : pointers[u1];
{START}{function.statements(rng.randint(4, 7), depth=3)}
words[lane] = {RESULT};
}}
"""


def module(rng, cpu, kernels):
    """HIP source with a kernel for each name in `kernels`, and the functions that they call."""
    parts, callees = [PRELUDE, "__attribute__((shared)) int lds[256];\n"], ["elsewhere"]
    for name in ["g0", "g1"][: rng.randint(0, 2)]:
        parts.append(callee(rng, cpu, name, callees))
        callees = [*callees, name]
    return "".join(parts + [kernel(rng, cpu, name, callees) for name in kernels])
