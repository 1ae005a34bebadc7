"""Floating-point formats that numpy lacks."""

import numpy as np

FP4_VALUES = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def from_fp8(codes: np.ndarray, cpu: str) -> np.ndarray:
    """E4M3, whose bias is one more on gfx942. Its NaNs are read as numbers."""
    bias = 8 if cpu == "gfx942" else 7
    exponent, fraction = ((codes >> 3) & 15).astype(int), (codes & 7) / 8
    magnitude = (fraction + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - bias)
    return np.asarray(np.where(codes >> 7, -magnitude, magnitude))


def from_fp4(pairs: np.ndarray) -> np.ndarray:
    """Each row of bytes as a row of twice as many E2M1 values."""
    return FP4_VALUES.take(np.stack([pairs & 15, pairs >> 4], -1)).reshape(len(pairs), -1)


def from_bf16(codes: np.ndarray) -> np.ndarray:
    return (codes.astype(np.uint32) << 16).view(np.float32).astype(np.float64)


def pack_f16(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.stack([low, high], 1).astype(np.float16).view(np.uint32)[:, 0]


def f16_towards_zero(values: np.ndarray) -> np.ndarray:
    nearest = values.astype(np.float16)
    return np.where(np.abs(nearest) > np.abs(values), np.nextafter(nearest, np.float16(0)), nearest)
