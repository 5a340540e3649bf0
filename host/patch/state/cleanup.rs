//! Removes the *scaffolding* of a finished migration from one directory, for `regraft cleanup`.
//!
//! Scaffolding is the temporary code that patches add: the blocks in the migrations file, the
//! values of the *import switch* (the variable `regraft_import`), and `# regraft:pending` comments.

use super::import_switch::SWITCH_VARIABLE;
use super::marks::{self, AnnotatedBlock};
use crate::model::{Directory, Model, ModuleFile, Place, Role, TopLevelBlock};
use crate::patch::edit_set::Splice;
use crate::patch::editable::{add_splice, require_readable};
use crate::patch::{EditSet, Refusal};
use crate::report::Safety;
use crate::rules::Run;
use crate::syntax::{Body, Span, leading_bom, without_bom};
use crate::workspace::comments::find_comments;
use crate::workspace::path;

/// The prefix of a comment that blocks the next step of an upgrade until a cleanup removes it.
pub(crate) const PENDING_MARK: &str = "# regraft:pending";

/// Returns the edit set that removes a directory's scaffolding, or `None` if it has none.
///
/// `own_blocks` are the blocks of the generated file that regraft wrote.
pub fn remove_scaffolding(
    run: &Run,
    directory: &str,
    own_blocks: &[Span],
) -> Result<Option<EditSet>, Refusal> {
    let model = &*run.view.model;
    let mut edit_set = EditSet::new("cleanup", Safety::Safe, directory);

    if let Some(code) = model.get(directory) {
        require_readable(code)?;
        if let Some(source) = code.module.migrations_file() {
            let generated_file = GeneratedFile {
                directory: code,
                source,
                own_blocks,
            };
            generated_file.remove_own_blocks(model, &mut edit_set)?;
        }
    }

    for (path, file) in model.tree.files_directly_in(directory) {
        if Role::from_path(path).is_none() && !path::is_yaml(path) {
            continue;
        }

        let text = file.text().unwrap_or_default();
        for start in find_pending_marks(path, text) {
            add_splice(model, remove_comment(path, text, start), &mut edit_set)?;
        }
    }

    if edit_set.splices.is_empty() {
        return Ok(None);
    }
    Ok(Some(edit_set))
}

/// The migrations file of a directory.
struct GeneratedFile<'a> {
    directory: &'a Directory,
    source: &'a ModuleFile,
    /// The spans of the blocks that regraft wrote, as opposed to those that a user added.
    own_blocks: &'a [Span],
}

impl GeneratedFile<'_> {
    /// Removes regraft's blocks and their comments from the file.
    ///
    /// A user's blocks and comments are kept, as is a generated variable or local that other code
    /// now uses. The header is always removed, since whatever remains belongs to the user.
    fn remove_own_blocks(&self, model: &Model, edit_set: &mut EditSet) -> Result<(), Refusal> {
        let mut removed_spans = marks::header_lines(self.source);

        for annotated in AnnotatedBlock::all_in(self.source) {
            let block = annotated.item.block;
            if !self.own_blocks.contains(&block.span) {
                continue;
            }

            removed_spans.extend(annotated.own_comments());
            if self.is_still_needed(annotated.item) {
                continue;
            }

            removed_spans.push(block.span);
            // The only variable that regraft generates is the import switch.
            if block.kind == "variable" {
                remove_switch_values(model, self.directory, edit_set)?;
            }
        }

        let text = self.source.file.text().unwrap_or_default();
        let whole_text = self.source.place(Span::new(0, text.len()));
        add_splice(
            model,
            Splice::replace(whole_text, remove_spans(text, removed_spans)),
            edit_set,
        )
    }

    /// Returns whether a generated `variable` or `locals` block is used by other code.
    fn is_still_needed(&self, item: TopLevelBlock) -> bool {
        match item.block.kind.as_str() {
            "variable" => self.is_used_by_other_code(&item.address()),
            "locals" => item
                .block
                .body
                .attributes
                .iter()
                .any(|local| self.is_used_by_other_code(&format!("local.{}", local.name))),
            _ => false,
        }
    }

    /// Returns whether anything but regraft's own imports refers to a variable or a local.
    fn is_used_by_other_code(&self, address: &str) -> bool {
        for reference in self.directory.module.references().to_target(address) {
            let place = &reference.place;
            let is_in_own_import = reference.holder == "import"
                && place.path == self.source.path
                && self
                    .own_blocks
                    .iter()
                    .any(|block| block.contains(place.span));
            if !is_in_own_import {
                return true;
            }
        }
        false
    }
}

