//! Says why slots stay empty, what would help, and where the cycles go.
//!
//! What is described is the order that [`schedule`](crate::schedule) writes with the same options. A cause is
//! named only where it is proved, and advice is given only where solving again bore it out.
//!
//! ```
//! use wavesched::explain::{Explanation, Style};
//!
//! let mir = std::fs::read_to_string("examples/attention.gfx942.mir")?;
//! let explanation = Explanation::new(&mir, None, &wavesched::Options::default())?;
//! let style = Style { name: "attention.gfx942.mir", ..Style::default() };
//! assert!(explanation.text(&style).contains("sync id 0"));
//! assert!(explanation.html(&style).starts_with("<!doctype html>"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod advice;
mod causes;
mod chain;
mod code;
mod explanation;
mod messages;
mod page;
mod pattern;
mod recount;
mod stalls;
mod study;
mod style;
#[cfg(test)]
mod tests;
mod text;
mod timeline;

pub use explanation::Explanation;
use explanation::{Explained, Remarks};
pub use style::{SourceReader, Style};

impl Explanation<'_> {
    /// The explanation in the style of a compiler's diagnostics.
    pub fn text(&self, style: &Style) -> String {
        text::render(self, style)
    }

    /// One page that needs no network, with the timelines and the complete text.
    pub fn html(&self, style: &Style) -> String {
        page::render(self, style)
    }
}
