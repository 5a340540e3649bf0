//! Decides whether a third-party rule's patch is accepted, marked unsafe or rejected.
//!
//! The host cannot know which arguments force a replacement, or which values feed into them. It
//! therefore allows a short list of harmless edits, and marks all others unsafe unless the user
//! trusts the rule. A patch that adds executable code is unsafe even then, and edits to CI or tool
//! configuration are rejected.

use std::collections::BTreeMap;

use super::Trust;
use super::hidden_effects::find_hidden_effect;
use super::intents::find_unproven_claim;
use super::resource_changes::find_resource_change;
use super::running_code::find_running_code;
use super::tool_files::is_tool_config;
use crate::model::Model;
use crate::patch::{EditSet, Objection, Refusal, ThirdPartySplice, add_text_edit, render};
use crate::report::Safety;
use crate::rules::wit::results::Edit;
use crate::rules::{ComponentId, Run};
use crate::workspace::CONFIG_FILE;

const HOW_TO_TRUST: &str =
    "Read the plan, or give the rule `trust = true` in its `[[rule]]` entry.";

/// A reason why a person must judge a third party's edit to a file.
pub(super) struct FileConcern {
    pub file: String,
    /// The explanation for the user, as a complete sentence.
    pub message: String,
}

impl FileConcern {
    /// Creates a concern. `action` continues a sentence that starts with the rule.
    pub(super) fn new(file: &str, action: &str) -> Self {
        Self {
            file: file.to_owned(),
            message: format!("A third party's rule {action}."),
        }
    }
}

/// Rejects a third-party patch that makes forbidden edits, and marks it unsafe if it cannot be
/// verified.
///
/// `edit_set` contains the text changes that `edits` expand to. Patches from built-in rules are not
/// checked.
pub(crate) fn refuse_or_mark_third_party_patch(
    run: &Run,
    edits: &[Edit],
    component: ComponentId,
    directory: &str,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let trust = run.view.catalog[component].trust;
    if trust == Trust::BuiltIn {
        return Ok(());
    }

    // Collect the text edits that the rule wrote itself. The text for intents (high-level edits)
    // comes from the host.
    let mut own_edits = EditSet::new(&edit_set.rule, Safety::Safe, directory);
    for edit in edits {
        add_text_edit(run, edit, component, directory, &mut own_edits)?;
    }

    refuse_tool_files(model, &own_edits)?;
    let own_texts = render_alone(model, &own_edits)?;
    if let Some(mistake) = find_hidden_effect(model, &own_texts) {
        return Err(Refusal::rule_error(&mistake));
    }

    // The next two checks apply even to trusted rules.
    if let Some(concern) = find_running_code(run, &render_alone(model, edit_set)?) {
        edit_set.mark_unsafe(format!("{} Read it before any plan.", concern.message));
    }
    if !own_edits.splices.is_empty()
        && let Some(file) = find_code_hidden_from_rule(run, component, directory)
    {
        edit_set.mark_unsafe(format!(
            "A third party's rule cannot read {file}, which git ignores. \
             Make the same change there."
        ));
    }

    if trust == Trust::Untrusted {
        mark_unproven_edits(run, edits, &own_texts, directory, edit_set);
    }
    // Generated blocks such as `moved` or `import` affect the state. The order is `Safe`, `State`,
    // `Unsafe`, so an unsafe patch stays unsafe.
    if !edit_set.generated_blocks.is_empty() {
        edit_set.safety = edit_set.safety.max(Safety::State);
    }

    // Record the rule's own edits, so that `find_harmful_combination` can check them with those of
    // other findings.
    for splice in own_edits.splices {
        edit_set
            .third_party_splices
            .push(ThirdPartySplice { trust, splice });
    }
    Ok(())
}

