//! Cuts llvm-objdump's listing into pieces of whole functions, so that a library of any size can be read.
//!
//! The listing does not tell labels from functions, nor data from code. Here the first are blanked and the second
//! marked, and every line keeps its number.

use std::io::BufRead;

use super::functions::CodeSection;
use crate::Error;
use crate::asm::{Symbol, encoding_of, limits};

/// A piece ends at the first function that starts past this length.
const PIECE_BYTES: usize = 4 << 20;

/// Whole functions of one section.
pub(super) struct Piece<'a> {
    pub text: String,
    /// How many lines of the listing come before it.
    pub lines_before: u32,
    /// All of that section's.
    pub functions: &'a [Symbol],
}

/// Calls `each` with the pieces that are not empty.
pub(super) fn cut(
    mut listing: impl BufRead,
    sections: &[CodeSection],
    mut each: impl FnMut(&Piece) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut sections = sections.iter();
    let mut piece = Piece { text: String::new(), lines_before: 0, functions: &[] };
    let mut end_piece = |piece: &mut Piece, lines: u32| {
        let result = if piece.text.trim_ascii().is_empty() { Ok(()) } else { each(piece) };
        piece.text.clear();
        piece.lines_before = lines;
        result
    };
    let (mut bytes, mut lines, mut is_first) = (Vec::new(), 0_u32, false);
    let unreadable = |error| Error::new(format!("cannot read llvm-objdump's output: {error}"));
    while listing.read_until(b'\n', &mut bytes).map_err(unreadable)? > 0 {
        let line = str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Into::into);
        if line.starts_with('\t') && encoding_of(&line).is_some() {
            // What follows the encoding is a symbol, which may hold anything.
            piece.text.push_str(
                line[..memchr::memchr(b'<', line.as_bytes()).unwrap_or(line.len())].trim_ascii_end(),
            );
        } else if line.starts_with("Disassembly of section ") {
            end_piece(&mut piece, lines)?;
            let unexpected = || Error::new("llvm-objdump lists a section that has no code");
            (piece.functions, is_first) = (&sections.next().ok_or_else(unexpected)?.functions, true);
        } else if let Some((address, name)) = symbol_in(&line) {
            let function = Symbol::at(piece.functions, address);
            if piece.text.len() > PIECE_BYTES
                && function.is_some_and(|own| own.kernel.is_some() || own.end.is_some())
            {
                end_piece(&mut piece, lines)?;
            }
            if std::mem::take(&mut is_first) || function.is_some() {
                let name = name.replace(|letter: char| letter.is_control() || "\"/;".contains(letter), "_");
                piece.text.extend(["<", &name, ">:"]);
            }
        } else if !line.trim_ascii().is_empty() && !line.contains(":\tfile format ") {
            piece.text.push_str("\t...");
        }
        piece.text.push('\n');
        limits::BYTES.check(piece.text.len()).map_err(Error::new)?;
        lines = lines.saturating_add(1);
        bytes.clear();
    }
    end_piece(&mut piece, lines)?;
    sections.next().map_or(Ok(()), |_| Err(Error::new("llvm-objdump left out a section that has code")))
}

/// The parts of `0000000000001000 <name>:`.
fn symbol_in(line: &str) -> Option<(u64, &str)> {
    let (address, name) = line.trim_ascii_end().strip_suffix(">:")?.split_once(" <")?;
    Some((u64::from_str_radix(address, 16).ok()?, name))
}
