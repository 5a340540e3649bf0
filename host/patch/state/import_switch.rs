//! Adds the *import switch*, a boolean variable that turns the generated imports off.
//!
//! An import fails if its object does not exist yet, as in a new environment or in
//! `terraform test`. Users set the variable to `false` for a new environment, and the patch does so
//! in test files.

use super::blocks::{StateBlock, add_generated_block};
use crate::model::{Directory, Model, ModuleFile, TopLevelBlock};
use crate::patch::edit_set::Splice;
use crate::patch::editable::add_splice;
use crate::patch::{EditSet, LabelledPlace, PatchDetails, Refusal};
use crate::rules::Run;
use crate::syntax::{Block, Expr, Span, leading_bom};

/// The name of the import switch variable.
pub const SWITCH_VARIABLE: &str = "regraft_import";

const SETTING: &str = "terraform.import-switch";

/// Declares the switch in a root if it needs one, and returns the condition for its imports.
///
/// By default, a root needs the switch if it has tests or already declares the variable. The
/// `terraform.import-switch` setting overrides this.
pub(super) fn add_import_switch(
    run: &Run,
    root: &Directory,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) -> Result<Option<Expr>, Refusal> {
    let model = &*run.view.model;
    let is_declared = root.module.get(&format!("var.{SWITCH_VARIABLE}")).is_some();
    let tests: Vec<&ModuleFile> = root
        .tests
        .iter()
        // A `.tfmock.hcl` file holds only mock data, and cannot set variables.
        .filter(|test| !test.path.contains(".tfmock."))
        .collect();

    let is_wanted = match run.view.settings.get(SETTING) {
        Some(value) => value == "true",
        None => is_declared || !tests.is_empty(),
    };
    if !is_wanted {
        warn_of_new_workspaces(model, root, edit_set, details);
        return Ok(None);
    }

    if !is_declared {
        add_generated_block(model, root, StateBlock::Switch, edit_set)?;
    }
    for test in tests {
        turn_off_in_test(model, test, edit_set)?;
    }

    edit_set.add_note(format!(
        "In {}, set `{SWITCH_VARIABLE} = false` for the first apply of a new workspace or \
         environment.",
        root.display_name()
    ));
    Ok(Some(Expr::member("var", SWITCH_VARIABLE)))
}

/// Warns if a root that gets no switch seems to have several states.
fn warn_of_new_workspaces(
    model: &Model,
    root: &Directory,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) {
    let Some(evidence) = model.strong_sign_of_several_states(root) else {
        return;
    };

    // Point the warning at the backend settings, or else at the root's first block.
    let backend_settings = root.module.blocks("terraform").find(configures_backend);
    if let Some(block) = backend_settings.or_else(|| root.module.all_blocks().next()) {
        let label = "warning: this root seems to serve several workspaces, and a new one fails \
                     its first plan while the import is present";
        details.related.push(LabelledPlace {
            place: block.place(),
            label: label.to_owned(),
        });
    }

    edit_set.add_note(format!(
        "It seems that {} serves several workspaces ({evidence}). Apply the patch in each. \
         A workspace created while the imports are present fails its first plan; \
         `--set {SETTING}=true` adds a variable that turns them off.",
        root.display_name()
    ));
}

fn configures_backend(settings: &TopLevelBlock) -> bool {
    let body = &settings.block.body;
    body.block("cloud").is_some() || body.block("backend").is_some()
}

/// Sets the variable to `false` in a test file, unless the file sets it already.
fn turn_off_in_test(
    model: &Model,
    test: &ModuleFile,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    if let Some(error) = test.first_error() {
        let relevance = format!("The test {} must turn the imports off", test.path);
        return Err(Refusal::unread(&relevance, &error));
    }

    let line = format!("{SWITCH_VARIABLE} = false");
    let Some(TopLevelBlock { block, .. }) =
        test.blocks().find(|item| item.block.kind == "variables")
    else {
        return add_splice(model, insert_variables_block(test, &line), edit_set);
    };
    if block.body.attribute(SWITCH_VARIABLE).is_some() {
        return Ok(());
    }

    let splice = if test.excerpt(block.span).contains('\n') {
        append_to_block(test, block, &line)
    } else {
        expand_one_line_block(test, block, &line)
    };
    add_splice(model, splice, edit_set)
}

/// Returns a splice that inserts a `variables` block containing `line` at the top of a test file.
///
/// The block goes below a leading comment that is followed by a blank line, such as a licence
/// header.
fn insert_variables_block(test: &ModuleFile, line: &str) -> Splice {
    let first_block = test.blocks().next().map_or(0, |item| item.block.span.start);
    let preamble = test.excerpt(Span::new(0, first_block));

    // The two patterns are a blank line with LF and with CRLF endings.
    let after_last_blank_line = ["\n\n", "\n\r\n"]
        .iter()
        .filter_map(|blank| Some(preamble.rfind(blank)? + blank.len()))
        .max();
    let start = match after_last_blank_line {
        // Ignore a blank line that is inside a `/* */` comment.
        Some(offset) if !preamble[offset..].contains("*/") => offset,
        // Otherwise insert at the very start, but after any byte order mark.
        _ => leading_bom(preamble).len(),
    };

    let place = test.place(Span::empty_at(start));
    Splice::replace(place, format!("variables {{\n  {line}\n}}\n\n"))
}

/// Inserts a line above the closing brace of a block.
fn append_to_block(test: &ModuleFile, block: &Block, line: &str) -> Splice {
    // The last byte of the block is its closing brace.
    let before_brace = test.excerpt(Span::new(0, block.span.end - 1));
    let line_start = before_brace.trim_end_matches([' ', '\t']).len();

    // Separate the new line with a blank one, so that the other arguments need no realignment.
    let separator = if block.body.attributes.is_empty() {
        ""
    } else {
        "\n"
    };
    Splice::replace(
        test.place(Span::empty_at(line_start)),
        format!("{separator}  {line}\n"),
    )
}

/// Returns a splice that expands a one-line block and appends `line`. For example,
/// `variables { a = 1 }` becomes:
///
/// ```hcl
/// variables {
///   a = 1
///
///   regraft_import = false
/// }
/// ```
fn expand_one_line_block(test: &ModuleFile, block: &Block, line: &str) -> Splice {
    // This is the text after `variables` without the closing brace, such as ` { a = 1 `.
    let before_brace = test.excerpt(Span::new(block.header.end, block.span.end - 1));
    let argument = before_brace.trim().trim_start_matches('{').trim();
    let existing_argument = if argument.is_empty() {
        String::new()
    } else {
        format!("  {argument}\n\n")
    };

    let body = test.place(Span::new(block.header.end, block.span.end));
    Splice::replace(body, format!(" {{\n{existing_argument}  {line}\n}}"))
}
