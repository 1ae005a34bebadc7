//! A list of groups in short form, and as source code. Both unfold to exactly the list.

use std::fmt::Write;

use crate::isa::class;
use crate::pipeline::Barrier;

/// The longest loop body that is looked for, in groups.
const LONGEST_BODY: usize = 128;
/// What a loop costs to read, in groups.
const LOOP_COST: usize = 1;

const NAMES: [(u32, &str); 12] = [
    (class::ALU, "ALU"),
    (class::VALU, "VALU"),
    (class::SALU, "SALU"),
    (class::MFMA, "MFMA"),
    (class::VMEM, "VMEM"),
    (class::VMEM_READ, "VMEM_READ"),
    (class::VMEM_WRITE, "VMEM_WRITE"),
    (class::DS, "DS"),
    (class::DS_READ, "DS_READ"),
    (class::DS_WRITE, "DS_WRITE"),
    (class::TRANS, "TRANS"),
    (class::LDS_DMA, "LDS_DMA"),
];

/// One `__builtin_amdgcn_sched_group_barrier` call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// The classes that its slots take: bits of [`class`].
    pub mask: u32,
    /// Its slots.
    pub size: u32,
    /// Its pipeline.
    pub sync_id: i64,
}

impl Call {
    pub fn of(barrier: &Barrier) -> Self {
        Self { mask: barrier.mask, size: barrier.size, sync_id: barrier.sync_id }
    }
}

/// A mask by the names of its bits.
pub fn mask_name(mask: u32) -> String {
    let names: Vec<_> = NAMES.iter().filter(|(bit, _)| mask & bit != 0).map(|(_, name)| *name).collect();
    if names.is_empty() { format!("{mask:#x}") } else { names.join("|") }
}

/// The narrowest mask that takes an instruction of these classes.
pub fn narrowest(classes: u32) -> u32 {
    use class::{DS_READ, DS_WRITE, LDS_DMA, MFMA, VMEM_READ, VMEM_WRITE};
    let narrow = [MFMA, VMEM_READ, VMEM_WRITE, DS_READ, DS_WRITE, class::VMEM, class::DS, LDS_DMA];
    narrow.into_iter().find(|bit| classes & bit != 0).unwrap_or(classes)
}

/// A group, or a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Group(Call),
    Loop(Vec<Piece>, usize),
}

/// The calls with their repeats folded, in as few pieces as one pass from the back finds.
pub fn fold(calls: &[Call]) -> Vec<Piece> {
    // For each tail of the list: its cost, and the period and repeats that start it.
    let mut best = vec![(0, 1, 1); calls.len() + 1];
    // For each period: how far the list goes on repeating itself from here.
    let mut echoes = [0; LONGEST_BODY + 1];
    for start in (0..calls.len()).rev() {
        best[start] = (best[start + 1].0 + 1, 1, 1);
        for (period, echo) in echoes.iter_mut().enumerate().skip(1) {
            *echo = if calls.get(start + period) == Some(&calls[start]) { *echo + 1 } else { 0 };
            for repeats in (*echo / period).max(2)..=*echo / period + 1 {
                let cost = LOOP_COST + period + best[start + period * repeats].0;
                if cost < best[start].0
                    || cost == best[start].0 && period * repeats > best[start].1 * best[start].2
                {
                    best[start] = (cost, period, repeats);
                }
            }
        }
    }
    let (mut pieces, mut start) = (Vec::new(), 0);
    while start < calls.len() {
        let (_, period, repeats) = best[start];
        pieces.push(match repeats {
            1 => Piece::Group(calls[start]),
            _ => Piece::Loop(fold(&calls[start..start + period]), repeats),
        });
        start += period * repeats;
    }
    pieces
}

pub fn unfold(pieces: &[Piece]) -> Vec<Call> {
    let calls = |piece: &Piece| match piece {
        Piece::Group(call) => vec![*call],
        Piece::Loop(body, repeats) => unfold(body).repeat(*repeats),
    };
    pieces.iter().flat_map(calls).collect()
}

/// Such as `(DS_READ x1, MFMA x2) x16`.
pub fn short_form(calls: &[Call]) -> String {
    fn list(pieces: &[Piece]) -> String {
        let text = |piece: &Piece| match piece {
            Piece::Group(call) => format!("{} x{}", mask_name(call.mask), call.size),
            Piece::Loop(body, repeats) => format!("({}) x{repeats}", list(body)),
        };
        pieces.iter().map(text).collect::<Vec<_>>().join(", ")
    }
    list(&fold(calls))
}

/// The calls as HIP source.
pub fn source_code(calls: &[Call]) -> String {
    let mut code = String::new();
    write_code(&mut code, &fold(calls), 0).expect("a string takes any text");
    code
}

fn write_code(code: &mut String, pieces: &[Piece], depth: usize) -> std::fmt::Result {
    let indent = "  ".repeat(depth);
    for piece in pieces {
        match piece {
            Piece::Group(Call { mask, size, sync_id }) => {
                let call = format!("__builtin_amdgcn_sched_group_barrier({mask:#05x}, {size}, {sync_id});");
                writeln!(code, "{indent}{call} // {}", mask_name(*mask))?;
            }
            Piece::Loop(body, repeats) => {
                let counter = char::from(b'i' + depth as u8);
                writeln!(code, "{indent}#pragma unroll")?;
                writeln!(code, "{indent}for (int {counter} = 0; {counter} < {repeats}; ++{counter}) {{")?;
                write_code(code, body, depth + 1)?;
                writeln!(code, "{indent}}}")?;
            }
        }
    }
    Ok(())
}
