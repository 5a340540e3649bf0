//! An address as a list of steps, whose keys may be only partly known.

use std::fmt;

use regraft_sdk::{
    Address, Expansion, Expr, ExpressionKind, InstanceKey, ModuleStep, ResourceStep,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    None,
    Number(i64),
    Text(String),
    /// An expression, as HCL.
    Computed(String),
    /// Any index that a `count` gives.
    AnyNumber,
    /// Any key that a `for_each` gives.
    AnyText,
    /// Whatever the instance has, even no key.
    Any,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Step {
    /// `module.name`, `type.name` or `data.type.name`.
    pub name: String,
    pub key: Key,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target(pub Vec<Step>);

impl Key {
    pub fn of_value(value: &Expr) -> Option<Self> {
        match &value.kind {
            ExpressionKind::Text(text) => Some(Self::Text(text.clone())),
            ExpressionKind::Number(number) if number.fract() == 0.0 => {
                Some(Self::Number(*number as i64))
            }
            _ => None,
        }
    }

    /// Every key that an expansion gives.
    pub fn any_of(expansion: Expansion) -> Self {
        match expansion {
            Expansion::Single => Self::None,
            Expansion::Count => Self::AnyNumber,
            Expansion::ForEach => Self::AnyText,
        }
    }

    /// Whether it stands for one known instance.
    pub fn is_exact(&self) -> bool {
        matches!(self, Self::None | Self::Number(_) | Self::Text(_))
    }

    /// Whether a block with this expansion can have such a key.
    pub fn suits(&self, expansion: Expansion) -> bool {
        match self {
            Self::None => expansion == Expansion::Single,
            Self::Number(_) | Self::AnyNumber => expansion == Expansion::Count,
            Self::Text(_) | Self::AnyText => expansion == Expansion::ForEach,
            Self::Computed(_) => expansion != Expansion::Single,
            Self::Any => true,
        }
    }

    /// Whether it is the exact key `other`. Nothing if it may be.
    pub fn is(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Any, _)
            | (Self::AnyNumber, Self::Number(_))
            | (Self::AnyText, Self::Text(_)) => None,
            _ => Some(self == other),
        }
    }

    fn parse(source: &str) -> Self {
        let source = source.trim();
        let quoted = source
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'));
        match (source.parse(), quoted.and_then(unescaped)) {
            (Ok(number), _) => Self::Number(number),
            (_, Some(text)) => Self::Text(text),
            _ => Self::Computed(source.to_owned()),
        }
    }
}

/// The text between a string's quotes. Nothing if it is a template, or more than one string.
fn unescaped(mut rest: &str) -> Option<String> {
    let mut text = String::new();
    while let Some(first) = rest.chars().next() {
        let code =
            |digits: usize| char::from_u32(u32::from_str_radix(rest.get(2..2 + digits)?, 16).ok()?);
        let (character, length) = match rest.as_bytes() {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => (first, 2),
            [b'$' | b'%', b'{', ..] | [b'"', ..] => return None,
            [b'\\', b'n', ..] => ('\n', 2),
            [b'\\', b'r', ..] => ('\r', 2),
            [b'\\', b't', ..] => ('\t', 2),
            [b'\\', b'u', ..] => (code(4)?, 6),
            [b'\\', b'U', ..] => (code(8)?, 10),
            [b'\\', plain @ (b'"' | b'\\'), ..] => (char::from(*plain), 2),
            _ => (first, first.len_utf8()),
        };
        text.push(character);
        rest = &rest[length..];
    }
    Some(text)
}

/// As HCL, with its brackets. A key that is not known shows as nothing.
impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "[{number}]"),
            Self::Text(text) => write!(out, "[{}]", quoted(text)),
            Self::Computed(source) => write!(out, "[{source}]"),
            _ => Ok(()),
        }
    }
}

pub fn quoted(text: &str) -> String {
    let escapes = [
        ("\\", "\\\\"),
        ("\"", "\\\""),
        ("\n", "\\n"),
        ("\r", "\\r"),
        ("${", "$${"),
        ("%{", "%%{"),
    ];
    format!(
        "\"{}\"",
        escapes
            .iter()
            .fold(text.to_owned(), |text, (plain, escaped)| text
                .replace(plain, escaped))
    )
}

impl Step {
    /// The name of the call, if it is one.
    pub fn call(&self) -> Option<&str> {
        self.name.strip_prefix("module.")
    }
}

impl Target {
    /// Reads HCL. Nothing unless it is the address of a module call or a resource.
    pub fn parse(source: &str) -> Option<Self> {
        let mut rest = source.trim();
        let mut steps: Vec<Step> = Vec::new();
        let mut words = Vec::new();
        loop {
            let end = rest
                .find(|it: char| !it.is_alphanumeric() && !"_-".contains(it))
                .unwrap_or(rest.len());
            words.push(&rest[..end]);
            rest = rest[end..].trim_start();
            if words.len()
                == if matches!(words[0], "data" | "resource") {
                    3
                } else {
                    2
                }
            {
                if words.contains(&"") || steps.last().is_some_and(|step| step.call().is_none()) {
                    return None;
                }
                let (key, after) = split_key(rest)?;
                steps.push(Step {
                    name: words[usize::from(words[0] == "resource")..].join("."),
                    key,
                });
                words.clear();
                rest = after.trim_start();
                if rest.is_empty() {
                    return Some(Self(steps));
                }
            }
            rest = rest.strip_prefix('.')?.trim_start();
        }
    }