/// Removes `spans` from `text`, and joins the remaining pieces with one blank line each.
fn remove_spans(text: &str, mut spans: Vec<Span>) -> String {
    let byte_order_mark = leading_bom(text);

    spans.sort();
    // A final empty span makes the loop keep the text after the last real one.
    spans.push(Span::empty_at(text.len()));

    let mut pieces = Vec::new();
    let mut start = byte_order_mark.len();
    for span in spans {
        // `get` returns `None` if this span overlaps the previous one.
        let piece = text.get(start..span.start).unwrap_or_default().trim();
        if !piece.is_empty() {
            pieces.push(piece);
        }
        start = span.end;
    }

    if pieces.is_empty() {
        return String::new();
    }
    format!("{byte_order_mark}{}\n", pieces.join("\n\n"))
}

/// Removes the value of the import switch from a directory's tests and tfvars files.
fn remove_switch_values(
    model: &Model,
    directory: &Directory,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let value_files = directory.module.with_role(Role::Values);
    for source in directory.tests.iter().chain(value_files) {
        if let Some(body) = source.file.body() {
            remove_switch_from_body(model, source, body, edit_set)?;
        }
    }
    Ok(())
}

/// Removes the import switch from a tfvars or test file, including its `run` and `variables`
/// blocks.
///
/// ```hcl
/// variables {
///   regraft_import = false
/// }
/// ```
fn remove_switch_from_body(
    model: &Model,
    source: &ModuleFile,
    body: &Body,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    if let Some(argument) = body.attribute(SWITCH_VARIABLE) {
        add_splice(model, remove_argument(source, argument.span), edit_set)?;
    }

    for block in &body.blocks {
        match (block.kind.as_str(), block.body.attributes.as_slice()) {
            // The switch is the only argument, so remove the whole block.
            ("variables", [only]) if only.name == SWITCH_VARIABLE => {
                add_splice(model, Splice::remove(source.place(block.span)), edit_set)?;
            }
            // The switch may be one of several arguments, or in a nested block.
            ("variables" | "run", _) => {
                remove_switch_from_body(model, source, &block.body, edit_set)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Returns a splice that removes an argument. If the argument is the last in its block, a blank
/// line above it is removed too.
fn remove_argument(source: &ModuleFile, span: Span) -> Splice {
    let length = source.file.text().map_or(0, str::len);
    let text_before = source.excerpt(Span::new(0, span.start));
    let text_after = source.excerpt(Span::new(span.end, length));

    // Without the indentation, the text ends in two line breaks if the line above is blank.
    let text_above = text_before.trim_end_matches([' ', '\t']);
    let without_blank_line = text_above
        .strip_suffix("\r\n\r\n")
        .or(text_above.strip_suffix("\n\n"));

    if text_after.trim_start().starts_with('}')
        && let Some(kept_text) = without_blank_line
    {
        return Splice::replace(source.place(Span::new(kept_text.len(), span.end)), "");
    }
    Splice::remove(source.place(span))
}

/// Returns the offset of each [`PENDING_MARK`] comment in a Terraform or YAML file.
///
/// The same text inside a string or a heredoc is ignored.
fn find_pending_marks(path: &str, text: &str) -> Vec<usize> {
    let mut marks: Vec<usize> = text
        .match_indices(PENDING_MARK)
        .map(|(start, _)| start)
        .collect();
    if marks.is_empty() {
        return marks;
    }

    let comments = find_comments(path, text);
    marks.retain(|start| comments.iter().any(|comment| comment.start == *start));
    marks
}

/// Returns a splice that removes the comment at `start`. A comment on its own line is removed with
/// the line, and a trailing comment with the whitespace before it.
fn remove_comment(path: &str, text: &str, start: usize) -> Splice {
    let end = match text[start..].find(['\r', '\n']) {
        Some(length) => start + length,
        None => text.len(),
    };
    let mut place = Place {
        path: path.to_owned(),
        span: Span::new(start, end),
    };

    let text_before = text[..start].trim_end_matches([' ', '\t']);
    let stands_alone = without_bom(text_before).is_empty() || text_before.ends_with('\n');
    if stands_alone {
        return Splice::remove(place);
    }

    place.span.start = text_before.len();
    Splice::replace(place, "")
}
