//! Finds the instruction that lies so many bytes from another.

use super::program::Assembled;
use super::size;
use super::statement::Statements;

/// No branch reaches across more.
const LARGEST_ALIGNMENT: u64 = 1 << 18;

/// An address within a run of code whose distances are known. Addresses start again in each section of a listing.
type Location = (u32, u64);

/// The instructions whose locations are known.
pub(super) struct Addresses {
    /// Each with its index in the code. Both rise.
    known: Vec<(Location, usize)>,
}

impl Addresses {
    /// From the addresses that a listing states.
    pub fn stated(program: &Assembled) -> Self {
        let last = program.encoding(program.code.len() - 1);
        let end = last.and_then(|last| Some(last.address + u64::from(size::of_word(last.words().next()?))));
        let addresses = program.places.iter().map(|place| place.address);
        let mut known = Vec::<(Location, usize)>::new();
        for (at, address) in addresses.chain([end]).enumerate() {
            let Some(address) = address else { continue };
            let run = known.last().map_or(0, |&((run, last), _)| run + u32::from(address <= last));
            known.push(((run, address), at));
        }
        Self { known }
    }

    /// From the sizes of the instructions, which must be of gfx9. A run ends where a size is not sure.
    pub fn measured(program: &Assembled, statements: &Statements) -> Self {
        let (mut known, (mut run, mut address)) = (Vec::with_capacity(program.code.len() + 1), (0, 0));
        // The start of the run is known to be a multiple of this.
        let (mut aligned_to, mut gaps) = (u64::MAX, program.gaps.iter().peekable());
        for at in 0..=program.code.len() {
            while let Some(&(_, alignment)) = gaps.next_if(|gap| gap.0 == at) {
                match alignment.filter(|&bytes| bytes <= aligned_to.min(LARGEST_ALIGNMENT)) {
                    Some(bytes) => address = u64::next_multiple_of(address, bytes),
                    None => (run, address, aligned_to) = (run + 1, 0, alignment.unwrap_or(1)),
                }
            }
            known.push(((run, address), at));
            let size = || {
                let span = program.places.raw.get(at)?.span.clone();
                // LLVM prints some instructions the same in two encodings, so its text alone will not do.
                let noted = size::of_note(&program.text[span.end..]).filter(|_| program.is_expanded);
                noted.or_else(|| size::of_text(program.code[at].opcode?, &statements.code[span]))
            };
            match size() {
                Some(size) => address += u64::from(size),
                None => (run, aligned_to) = (run + 1, 1),
            }
        }
        Self { known }
    }

    /// The index of what starts so many bytes after the start of this instruction.
    pub fn after(&self, at: usize, bytes: i64) -> Option<usize> {
        let (run, address) = self.known[self.known.binary_search_by_key(&at, |known| known.1).ok()?].0;
        let wanted = (run, address.checked_add_signed(bytes)?);
        Some(self.known[self.known.binary_search_by_key(&wanted, |known| known.0).ok()?].1)
    }
}
