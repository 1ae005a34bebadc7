//! A function's name for people. Different symbols keep different names.

use std::fmt;
use std::hash::BuildHasher;

use cpp_demangle::{DemangleOptions, Symbol};
use rustc_hash::FxBuildHasher;

/// A longer name is shortened to about this many characters: two lines of a wide terminal.
const LONGEST: usize = 240;
/// Substitutions let a short symbol stand for a name of any length. Past this many bytes it is left as it is.
const LONGEST_DEMANGLED: usize = 1 << 16;

/// The C++ name that `symbol` stands for, without its return type, or else `symbol` itself.
///
/// A long name loses the qualifiers and casts in its arguments, and then its end. It is followed by a hash of the
/// symbol, which tells it from its like.
///
/// ```
/// use wavesched::report::readable_name;
///
/// assert_eq!(readable_name("_Z4gemmILi128EEvPKf"), "gemm<128>(float const*)");
/// assert_eq!(readable_name("attention"), "attention");
/// ```
pub fn readable_name(symbol: &str) -> String {
    let Some(name) = demangled(symbol) else { return symbol.to_owned() };
    if name.chars().count() <= LONGEST {
        return name;
    }
    let (own, arguments) = name.split_at(name.find('<').unwrap_or(0));
    let mut short = own.to_owned() + &without_casts(&without_qualifiers(arguments));
    if let Some((end, _)) = short.char_indices().nth(LONGEST) {
        short.truncate(short[..end].rfind(", ").map_or(end, |comma| comma + ", ".len()));
        short += "...";
    }
    format!("{short} #{:08x}", FxBuildHasher.hash_one(symbol) as u32)
}

fn demangled(symbol: &str) -> Option<String> {
    // Without the prefix, a name such as `f` would be read as a type.
    let parsed = Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?;
    let mut name = Bounded(String::new());
    parsed.structured_demangle(&mut name, &DemangleOptions::new().no_return_type()).ok()?;
    Some(name.0)
}

/// Text that refuses to grow past [`LONGEST_DEMANGLED`].
struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text;
        if self.0.len() > LONGEST_DEMANGLED { Err(fmt::Error) } else { Ok(()) }
    }
}

fn is_in_identifier(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// `a::b::C` as `C`. A member of a template keeps the template, as in `C<1>::D`.
fn without_qualifiers(text: &str) -> String {
    let mut kept = String::new();
    for piece in text.split_inclusive("::") {
        let qualifier = piece.strip_suffix("::").filter(|name| name.ends_with(is_in_identifier));
        kept += qualifier.map_or(piece, |name| name.trim_end_matches(is_in_identifier));
    }
    kept
}

/// `(Kind)2` as `2`.
fn without_casts(text: &str) -> String {
    let mut kept = String::new();
    for piece in text.split_inclusive(')') {
        if kept.ends_with(')')
            && piece.starts_with(|first: char| first.is_ascii_digit() || first == '-')
            && let Some(cast) = kept.rfind('(')
        {
            kept.truncate(cast);
        }
        kept += piece;
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::{LONGEST, readable_name};

    /// `lib::kernel<lib::Tile<...> >(lib::Tile<...>::Argument)`, with `count` layouts and then these two numbers.
    fn templated(count: usize, kind: u32, size: u32) -> String {
        let layouts = "NS_6layout8RowMajorE".repeat(count);
        format!("_ZN3lib6kernelINS_4TileI{layouts}LNS_4KindE{kind}ELi{size}EEEEEvNT_8ArgumentE")
    }

    #[test]
    fn what_is_not_mangled_stays() {
        for name in ["f", "gemm", "_Z", "_Z9short", "ядро"] {
            assert_eq!(readable_name(name), name);
        }
    }

    #[test]
    fn a_gpus_types_are_read() {
        assert_eq!(readable_name("_Z1fPKDF16_PDF16b"), "f(_Float16 const*, std::bfloat16_t*)");
    }

    #[test]
    fn a_long_name_loses_its_noise_first() {
        let tile = format!("Tile<{}2, 64>", "RowMajor, ".repeat(4));
        let name = readable_name(&templated(4, 2, 64));
        assert!(name.starts_with(&format!("lib::kernel<{tile} >({tile}::Argument) #")), "{name}");
    }

    #[test]
    fn names_that_differ_only_where_they_are_cut_stay_apart() {
        let [one, other] = [64, 128].map(|size| readable_name(&templated(40, 0, size)));
        assert!(
            one != other && one.contains("RowMajor, ... #") && one.len() < LONGEST + 20,
            "{one}\n{other}"
        );
    }

    #[test]
    fn a_name_that_doubles_with_each_parameter_is_left_as_it_is() {
        let pairs: String = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"
            .chars()
            .map(|last| format!("S_IS{last}_S{last}_E"))
            .collect();
        let symbol = format!("_Z1f1PIiiE{pairs}");
        assert!(readable_name(&symbol[..30]).starts_with("f(P<int, int>, P<P<int, int>, P<int, int> >, "));
        assert_eq!(readable_name(&symbol), symbol);
    }
}
