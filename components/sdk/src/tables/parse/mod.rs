//! Compiles a provider's table from TOML into the binary form of [`Table`].
//!
//! A table may span several files, which are parsed separately and then merged. Unknown keys and
//! invalid values are errors, reported with their line. The compiler runs either in a build script,
//! through [`build`], or when the host loads a TOML rule.

mod conditions;
mod entries;
mod fields;
mod head;
mod operations;
#[cfg(test)]
mod tests;
mod transform;
mod values;

use std::fmt;
use std::path::Path;

use toml::de::{DeTable, DeValue};

use super::entry::{Entry, Operation, Retype, Shape};
use super::snippets::Snippet;
use super::table::{Head, Table};
use crate::DataFile;
use fields::{Fields, ParseError, Parsed, Value};

/// An error in a table's TOML.
#[derive(Debug, PartialEq)]
pub struct Mistake {
    /// The line number, starting at 1.
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Mistake {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for Mistake {}

/// The parsed contents of one or more TOML files.
#[derive(Default)]
struct TableSource {
    head: Head,
    /// Each entry, with its targets.
    entries: Vec<(Vec<String>, Entry)>,
    snippets: Vec<Snippet>,
}

impl Table {
    /// Compiles one text. The error has the first mistake of each entry, in the order of the lines.
    pub fn parse(text: &str) -> Result<Self, Vec<Mistake>> {
        Ok(TableSource::parse("", text)?.compile())
    }

    /// Compiles files that are about one provider. The error has a line for each mistake.
    pub fn parse_files(files: &[DataFile]) -> Result<Self, Vec<String>> {
        let mut merged = TableSource::default();
        for DataFile { path, text } in files {
            let prefix = if path.is_empty() {
                String::new()
            } else {
                format!("{path}, ")
            };
            match TableSource::parse(path, text) {
                Ok(source) if merged.can_join(&source) => merged.join(source),
                Ok(_) => {
                    let cause = "has another `provider` or `name` than the files before it";
                    return Err(vec![format!("{path} {cause}")]);
                }
                Err(mistakes) => {
                    return Err(mistakes
                        .iter()
                        .map(|mistake| format!("{prefix}{mistake}"))
                        .collect());
                }
            }
        }
        Ok(merged.compile())
    }
}

/// For a build script: compiles files that are about one provider, for `table_component!`.
pub fn build(paths: &[&str]) -> Result<(), Box<dyn std::error::Error>> {
    let mut files = Vec::new();
    for path in paths {
        println!("cargo::rerun-if-changed={path}");
        let text = std::fs::read_to_string(path);
        files.push(DataFile {
            path: path.to_string(),
            text: text.map_err(|error| format!("cannot read {path}: {error}"))?,
        });
    }

    let table = Table::parse_files(&files).map_err(|mistakes| {
        for mistake in mistakes {
            println!("cargo::error={mistake}");
        }
        "the table has mistakes"
    })?;
    let output = Path::new(&std::env::var("OUT_DIR")?).join("table.bin");
    Ok(std::fs::write(output, table.bytes())?)
}

impl TableSource {
    fn parse(path: &str, text: &str) -> Result<Self, Vec<Mistake>> {
        let lines = Lines::new(text);
        let document = DeTable::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            vec![lines.mistake(ParseError::new(offset, error.message()))]
        })?;
        let top = Fields::new(document.get_ref(), 0);
        let (head, tables) = parse_top(&top).map_err(|error| vec![lines.mistake(error)])?;

        let mut source = Self {
            head,
            ..Self::default()
        };
        let mut mistakes = Vec::new();
        for (operation, table) in tables {
            match entries::parse(operation, table) {
                Ok(entries) => source.entries.extend(entries),
                Err(error) => mistakes.push(lines.mistake(error)),
            }
            source.collect_snippets(path, &lines, operation, table);
        }
        if !mistakes.is_empty() {
            return Err(mistakes);
        }

        // Attach the file's advice to the latest major in which its entries remove or change
        // anything.
        let latest = source
            .entries
            .iter()
            .filter_map(|(_, entry)| entry.removed.or(entry.changed));
        let major = latest.max().unwrap_or_default().major;
        for advice in &mut source.head.advice {
            advice.major = major;
        }
        Ok(source)
    }

