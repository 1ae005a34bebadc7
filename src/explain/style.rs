//! How an explanation is shown.

/// Gives the text of a source file that debug information names, if it can be had.
pub type SourceReader<'a> = &'a dyn Fn(&str) -> Option<String>;

/// How an explanation is shown.
#[derive(Clone, Copy, Default)]
pub struct Style<'a> {
    /// What to call the input.
    pub name: &'a str,
    /// Use a terminal's colours.
    pub color: bool,
    /// Leave nothing out. Otherwise the text keeps to about two screens.
    pub complete: bool,
    /// Without it, the kernel's source lines are named but not quoted.
    pub read_source: Option<SourceReader<'a>>,
}
