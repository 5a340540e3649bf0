//! Parsers for the individual values in a table's TOML: names, paths, versions, HCL and JSON.
//!
//! Each one takes a TOML value and returns an error at that value's position if it is invalid. They
//! are passed to the methods of [`Fields`], as in `fields.required("to", word)`.

use toml::de::DeValue;

use super::fields::{Fields, Parsed, Reader, Value, as_table, fail};
use crate::tables::entry::Release;
use crate::{Yaml, quote};

/// The keys whose value is a table keyed by the provider's names or values, not by keywords of the
/// table format.
pub const DATA_KEYS: [&str; 8] = [
    "altered",
    "arguments",
    "block",
    "map",
    "requires",
    "safe_when",
    "unmanaged",
    "when",
];

pub fn text(value: &Value) -> Parsed<String> {
    text_like(value, |_| true, "a string with text in it")
}

/// Parses a non-blank string that satisfies `is_valid`. `expected` describes it in the error.
pub fn text_like(value: &Value, is_valid: fn(&str) -> bool, expected: &str) -> Parsed<String> {
    match value.get_ref().as_str() {
        Some(text) if !text.trim().is_empty() && is_valid(text) => Ok(text.to_owned()),
        _ => fail(value, format!("expected {expected}")),
    }
}

pub fn boolean(value: &Value) -> Parsed<bool> {
    match value.get_ref().as_bool() {
        Some(value) => Ok(value),
        None => fail(value, "expected true or false"),
    }
}

pub fn word(value: &Value) -> Parsed<String> {
    text_like(value, is_word, "one name")
}

pub fn path(value: &Value) -> Parsed<String> {
    text_like(
        value,
        is_path,
        "names joined by dots, such as \"block.argument\"",
    )
}

/// Returns whether `text` is an HCL identifier.
pub fn is_word(text: &str) -> bool {
    let is_letter = |character: char| character.is_alphabetic() || character == '_';
    text.starts_with(is_letter)
        && text
            .chars()
            .all(|character| is_letter(character) || character.is_numeric() || character == '-')
}

pub fn is_path(text: &str) -> bool {
    text.split('.').all(is_word)
}

pub fn release(value: &Value) -> Parsed<Release> {
    match value.get_ref().as_str().and_then(Release::parse) {
        Some(release) => Ok(release),
        None => fail(value, "expected a version in quotes, such as \"4.0\""),
    }
}

/// Parses one of the keywords in `choices`, and returns the value paired with it.
pub fn choice<T: Clone>(value: &Value, choices: &[(&str, T)]) -> Parsed<T> {
    let mut words = Vec::new();
    for (word, meaning) in choices {
        if value.get_ref().as_str() == Some(word) {
            return Ok(meaning.clone());
        }
        words.push(*word);
    }
    fail(
        value,
        format!("expected one of \"{}\"", words.join("\", \"")),
    )
}

/// Reads a table from the names of arguments to values.
pub fn by_name<'t, T>(value: &'t Value<'t>, read: impl Reader<'t, T>) -> Parsed<Vec<(String, T)>> {
    let mut pairs = Vec::new();
    for (key, value) in as_table(value)? {
        let name = key.get_ref();
        if !is_word(name) {
            return fail(key, format!("`{name}` is not an argument's name"));
        }
        pairs.push((name.to_string(), read(value)?));
    }
    Ok(pairs)
}

/// Parses a string in which `${...}` is HCL, and returns it in quotes as an HCL template.
pub fn template(value: &Value) -> Parsed<String> {
    Ok(format!("\"{}\"", text(value)?))
}

/// Converts a TOML value to HCL source. `{ hcl = "var.x" }` embeds any expression, here `var.x`.
pub fn hcl_value(value: &Value) -> Parsed<String> {
    match value.get_ref() {
        DeValue::String(text) => Ok(quote(text)),
        DeValue::Integer(number) if number.radix() == 10 => Ok(without_plus(number.as_str())),
        // Reject `inf` and `nan`, which HCL lacks. They are the only floats that contain an `n`.
        DeValue::Float(number) if !number.as_str().contains('n') => {
            Ok(without_plus(number.as_str()))
        }
        DeValue::Boolean(value) => Ok(value.to_string()),
        DeValue::Array(items) => {
            let items: Parsed<Vec<String>> = items.iter().map(hcl_value).collect();
            Ok(format!("[{}]", items?.join(", ")))
        }
        DeValue::Table(_) => {
            let fields = Fields::of(value)?;
            let source = fields.required("hcl", text)?;
            fields.finish()?;
            Ok(source)
        }
        _ => fail(
            value,
            "expected a string, a decimal number, a boolean, a list or `{ hcl = \"...\" }`",
        ),
    }
}

/// Reads each key of a table with its value as HCL, in the order of the file.
pub fn hcl_entries<'t>(value: &'t Value<'t>) -> Parsed<Vec<(String, String)>> {
    let mut entries: Vec<_> = as_table(value)?.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);

    let mut pairs = Vec::new();
    for (key, value) in entries {
        pairs.push((key.get_ref().to_string(), hcl_value(value)?));
    }
    Ok(pairs)
}

/// Parses like [`hcl_entries`], and also requires each key to be a valid argument name.
pub fn arguments<'t>(value: &'t Value<'t>) -> Parsed<Vec<(String, String)>> {
    let pairs = hcl_entries(value)?;
    if let Some((name, _)) = pairs.iter().find(|(name, _)| !is_word(name)) {
        return fail(value, format!("`{name}` is not an argument's name"));
    }
    Ok(pairs)
}

/// Converts a TOML value to JSON text.
pub fn json(value: &Value) -> Parsed<String> {
    match value.get_ref() {
        DeValue::String(text) => Ok(Yaml::quote(text)),
        DeValue::Array(items) => {
            let items: Parsed<Vec<String>> = items.iter().map(json).collect();
            Ok(format!("[{}]", items?.join(",")))
        }
        DeValue::Table(_) => {
            let mut entries = Vec::new();
            for (key, json) in json_entries(value)? {
                entries.push(format!("{}:{json}", Yaml::quote(&key)));
            }
            Ok(format!("{{{}}}", entries.join(",")))
        }
        // Numbers and booleans are written the same way in HCL and in JSON.
        _ => hcl_value(value),
    }
}

/// Reads each key of a table with its value as JSON.
pub fn json_entries(value: &Value) -> Parsed<Vec<(String, String)>> {
    let mut entries = Vec::new();
    for (key, value) in as_table(value)? {
        entries.push((key.get_ref().to_string(), json(value)?));
    }
    Ok(entries)
}

fn without_plus(number: &str) -> String {
    number.trim_start_matches('+').to_owned()
}
