//! The attributes of a function that bear on scheduling.

use super::IrDocument;
use super::settings::AttributeText;
use crate::ir::Attributes;
use crate::mir::cursor::Cursor;

/// Reads a list as LLVM prints it: `"key"="value" ...`.
pub fn read_attributes(text: &str) -> Attributes {
    AttributeText::read(text).attributes()
}

impl<'a> IrDocument<'a> {
    pub fn attributes(&self, function: &str) -> Attributes {
        let stated = self.settings(function).unwrap_or_default().attributes();
        Attributes { cpu: stated.cpu.or_else(|| cpu_of_triple(self.triple?)), ..stated }
    }

    fn settings(&self, function: &str) -> Option<AttributeText<'a>> {
        let mut cursor = Cursor::over(self.functions.get(function)?);
        cursor.bracketed(b'(', b')')?;
        let after_arguments = cursor.skip_to(b"{")?;
        let numbers = after_arguments
            .split('#')
            .skip(1)
            .filter_map(|rest| Cursor::over(rest).number()?.try_into().ok());
        let groups = numbers.filter_map(|number| self.attribute_groups.get(&number).map(|group| **group));
        Some(groups.fold(AttributeText::read(after_arguments), |earlier, later| later.or(earlier)))
    }
}

/// LLVM 24 names the CPU in the triple: `amdgpu9.0a` is gfx90a. A shorter version names a family.
fn cpu_of_triple(triple: &str) -> Option<String> {
    let (major, rest) = triple.split('-').next()?.strip_prefix("amdgpu")?.split_once('.')?;
    (major.len() <= 2 && rest.len() == 2).then(|| format!("gfx{major}{rest}"))
}