/// Detects third-party edits that are harmless individually but not in combination.
///
/// For example, one edit ends a comment early, and another puts code into it.
pub(crate) fn find_harmful_combination(run: &Run, edit_sets: &[&EditSet]) -> Option<Objection> {
    let model = &*run.view.model;

    let mut accepted_sets = Vec::new();
    for edit_set in edit_sets {
        if edit_set.safety != Safety::Unsafe && !edit_set.third_party_splices.is_empty() {
            accepted_sets.push(*edit_set);
        }
    }
    // Each set was already checked alone, by `refuse_or_mark_third_party_patch`.
    if accepted_sets.len() < 2 {
        return None;
    }

    // As for a single patch, running code is a concern even from trusted rules, and a resource
    // change only from untrusted ones.
    let all_texts = render_together(model, &accepted_sets, &[Trust::Trusted, Trust::Untrusted])?;
    let FileConcern { file, .. } = match find_running_code(run, &all_texts) {
        Some(concern) => concern,
        None => {
            let untrusted_texts = render_together(model, &accepted_sets, &[Trust::Untrusted])?;
            find_resource_change(model, &untrusted_texts)?
        }
    };

    let harm = format!("together with another fix it changes more of {file} than each does");
    Some(Objection::in_file(&file, harm))
}

/// Refuses a change to a pipeline, or to the settings of a tool.
fn refuse_tool_files(model: &Model, own_edits: &EditSet) -> Result<(), Refusal> {
    let changed = own_edits.splices.iter().map(|splice| &splice.place.path);
    let created = own_edits.new_files.iter().map(|file| &file.path);

    for file in changed.chain(created) {
        if is_tool_config(model, file) {
            return Err(Refusal::rule_error(&format!(
                "edits {file}, though it may change nothing in a workflow, a hidden file or \
                 {CONFIG_FILE} but an engine pin"
            )));
        }
    }
    Ok(())
}

/// Marks the patch unsafe for each edit whose safety the host cannot verify.
fn mark_unproven_edits(
    run: &Run,
    edits: &[Edit],
    own_texts: &BTreeMap<String, String>,
    directory: &str,
    edit_set: &mut EditSet,
) {
    if let Some(concern) = find_resource_change(&run.view.model, own_texts) {
        edit_set.mark_unsafe(format!("{} {HOW_TO_TRUST}", concern.message));
    }

    for edit in edits {
        if let Some(concern) = find_unproven_claim(run, edit, directory) {
            edit_set.mark_unsafe(format!("{concern} {HOW_TO_TRUST}"));
        }
    }
}

/// Finds a file in the directory that the rule may not read, but that may refer to the code that it
/// edits.
fn find_code_hidden_from_rule<'r>(
    run: &'r Run,
    component: ComponentId,
    directory: &str,
) -> Option<&'r str> {
    let model = &*run.view.model;
    let component = &run.view.catalog[component];
    if !component.reads_code() {
        return None;
    }

    for reference in &model.get(directory)?.module.references().all {
        if reference.target.starts_with("var.") {
            continue;
        }

        let path = &reference.place.path;
        if let Some(file) = model.tree.get(path)
            && !component.may_read_code(path, file)
        {
            return Some(path);
        }
    }
    None
}

/// Applies one edit set and returns the new file contents. Overlapping edits are reported as a rule
/// error.
fn render_alone(model: &Model, edit_set: &EditSet) -> Result<BTreeMap<String, String>, Refusal> {
    render(model, &[edit_set])
        .map_err(|file| Refusal::rule_error(&format!("gave edits to {file} that overlap")))
}

/// Renders only the splices that rules with one of these levels of trust wrote.
///
/// Returns `None` if they overlap.
fn render_together(
    model: &Model,
    edit_sets: &[&EditSet],
    levels: &[Trust],
) -> Option<BTreeMap<String, String>> {
    let mut combined = EditSet::new("", Safety::Safe, ".");
    for edit_set in edit_sets {
        for ThirdPartySplice { trust, splice } in &edit_set.third_party_splices {
            if levels.contains(trust) {
                combined.splices.push(splice.clone());
            }
        }
    }

    render(model, &[&combined]).ok()
}
