//! What finished code lacks and has in excess, in the terms of the file that it was read from.

mod report;
mod savings;
mod source;
mod survey;

pub use report::{Finding, NeedlessWait, Place, Race, Report, Surplus, Wait, Waiver};
pub(crate) use source::Source;
pub(crate) use survey::{Purpose, Survey};
