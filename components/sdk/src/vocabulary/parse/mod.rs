//! Reads a table from TOML, and refuses whatever it does not understand.

mod fields;
mod operations;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::Path;

use fields::{
    Fault, Fields, Value, boolean, choice, is_word, path, release, several, text, text_like,
};
use toml::de::{DeTable, DeValue};

use super::entry::{Comparison, Condition, Entry, Items, Operation, Safety, Severity};
use super::hcl;
use super::table::{FirstUpdate, Head, SameEffect, Table};

const OPERATIONS: [&str; 9] = [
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
/// Those that can be part of another.
const INNER: [&str; 6] = ["move", "drop", "ensure", "reshape", "reference", "flag"];

/// What is wrong with a table, and where.
#[derive(Debug, PartialEq)]
pub struct Mistake {
    /// From 1.
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Mistake {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for Mistake {}

/// Entries and their targets.
type Entries = Vec<(Vec<String>, Entry)>;

impl Table {
    /// On failure, gives the first mistake of each entry, in the order of their lines.
    pub fn parse(text: &str) -> Result<Self, Vec<Mistake>> {
        let (head, entries) = read(text)?;
        Ok(Self::of(head, entries))
    }

    fn of(mut head: Head, mut entries: Entries) -> Self {
        entries.sort_by_key(|(_, entry)| entry.release());
        head.versioned = entries
            .iter()
            .any(|(_, entry)| entry.removed.or(entry.changed).is_some());
        for (targets, entry) in &entries {
            if let Operation::Retype {
                to, id: Some(_), ..
            } = &entry.operation
            {
                let resources = targets.iter().filter(|target| !target.starts_with("data."));
                head.retypes
                    .extend(resources.map(|target| (target.clone(), to.clone())));
            }
        }
        head.retypes.sort();
        head.retypes.dedup();
        Self::new(&head, &entries)
    }
}

/// For a build script: compiles the files, which are about one provider, for [`table_component!`](crate::table_component).
pub fn build(files: &[&str]) -> Result<(), Box<dyn std::error::Error>> {
    let (mut whole, mut all) = (Head::default(), Entries::new());
    for file in files {
        println!("cargo::rerun-if-changed={file}");
        let text = std::fs::read_to_string(file)
            .map_err(|error| format!("cannot read {file}: {error}"))?;
        let (head, entries) = read(&text).map_err(|mistakes| {
            mistakes
                .iter()
                .for_each(|it| println!("cargo::error={file}:{}: {}", it.line, it.message));
            format!("{file} has mistakes")
        })?;
        if !whole.name.is_empty() && (&whole.name, &whole.provider) != (&head.name, &head.provider)
        {
            return Err(format!(
                "{file} has another `provider` or `name` than the files before it"
            )
            .into());
        }
        let (sensitive, advice) = (
            [whole.sensitive, head.sensitive].concat(),
            [whole.advice, head.advice].concat(),
        );
        let first_updates = whole
            .first_updates
            .into_iter()
            .chain(head.first_updates)
            .collect();
        let same_effects = whole
            .same_effects
            .into_iter()
            .chain(head.same_effects)
            .collect();
        let majors = [whole.majors, head.majors].concat();
        whole = Head {
            sensitive,
            advice,
            first_updates,
            same_effects,
            majors,
            ..head
        };
        all.extend(entries);
    }
    Ok(std::fs::write(
        Path::new(&std::env::var("OUT_DIR")?).join("table.bin"),
        Table::of(whole, all).bytes(),
    )?)
}

fn read(source: &str) -> Result<(Head, Entries), Vec<Mistake>> {
    let mistake = |(at, message): Fault| Mistake {
        line: source.bytes().take(at).filter(|it| *it == b'\n').count() + 1,
        message,
    };
    let document = DeTable::parse(source).map_err(|error| {
        vec![mistake((
            error.span().map_or(0, |span| span.start),
            error.message().to_owned(),
        ))]
    })?;
    let top = Fields::new(document.get_ref(), 0);
    let (mut head, tables) = (|| {
        let found = (head(&top)?, in_order(&top, &OPERATIONS)?);
        top.finish()?;
        let says_something = !found.1.is_empty()
            || !found.0.sensitive.is_empty()
            || !found.0.same_effects.is_empty();
        top.check(
            says_something,
            "the table has no entry; add one, such as `[[move]]`",
        )
        .map(|()| found)
    })()
    .map_err(|fault| vec![mistake(fault)])?;
    let (mut entries, mut mistakes) = (Entries::new(), Vec::new());
    for (operation, table) in tables {
        match outer_entries(operation, table) {
            Ok(more) => entries.extend(more),
            Err(fault) => mistakes.push(mistake(fault)),
        }
    }
    let latest = entries
        .iter()
        .filter_map(|(_, entry)| entry.removed.or(entry.changed))
        .max();
    head.advice
        .iter_mut()
        .for_each(|(major, _)| *major = latest.map_or(0, |release| release.0));
    if mistakes.is_empty() {
        Ok((head, entries))
    } else {
        Err(mistakes)
    }
}

fn head(top: &Fields) -> Result<Head, Fault> {
    let is_source =
        |text: &str| (2..=3).contains(&text.split('/').filter(|part| !part.is_empty()).count());
    let provider = top.required("provider", |it| {
        text_like(it, is_source, "a source, such as \"hashicorp/aws\"")
    })?;
    let name = top.optional("name", fields::word)?;
    let name = name.unwrap_or_else(|| provider.rsplit('/').next().unwrap_or_default().to_owned());
    let sensitive = top.or_default("sensitive", |it| several(it, path))?;
    let advice = top.or_default("advice", |it| several(it, |it| Ok((0, text(it)?))))?;
    let majors = top.or_default("majors", |it| several(it, |it| Ok(release(it)?.0)))?;
    let first_updates = top
        .tables("first-update")?
        .iter()
        .map(first_update)
        .collect::<Result<_, _>>()?;
    let same_effects = top
        .tables("same-effect")?
        .iter()
        .map(same_effect)
        .collect::<Result<_, _>>()?;
    Ok(Head {
        name,
        provider,
        sensitive,
        advice,
        first_updates,
        same_effects,
        majors,
        ..Head::default()
    })
}

fn same_effect<'t>(table: &'t Value<'t>) -> Result<SameEffect, Fault> {
    let fields = Fields::of(table)?;
    let value = |key| {
        Ok::<_, Fault>(
            fields
                .optional(key, fields::json)?
                .unwrap_or_else(|| "null".to_owned()),
        )
    };
    let effect = SameEffect {
        resource_types: fields.required("on", |on| several(on, fields::word))?,
        path: fields.required("path", path)?,
        changed: fields.required("changed", release)?,
        from: value("from")?,
        to: value("to")?,
        with: fields.or_default("with", |it| several(it, fields::word))?,
        without: fields.or_default("without", |it| several(it, fields::word))?,
    };
    fields.finish()?;
    fields.check(
        effect.from != effect.to,
        "a `same-effect` needs a `from` or a `to`, and they must differ",
    )?;
    Ok(effect)
}

fn first_update<'t>(table: &'t Value<'t>) -> Result<FirstUpdate, Fault> {
    let fields = Fields::of(table)?;
    let update = FirstUpdate {
        major: fields.required("major", release)?.0,
        resource_type: fields.required("on", fields::word)?,
        placeholders: fields.or_default("placeholders", fields::json_entries)?,
        unknown: fields.or_default("unknown", |it| several(it, fields::word))?,
        unstored: fields.or_default("unstored", |it| several(it, fields::word))?,
        resent: fields.or_default("resent", |it| several(it, fields::word))?,
        lists: fields.or_default("lists", |it| fields::named(it, fields::word))?,
        sets: fields.or_default("sets", |it| fields::named(it, fields::word))?,
    };
    fields.finish().map(|()| update)
}

/// The entries of all operations, as the file has them.
fn in_order<'t>(
    fields: &Fields<'t>,
    operations: &[&'static str],
) -> Result<Vec<(&'static str, &'t Value<'t>)>, Fault> {
    let mut all = Vec::new();
    for operation in operations {
        all.extend(
            fields
                .tables(operation)?
                .iter()
                .map(|table| (*operation, table)),
        );
    }
    all.sort_by_key(|(_, table)| table.span().start);
    Ok(all)
}

fn outer_entries<'t>(operation: &str, table: &'t Value<'t>) -> Result<Entries, Fault> {
    let fields = Fields::of(table)?;
    let is_target = |text: &str| is_word(text.strip_prefix("data.").unwrap_or(text));
    let targets = fields.required("on", |on| {
        several(on, |it| {
            text_like(it, is_target, "\"TYPE\", \"data.TYPE\" or \"provider\"")
        })
    })?;
    let safeties = [
        ("safe", Safety::Safe),
        ("state", Safety::State),
        ("unsafe", Safety::Unsafe),
    ];
    let severities = [
        ("note", Severity::Note),
        ("warning", Severity::Warning),
        ("error", Severity::Error),
    ];
    let mut common = Entry {
        path: String::new(),
        operation: Operation::Flag,
        available: fields.optional("available", release)?,
        deprecated: fields.optional("deprecated", release)?,
        removed: fields.optional("removed", release)?,
        changed: fields.optional("changed", release)?,
        safety: fields
            .optional("safety", |it| choice(it, &safeties))?
            .unwrap_or(Safety::Unsafe),
        severity: fields.optional("severity", |it| choice(it, &severities))?,
        when: Vec::new(),
        requires: Vec::new(),
        safe_when: Vec::new(),
        beside: fields.or_default("beside", |it| several(it, fields::word))?,
        may_harm: fields.or_default("may_harm", boolean)?,
        readable: false,
        reason: fields.required("reason", text)?,
        step: fields.optional("step", text)?,
        inner: Vec::new(),
    };
    if let Some(link) = fields.optional("link", text)? {
        common.reason = format!("{}. See {link}", common.reason.trim_end_matches('.'));
    }
    let entries = entries(operation, &fields, &common, "")?;
    let is_resource = |target: &String| target != "provider" && !target.starts_with("data.");
    fields.check(
        common.removed.is_none() || common.changed.is_none(),
        "give `removed` or `changed`, not both",
    )?;
    fields.check(
        !common.may_harm || common.changed.is_some(),
        "`may_harm` needs `changed`",
    )?;
    let is_early = |it: Option<_>| it.is_none() || common.removed.is_none() || it <= common.removed;
    fields.check(
        is_early(common.deprecated),
        "`deprecated` is later than `removed`",
    )?;
    match entries.first().map(|entry| &entry.operation) {
        Some(Operation::Retype { id, moved, .. }) => {
            fields.check(
                !targets.iter().any(|it| it == "provider"),
                "a provider block has no type to change",
            )?;
            let has_route = id.is_some() || moved.is_some();
            fields.check(
                has_route || !targets.iter().any(is_resource),
                "a resource needs `id` or `moved`, to carry its state",
            )
        }
        Some(Operation::Extract { .. }) => fields.check(
            targets.iter().all(is_resource),
            "only a resource has parts to extract",
        ),
        _ => Ok(()),
    }?;
    let touches_state =
        matches!(operation, "retype" | "extract") && targets.iter().any(is_resource);
    fields.check(
        !touches_state || common.safety != Safety::Safe,
        "it changes the state, so `safety` is \"state\" at best",
    )?;
    Ok(entries
        .into_iter()
        .map(|entry| (targets.clone(), entry))
        .collect())
}

