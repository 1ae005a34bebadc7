"""Triton kernels of the public set. They are compiled, never launched."""

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, m, n, k, lda, ldb, ldc, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """C = A @ B with B stored by column. BM, BN and BK divide m, n and k."""
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    cols = tl.program_id(1) * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    left = a + rows[:, None] * lda + depth[None, :]
    right = b + cols[None, :] * ldb + depth[:, None]
    total = tl.zeros((BM, BN), tl.float32)
    for _ in range(0, k, BK):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += BK
        right += BK
    tl.store(c + rows[:, None] * ldc + cols[None, :], total.to(c.dtype.element_ty))


@triton.jit
def matmul_descriptor(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """C = A @ B, all row-major, through tensor descriptors."""
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [BM, BK])
    right = tl.make_tensor_descriptor(b, [k, n], [n, 1], [BK, BN])
    out = tl.make_tensor_descriptor(c, [m, n], [n, 1], [BM, BN])
    row = tl.program_id(0) * BM
    col = tl.program_id(1) * BN
    total = tl.zeros((BM, BN), tl.float32)
    for at in range(0, k, BK):
        total = tl.dot(left.load([row, at]), right.load([at, col]), total)
    out.store([row, col], total.to(c.dtype.element_ty))


@triton.jit
def attention(q, k, v, out, length, scale, BQ: tl.constexpr, BKV: tl.constexpr, D: tl.constexpr):
    """Flash attention forward without a mask. `scale` includes log2(e)."""
    head = tl.program_id(1) * length * D
    dims = tl.arange(0, D)
    mine = head + (tl.program_id(0) * BQ + tl.arange(0, BQ))[:, None] * D + dims[None, :]
    query = tl.load(q + mine)
    peak = tl.full((BQ,), float("-inf"), tl.float32)
    mass = tl.zeros((BQ,), tl.float32)
    total = tl.zeros((BQ, D), tl.float32)
    for start in range(0, length, BKV):
        keys = head + (start + tl.arange(0, BKV)) * D
        score = tl.dot(query, tl.load(k + keys[None, :] + dims[:, None])) * scale
        higher = tl.maximum(peak, tl.max(score, 1))
        weight = tl.exp2(score - higher[:, None])
        fade = tl.exp2(peak - higher)
        mass = mass * fade + tl.sum(weight, 1)
        value = tl.load(v + keys[:, None] + dims[None, :])
        total = tl.dot(weight.to(value.dtype), value, total * fade[:, None])
        peak = higher
    tl.store(out + mine, (total / mass[:, None]).to(out.dtype.element_ty))


@triton.jit
def softmax(x, out, width, WIDTH: tl.constexpr):
    """Softmax of one row that fits a block."""
    cols = tl.arange(0, WIDTH)
    at = tl.program_id(0) * width + cols
    row = tl.load(x + at, cols < width, float("-inf")).to(tl.float32)
    weight = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, (weight / tl.sum(weight, 0)).to(out.dtype.element_ty), cols < width)


@triton.jit
def layernorm(x, gain, shift, out, width, epsilon, WIDTH: tl.constexpr):
    """Layer normalisation of one row that fits a block."""
    cols = tl.arange(0, WIDTH)
    inside = cols < width
    at = tl.program_id(0) * width + cols
    row = tl.load(x + at, inside, 0.0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row, 0) / width, 0.0)
    unit = centred * tl.rsqrt(tl.sum(centred * centred, 0) / width + epsilon)
    result = unit * tl.load(gain + cols, inside) + tl.load(shift + cols, inside)
    tl.store(out + at, result.to(out.dtype.element_ty), inside)


@triton.jit
def matmul_int4(a, packed, scales, c, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """C = A @ B where a byte of B holds two 4-bit rows and BK rows share a scale."""
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    cols = tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for group in range(k // BK):
        depth = group * BK + tl.arange(0, BK)
        left = tl.load(a + rows[:, None] * k + depth[None, :])
        byte = tl.load(packed + (depth // 2)[:, None] * n + cols[None, :])
        level = ((byte >> (depth % 2 * 4)[:, None]) & 15) - 8
        right = level.to(tl.float16) * tl.load(scales + group * n + cols)[None, :]
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * n + cols[None, :], total.to(tl.float16))


def tile(m: int, n: int, k: int) -> dict[str, int]:
    return {"BM": m, "BN": n, "BK": k}


FP16 = "*fp16 *fp16 *fp16"
SIZES = "i32 i32 i32"

# name, CPU, kernel, argument types, constants, compile options
CASES = [
    ("matmul_fp16_128x128x32_s2", "gfx90a", matmul, f"{FP16} {SIZES} {SIZES}", tile(128, 128, 32), {"num_stages": 2}),
    (
        "matmul_fp16_256x256x64_pingpong",
        "gfx942",
        matmul,
        f"{FP16} {SIZES} {SIZES}",
        tile(256, 256, 64),
        {"num_warps": 8},
    ),
    (
        "matmul_fp16_128x256x64_pingpong",
        "gfx950",
        matmul,
        f"{FP16} {SIZES} {SIZES}",
        tile(128, 256, 64),
        {"num_warps": 8, "num_stages": 3},
    ),
    (
        "matmul_fp8_128x128x128_s3",
        "gfx950",
        matmul,
        f"*fp8e4nv *fp8e4nv *fp16 {SIZES} {SIZES}",
        tile(128, 128, 128),
        {"num_stages": 3},
    ),
    ("matmul_fp16_64x64x32_s1", "gfx1201", matmul, f"{FP16} {SIZES} {SIZES}", tile(64, 64, 32), {"num_stages": 1}),
    (
        "matmul_fp16_128x128x64_async",
        "gfx1250",
        matmul,
        f"{FP16} {SIZES} {SIZES}",
        tile(128, 128, 64),
        {"num_stages": 2},
    ),
    (
        "matmul_fp16_128x128x64_tdm",
        "gfx1250",
        matmul_descriptor,
        f"{FP16} {SIZES}",
        tile(128, 128, 64),
        {"num_stages": 3},
    ),
    ("attention_128x64_d64", "gfx942", attention, f"{FP16} *fp16 i32 fp32", {"BQ": 128, "BKV": 64, "D": 64}, {}),
    ("attention_64x64_d64", "gfx1250", attention, f"{FP16} *fp16 i32 fp32", {"BQ": 64, "BKV": 64, "D": 64}, {}),
    ("softmax_2048", "gfx942", softmax, "*fp32 *fp32 i32", {"WIDTH": 2048}, {}),
    ("layernorm_4096", "gfx1201", layernorm, f"{FP16} *fp16 i32 fp32", {"WIDTH": 4096}, {}),
    ("matmul_int4_32x64x64", "gfx950", matmul_int4, "*fp16 *u8 *fp16 *fp16 i32 i32", tile(32, 64, 64), {}),
]
