//! The attributes that are read, as text.

use crate::ir::Attributes;
use crate::mir::cursor::Cursor;

pub(super) const KEYS: [&str; 10] = [
    "target-cpu",
    "target-features",
    "amdgpu-sched-strategy",
    "amdgpu-waves-per-eu",
    "amdgpu-flat-work-group-size",
    "amdgpu-agpr-alloc",
    "amdgpu-no-agpr",
    "amdgpu-num-vgpr",
    "amdgpu-lds-size",
    "amdgpu-expert-scheduling-mode",
];

/// A longer value is not one that LLVM wrote, and would be copied for each function that shares it.
pub(super) const LONGEST_VALUE: usize = 2048;

/// The value of each of [`KEYS`].
#[derive(Clone, Copy, Default)]
pub(super) struct AttributeText<'a>([Option<&'a str>; KEYS.len()]);

impl<'a> AttributeText<'a> {
    /// Finds each `"key"` or `"key"="value"` in the text.
    pub fn read(text: &'a str) -> Self {
        let mut settings = Self::default();
        let mut cursor = Cursor::over(text);
        while let Some(quote) = cursor.rest().find('"') {
            cursor.at += quote;
            let Some(key) = cursor.string() else { break };
            let value = cursor.skip_blanks().eat(b'=').then(|| cursor.skip_blanks().string()).flatten();
            if let Some(index) = KEYS.iter().position(|known| *known == key) {
                settings.0[index] =
                    Some(value.unwrap_or_default()).filter(|value| value.len() <= LONGEST_VALUE);
            }
        }
        settings
    }

    pub fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index].or(other.0[index])))
    }

    pub fn attributes(self) -> Attributes {
        let AttributeText([cpu, features, strategy, waves, work_group, agprs, no_agprs, vgprs, lds, expert]) =
            self;
        let text = |value: Option<&str>| value.filter(|value| !value.is_empty()).map(str::to_owned);
        let number =
            |value: Option<&str>, index| value?.split(',').nth(index)?.trim_ascii().parse::<u32>().ok();
        let positive = |value, index| number(value, index).filter(|&number| number != 0);
        Attributes {
            cpu: text(cpu),
            features: text(features),
            strategy: text(strategy),
            waves_per_eu: positive(waves, 0).map(|least| (least, positive(waves, 1))),
            work_group_size: positive(work_group, 0).zip(positive(work_group, 1)),
            agprs: number(agprs, 0).or(no_agprs.map(|_| 0)),
            max_vgprs: positive(vgprs, 0),
            expert_mode: expert == Some("true"),
            lds_bytes: number(lds, 0).unwrap_or(0),
            ..Attributes::default()
        }
    }
}
