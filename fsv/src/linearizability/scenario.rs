//! Who calls what.

use fsv_options::value::{number, word};
use std::fmt;

pub enum Argument {
    None,
    /// Each call gets a value of its own.
    Fresh,
    OneOf(Vec<usize>),
}

pub struct Signature {
    pub name: String,
    pub argument: Argument,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Call {
    pub method: usize,
    pub value: usize,
}

impl Call {
    pub fn text(self, signatures: &[Signature]) -> String {
        match &signatures[self.method] {
            Signature { name, argument: Argument::None } => format!("{name}()"),
            Signature { name, .. } => format!("{name}({})", self.value),
        }
    }
}

/// The calls of the prefix, then those of each thread, then those of the suffix. A thread without
/// calls is not started, and keeps its place so that the others keep their roles.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scenario(pub Vec<Vec<Call>>);

impl Scenario {
    pub fn suffix(&self) -> usize {
        self.0.len() - 1
    }

    /// The parts that are threads with something to do.
    pub fn threads(&self) -> impl Iterator<Item = usize> {
        (1..self.suffix()).filter(|&part| !self.0[part].is_empty())
    }

    /// Gives each call that takes a fresh value the next one, from 1.
    pub fn numbered(mut self, signatures: &[Signature]) -> Self {
        let is_fresh =
            |call: &&mut Call| matches!(signatures[call.method].argument, Argument::Fresh);
        for (call, value) in self.0.iter_mut().flatten().filter(is_fresh).zip(1..) {
            call.value = value;
        }
        self
    }

    /// Reads parts such as "push(1), pop".
    pub fn parse(parts: &[String], signatures: &[Signature]) -> Result<Self, String> {
        let mut read = Vec::new();
        for part in parts {
            let calls = part.split([',', ';']).filter(|call| !call.trim().is_empty());
            let calls = calls.map(|text| {
                parse_call(text, signatures)
                    .map_err(|why| format!("in the scenario's `{}`: {why}", text.trim()))
            });
            read.push(calls.collect::<Result<Vec<_>, _>>()?);
        }
        let given: Vec<_> = read.iter().flatten().filter_map(|(_, value)| *value).collect();
        let mut fresh = (1..).filter(|value| !given.contains(value));
        let mut call = |(method, value): (usize, Option<usize>)| Call {
            method,
            value: value.or_else(|| fresh.next()).unwrap_or_default(),
        };
        Ok(Self(read.into_iter().map(|part| part.into_iter().map(&mut call).collect()).collect()))
    }

    /// Reads what `Display` writes.
    pub fn decode(code: &str, signatures: &[Signature]) -> Option<Self> {
        let call = |text: &str| {
            let (method, value) = text.split_once('v').unwrap_or((text, "0"));
            let method = method.parse().ok().filter(|&it| it < signatures.len())?;
            Some(Call { method, value: value.parse().ok()? })
        };
        let (body, check) = code.rsplit_once('x')?;
        let part = |text: &str| text.split_terminator('.').map(call).collect();
        let parts: Vec<_> = body.split('-').map(part).collect::<Option<_>>()?;
        (parts.len() > 2 && check == checksum(body)).then_some(Self(parts))
    }

    /// Scenarios that are one step simpler: with a call fewer, or with one no longer concurrent.
    pub fn simpler(&self) -> Vec<Self> {
        let edited = |edit: &dyn Fn(&mut Vec<Vec<Call>>)| {
            let mut parts = self.0.clone();
            edit(&mut parts);
            Self(parts)
        };
        let places =
            (0..self.0.len()).flat_map(|part| (0..self.0[part].len()).map(move |at| (part, at)));
        let places: Vec<_> = places.collect();
        let without = |places: &[(usize, usize)]| {
            edited(&|parts| places.iter().for_each(|&(part, at)| _ = parts[part].remove(at)))
        };
        let mut simpler: Vec<_> = places.iter().map(|&place| without(&[place])).collect();
        // A push may be needless only together with its pop.
        for (index, &later) in places.iter().enumerate() {
            simpler.extend(places[..index].iter().map(|&earlier| without(&[later, earlier])));
        }
        if self.threads().count() == 0 && !self.0[self.suffix()].is_empty() {
            simpler.push(edited(&|parts| {
                let calls = std::mem::take(&mut parts[self.suffix()]);
                parts[0].extend(calls);
            }));
        }
        for thread in self.threads() {
            simpler.push(edited(&|parts| {
                let first = parts[thread].remove(0);
                parts[0].push(first);
            }));
            simpler.push(edited(&|parts| {
                let last = parts[thread].pop();
                parts[self.suffix()].splice(..0, last);
            }));
        }
        simpler
    }
}

/// The method, and its value unless that is to be fresh.
fn parse_call(text: &str, signatures: &[Signature]) -> Result<(usize, Option<usize>), String> {
    let (name, value) = text.split_once('(').unwrap_or((text, ")"));
    let value = value.trim().strip_suffix(')').ok_or("a `)` is missing")?;
    let method = find(name, signatures)?;
    match (&signatures[method].argument, value.trim()) {
        (Argument::None, "") => Ok((method, Some(0))),
        (Argument::None, _) => Err("this operation takes no value".into()),
        (Argument::Fresh, "") => Ok((method, None)),
        (_, value) => match number(value, 0, usize::MAX) {
            Ok(value) => Ok((method, Some(value))),
            Err(accepts) => Err(format!("this operation takes {accepts}")),
        },
    }
}

pub fn find(name: &str, signatures: &[Signature]) -> Result<usize, String> {
    let names: Vec<_> = signatures.iter().map(|it| it.name.as_str()).collect();
    let exact = names.iter().position(|&it| it == name.trim());
    let found = exact.map_or_else(|| word(name, &names), Ok);
    found.map_err(|known| format!("there is no operation `{}`; expected {known}", name.trim()))
}

fn checksum(text: &str) -> String {
    format!("{:04x}", crate::report::artifacts::stable_hash(text) & 0xffff)
}

/// The scenario as part of a token.
impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let call = |call: &Call| match call.value {
            0 => call.method.to_string(),
            value => format!("{}v{value}", call.method),
        };
        let part = |calls: &Vec<Call>| calls.iter().map(call).collect::<Vec<_>>().join(".");
        let body = self.0.iter().map(part).collect::<Vec<_>>().join("-");
        write!(f, "{body}x{}", checksum(&body))
    }
}
