//! Typed access to one TOML table, which remembers what was asked for so that any other key can be refused.

use std::cell::RefCell;
use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::Yaml;
use crate::vocabulary::entry::Release;
use crate::vocabulary::hcl::{self, Kind};

pub type Value<'t> = Spanned<DeValue<'t>>;

/// An offset in the text, and what is wrong there.
pub type Fault = (usize, String);

pub struct Fields<'t> {
    table: &'t DeTable<'t>,
    pub start: usize,
    asked: RefCell<Vec<&'static str>>,
}

pub fn fault<T>(span: Range<usize>, message: impl Into<String>) -> Result<T, Fault> {
    Err((span.start, message.into()))
}

impl<'t> Fields<'t> {
    pub fn new(table: &'t DeTable<'t>, start: usize) -> Self {
        Self {
            table,
            start,
            asked: RefCell::default(),
        }
    }

    pub fn of(value: &'t Value<'t>) -> Result<Self, Fault> {
        Ok(Self::new(table(value)?, value.span().start))
    }

    pub fn optional<T>(
        &self,
        key: &'static str,
        read: impl Fn(&'t Value<'t>) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        self.asked.borrow_mut().push(key);
        self.table
            .get(key)
            .map(|value| read(value).map_err(|(at, why)| (at, format!("`{key}`: {why}"))))
            .transpose()
    }

    pub fn or_default<T: Default>(
        &self,
        key: &'static str,
        read: impl Fn(&'t Value<'t>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        Ok(self.optional(key, read)?.unwrap_or_default())
    }

    pub fn required<T>(
        &self,
        key: &'static str,
        read: impl Fn(&'t Value<'t>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.optional(key, read)?.ok_or_else(|| {
            let slip = self.table.keys().find(|it| {
                !self.is_asked(it.get_ref()) && strsim::osa_distance(it.get_ref(), key) <= 1
            });
            slip.map_or((self.start, format!("`{key}` is missing")), |slip| {
                (
                    slip.span().start,
                    format!(
                        "there is no key `{}`; did you mean `{key}`?",
                        slip.get_ref()
                    ),
                )
            })
        })
    }

    /// The tables under `[[key]]`.
    pub fn tables(&self, key: &'static str) -> Result<&'t [Value<'t>], Fault> {
        self.or_default(key, |value| match value.get_ref() {
            DeValue::Array(items) => Ok(&items[..]),
            _ => fault(value.span(), format!("write it as `[[{key}]]`")),
        })
    }

    pub fn check(&self, holds: bool, why: &str) -> Result<(), Fault> {
        if holds {
            Ok(())
        } else {
            Err((self.start, why.to_owned()))
        }
    }

    fn is_asked(&self, key: &str) -> bool {
        self.asked.borrow().contains(&key)
    }

    /// Refuses any key that nothing has asked for.
    pub fn finish(&self) -> Result<(), Fault> {
        let Some(key) = self.table.keys().find(|key| !self.is_asked(key.get_ref())) else {
            return Ok(());
        };
        let (asked, name) = (self.asked.borrow(), key.get_ref());
        let nearest = asked.iter().min_by_key(|it| strsim::osa_distance(it, name));
        let hint = match nearest.filter(|it| strsim::osa_distance(it, name) <= 2) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("the keys here are {}", asked.join(", ")),
        };
        fault(key.span(), format!("there is no key `{name}`; {hint}"))
    }
}

pub fn table<'t>(value: &'t Value<'t>) -> Result<&'t DeTable<'t>, Fault> {
    value
        .get_ref()
        .as_table()
        .map_or_else(|| fault(value.span(), "expected a table"), Ok)
}

pub fn text(value: &Value) -> Result<String, Fault> {
    let text = value
        .get_ref()
        .as_str()
        .filter(|text| !text.trim().is_empty());
    text.map_or_else(
        || fault(value.span(), "expected a string with text in it"),
        |text| Ok(text.to_owned()),
    )
}

pub fn boolean(value: &Value) -> Result<bool, Fault> {
    value
        .get_ref()
        .as_bool()
        .map_or_else(|| fault(value.span(), "expected true or false"), Ok)
}

pub fn is_word(text: &str) -> bool {
    text.starts_with(|it: char| it.is_alphabetic() || it == '_')
        && text
            .chars()
            .all(|it| it.is_alphanumeric() || it == '_' || it == '-')
}

/// A string that passes a test.
pub fn text_like(
    value: &Value,
    fits: impl Fn(&str) -> bool,
    expected: &str,
) -> Result<String, Fault> {
    text(value)
        .ok()
        .filter(|text| fits(text))
        .map_or_else(|| fault(value.span(), format!("expected {expected}")), Ok)
}

pub fn word(value: &Value) -> Result<String, Fault> {
    text_like(value, is_word, "one name")
}

pub fn path(value: &Value) -> Result<String, Fault> {
    text_like(
        value,
        |text| text.split('.').all(is_word),
        "names joined by dots, such as \"block.argument\"",
    )
}

pub fn release(value: &Value) -> Result<Release, Fault> {
    let release = value.get_ref().as_str().and_then(Release::parse);
    release.map_or_else(
        || {
            fault(
                value.span(),
                "expected a version in quotes, such as \"4.0\"",
            )
        },
        Ok,
    )
}

pub fn choice<T: Copy>(value: &Value, choices: &[(&str, T)]) -> Result<T, Fault> {
    let found = choices
        .iter()
        .find(|(name, _)| value.get_ref().as_str() == Some(name));
    let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
    found.map_or_else(
        || {
            fault(
                value.span(),
                format!("expected one of \"{}\"", names.join("\", \"")),
            )
        },
        |it| Ok(it.1),
    )
}

/// One value, or a list of them.
pub fn several<'t, T>(
    value: &'t Value<'t>,
    read: impl Fn(&'t Value<'t>) -> Result<T, Fault>,
) -> Result<Vec<T>, Fault> {
    match value.get_ref() {
        DeValue::Array(items) if items.is_empty() => fault(value.span(), "the list is empty"),
        DeValue::Array(items) => items.iter().map(read).collect(),
        _ => Ok(vec![read(value)?]),
    }
}

