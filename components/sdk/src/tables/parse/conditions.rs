//! Parses the conditions under an entry's `when`, `requires` and `safe_when` keys.
//!
//! Each key maps argument paths to tests, all of which must be true:
//!
//! ```text
//! when = { engine = ["mysql", "postgres"], snapshot = { set = false } }
//! ```

use super::fields::{Fields, Parsed, Value, as_table, fail, one_or_more};
use super::values::{boolean, choice, hcl_value, is_path, text};
use crate::tables::entry::{Condition, Test};

const TESTS_OF_ITEMS: [(&str, Test); 2] =
    [("some", Test::HasItems), ("not-blank", Test::NoBlankItem)];

/// Parses a table that maps paths to tests.
pub fn conditions<'t>(value: &'t Value<'t>) -> Parsed<Vec<Condition>> {
    let mut parsed_conditions = Vec::new();
    for (key, value) in as_table(value)? {
        let path = key.get_ref().to_string();
        if !is_path(&path) {
            return fail(key, format!("`{path}` is not a path"));
        }
        let (test, is_negated) = parse_test(value)?;
        parsed_conditions.push(Condition {
            path,
            test,
            is_negated,
        });
    }
    Ok(parsed_conditions)
}

/// Parses a value to compare with, and returns it as text without quotes.
pub fn plain_value(value: &Value) -> Parsed<String> {
    if let Some(text) = value.get_ref().as_str() {
        return Ok(text.to_owned());
    }

    let source = hcl_value(value)?;
    let is_number = source
        .trim_start_matches('-')
        .starts_with(|first: char| first.is_ascii_digit());
    if ["true", "false", "null", "[]"].contains(&source.as_str())
        || (is_number && source.parse::<f64>().is_ok())
    {
        return Ok(source);
    }
    match source
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    {
        Some(text) if !text.contains(['"', '\\', '{']) => Ok(text.to_owned()),
        _ => fail(
            value,
            "expected a string, a number, a boolean, null or `[]`",
        ),
    }
}

/// Parses one test, and returns it with whether it is negated.
///
/// A value, a list or `{ hcl = "..." }` tests for equality. Any other table names its test by key.
fn parse_test<'t>(value: &'t Value<'t>) -> Parsed<(Test, bool)> {
    let fields = match Fields::of(value) {
        Ok(fields) if !fields.has("hcl") => fields,
        _ => return Ok((Test::OneOf(one_or_more(value, plain_value)?), false)),
    };

    let parsed = if fields.has("items") {
        (
            fields.required("items", |value| choice(value, &TESTS_OF_ITEMS))?,
            false,
        )
    } else if fields.has("not_starts") {
        (
            Test::StartsWith(fields.required_list("not_starts", text)?),
            true,
        )
    } else if fields.has("starts") {
        (
            Test::StartsWith(fields.required_list("starts", text)?),
            false,
        )
    } else if fields.has("blank") {
        (Test::Blank, !fields.required("blank", boolean)?)
    } else {
        return parse_set_or_not(&fields);
    };
    fields.finish()?;
    Ok(parsed)
}

/// Parses `{ set = BOOL }` or `{ not = VALUES }`. Being set is represented as "is not null".
fn parse_set_or_not(fields: &Fields) -> Parsed<(Test, bool)> {
    let is_set = fields.optional("set", boolean)?;
    let excluded_values = fields.list("not", plain_value)?;
    fields.finish()?;
    fields.check(
        is_set.is_some() == excluded_values.is_empty(),
        "give one of `set` and `not`",
    )?;

    match is_set {
        Some(is_set) => Ok((Test::OneOf(vec!["null".to_owned()]), is_set)),
        None => Ok((Test::OneOf(excluded_values), true)),
    }
}
