//! The bits of a `sched_barrier` or `sched_group_barrier` mask.

use super::OpcodeFlags;

/// Any arithmetic: VALU, SALU, matrix or transcendental.
pub const ALU: u32 = 1;
/// Vector arithmetic other than matrix and transcendental.
pub const VALU: u32 = 2;
/// Scalar arithmetic.
pub const SALU: u32 = 4;
/// MFMA and WMMA.
pub const MFMA: u32 = 8;
/// Any vector memory access.
pub const VMEM: u32 = 16;
/// A vector memory read.
pub const VMEM_READ: u32 = 32;
/// A vector memory write.
pub const VMEM_WRITE: u32 = 64;
/// Any LDS instruction.
pub const DS: u32 = 128;
/// An LDS read.
pub const DS_READ: u32 = 256;
/// An LDS write.
pub const DS_WRITE: u32 = 512;
/// Transcendentals.
pub const TRANS: u32 = 1024;
/// Direct transfers between memory and LDS.
pub const LDS_DMA: u32 = 2048;
/// Every class.
pub const ALL: u32 = 2 * LDS_DMA - 1;

/// Each wide bit, with the narrow bits that it stands for.
const FAMILIES: [(u32, u32); 3] =
    [(ALU, VALU | SALU | MFMA | TRANS), (VMEM, VMEM_READ | VMEM_WRITE | LDS_DMA), (DS, DS_READ | DS_WRITE)];

/// The classes that may not cross a `SCHED_BARRIER` with this mask. An instruction in any of them is held.
pub fn barred_classes(may_cross: u32) -> u32 {
    let mut barred = ALL & !may_cross;
    for (wide, narrow) in FAMILIES {
        if may_cross & wide != 0 {
            barred &= !narrow;
        } else if may_cross & narrow != 0 {
            barred &= !wide;
        }
    }
    barred
}

/// The classes of an instruction with these flags.
pub fn of(flags: OpcodeFlags) -> u32 {
    let bit = |flag, class| if flags.intersects(flag) { class } else { 0 };
    let access = |read, write| bit(OpcodeFlags::MAY_LOAD, read) | bit(OpcodeFlags::MAY_STORE, write);
    let plain = if flags.intersects(OpcodeFlags::META) {
        0
    } else if flags.intersects(OpcodeFlags::VMEM) {
        VMEM | access(VMEM_READ, VMEM_WRITE)
    } else if flags.intersects(OpcodeFlags::DS) {
        DS | access(DS_READ, DS_WRITE)
    } else if flags.intersects(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE) {
        0
    } else if flags.intersects(OpcodeFlags::MATRIX) {
        ALU | MFMA
    } else if flags.intersects(OpcodeFlags::TRANS) {
        ALU | TRANS
    } else if flags.intersects(OpcodeFlags::VALU) {
        ALU | VALU
    } else {
        bit(OpcodeFlags::SALU, ALU | SALU)
    };
    plain | bit(OpcodeFlags::LDS_DMA, LDS_DMA)
}
