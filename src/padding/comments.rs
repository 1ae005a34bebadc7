//! Tells comments from code, in assembly and MIR alike.

/// Splits lines, which must be given in order: a `/* */` comment may span several.
#[derive(Default)]
pub(crate) struct Comments {
    in_block: bool,
}

impl Comments {
    /// A line's code, with a blank for each comment, and the insides of its comments.
    pub fn split<'a>(&mut self, mut rest: &'a str) -> (String, Vec<&'a str>) {
        let (mut code, mut comments) = (String::new(), Vec::new());
        let mut in_string = false;
        loop {
            if self.in_block {
                let closed = rest.split_once("*/");
                let (inside, after) = closed.unwrap_or((rest, ""));
                comments.push(inside);
                code.push(' ');
                (self.in_block, rest) = (closed.is_none(), after);
            }
            let mut letters = rest.chars();
            let Some(letter) = letters.next() else { return (code, comments) };
            match letter {
                '\\' if in_string => code.extend(letters.next()),
                '"' => in_string = !in_string,
                _ if in_string => code.push(letter),
                '/' if rest.starts_with("/*") => self.in_block = letters.next().is_some(),
                ';' | '#' | '/' if letter != '/' || rest.starts_with("//") => {
                    comments.push(rest);
                    return (code, comments);
                }
                _ => code.push(letter),
            }
            rest = letters.as_str();
        }
    }
}
