//! The CPU and the XNACK mode in a code object's ELF header, as LLVM's AMDGPUUsage gives them.

use super::elf;
use crate::Error;

const HSA: u8 = 64;
const MACHINE_MASK: u32 = 0xff;
const GFX942: u8 = 0x4c;
/// gfx940 and gfx941.
const EARLY_GFX942: [u8; 2] = [0x40, 0x4b];

/// The values of `EF_AMDGPU_MACH` from 0x20 on, without `gfx`. A dash is one that is not in use.
const MACHINES: &str = "600 601 700 701 702 703 704 - 801 802 803 810 900 902 904 906 \
                        908 909 90c 1010 1011 1012 1030 1031 1032 1033 602 705 805 1035 1034 90a \
                        940 1100 1013 1150 1103 1036 1101 1102 1200 1250 1151 941 942 - 1201 950 \
                        - 9-generic 10-1-generic 10-3-generic 11-generic 1152 - - 1153 12-generic 1251 - - - - \
                        9-4-generic";

/// Such as `gfx942` or `gfx90a:xnack-`.
pub(super) fn of(bytes: &[u8]) -> Result<String, Error> {
    let header = elf::header(bytes)?;
    let flags = header.e_flags.get(object::LittleEndian).0;
    let machine = flags & MACHINE_MASK;
    let known = (0x20..).zip(MACHINES.split(' ')).find(|&(number, name)| number == machine && name != "-");
    let name = known.map_or_else(|| format!("unknown-{machine:#x}"), |(_, name)| format!("gfx{name}"));
    // Before version 4, and for other systems, one bit stands for both "on" and "any".
    let xnack = match (header.e_ident.os_abi.0, header.e_ident.abi_version) {
        (HSA, 2..) => ["", "", ":xnack-", ":xnack+"][flags as usize >> 8 & 3],
        (HSA, 0) => "",
        _ if flags & 0x100 == 0 => ":xnack-",
        _ => "",
    };
    Ok(name + xnack)
}

/// Gives gfx940 and gfx941, which LLVM no longer knows, the number of gfx942. Their encodings are the same.
pub(super) fn modernize(bytes: &mut [u8]) {
    let flags = std::mem::offset_of!(elf::Header, e_flags);
    if let Some(machine) = bytes.get_mut(flags).filter(|machine| EARLY_GFX942.contains(machine)) {
        *machine = GFX942;
    }
}