/// One for each of its paths. They start with `prefix`.
fn entries(
    operation: &str,
    fields: &Fields,
    common: &Entry,
    prefix: &str,
) -> Result<Vec<Entry>, Fault> {
    let mut common = Entry {
        when: fields.or_default("when", conditions)?,
        requires: fields.or_default("requires", conditions)?,
        safe_when: fields.or_default("safe_when", conditions)?,
        ..common.clone()
    };
    if matches!(operation, "drop" | "flag") {
        common.readable = fields.or_default("readable", boolean)?;
    }
    let only = if operation == "drop" {
        fields.optional("only", |it| several(it, plain_value))?
    } else {
        None
    };
    let paths = operations::read(operation, fields, prefix)?;
    if let ("move" | "retype" | "extract", [(path, _), ..]) = (operation, &paths[..]) {
        let prefix = if operation == "move" {
            format!("{path}.")
        } else {
            String::new()
        };
        for (operation, table) in in_order(fields, &INNER)? {
            let fields = Fields::of(table)?;
            // A part that the new form lacks is gone for its references too, whatever the versions.
            let removed = Some(common.release().unwrap_or(super::entry::Release(0, 0, 0)));
            let reason = fields.or_default("reason", text)?;
            let step = fields
                .optional("step", text)?
                .or_else(|| common.step.clone());
            let part = Entry {
                removed,
                changed: None,
                reason,
                step,
                inner: Vec::new(),
                ..common.clone()
            };
            common
                .inner
                .extend(entries(operation, &fields, &part, &prefix)?);
        }
    }
    fields.finish()?;
    let entry = |(path, operation): (String, Operation)| {
        let mut entry = Entry {
            path,
            operation,
            ..common.clone()
        };
        let name = entry.parent_and_name().1.to_owned();
        let with_null = |values: Vec<String>| {
            values
                .into_iter()
                .filter(|it| it != "null")
                .chain(["null".to_owned()])
                .collect()
        };
        entry.requires.extend(only.clone().map(|values| Condition {
            path: name,
            values: with_null(values),
            negated: false,
            items: None,
            comparison: Comparison::Equals,
        }));
        entry
    };
    Ok(paths.into_iter().map(entry).collect())
}

