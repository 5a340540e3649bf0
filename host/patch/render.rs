//! Applies edit sets in memory, and returns the new text of each file.
//!
//! The guard checks this text, and `write` turns it into a diff or saves it. Changes that several
//! edit sets contribute to are combined here: a version is raised once, to the highest that is
//! requested, and each directory's state blocks go into one migrations file.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::edit_set::{NewTypes, RaisedConstraint, RaisedPin};
use super::splice::{SpanEdit, convert_line_endings};
use super::state::{StateBlock, extend_migrations_file};
use super::{EditSet, apply_splices};
use crate::model::{MIGRATIONS_FILE, Model, Place, Range, Role};
use crate::pins::raise_pin_text;
use crate::syntax::{layout, print};
use crate::workspace::path;

/// The new text of each file, by its path.
type Texts = BTreeMap<String, String>;

/// The path of a file whose edits cannot be applied, usually because they overlap.
type Collision = String;

/// Returns the new text of each file that changes, or the path of a file in which edits collide.
pub fn render(model: &Model, edit_sets: &[&EditSet]) -> Result<Texts, Collision> {
    let mut texts = edit_existing_files(model, edit_sets)?;
    add_new_files(model, edit_sets, &mut texts)?;
    add_appendices(model, edit_sets, &mut texts);
    add_generated_blocks(model, edit_sets, &mut texts)?;

    texts.retain(|path, text| model.tree.text(path) != Some(text));
    Ok(texts)
}

fn edit_existing_files(model: &Model, edit_sets: &[&EditSet]) -> Result<Texts, Collision> {
    // Collect all results before checking them, so that the reported collision is deterministic.
    let edited_files: Vec<_> = edits_by_file(edit_sets)
        .into_par_iter()
        .map(|(path, edits)| (path, edit_file(model, path, edits)))
        .collect();

    let mut texts = Texts::new();
    for (path, text) in edited_files {
        texts.insert(path.to_owned(), text.ok_or(path)?);
    }
    Ok(texts)
}

/// Returns the text of a file after its edits, or `None` if it is unreadable or the edits overlap.
fn edit_file(model: &Model, path: &str, edits: Vec<SpanEdit>) -> Option<String> {
    let file = model.tree.get(path)?;
    let original_text = file.text().ok()?;
    let edited_text = apply_splices(original_text, edits, file.line_ending())?;

    // A file with a role is a Terraform file, which is HCL unless it is the JSON variant.
    let is_hcl = Role::from_path(path).is_some() && !path.ends_with(".json");
    if is_hcl {
        Some(layout::realign_if_was_aligned(original_text, edited_text))
    } else {
        Some(edited_text)
    }
}

/// Groups the edits by file. Identical edits from several edit sets are applied only once.
fn edits_by_file<'e>(edit_sets: &[&'e EditSet]) -> BTreeMap<&'e str, Vec<SpanEdit>> {
    let mut files: BTreeMap<&str, Vec<SpanEdit>> = BTreeMap::new();

    let mut seen_splices = HashSet::new();
    for splice in edit_sets.iter().flat_map(|edit_set| &edit_set.splices) {
        if seen_splices.insert(splice) {
            let edits = files.entry(&splice.place.path).or_default();
            edits.push((splice.place.span, splice.text.clone()));
        }
    }

    for (place, constraint) in highest_constraints(edit_sets) {
        let text = print::quote(&Range::raise_constraint(
            &constraint.text,
            constraint.minimum,
        ));
        let edits = files.entry(&place.path).or_default();
        edits.push((place.span, Some(text)));
    }

    for pin in highest_pins(edit_sets) {
        let raised = raise_pin_text(&pin.text, pin.version, pin.is_constraint);
        let text = raised.unwrap_or_else(|| pin.text.clone());
        let edits = files.entry(&pin.place.path).or_default();
        edits.push((pin.place.span, Some(text)));
    }

    files
}

/// Returns each constraint to raise, with the highest minimum version that any edit set asks for.
fn highest_constraints<'e>(edit_sets: &[&'e EditSet]) -> BTreeMap<&'e Place, RaisedConstraint> {
    let mut constraints = BTreeMap::new();
    for edit_set in edit_sets {
        for raised in &edit_set.raised_constraints {
            let highest = constraints
                .entry(&raised.place)
                .or_insert_with(|| raised.clone());
            highest.minimum = highest.minimum.max(raised.minimum);
        }
    }
    constraints
}

