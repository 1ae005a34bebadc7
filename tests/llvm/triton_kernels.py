"""Triton kernels on whose arithmetic Triton's two LLVMs can disagree. They are compiled, never launched."""

import triton
import triton.language as tl


@triton.jit
def two_products(x, y, out, scale, WIDTH: tl.constexpr):
    """Either product can be fused."""
    at = tl.arange(0, WIDTH)
    tl.store(out + at, tl.load(x + at) * tl.load(y + at) + tl.load(x + WIDTH + at) * scale)


@triton.jit
def softplus(x, y, out, scale, WIDTH: tl.constexpr):
    """A logarithm expands into products and sums that stock leaves apart."""
    at = tl.arange(0, WIDTH)
    tl.store(out + at, tl.log(1 + tl.exp(tl.load(x + at) * scale)))


@triton.jit
def gelu(x, y, out, scale, WIDTH: tl.constexpr):
    """Its error function has a divergent branch."""
    at = tl.arange(0, WIDTH)
    value = tl.load(x + at).to(tl.float32)
    tl.store(out + at, 0.5 * value * (1 + tl.erf(value * scale)))


@triton.jit
def narrow_product(x, y, out, scale, WIDTH: tl.constexpr):
    """On gfx12 it is one instruction, with an addend of -0."""
    at = tl.arange(0, WIDTH)
    tl.store(out + at, tl.load(x + at).to(tl.float32) * scale)


@triton.jit
def both_zeros(x, y, out, scale, WIDTH: tl.constexpr):
    """The older LLVM writes both results with an addend of +0."""
    at = tl.arange(0, WIDTH)
    tl.store(out + at, tl.load(x + at).to(tl.float32) * scale)
    tl.store(out + WIDTH + at, tl.load(y + at).to(tl.float32) * scale + 0.0)


FP16 = "*fp16 *fp16 *fp16 fp32"
FP32 = "*fp32 *fp32 *fp32 fp32"
ROW = {"WIDTH": 1024}

# name, CPU, kernel, argument types, constants, compile options
KEPT = [
    ("two_products", "gfx942", two_products, FP32, ROW, {}),
    ("unfused", "gfx1250", two_products, FP32, ROW, {"enable_fp_fusion": False}),
    ("flushed", "gfx90a", softplus, FP32, ROW, {"allow_flush_denorm": True}),
    ("softplus", "gfx950", softplus, FP32, ROW, {}),
    ("gelu", "gfx942", gelu, FP16, ROW, {}),
    ("narrow_product", "gfx1201", narrow_product, FP16, ROW, {}),
]
CHANGED = [("both_zeros", "gfx1201", both_zeros, FP16, ROW, {})]
