//! Finds the instruction that lies so many bytes from another.

/// An address within a run of code whose distances are known. Addresses start again in each section of a listing.
type Location = (u32, u64);

/// The instructions whose locations are known.
pub(super) struct Addresses {
    /// Each with its index in the code. Both rise.
    known: Vec<(Location, usize)>,
}

impl Addresses {
    /// From the addresses that a listing states. `end` follows its last instruction.
    pub fn stated(addresses: impl Iterator<Item = Option<u64>>, end: Option<u64>) -> Self {
        let mut known = Vec::<(Location, usize)>::new();
        for (at, address) in addresses.chain([end]).enumerate() {
            let Some(address) = address else { continue };
            let run = known.last().map_or(0, |&((run, last), _)| run + u32::from(address <= last));
            known.push(((run, address), at));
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