/// Returns each pin to raise, with the highest version that any edit set asks for.
fn highest_pins<'e>(edit_sets: &[&'e EditSet]) -> Vec<&'e RaisedPin> {
    let mut pins = Vec::new();
    for edit_set in edit_sets {
        pins.extend(&edit_set.raised_pins);
    }

    // Sort the highest version first for each place, since `dedup` keeps the first entry.
    pins.sort_by_key(|pin| (&pin.place, Reverse(pin.version)));
    pins.dedup_by_key(|pin| &pin.place);
    pins
}

/// Adds the new files to `texts`. Fails if two edit sets create one file with different contents.
fn add_new_files(
    model: &Model,
    edit_sets: &[&EditSet],
    texts: &mut Texts,
) -> Result<(), Collision> {
    for file in edit_sets.iter().flat_map(|edit_set| &edit_set.new_files) {
        let ending = usual_line_ending(model, path::parent(&file.path));
        let text = convert_line_endings(&file.text, ending);

        if let Some(other_text) = texts.get(&file.path)
            && *other_text != text
        {
            return Err(file.path.clone());
        }
        texts.insert(file.path.clone(), text);
    }
    Ok(())
}

/// Appends each section to its Markdown document, unless the document already contains it.
fn add_appendices(model: &Model, edit_sets: &[&EditSet], texts: &mut Texts) {
    for appendix in edit_sets.iter().flat_map(|edit_set| &edit_set.appendices) {
        let ending = line_ending(model, &appendix.path);
        let mut document = match texts.remove(&appendix.path) {
            Some(edited) => edited,
            None => match model.tree.text(&appendix.path) {
                Some(existing) => existing.to_owned(),
                None => convert_line_endings(appendix.heading, ending),
            },
        };

        let section = convert_line_endings(&appendix.section, ending);
        if !document.contains(&section) {
            document.push_str(&section);
        }
        texts.insert(appendix.path.clone(), document);
    }
}

/// Adds the state blocks to the migrations file of each directory.
fn add_generated_blocks(
    model: &Model,
    edit_sets: &[&EditSet],
    texts: &mut Texts,
) -> Result<(), Collision> {
    let mut blocks_by_directory: BTreeMap<&str, Vec<&StateBlock>> = BTreeMap::new();
    for edit_set in edit_sets {
        for generated in &edit_set.generated_blocks {
            let blocks = blocks_by_directory.entry(&generated.directory).or_default();
            blocks.push(&generated.block);
        }
    }

    let new_types = NewTypes::collect(edit_sets);
    let rendered_files: Vec<_> = blocks_by_directory
        .par_iter()
        .map(|(directory, blocks)| render_migrations(model, directory, blocks, &new_types, texts))
        .collect();

    // `collect` on a parallel iterator keeps the order, so the results line up with the keys.
    for (directory, text) in blocks_by_directory.into_keys().zip(rendered_files) {
        let file = path::child(directory, MIGRATIONS_FILE);
        texts.insert(file, text.ok_or(directory)?);
    }
    Ok(())
}

/// Returns a directory's migrations file with `blocks` added, or `None` if the directory has no
/// Terraform code.
fn render_migrations(
    model: &Model,
    directory: &str,
    blocks: &[&StateBlock],
    new_types: &NewTypes,
    texts: &Texts,
) -> Option<String> {
    let module = &model.get(directory)?.module;
    let file = path::child(directory, MIGRATIONS_FILE);
    let existing = match texts.get(&file) {
        Some(edited) => edited,
        None => model.tree.text(&file).unwrap_or_default(),
    };

    let text = extend_migrations_file(existing, blocks, module, new_types);
    Some(convert_line_endings(&text, line_ending(model, &file)))
}

/// Returns the line ending of a file. A new file uses the usual ending of its directory.
fn line_ending(model: &Model, file: &str) -> &'static str {
    match model.tree.get(file) {
        Some(existing) => existing.line_ending(),
        None => usual_line_ending(model, path::parent(file)),
    }
}

/// Returns `\r\n` if at least half of a directory's code files have it, and `\n` otherwise.
fn usual_line_ending(model: &Model, directory: &str) -> &'static str {
    let Some(directory) = model.get(directory) else {
        return "\n";
    };

    let mut files = 0;
    let mut files_with_crlf = 0;
    for source in directory.module.code() {
        files += 1;
        if source.file.line_ending() == "\r\n" {
            files_with_crlf += 1;
        }
    }

    if files > 0 && files_with_crlf * 2 >= files {
        "\r\n"
    } else {
        "\n"
    }
}
