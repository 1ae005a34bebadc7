//! Floating-point operations as hashes: equal where the operation and the operands are, however they are written.

use super::operands::Format;
use super::state::hash;

/// A result, and the hash of what was rounded to give it.
pub(super) type Rounded = (u64, Option<u64>);

/// Sums, products and changes of format, which are all cases of `a * b + c`. `context` is whatever else the result
/// depends on.
pub(super) fn evaluate(name: &str, result: Format, sources: &[f64], context: u64) -> Option<Rounded> {
    let (a, b, c) = match (name, sources) {
        ("add", &[a, b]) => (a, 1.0, b),
        ("sub", &[a, b]) => (a, 1.0, -b),
        ("subrev", &[a, b]) => (-a, 1.0, b),
        ("mul", &[a, b]) => (a, b, -0.0),
        ("cvt", &[a]) => (a, 1.0, -0.0),
        ("fma" | "fmac" | "fmaak" | "fmamk" | "fma_mix" | "fma_mixlo" | "fma_mixhi", &[a, b, c]) => (a, b, c),
        _ => return None,
    };
    let (product, addend) = (term(a, b), term(c, 1.0));
    // A product's sign can be taken out. A sum's cannot: x - x is +0 either way round.
    let (key, negative) = if addend == term(-0.0, 1.0) {
        (hash((result, context, product.0)), product.1)
    } else {
        (hash((result, context, product.min(addend), product.max(addend))), false)
    };
    Some((key & result.mask() ^ if negative { result.sign() } else { 0 }, Some(key)))
}

/// The magnitudes of a product's factors in order, and whether it is negative.
fn term(a: f64, b: f64) -> ([u64; 2], bool) {
    let [x, y] = [a, b].map(|factor| factor.abs().to_bits());
    ([x.min(y), x.max(y)], a.is_sign_negative() != b.is_sign_negative())
}

/// The same for a comparison, its opposite and its mirror image.
pub(super) fn comparison(predicate: &str, a: f64, b: f64) -> u64 {
    let (a, b) = (a.to_bits(), b.to_bits());
    match predicate.strip_prefix('n').unwrap_or(predicate) {
        "gt" => hash(("lt", b, a)),
        "ge" => hash(("le", b, a)),
        "o" | "u" => hash(("o", a.min(b), a.max(b))),
        symmetric @ ("eq" | "lg") => hash((symmetric, a.min(b), a.max(b))),
        other => hash((other, a, b)),
    }
}
