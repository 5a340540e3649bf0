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

/// The tests that `{ items = "..." }` can name.
const ITEM_TESTS: [(&str, Test); 2] = [("some", Test::HasItems), ("not-blank", Test::NoBlankItem)];

/// What a condition expects of the value at its path.
enum Expectation {
    Passes(Test),
    Fails(Test),
}

/// Parses a table that maps paths to tests.
pub fn parse_conditions<'t>(value: &'t Value<'t>) -> Parsed<Vec<Condition>> {
    let mut parsed_conditions = Vec::new();
    for (key, value) in as_table(value)? {
        let path = key.get_ref().to_string();
        if !is_path(&path) {
            return fail(key, format!("`{path}` is not a path"));
        }
        let (test, is_negated) = match parse_expectation(value)? {
            Expectation::Passes(test) => (test, false),
            Expectation::Fails(test) => (test, true),
        };
        parsed_conditions.push(Condition {
            path,
            test,
            is_negated,
        });
    }
    Ok(parsed_conditions)
}

/// Parses a value to compare with, and returns it as text without quotes.
pub fn parse_comparison_value(value: &Value) -> Parsed<String> {
    if let Some(text) = value.get_ref().as_str() {
        return Ok(text.to_owned());
    }

    let source = hcl_value(value)?;
    // Require a leading digit, because Rust also parses `inf` and `nan` as numbers.
    let is_number = source
        .trim_start_matches('-')
        .starts_with(|first: char| first.is_ascii_digit());
    if ["true", "false", "null", "[]"].contains(&source.as_str())
        || (is_number && source.parse::<f64>().is_ok())
    {
        return Ok(source);
    }

    // What remains must be a literal string, such as `{ hcl = '"a"' }`. A quote or a backslash
    // would need unescaping, and a `{` may open a template sequence (`${` or `%{`).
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

/// Parses the right-hand side of one condition.
///
/// A value, a list or `{ hcl = "..." }` tests for equality. Any other table names its test by key.
fn parse_expectation<'t>(value: &'t Value<'t>) -> Parsed<Expectation> {
    let fields = match Fields::of(value) {
        Ok(fields) if !fields.has("hcl") => fields,
        _ => {
            let allowed_values = one_or_more(value, parse_comparison_value)?;
            return Ok(Expectation::Passes(Test::OneOf(allowed_values)));
        }
    };

    let expectation = if fields.has("items") {
        Expectation::Passes(fields.required("items", |value| choice(value, &ITEM_TESTS))?)
    } else if fields.has("not_starts") {
        Expectation::Fails(Test::StartsWith(fields.required_list("not_starts", text)?))
    } else if fields.has("starts") {
        Expectation::Passes(Test::StartsWith(fields.required_list("starts", text)?))
    } else if fields.has("blank") {
        if fields.required("blank", boolean)? {
            Expectation::Passes(Test::Blank)
        } else {
            Expectation::Fails(Test::Blank)
        }
    } else {
        return parse_presence_or_exclusion(&fields);
    };
    fields.finish()?;
    Ok(expectation)
}

/// Parses `{ set = BOOL }` or `{ not = VALUES }`. Being set is represented as "is not null".
fn parse_presence_or_exclusion(fields: &Fields) -> Parsed<Expectation> {
    let is_set = fields.optional("set", boolean)?;
    let excluded_values = fields.list("not", parse_comparison_value)?;
    fields.finish()?;

    let has_set_key = is_set.is_some();
    let has_not_key = !excluded_values.is_empty();
    let has_exactly_one_key = has_set_key != has_not_key;
    fields.check(has_exactly_one_key, "give one of `set` and `not`")?;

    let is_null = Test::OneOf(vec!["null".to_owned()]);
    Ok(match is_set {
        Some(true) => Expectation::Fails(is_null),
        Some(false) => Expectation::Passes(is_null),
        None => Expectation::Fails(Test::OneOf(excluded_values)),
    })
}
