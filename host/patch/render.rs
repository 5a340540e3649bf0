//! Applies units in memory, by splicing bytes.

use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;

use super::{EditSet, StateBlock, migrations_file};
use crate::model::{Constraint, MIGRATIONS_FILE, Model, Place, Range, Role, Version};
use crate::pins::raised_pin;
use crate::syntax::{Span, layout, print};
use crate::workspace::path;

/// The new text of each file that changes, or the path of a file in which edits collide.
pub fn render(model: &Model, units: &[&EditSet]) -> Result<BTreeMap<String, String>, String> {
    let edit = |(path, edits): (&str, Vec<Edit>)| -> Result<(String, String), String> {
        let file = model.tree.get(path).ok_or(path)?;
        let original = file.text().map_err(|_| path)?;
        let edited = spliced(original, edits, file.line_ending()).ok_or(path)?;
        let is_hcl = Role::of(path).is_some() && !path.ends_with(".json");
        Ok((
            path.to_owned(),
            if is_hcl {
                layout::keep_aligned(original, edited)
            } else {
                edited
            },
        ))
    };
    let edited: Vec<_> = edits_by_file(units).into_par_iter().map(edit).collect();
    let mut texts = edited.into_iter().collect::<Result<BTreeMap<_, _>, _>>()?;
    for (path, text) in units.iter().flat_map(|unit| &unit.new_files) {
        let text = with_ending(text, directory_ending(model, path::parent(path)));
        if texts
            .insert(path.clone(), text.clone())
            .is_some_and(|other| other != text)
        {
            return Err(path.clone());
        }
    }
    for (path, heading, section) in units.iter().flat_map(|unit| &unit.appendices) {
        let ending = model.tree.get(path).map_or_else(
            || directory_ending(model, path::parent(path)),
            |file| file.line_ending(),
        );
        let text = texts.entry(path.clone()).or_insert_with(|| {
            model
                .tree
                .text(path)
                .map_or_else(|| with_ending(heading, ending), str::to_owned)
        });
        let section = with_ending(section, ending);
        if !text.contains(&section) {
            text.push_str(&section);
        }
    }
    let renames: HashMap<(&str, &str), &String> = units
        .iter()
        .flat_map(|unit| &unit.renames)
        .map(|(at, old, new)| ((at.as_str(), old.as_str()), new))
        .collect();
    let mut blocks: BTreeMap<&str, Vec<&StateBlock>> = BTreeMap::new();
    units
        .iter()
        .flat_map(|unit| &unit.blocks)
        .for_each(|(directory, block)| blocks.entry(directory).or_default().push(block));
    let generate =
        |(directory, blocks): (&str, Vec<&StateBlock>)| -> Result<(String, String), String> {
            let file = path::child(directory, MIGRATIONS_FILE);
            let module = &model.get(directory).ok_or(directory)?.module;
            let existing = texts
                .get(&file)
                .map(String::as_str)
                .or_else(|| model.tree.text(&file));
            let ending = model.tree.get(&file).map_or_else(
                || directory_ending(model, directory),
                |file| file.line_ending(),
            );
            let text = migrations_file::extended(existing, &blocks, module, &|old| {
                renames.get(&(directory, old)).map(|new| (*new).clone())
            });
            Ok((file, with_ending(&text, ending)))
        };
    let generated: Vec<_> = blocks.into_par_iter().map(generate).collect();
    texts.extend(generated.into_iter().collect::<Result<Vec<_>, _>>()?);
    texts.retain(|path, text| model.tree.text(path) != Some(text));
    Ok(texts)
}

type Edit = (Span, Option<String>);