    /// Collects the HCL embedded in `value` for later validation: each `{ hcl = "..." }`, `id` and
    /// `template`. `key` is the TOML key of `value`.
    fn collect_snippets(&mut self, file: &str, lines: &Lines, key: &str, value: &Value) {
        let mut add = |source: String, is_string: bool| {
            self.snippets.push(Snippet {
                file: file.to_owned(),
                line: lines.number_at(value.span().start),
                key: key.to_owned(),
                source,
                is_string,
            });
        };
        match value.get_ref() {
            DeValue::String(text) if key == "id" || key == "template" => {
                add(format!("\"{text}\""), true)
            }
            DeValue::Table(table) => {
                match table.get("hcl").and_then(|hcl| hcl.get_ref().as_str()) {
                    Some(source) => add(source.to_owned(), false),
                    None => {
                        for (inner_key, inner) in table {
                            // Keep the outer key if the inner keys are the provider's names, so
                            // that an argument called `id` is not mistaken for a template.
                            let is_data = values::DATA_KEYS.contains(&key);
                            let inner_key = if is_data { key } else { inner_key.get_ref() };
                            self.collect_snippets(file, lines, inner_key, inner);
                        }
                    }
                }
            }
            DeValue::Array(items) => {
                for item in items {
                    self.collect_snippets(file, lines, key, item);
                }
            }
            _ => {}
        }
    }

    /// Returns whether `other` has the same name and provider, or nothing has been merged yet.
    fn can_join(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.head, &other.head);
        ours.name.is_empty() || (ours.name == theirs.name && ours.provider == theirs.provider)
    }

    fn join(&mut self, other: Self) {
        let (ours, theirs) = (&mut self.head, other.head);
        ours.name = theirs.name;
        ours.provider = theirs.provider;
        ours.sensitive.extend(theirs.sensitive);
        ours.advice.extend(theirs.advice);
        ours.first_updates.extend(theirs.first_updates);
        ours.same_effects.extend(theirs.same_effects);
        ours.steps.extend(theirs.steps);
        self.entries.extend(other.entries);
        self.snippets.extend(other.snippets);
    }

    fn compile(mut self) -> Table {
        // The sort is stable, so the entries of one release keep the order of the files.
        self.entries.sort_by_key(|(_, entry)| entry.release());
        order_inner_reshapes_first(&mut self.entries);

        let head = &mut self.head;
        for (targets, entry) in &self.entries {
            head.is_versioned |= entry.removed.is_some() || entry.changed.is_some();
            if let Operation::Retype(Retype {
                to, id: Some(_), ..
            }) = &entry.operation
            {
                for target in targets.iter().filter(|target| !target.starts_with("data.")) {
                    head.retypes.push((target.clone(), to.clone()));
                }
            }
        }
        head.retypes.sort();
        head.retypes.dedup();
        head.steps.sort();
        head.steps.dedup();
        Table::encode(head, &self.snippets, &self.entries)
    }
}

/// Reorders entries so that a nested block is reshaped before the block that contains it.
///
/// Once the outer block has become an object, it can no longer contain blocks.
fn order_inner_reshapes_first(entries: &mut [(Vec<String>, Entry)]) {
    for index in 0..entries.len() {
        let (targets, inner) = &entries[index];
        if !turns_blocks_into_value(inner) {
            continue;
        }

        let outer = entries[..index].iter().position(|(outer_targets, outer)| {
            turns_blocks_into_value(outer)
                && outer.release() == inner.release()
                && outer_targets == targets
                && inner.path.starts_with(&format!("{}.", outer.path))
        });
        if let Some(outer) = outer {
            // Move the inner entry directly before the outer one, keeping the others in order.
            entries[outer..=index].rotate_right(1);
        }
    }
}

fn turns_blocks_into_value(entry: &Entry) -> bool {
    match &entry.operation {
        Operation::Reshape(new) => !matches!(new.shape, Shape::Blocks { .. }),
        _ => false,
    }
}

/// Parses the head of a file, and returns it with each entry's operation and TOML table.
fn parse_top<'t>(top: &Fields<'t>) -> Parsed<(Head, Vec<(&'static str, &'t Value<'t>)>)> {
    let head = head::parse(top)?;
    let tables = top.tables_in_order(&entries::OPERATIONS)?;
    top.finish()?;

    let is_empty = tables.is_empty() && head.sensitive.is_empty() && head.same_effects.is_empty();
    top.check(
        !is_empty,
        "the table has no entry; add one, such as `[[move]]`",
    )?;
    Ok((head, tables))
}

/// The offsets of a text's line breaks.
struct Lines(Vec<usize>);

impl Lines {
    fn new(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    fn number_at(&self, offset: usize) -> usize {
        // The line number is one more than the number of line breaks before the offset.
        self.0.partition_point(|line_break| *line_break < offset) + 1
    }

    fn mistake(&self, error: ParseError) -> Mistake {
        Mistake {
            line: self.number_at(error.offset),
            message: error.message,
        }
    }
}
