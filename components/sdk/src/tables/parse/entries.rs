//! Parses the entries of a table, such as `[[move]]`, and checks that their keys are consistent.
//!
//! This file handles the keys that all entries share, and *inner* entries such as
//! `[[retype.drop]]`, which are applied as part of their outer entry. `operations` parses the keys
//! specific to each operation.

use super::conditions::{parse_comparison_value, parse_conditions};
use super::fields::{Fields, Parsed, Value};
use super::operations;
use super::values::{boolean, choice, is_word, release, text, text_like, word};
use crate::tables::entry::{Condition, Entry, Operation, Safety, Severity, Test};

pub const OPERATIONS: [&str; 9] = [
    "move",
    "drop",
    "ensure",
    "decode",
    "reshape",
    "reference",
    "retype",
    "extract",
    "flag",
];
/// The operations that can be nested in another entry.
const INNER_OPERATIONS: [&str; 6] = ["move", "drop", "ensure", "reshape", "reference", "flag"];

const SAFETIES: [(&str, Safety); 3] = [
    ("safe", Safety::Safe),
    ("state", Safety::State),
    ("unsafe", Safety::Unsafe),
];
const SEVERITIES: [(&str, Severity); 3] = [
    ("note", Severity::Note),
    ("warning", Severity::Warning),
    ("error", Severity::Error),
];

/// Parses one `[[operation]]` section. Returns an entry for each of its paths, paired with the
/// targets listed under `on`.
pub fn parse<'t>(operation: &str, table: &'t Value<'t>) -> Parsed<Vec<(Vec<String>, Entry)>> {
    let fields = Fields::of(table)?;
    let targets = fields.required_list("on", target)?;
    let common = parse_common(&fields)?;
    let entries = parse_operation(operation, &fields, common.clone(), "")?;

    check_releases(&fields, &common)?;
    if let Some(entry) = entries.first() {
        check_targets(&fields, entry, &targets)?;
    }
    Ok(entries
        .into_iter()
        .map(|entry| (targets.clone(), entry))
        .collect())
}

fn target(value: &Value) -> Parsed<String> {
    let is_target = |text: &str| is_word(text.strip_prefix("data.").unwrap_or(text));
    text_like(value, is_target, "\"TYPE\", \"data.TYPE\" or \"provider\"")
}

/// Parses the keys that do not depend on the operation. Inner entries inherit these values.
fn parse_common(fields: &Fields) -> Parsed<Entry> {
    let mut common = Entry {
        path: String::new(),
        operation: Operation::Flag,
        available: fields.optional("available", release)?,
        deprecated: fields.optional("deprecated", release)?,
        removed: fields.optional("removed", release)?,
        changed: fields.optional("changed", release)?,
        safety: fields
            .optional("safety", |value| choice(value, &SAFETIES))?
            .unwrap_or(Safety::Unsafe),
        severity: fields.optional("severity", |value| choice(value, &SEVERITIES))?,
        when: Vec::new(),
        requires: Vec::new(),
        safe_when: Vec::new(),
        beside: fields.list("beside", word)?,
        may_harm: fields.or_default("may_harm", boolean)?,
        readable: false,
        reason: fields.required("reason", text)?,
        step: fields.optional("step", text)?,
        inner: Vec::new(),
        reshaped: Vec::new(),
    };
    if let Some(link) = fields.optional("link", text)? {
        common.reason = format!("{}. See {link}", common.reason.trim_end_matches('.'));
    }
    Ok(common)
}

