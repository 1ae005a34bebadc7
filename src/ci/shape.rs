//! When two findings are alike, and when they are the same one.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::padding::Finding;
use crate::padding::comments::Comments;

/// An assembler adds these to what the author wrote.
const ENCODINGS: [&str; 4] = ["_e32", "_e64", "_dpp", "_sdwa"];
const NAMED_REGISTERS: [&str; 7] = ["vcc", "vcc_lo", "vcc_hi", "exec", "exec_lo", "exec_hi", "m0"];

/// Groups findings by shape: the rule, the level, and the mnemonics of producer and consumer. Errors come first,
/// and otherwise the order is kept.
pub fn fold<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Vec<&'a Finding>> {
    let (mut groups, mut index_of) = (Vec::<Vec<_>>::new(), FxHashMap::default());
    for finding in findings {
        let mnemonics = [&finding.producer, &finding.consumer].map(|place| mnemonic(&code_of(&place.text)));
        let index = *index_of.entry((finding.rule, finding.level, mnemonics)).or_insert(groups.len());
        match groups.get_mut(index) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups.sort_by_key(|group| Reverse(group[0].level));
    groups
}

/// What stays of a finding when the code around it is edited. It has no line, address or constant, since offsets
/// move with the code and an assembler spells numbers in its own way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Identity {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpu: Option<String>,
    pub function: String,
    pub rule: String,
    pub producer: String,
    pub consumer: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counter: Option<String>,
}

impl Identity {
    pub fn of(cpu: Option<&str>, finding: &Finding) -> Self {
        Self {
            cpu: cpu.map(Into::into),
            function: finding.function.to_ascii_lowercase(),
            rule: finding.rule.into(),
            producer: mnemonic_and_registers(&finding.producer.text),
            consumer: mnemonic_and_registers(&finding.consumer.text),
            counter: finding.wait.map(|wait| wait.counter.into()),
        }
    }
}

/// In lower case, without comments or MIR's memory operands.
fn code_of(text: &str) -> String {
    let mut comments = Comments::default();
    let mut code: String = text.lines().map(|line| comments.split(line).0 + " ").collect();
    code.truncate(code.find(" :: ").unwrap_or(code.len()));
    code.to_ascii_lowercase()
}

/// Each word, and the text after it.
fn words(mut code: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_part = |letter: char| letter.is_alphanumeric() || "_$.".contains(letter);
    std::iter::from_fn(move || {
        let from = &code[code.find(is_part)?..];
        let (word, rest) = from.split_at(from.find(|letter| !is_part(letter)).unwrap_or(from.len()));
        code = rest;
        Some((word, rest))
    })
}

/// In MIR, results and flags come first. No flag has an underscore.
fn mnemonic(code: &str) -> String {
    let mut names = words(code).map(|(word, _)| word).filter(|word| !word.starts_with('$')).peekable();
    let first = names.peek().copied().unwrap_or_default();
    let name = names.find(|word| word.contains('_')).unwrap_or(first);
    ENCODINGS.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name).into()
}

fn mnemonic_and_registers(text: &str) -> String {
    let code = code_of(text);
    let registers: Vec<_> = words(&code).filter_map(|(word, rest)| register(word, rest)).collect();
    format!("{} {}", mnemonic(&code), registers.join(", ")).trim_end().into()
}

/// The one spelling of the register that starts with this word.
fn register(word: &str, rest: &str) -> Option<String> {
    if word.starts_with('$') || NAMED_REGISTERS.contains(&word) {
        return Some(word.into());
    }
    let (bank, number) = word.split_at(word.trim_end_matches(|letter: char| letter.is_ascii_digit()).len());
    let bank = match bank {
        "acc" => "a",
        "v" | "s" | "a" | "ttmp" => bank,
        _ => return None,
    };
    let range =
        if number.is_empty() { rest.trim_start().strip_prefix('[')?.split_once(']')?.0 } else { number };
    let (first, last) = range.split_once(':').unwrap_or((range, range));
    let (first, last) = (first.trim(), last.trim());
    Some(if first == last { format!("{bank}{first}") } else { format!("{bank}[{first}:{last}]") })
}
