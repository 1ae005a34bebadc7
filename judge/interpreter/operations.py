"""What each plain VALU instruction computes, on arrays with a value for each lane."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .formats import f16_towards_zero, pack_f16
from .scalar import RELATIONS
from .syntax import Unsupported
from .wave import WORD_MASK

Lanes = np.ndarray


class Operation(NamedTuple):
    results: str
    """A kind for each, as in wave.py."""
    sources: str
    function: Callable[..., Any]


def first(a: Lanes, *_: Lanes) -> Lanes:
    return a


def multiply_add(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return np.asarray(a * b + c)


def wide(a: Lanes) -> Lanes:
    return a.astype(np.int64 if a.dtype == np.int32 else np.uint64)


def low24(a: Lanes) -> Lanes:
    return np.asarray((a << 8) >> 8)


def add_with_carry(a: Lanes, b: Lanes, carry: Lanes | bool = False) -> tuple[Lanes, Lanes]:
    return a + b + carry, wide(a) + b + carry > WORD_MASK


def subtract_with_borrow(a: Lanes, b: Lanes, borrow: Lanes | bool = False) -> tuple[Lanes, Lanes]:
    return a - b - borrow, a < wide(b) + borrow


def wide_multiply_add(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return np.asarray((wide(a) * b).view(np.uint64) + c)


def bit_field(a: Lanes, start: Lanes, width: Lanes) -> Lanes:
    start, width = start & 31, width & 31
    unused = (32 - width) % 32
    return np.where(width, ((a >> start) << unused) >> unused, 0)


def reverse_bits(a: Lanes) -> Lanes:
    return np.asarray(sum(((a >> n) & 1) << (31 - n) for n in range(32)))


def truth_table(table: int, a: Lanes, b: Lanes, c: Lanes | None = None) -> Lanes:
    result = np.zeros_like(a)
    c = result.copy() if c is None else c
    for row in range(8):
        if (table >> row) & 1:
            result |= (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
    return result


def permute_bytes(a: Lanes, b: Lanes, selectors: Lanes) -> Lanes:
    """Selectors 0 to 7 pick a byte, 12 gives zero, and higher ones give 255."""
    pool = np.stack([b, a, np.zeros_like(a), np.full_like(a, WORD_MASK)], 1).view(np.uint8)
    selectors = selectors.view(np.uint8).reshape(-1, 4)
    if ((selectors >= 8) & (selectors < 12)).any():
        raise Unsupported("v_perm_b32 with a sign selector")
    places = np.where(selectors < 8, selectors, np.where(selectors == 12, 8, 12))
    return np.take_along_axis(pool, places, 1).view(np.uint32)[:, 0]


def to_integer(low: int, high: int) -> Callable[[Lanes], Lanes]:
    return lambda a: np.clip(np.nan_to_num(a), low, high).astype(np.int64)


# (opcodes, results, sources, function)
TABLE: list[tuple[str, str, str, Callable[..., Any]]] = [
    ("mov_b32 accvgpr_mov_b32 accvgpr_read_b32 accvgpr_write_b32", "u", "u", first),
    ("mov_b64", "q", "q", first),
    ("mov_b16", "w", "w", first),
    ("cndmask_b32", "u", "uum", lambda a, b, mask: np.where(mask, b, a)),
    ("add_u32", "u", "uu", np.add),
    ("sub_u32", "u", "uu", np.subtract),
    ("subrev_u32", "u", "uu", lambda a, b: b - a),
    ("add_u64", "q", "qq", np.add),
    ("sub_u64", "q", "qq", np.subtract),
    ("add3_u32", "u", "uuu", lambda a, b, c: a + b + c),
    ("xad_u32", "u", "uuu", lambda a, b, c: (a ^ b) + c),
    ("add_co_u32", "um", "uu", add_with_carry),
    ("addc_co_u32 add_co_ci_u32", "um", "uum", add_with_carry),
    ("sub_co_u32", "um", "uu", subtract_with_borrow),
    ("subb_co_u32 sub_co_ci_u32", "um", "uum", subtract_with_borrow),
    ("subrev_co_u32", "um", "uu", lambda a, b: subtract_with_borrow(b, a)),
    ("subbrev_co_u32 subrev_co_ci_u32", "um", "uum", lambda a, b, borrow: subtract_with_borrow(b, a, borrow)),
    ("min_u32", "u", "uu", np.minimum),
    ("max_u32", "u", "uu", np.maximum),
    ("min_i32", "u", "ii", np.minimum),
    ("max_i32", "u", "ii", np.maximum),
    ("mul_lo_u32", "u", "uu", np.multiply),
    ("mul_hi_u32", "u", "uu", lambda a, b: (wide(a) * b) >> 32),
    ("mul_hi_i32", "u", "ii", lambda a, b: (wide(a) * b) >> 32),
    ("mul_u32_u24", "u", "uu", lambda a, b: low24(a) * low24(b)),
    ("mul_i32_i24", "u", "ii", lambda a, b: low24(a) * low24(b)),
    ("mad_u32", "u", "uuu", multiply_add),
    ("mad_u32_u24", "u", "uuu", lambda a, b, c: low24(a) * low24(b) + c),
    ("mad_i32_i24", "u", "iii", lambda a, b, c: low24(a) * low24(b) + c),
    ("mad_nc_u64_u32", "q", "uuq", wide_multiply_add),
    ("mad_nc_i64_i32", "q", "iiq", wide_multiply_add),
    ("mad_u64_u32 mad_co_u64_u32", "qm", "uuq", lambda a, b, c: (wide_multiply_add(a, b, c), wide(a) * b > ~c)),
    ("mad_i64_i32 mad_co_i64_i32", "qm", "iiq", lambda a, b, c: (wide_multiply_add(a, b, c), np.zeros(len(a), bool))),
    ("and_b32", "u", "uu", np.bitwise_and),
    ("or_b32", "u", "uu", np.bitwise_or),
    ("xor_b32", "u", "uu", np.bitwise_xor),
    ("not_b32", "u", "u", np.invert),
    ("or3_b32", "u", "uuu", lambda a, b, c: a | b | c),
    ("xor3_b32", "u", "uuu", lambda a, b, c: a ^ b ^ c),
    ("and_or_b32", "u", "uuu", lambda a, b, c: (a & b) | c),
    ("bitop2_b32", "u", "uu", truth_table),
    ("bitop3_b32", "u", "uuu", truth_table),
    ("perm_b32", "u", "uuu", permute_bytes),
    ("bfi_b32", "u", "uuu", lambda mask, a, b: (mask & a) | (~mask & b)),
    ("bfe_u32", "u", "uuu", bit_field),
    ("bfe_i32", "u", "iii", bit_field),
    ("bfrev_b32", "u", "u", reverse_bits),
    ("lshlrev_b32", "u", "uu", lambda n, a: a << (n & 31)),
    ("lshrrev_b32", "u", "uu", lambda n, a: a >> (n & 31)),
    ("ashrrev_i32", "u", "ii", lambda n, a: a >> (n & 31)),
    ("lshlrev_b64", "q", "uq", lambda n, a: a << (n & 63)),
    ("lshrrev_b64", "q", "uq", lambda n, a: a >> (n & 63)),
    ("alignbit_b32", "u", "uuu", lambda a, b, n: ((wide(a) << 32) | b) >> (n & 31)),
    ("lshl_add_u32", "u", "uuu", lambda a, n, c: (a << (n & 31)) + c),
    ("lshl_add_u64", "q", "quq", lambda a, n, c: (a << (n & 7)) + c),
    ("lshl_or_b32", "u", "uuu", lambda a, n, c: (a << (n & 31)) | c),
    ("add_lshl_u32", "u", "uuu", lambda a, b, n: (a + b) << (n & 31)),
    *(
        (f"{name}_{suffix}", kind, kind * count, function)
        for suffix, kind in (("f16", "h"), ("f32", "f"), ("f64", "d"))
        for name, count, function in (
            ("add", 2, np.add),
            ("sub", 2, np.subtract),
            ("subrev", 2, lambda a, b: b - a),
            ("mul", 2, np.multiply),
            ("fma", 3, multiply_add),
            ("fmac", 3, multiply_add),
            ("min", 2, np.fmin),
            ("max", 2, np.fmax),
        )
    ),
    ("fmaak_f32 fmamk_f32", "f", "fff", multiply_add),
    ("max3_f32", "f", "fff", lambda a, b, c: np.fmax(np.fmax(a, b), c)),
    ("ldexp_f32", "f", "fi", np.ldexp),
    ("exp_f32", "f", "f", np.exp2),
    ("log_f32", "f", "f", np.log2),
    ("rcp_f32 rcp_iflag_f32", "f", "f", np.reciprocal),
    ("sqrt_f32", "f", "f", np.sqrt),
    ("rsq_f32", "f", "f", lambda a: a**-0.5),
    # Division assumes that nothing needs scaling or fixing.
    ("div_scale_f32", "fm", "fff", lambda a, b, c: (a, np.zeros(len(a), bool))),
    ("div_fmas_f32", "f", "fff", multiply_add),
    ("div_fixup_f32", "f", "fff", first),
    ("cvt_f16_f32", "h", "f", first),
    ("cvt_f32_f16", "f", "h", first),
    ("cvt_f32_i32", "f", "i", first),
    ("cvt_f32_u32", "f", "u", first),
    ("cvt_u32_f32", "u", "f", to_integer(0, WORD_MASK)),
    ("cvt_i32_f32", "u", "f", to_integer(-(1 << 31), (1 << 31) - 1)),
    ("cvt_pk_f16_f32", "u", "ff", pack_f16),
    ("pack_b32_f16", "u", "hh", pack_f16),
    ("cvt_pkrtz_f16_f32 cvt_pk_rtz_f16_f32", "u", "ff", lambda *pair: pack_f16(*map(f16_towards_zero, pair))),
    *((f"cmp_{name}_{kind}32", "m", kind * 2, relation) for name, relation in RELATIONS.items() for kind in "uif"),
]
OPERATIONS = {f"v_{name}": Operation(*row[1:]) for row in TABLE for name in row[0].split()}