/// A table from names to values.
pub fn named<'t, T>(
    value: &'t Value<'t>,
    read: impl Fn(&'t Value<'t>) -> Result<T, Fault>,
) -> Result<Vec<(String, T)>, Fault> {
    let mut all = Vec::new();
    for (key, value) in table(value)? {
        if !is_word(key.get_ref()) {
            return fault(
                key.span(),
                format!("`{}` is not an argument's name", key.get_ref()),
            );
        }
        all.push((key.get_ref().to_string(), read(value)?));
    }
    Ok(all)
}

/// HCL in a string. The host parses each patch, so this only catches what is plainly cut short.
pub fn expression(value: &Value) -> Result<String, Fault> {
    let is_whole = |code: &str| {
        let closed = format!("{code}\n)");
        hcl::enclosed_length(&closed) + 1 == closed.len()
            && hcl::tokens(code).any(|it| it.kind != Kind::Comment)
    };
    text_like(value, is_whole, "HCL whose quotes and brackets are closed")
}

/// A string in which `${...}` is HCL.
pub fn template(value: &Value) -> Result<String, Fault> {
    let is_whole = |text: &str| hcl::enclosed_length(&format!("\"{text}\")")) == text.len() + 2;
    text_like(value, is_whole, "a string in which each `${` is closed")
        .map(|text| format!("\"{text}\""))
}

/// A TOML value as HCL. `{ hcl = "..." }` is any expression.
pub fn hcl_value(value: &Value) -> Result<String, Fault> {
    Ok(match value.get_ref() {
        DeValue::String(text) => format!("{text:?}")
            .replace("${", "$${")
            .replace("%{", "%%{"),
        DeValue::Integer(number) if number.radix() == 10 => {
            number.as_str().trim_start_matches('+').to_owned()
        }
        DeValue::Float(number) if !number.as_str().contains('n') => {
            number.as_str().trim_start_matches('+').to_owned()
        }
        DeValue::Boolean(value) => value.to_string(),
        DeValue::Array(items) => {
            format!(
                "[{}]",
                items
                    .iter()
                    .map(hcl_value)
                    .collect::<Result<Vec<_>, _>>()?
                    .join(", ")
            )
        }
        DeValue::Table(_) => {
            let fields = Fields::of(value)?;
            let code = fields.required("hcl", expression)?;
            fields.finish()?;
            code
        }
        _ => {
            return fault(
                value.span(),
                "expected a string, a decimal number, a boolean, a list or `{ hcl = \"...\" }`",
            );
        }
    })
}

/// Each key of a table, and its value as JSON.
pub fn json_entries(value: &Value) -> Result<Vec<(String, String)>, Fault> {
    table(value)?
        .iter()
        .map(|(key, value)| Ok((key.get_ref().to_string(), json(value)?)))
        .collect()
}

pub fn json(value: &Value) -> Result<String, Fault> {
    Ok(match value.get_ref() {
        DeValue::String(text) => Yaml::quote(text),
        DeValue::Array(items) => format!(
            "[{}]",
            items
                .iter()
                .map(json)
                .collect::<Result<Vec<_>, _>>()?
                .join(",")
        ),
        DeValue::Table(_) => {
            let entries = json_entries(value)?
                .into_iter()
                .map(|(key, json)| format!("{}:{json}", Yaml::quote(&key)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(","))
        }
        _ => hcl_value(value)?,
    })
}
