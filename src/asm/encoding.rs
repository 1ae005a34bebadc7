//! What `llvm-objdump` puts after an instruction: `// 000000001000: D1CB0000 04020100`.

/// An instruction's address and its bits.
#[derive(Clone, Copy, Debug)]
pub struct Encoding<'a> {
    pub address: u64,
    words: &'a str,
}

/// The encoding in a line, or in what is left of one.
pub fn encoding_of(line: &str) -> Option<Encoding<'_>> {
    let slash = memchr::memchr2(b'/', b'\n', line.as_bytes())?;
    let (digits, rest) = line[slash..].strip_prefix("// ")?.split_at_checked(12)?;
    Some(Encoding { address: u64::from_str_radix(digits, 16).ok()?, words: rest.strip_prefix(':')? })
}

impl Encoding<'_> {
    pub(super) fn words(self) -> impl Iterator<Item = u32> {
        let words = self.words.as_bytes().chunks_exact(9);
        words.map_while(|word| u32::from_str_radix(str::from_utf8(word.strip_prefix(b" ")?).ok()?, 16).ok())
    }
}
