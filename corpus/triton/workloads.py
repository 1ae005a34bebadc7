"""Random inputs and numpy's answers for program (1, 1) of each kernel in asm/cases.tsv. The judge loads this file."""

import csv
import json
from pathlib import Path
from types import SimpleNamespace as Shape

import numpy as np
from numpy.random import Generator

from interpreter import Workload
from interpreter.formats import from_fp8

TRIPS = 6
MASKED = 16  # Columns of a block that lie beyond its row.


def real(rng: Generator, *shape: int) -> np.ndarray:
    return rng.uniform(-1, 1, shape).astype(np.float16)


def product(s: Shape, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A matrix of two by two tiles, of which the program writes the last."""
    tile = left[s.BM :].astype(float) @ right[:, s.BN :].astype(float)
    return np.pad(tile, ((s.BM, 0), (s.BN, 0)))


def matmul(s: Shape, rng: Generator) -> Workload:
    m, n, k = 2 * s.BM, 2 * s.BN, TRIPS * s.BK
    a, b = real(rng, m, k), real(rng, n, k)
    answer = product(s, a, b.T)
    if s.types.startswith("*fp8"):
        a, b = ((rng.integers(0x20, 0x40, x.shape) | ((x < 0) << 7)).astype(np.uint8) for x in (a, b))
        answer = product(s, from_fp8(a, s.cpu), from_fp8(b, s.cpu).T)
    return Workload([a, b, np.zeros((m, n), np.float16), *np.array([m, n, k, k, k, n], np.uint32)], 2, answer)


def matmul_descriptor(s: Shape, rng: Generator) -> Workload:
    m, n, k = 2 * s.BM, 2 * s.BN, TRIPS * s.BK
    a, b = real(rng, m, k), real(rng, k, n)
    return Workload([a, b, np.zeros((m, n), np.float16), *np.array([m, n, k], np.uint32)], 2, product(s, a, b))


def matmul_int4(s: Shape, rng: Generator) -> Workload:
    m, n, k = 2 * s.BM, 2 * s.BN, TRIPS * s.BK
    a, packed, scales = real(rng, m, k), rng.integers(0, 256, (k // 2, n), np.uint8), real(rng, TRIPS, n) / 8
    levels = np.stack([packed & 15, packed >> 4], 1).reshape(k, n) - 8.0
    answer = product(s, a, levels * scales.repeat(s.BK, 0))
    return Workload([a, packed, scales, np.zeros((m, n), np.float16), *np.array([n, k], np.uint32)], 3, answer)


def attention(s: Shape, rng: Generator) -> Workload:
    length, scale, mine = 256, 0.25, slice(s.BQ, 2 * s.BQ)
    q, k, v = (real(rng, 2, length, s.D) for _ in range(3))
    weights = np.exp2(q[1, mine].astype(float) @ k[1].astype(float).T * scale)
    answer = np.zeros(q.shape)
    answer[1, mine] = weights / weights.sum(1, keepdims=True) @ v[1].astype(float)
    return Workload([q, k, v, np.zeros_like(q), np.uint32(length), np.float32(scale)], 3, answer)


def softmax(s: Shape, rng: Generator) -> Workload:
    width = s.WIDTH - MASKED
    x = real(rng, 2, width).astype(np.float32)
    answer = np.zeros(x.shape)
    answer[1] = np.exp(x[1])
    return Workload([x, np.zeros_like(x), np.uint32(width)], 1, answer / answer.sum())


def layernorm(s: Shape, rng: Generator) -> Workload:
    width, epsilon = s.WIDTH - MASKED, 1e-5
    x, gain, shift = real(rng, 2, width), real(rng, width), real(rng, width)
    row = x[1].astype(float)
    answer = np.zeros(x.shape)
    answer[1] = (row - row.mean()) / np.sqrt(row.var() + epsilon) * gain + shift
    return Workload([x, gain, shift, np.zeros_like(x), np.uint32(width), np.float32(epsilon)], 3, answer)


BY_KERNEL = {make.__name__: make for make in (matmul, matmul_descriptor, matmul_int4, attention, softmax, layernorm)}


def workload(name: str) -> Workload | None:
    with (Path(__file__).parent / "asm/cases.tsv").open() as rows:
        for case in csv.DictReader(rows, delimiter="\t", quoting=csv.QUOTE_NONE):
            if name == f"{case['name']}.{case['cpu']}":
                shape = Shape(cpu=case["cpu"], types=case["types"], **json.loads(case["constants"]))
                return BY_KERNEL[case["kernel"]](shape, np.random.default_rng(1))
    return None