/// Parses the remaining keys, and returns one entry per path. `prefix` is prepended to each path.
fn parse_operation(
    operation: &str,
    fields: &Fields,
    mut common: Entry,
    prefix: &str,
) -> Parsed<Vec<Entry>> {
    common.when = fields.or_default("when", parse_conditions)?;
    common.requires = fields.or_default("requires", parse_conditions)?;
    common.safe_when = fields.or_default("safe_when", parse_conditions)?;
    if matches!(operation, "drop" | "flag") {
        common.readable = fields.or_default("readable", boolean)?;
    }
    let mut only = Vec::new();
    if operation == "drop" {
        only = fields.list("only", parse_comparison_value)?;
    }

    let paths = operations::parse(operation, fields, prefix)?;
    match (operation, paths.first()) {
        // The paths of a move's inner entries are relative to the block that it moves.
        ("move", Some((path, _))) => {
            common.inner = parse_inner(fields, &common, &format!("{path}."))?
        }
        ("retype" | "extract", _) => common.inner = parse_inner(fields, &common, "")?,
        _ => {}
    }
    fields.finish()?;

    let mut entries = Vec::new();
    for (path, operation) in paths {
        let mut entry = Entry {
            path,
            operation,
            ..common.clone()
        };
        if !only.is_empty() {
            entry
                .requires
                .push(one_of_or_null_condition(entry.name(), &only));
        }
        entries.push(entry);
    }
    Ok(entries)
}

fn parse_inner(outer_fields: &Fields, outer: &Entry, prefix: &str) -> Parsed<Vec<Entry>> {
    let mut entries = Vec::new();
    for (operation, table) in outer_fields.tables_in_order(&INNER_OPERATIONS)? {
        let fields = Fields::of(table)?;
        let common = Entry {
            // Always mark an inner entry as removed: the new form lacks this part in every version,
            // so references to it must change too.
            removed: Some(outer.release().unwrap_or_default()),
            changed: None,
            reason: fields.or_default("reason", text)?,
            step: fields.optional("step", text)?.or(outer.step.clone()),
            ..outer.clone()
        };
        entries.extend(parse_operation(operation, &fields, common, prefix)?);
    }
    Ok(entries)
}

/// Builds the condition for a `drop`'s `only` key: the argument is unset or is one of `values`.
fn one_of_or_null_condition(name: &str, values: &[String]) -> Condition {
    let mut values = values.to_vec();
    values.retain(|value| value != "null");
    values.push("null".to_owned());
    Condition {
        path: name.to_owned(),
        test: Test::OneOf(values),
        is_negated: false,
    }
}

/// Rejects an entry whose release keys contradict each other.
fn check_releases(fields: &Fields, entry: &Entry) -> Parsed {
    let Entry {
        available,
        deprecated,
        removed,
        changed,
        ..
    } = entry;
    fields.check(
        removed.is_none() || changed.is_none(),
        "give `removed` or `changed`, not both",
    )?;
    fields.check(
        !entry.may_harm || changed.is_some(),
        "`may_harm` needs `changed`",
    )?;
    // `None` sorts before any version, so an omitted `available` or `deprecated` passes.
    fields.check(
        removed.is_none()
            || available.map(|version| version.major) <= removed.map(|version| version.major),
        "`available` is in a later major than `removed`",
    )?;
    fields.check(
        removed.is_none() || deprecated <= removed,
        "`deprecated` is later than `removed`",
    )
}

/// Rejects a `retype` or an `extract` whose targets or safety do not suit the operation.
fn check_targets(fields: &Fields, entry: &Entry, targets: &[String]) -> Parsed {
    let has_provider = targets.iter().any(|target| target == "provider");
    let non_resources = targets
        .iter()
        .filter(|target| *target == "provider" || target.starts_with("data."));
    let resource_count = targets.len() - non_resources.count();

    match &entry.operation {
        Operation::Retype(retype) => {
            fields.check(!has_provider, "a provider block has no type to change")?;
            fields.check(
                resource_count == 0 || retype.id.is_some() || retype.moved.is_some(),
                "a resource needs `id` or `moved`, to carry its state",
            )?;
        }
        Operation::Extract(_) => {
            fields.check(
                resource_count == targets.len(),
                "only a resource has parts to extract",
            )?;
        }
        _ => return Ok(()),
    }
    fields.check(
        resource_count == 0 || entry.safety != Safety::Safe,
        "it changes the state, so `safety` is \"state\" at best",
    )
}
