mod corpus;
mod reading;
mod refusals;
mod writing;

const SAMPLE: &str = include_str!("sample.mir");

/// A function with this body.
fn function_of(body: &str) -> String {
    body.lines().fold("---\nname: f\nbody: |\n".to_owned(), |text, line| text + "  " + line + "\n") + "...\n"
}