/// An edit that several units make counts once, and a constraint is raised to the highest floor asked for.
fn edits_by_file<'u>(units: &[&'u EditSet]) -> BTreeMap<&'u str, Vec<Edit>> {
    let mut files: BTreeMap<&str, Vec<Edit>> = BTreeMap::new();
    let mut seen = HashSet::new();
    for splice in units
        .iter()
        .flat_map(|unit| &unit.splices)
        .filter(|splice| seen.insert(*splice))
    {
        files
            .entry(&splice.place.path)
            .or_default()
            .push((splice.place.span, splice.text.clone()));
    }
    let mut floors: BTreeMap<&Place, (&Constraint, Version)> = BTreeMap::new();
    for (constraint, version) in units.iter().flat_map(|unit| &unit.floors) {
        let floor = floors
            .entry(&constraint.place)
            .or_insert((constraint, *version));
        floor.1 = floor.1.max(*version);
    }
    for (place, (constraint, version)) in floors {
        files.entry(&place.path).or_default().push((
            place.span,
            Some(print::quote(&Range::raised(&constraint.text, version))),
        ));
    }
    let mut pins: Vec<_> = units.iter().flat_map(|unit| &unit.pins).collect();
    pins.sort_by_key(|pin| (&pin.place, std::cmp::Reverse(pin.version)));
    pins.dedup_by_key(|pin| &pin.place);
    for pin in pins {
        let text = raised_pin(&pin.text, pin.version, pin.is_constraint)
            .unwrap_or_else(|| pin.text.clone());
        files
            .entry(&pin.place.path)
            .or_default()
            .push((pin.place.span, Some(text)));
    }
    files
}

/// Nothing if two edits overlap.
pub fn spliced(original: &str, edits: Vec<Edit>, ending: &str) -> Option<String> {
    let mut edits: Vec<Edit> = edits
        .into_iter()
        .map(|(span, text)| {
            (
                if text.is_some() {
                    span
                } else {
                    with_lines(original, span)
                },
                text,
            )
        })
        .collect();
    edits.sort_by_key(|(span, _)| *span);
    let mut text = String::with_capacity(original.len());
    let mut copied = 0;
    for (span, new) in &edits {
        text += original.get(copied..span.start)?;
        text += &with_ending(new.as_deref().unwrap_or_default(), ending);
        copied = span.end;
    }
    // What stood last leaves no blank line behind.
    if copied == original.len() && edits.last().is_some_and(|(_, new)| new.is_none()) {
        let blank = ["\n\r\n", "\n\n"]
            .iter()
            .find(|blank| text.ends_with(**blank))
            .map_or(0, |blank| blank.len() - 1);
        text.truncate(text.len() - blank);
        if !original.ends_with('\n') {
            text.truncate(text.trim_end_matches(['\r', '\n']).len());
        }
    }
    Some(text + original.get(copied..)?)
}

/// Widens a span to its lines if nothing else is on them, and to one of two blank lines around it.
fn with_lines(text: &str, span: Span) -> Span {
    let before = text[..span.start].trim_end_matches([' ', '\t']);
    let line_break = |from: usize| {
        text[from..]
            .split_inclusive('\n')
            .next()
            .filter(|line| line.trim().is_empty())
            .map(|line| from + line.len())
    };
    let above = before.trim_start_matches('\u{feff}');
    let Some(end) = line_break(span.end)
        .or((span.end == text.len()).then_some(span.end))
        .filter(|_| above.is_empty() || above.ends_with('\n'))
    else {
        return Span::new(
            span.start,
            text.len() - text[span.end..].trim_start_matches([' ', '\t']).len(),
        );
    };
    let blank_above = above
        .lines()
        .next_back()
        .is_none_or(|line| line.trim().is_empty());
    Span::new(
        before.len(),
        line_break(end).filter(|_| blank_above).unwrap_or(end),
    )
}

fn with_ending(text: &str, ending: &str) -> String {
    if ending == "\n" {
        text.to_owned()
    } else {
        text.replace("\r\n", "\n").replace('\n', ending)
    }
}

/// The line ending of most of a directory's code.
fn directory_ending(model: &Model, directory: &str) -> &'static str {
    let endings: Vec<_> = model
        .get(directory)
        .into_iter()
        .flat_map(|it| it.module.code())
        .map(|source| source.file.line_ending())
        .collect();
    if endings.iter().filter(|ending| **ending == "\r\n").count() * 2 >= endings.len().max(1) {
        "\r\n"
    } else {
        "\n"
    }
}