fn conditions<'t>(value: &'t Value<'t>) -> Result<Vec<Condition>, Fault> {
    let read = |(key, value): (&toml::Spanned<toml::de::DeString>, &'t Value<'t>)| {
        let path = key.get_ref().to_string();
        if !path.split('.').all(is_word) {
            return fields::fault(key.span(), format!("`{path}` is not a path"));
        }
        let (values, negated) = match value.get_ref() {
            DeValue::Table(table) if table.contains_key("items") => {
                let fields = Fields::of(value)?;
                let tests = [("some", Items::AtLeastOne), ("not-blank", Items::NoneBlank)];
                let items = Some(fields.required("items", |it| choice(it, &tests))?);
                return fields.finish().map(|()| Condition {
                    path,
                    values: Vec::new(),
                    negated: false,
                    items,
                    comparison: Comparison::Equals,
                });
            }
            DeValue::Table(table)
                if table.contains_key("starts") || table.contains_key("not_starts") =>
            {
                let (fields, negated) = (Fields::of(value)?, table.contains_key("not_starts"));
                let values = fields
                    .required(if negated { "not_starts" } else { "starts" }, |it| {
                        several(it, text)
                    })?;
                let comparison = Comparison::StartsWith;
                return fields.finish().map(|()| Condition {
                    path,
                    values,
                    negated,
                    items: None,
                    comparison,
                });
            }
            DeValue::Table(table) if table.contains_key("blank") => {
                let fields = Fields::of(value)?;
                let (negated, comparison) =
                    (!fields.required("blank", boolean)?, Comparison::Blank);
                return fields.finish().map(|()| Condition {
                    path,
                    values: Vec::new(),
                    negated,
                    items: None,
                    comparison,
                });
            }
            DeValue::Table(table) if !table.contains_key("hcl") => {
                let fields = Fields::of(value)?;
                let (set, not) = (
                    fields.optional("set", boolean)?,
                    fields.optional("not", |it| several(it, plain_value))?,
                );
                fields.finish()?;
                fields.check(
                    set.is_some() != not.is_some(),
                    "give one of `set` and `not`",
                )?;
                not.map_or((vec!["null".to_owned()], set == Some(true)), |values| {
                    (values, true)
                })
            }
            _ => (several(value, plain_value)?, false),
        };
        Ok(Condition {
            path,
            values,
            negated,
            items: None,
            comparison: Comparison::Equals,
        })
    };
    fields::table(value)?.iter().map(read).collect()
}

/// A value to compare with, as a condition holds it.
fn plain_value(value: &Value) -> Result<String, Fault> {
    let code = fields::hcl_value(value)?;
    let plain = value
        .get_ref()
        .as_str()
        .or(hcl::literal(&code))
        .or((code == "[]").then_some("[]"));
    plain.map_or_else(
        || {
            fields::fault(
                value.span(),
                "expected a string, a number, a boolean, null or `[]`",
            )
        },
        |it| Ok(it.to_owned()),
    )
}
