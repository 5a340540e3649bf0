//! Parses the *head* of a table: everything in the file that is not an entry.
//!
//! That is the top-level keys, such as `provider` and `majors`, and the `[[first-update]]` and
//! `[[same-effect]]` sections, which describe harmless updates that an upgrade adds to the plan.

use super::fields::{Fields, Parsed, Value};
use super::values::{by_name, json, json_entries, path, release, text, text_like, word};
use crate::tables::table::{Advice, FirstUpdate, Head, MajorStep, SameEffect};

pub fn parse(top: &Fields) -> Parsed<Head> {
    let mut head = Head {
        provider: top.required("provider", provider_source)?,
        ..Head::default()
    };
    head.name = match top.optional("name", word)? {
        Some(name) => name,
        None => head.provider_name().to_owned(),
    };
    head.sensitive = top.list("sensitive", path)?;

    // Use 0 as a placeholder. `TableSource::parse` sets the major once it has parsed the entries.
    for text in top.list("advice", text)? {
        head.advice.push(Advice { major: 0, text });
    }

    let majors = top.list("majors", release)?;
    if let (Some(first), Some(last)) = (majors.iter().min(), majors.iter().max()) {
        head.steps.push(MajorStep {
            from: first.major,
            to: last.major,
        });
    }

    for table in top.tables("first-update")? {
        head.first_updates.push(parse_first_update(table)?);
    }
    for table in top.tables("same-effect")? {
        head.same_effects.push(parse_same_effect(table)?);
    }
    Ok(head)
}

fn provider_source(value: &Value) -> Parsed<String> {
    text_like(value, is_source, "a source, such as \"hashicorp/aws\"")
}

/// Returns whether `text` is `namespace/name`, optionally preceded by a registry's hostname.
fn is_source(text: &str) -> bool {
    let parts = text.split('/').filter(|part| !part.is_empty());
    (2..=3).contains(&parts.count())
}

fn parse_first_update<'t>(table: &'t Value<'t>) -> Parsed<FirstUpdate> {
    let fields = Fields::of(table)?;
    let update = FirstUpdate {
        major: fields.required("major", release)?.major,
        resource_type: fields.required("on", word)?,
        placeholders: fields.or_default("placeholders", json_entries)?,
        unknown: fields.list("unknown", word)?,
        unstored: fields.list("unstored", word)?,
        resent: fields.list("resent", word)?,
        lists: fields.or_default("lists", |value| by_name(value, word))?,
        sets: fields.or_default("sets", |value| by_name(value, word))?,
    };
    fields.finish()?;
    Ok(update)
}

fn parse_same_effect<'t>(table: &'t Value<'t>) -> Parsed<SameEffect> {
    let fields = Fields::of(table)?;
    let effect = SameEffect {
        resource_types: fields.required_list("on", word)?,
        path: fields.required("path", path)?,
        changed: fields.required("changed", release)?,
        from: fields.optional("from", json)?.unwrap_or("null".to_owned()),
        to: fields.optional("to", json)?.unwrap_or("null".to_owned()),
        with: fields.list("with", word)?,
        without: fields.list("without", word)?,
    };
    fields.finish()?;
    fields.check(
        effect.from != effect.to,
        "a `same-effect` needs a `from` or a `to`, and they must differ",
    )?;
    Ok(effect)
}