    /// With no keys.
    pub fn of(address: &Address) -> Self {
        let calls = address
            .modules
            .iter()
            .map(|step| ["module.", &step.name].concat());
        let resource = address.resource.iter().map(|it| {
            format!(
                "{}{}.{}",
                if it.data { "data." } else { "" },
                it.type_,
                it.name
            )
        });
        Self(
            calls
                .chain(resource)
                .map(|name| Step {
                    name,
                    key: Key::None,
                })
                .collect(),
        )
    }

    pub fn address(&self) -> Address {
        let mut address = Address {
            modules: Vec::new(),
            resource: None,
        };
        for step in &self.0 {
            let key = match &step.key {
                Key::Number(number) => Some(InstanceKey::Number(*number)),
                Key::Text(text) => Some(InstanceKey::Text(text.clone())),
                _ => None,
            };
            let managed = step.name.strip_prefix("data.");
            match (step.call(), managed.unwrap_or(&step.name).split_once('.')) {
                (Some(name), _) => address.modules.push(ModuleStep {
                    name: name.to_owned(),
                    key,
                }),
                (None, Some((kind, name))) => {
                    let (type_, name) = (kind.to_owned(), name.to_owned());
                    address.resource = Some(ResourceStep {
                        data: managed.is_some(),
                        type_,
                        name,
                        key,
                    });
                }
                (None, None) => {}
            }
        }
        address
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The first steps.
    pub fn upto(&self, length: usize) -> Self {
        Self(self.0.iter().take(length).cloned().collect())
    }

    pub fn parent(&self) -> Self {
        self.upto(self.len().saturating_sub(1))
    }

    pub fn keyless(&self) -> String {
        keyless(&self.0)
    }

    /// Each call above it and then itself, without keys.
    pub fn prefixes(&self) -> impl Iterator<Item = String> {
        (1..=self.len()).map(|length| keyless(&self.0[..length]))
    }

    pub fn key(&self) -> &Key {
        self.0.last().map_or(&Key::None, |step| &step.key)
    }

    /// The same with another key at one step.
    pub fn keyed(&self, index: usize, key: Key) -> Self {
        let mut target = self.clone();
        target
            .0
            .get_mut(index)
            .into_iter()
            .for_each(|step| step.key = key.clone());
        target
    }

    pub fn with_key(&self, key: Key) -> Self {
        self.keyed(self.len().saturating_sub(1), key)
    }

    pub fn is_exact(&self) -> bool {
        self.0.iter().all(|step| step.key.is_exact())
    }

    pub fn is_call(&self) -> bool {
        self.0.last().is_some_and(|step| step.call().is_some())
    }

    pub fn is_data(&self) -> bool {
        self.0
            .last()
            .is_some_and(|step| step.name.starts_with("data."))
    }

    /// A resource's type, or `module`.
    pub fn kind(&self) -> &str {
        self.0
            .last()
            .and_then(|step| step.name.rsplit('.').nth(1))
            .unwrap_or_default()
    }
}

pub fn keyless(steps: &[Step]) -> String {
    steps
        .iter()
        .map(|step| step.name.as_str())
        .collect::<Vec<_>>()
        .join(".")
}

/// The key at the start of `text`, and what follows it. `.0` is the old spelling of `[0]`.
fn split_key(text: &str) -> Option<(Key, &str)> {
    if let Some(rest) = text
        .strip_prefix('.')
        .filter(|rest| rest.starts_with(|it: char| it.is_ascii_digit()))
    {
        let (digits, after) = rest.split_at(
            rest.find(|it: char| !it.is_ascii_digit())
                .unwrap_or(rest.len()),
        );
        return Some((Key::parse(digits), after));
    }
    if !text.starts_with('[') {
        return Some((Key::None, text));
    }
    // Brackets, braces and quotes that are open.
    let mut open = Vec::new();
    let mut bytes = text.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        let interpolates = || {
            text[..index].ends_with(['$', '%'])
                && !["$$", "%%"].iter().any(|it| text[..index].ends_with(it))
        };
        match (open.last(), byte) {
            (Some(b'"'), b'\\') => drop(bytes.next()),
            (Some(b'"'), b'"') | (Some(b'{'), b'}') | (Some(b'['), b']') => drop(open.pop()),
            (Some(b'"'), b'{') if interpolates() => open.push(byte),
            (Some(b'"'), _) => {}
            (_, b'"' | b'{' | b'[') => open.push(byte),
            _ => {}
        }
        if open.is_empty() {
            return Some((Key::parse(&text[1..index]), &text[index + 1..]));
        }
    }
    None
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps: Vec<String> = self
            .0
            .iter()
            .map(|step| format!("{}{}", step.name, step.key))
            .collect();
        out.write_str(&steps.join("."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_and_printed_back() {
        for source in [
            r#"module.a["x].y"].module.b[0].t.r"#,
            r#"t.r["${each.value["k"]}-é"]"#,
            r#"data.t.r["a\"$${b}"]"#,
        ] {
            assert_eq!(Target::parse(source).unwrap().to_string(), source);
        }
        assert_eq!(
            Target::parse("resource.t.r.1").unwrap().to_string(),
            "t.r[1]"
        );
        assert_eq!(
            *Target::parse(r#"t.r["\u00e9"]"#).unwrap().key(),
            Key::Text("é".into())
        );
    }

    #[test]
    fn other_expressions_are_no_addresses() {
        for source in [
            "",
            "t",
            "t.r.id",
            "\"t.r\"",
            "t.r[0",
            "t.r.t.r",
            "module.a.",
            "f(t.r)",
            "t[0].r",
        ] {
            assert_eq!(Target::parse(source), None, "{source}");
        }
    }
}
