//! Turns models/counters.toml into the tables of `isa::counter`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{camel_case, list, words};

const MODEL: &str = "models/counters.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Counters {
    scheme: BTreeMap<String, Scheme>,
    access: Vec<Access>,
    wait: Vec<Wait>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scheme {
    limits: BTreeMap<String, u32>,
    writes_in_order: Vec<String>,
    drained_by_call: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Access {
    about: String,
    flags: Vec<String>,
    without: Vec<String>,
    names: Vec<String>,
    result: Option<bool>,
    writes: Option<String>,
    raises: BTreeMap<String, Vec<String>>,
    unordered: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wait {
    /// `None` is every scheme.
    scheme: Option<String>,
    opcode: String,
    soft: Option<String>,
    fields: Vec<Field>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Field {
    name: String,
    counter: Option<String>,
    bits: Vec<(u32, u32)>,
}

impl Counters {
    pub fn read() -> Self {
        let model: Self =
            toml::from_str(&crate::read(MODEL).join("\n")).unwrap_or_else(|error| panic!("{MODEL}: {error}"));
        let by_access = model.access.iter().flat_map(|access| access.raises.keys().chain(&access.unordered));
        for scheme in by_access.chain(model.wait.iter().filter_map(|wait| wait.scheme.as_ref())) {
            model.scheme_number(scheme);
        }
        model
    }

    /// The kind of access of an opcode with this line of opcodes.txt, counted from 1; 0 if it is none.
    pub fn access_kind(&self, name: &str, facts: &str) -> u8 {
        let value = |key| facts.split(' ').find_map(|field| field.strip_prefix(key)).unwrap_or_default();
        let has_any =
            |flags: &[String]| words(value("flags=")).any(|flag| flags.iter().any(|one| one == flag));
        let fits = |access: &Access| {
            has_any(&access.flags)
                && !has_any(&access.without)
                && (access.names.is_empty() || access.names.iter().any(|part| name.contains(part)))
                && access.result.is_none_or(|result| result == (value("defs=") != "0"))
                && access.writes.as_ref().is_none_or(|register| register == value("writes="))
        };
        self.access.iter().position(fits).map_or(0, |index| u8::try_from(index + 1).unwrap())
    }

    /// A scheme's index in `SCHEMES`.
    pub fn scheme_number(&self, name: &str) -> usize {
        self.scheme
            .keys()
            .position(|known| known == name)
            .unwrap_or_else(|| panic!("{MODEL}: no scheme {name}"))
    }

    /// The table `SCHEMES`. `opcode` gives the code for an opcode's name.
    pub fn generate(&self, opcode: impl Fn(&str) -> String) -> String {
        let counter = |name: &String| format!("Counter::{}", camel_case(name));
        let counters = |names: &[String]| format!("&{}", list(names.iter().map(counter)));
        let field = |Field { name, counter: own, bits }: &Field| {
            let own = own.as_ref().map_or("None".into(), |own| format!("Some({})", counter(own)));
            format!("WaitField {{ name: {name:?}, counter: {own}, bits: &{bits:?} }}")
        };
        let wait = |wait: &Wait| {
            let soft = wait.soft.as_ref().map_or("None".into(), |soft| format!("Some({})", opcode(soft)));
            let (own, fields) = (opcode(&wait.opcode), list(wait.fields.iter().map(field)));
            format!("WaitFormat {{ opcode: {own}, soft: {soft}, fields: &{fields} }}")
        };
        let scheme = |(name, scheme): (&String, &Scheme)| {
            let access = |access: &Access| {
                let raised = counters(access.raises.get(name).map_or(&[], Vec::as_slice));
                let (about, in_order) = (&access.about, !access.unordered.contains(name));
                format!("/* {about} */ AccessKind {{ counters: {raised}, in_order: {in_order} }}")
            };
            let limits = scheme.limits.iter().map(|(own, limit)| format!("({}, {limit})", counter(own)));
            let waits = self.wait.iter().filter(|wait| wait.scheme.as_ref().is_none_or(|own| own == name));
            format!(
                "&Scheme {{ limits: &{}, writes_in_order: {}, drained_by_call: {}, \
                 accesses: &{}, waits: &{} }}",
                list(limits),
                counters(&scheme.writes_in_order),
                counters(&scheme.drained_by_call),
                list([&Access::default()].into_iter().chain(&self.access).map(access)),
                list(waits.map(wait)),
            )
        };
        format!("static SCHEMES: &[&Scheme] = &{};", list(self.scheme.iter().map(scheme)))
    }
}
