//! Follows the directives that change the section.

use super::statement::first_operand;

/// The section that statements go to.
#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    pub name: &'a str,
    /// Whether it is executable.
    pub is_code: bool,
}

impl Default for Section<'_> {
    fn default() -> Self {
        Self { name: ".text", is_code: true }
    }
}

impl<'a> Section<'a> {
    /// Whether this directive, which is in lower case, names a section. If so, this becomes that section.
    pub fn follow(&mut self, directive: &str, operands: &'a str) -> bool {
        let plain = [".text", ".data", ".rodata", ".bss"].into_iter().find(|&name| name == directive);
        let Some(operands) = plain.or((directive == ".section").then_some(operands)) else { return false };
        self.name = first_operand(operands);
        let operands = operands.trim_start_matches('"').to_ascii_lowercase();
        let flags = operands.split(',').nth(1).unwrap_or_default();
        self.is_code =
            operands.starts_with(".text") || operands.starts_with(".hsatext") || flags.contains('x');
        true
    }
}
