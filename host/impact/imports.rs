//! Checks how importing a resource affects other resources.
//!
//! An imported resource may have different attribute values than before, and the first plan may
//! update it in place. Either can replace a dependent resource or trigger an action. The import
//! routes in `patch::state` call [`refuse_or_mark_risky_import`] for the imports that they generate.

use super::actions::describe_actions_of_readers;
use super::dependents::{PlannedResource, Update, most_severe, reads_any};
use crate::model::{CallPath, Model, TopLevelBlock};
use crate::patch::{EditSet, Refusal};
use crate::report::RefusalKind;
use crate::rules::wit::results::ImportNote;

/// The effects of importing a resource, as reported by the components. Attributes are dotted paths.
#[derive(Default)]
pub(crate) struct ImportEffects {
    /// The reason why the id can only be read from a state, or `None` if it can be derived from
    /// code.
    pub id_in_state: Option<String>,
    /// The attributes that the first plan updates in place.
    updates: Vec<String>,
    /// The attributes that the first plan may update in place.
    possible_updates: Vec<String>,
    /// The attributes whose value is different after the import.
    altered: Vec<String>,
    /// Whether any component described the import. If none did, any attribute may be updated.
    is_known: bool,
}

impl ImportEffects {
    /// Merges in one component's note about the import.
    pub(crate) fn add(&mut self, note: &ImportNote) {
        self.is_known = true;
        if self.id_in_state.is_none() {
            self.id_in_state.clone_from(&note.id_in_state);
        }

        self.updates.extend_from_slice(&note.updates);
        self.possible_updates
            .extend_from_slice(&note.possible_updates);
        self.altered.extend_from_slice(&note.altered);
    }

    /// Returns the attributes that the first plan will update, followed by those that it may
    /// update.
    pub(crate) fn all_updates(&self) -> Vec<String> {
        [self.updates.as_slice(), &self.possible_updates].concat()
    }
}

/// Marks the patch unsafe for each risk that importing `resource` poses to other resources.
///
/// Refuses the patch if the import is certain to replace another resource.
pub(crate) fn refuse_or_mark_risky_import(
    model: &Model,
    path: &CallPath,
    resource: TopLevelBlock,
    effects: &ImportEffects,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let resource = PlannedResource::new(model, path, resource);

    if let Some(concern) = find_reader_of_altered(&resource, &effects.altered) {
        edit_set.mark_unsafe(concern);
    }

    // Check triggers on the whole resource even if nothing is updated, since an import leaves unset
    // the attributes that only the provider knows.
    let whole_readers = resource.readers_of_whole();
    if let Some(concern) = resource.describe_trigger_on_whole(&whole_readers, "an import") {
        edit_set.mark_unsafe(concern);
    }

    let altered_readers = resource.readers_of(&effects.altered);
    edit_set.add_concerns(&describe_actions_of_readers(model, &whole_readers));
    edit_set.add_concerns(&describe_actions_of_readers(model, &altered_readers));

    let updated_attributes = effects.all_updates();
    if !updated_attributes.is_empty() || !effects.is_known {
        let update = Update {
            changed: &updated_attributes,
            unknown: &[],
        };
        edit_set.add_concerns(&resource.describe_fired_actions(update));
    }

    if updated_attributes.is_empty() {
        return Ok(());
    }
    refuse_or_mark_replacements(&resource, effects, edit_set)
}

/// Returns the concern about the first block that reads an attribute which the import alters.
fn find_reader_of_altered(resource: &PlannedResource, altered: &[String]) -> Option<String> {
    let reader = resource
        .references()
        // `depends_on` only orders operations, and reads no value.
        .find(|reference| reference.argument != "depends_on" && reads_any(reference, altered))?;

    Some(format!(
        "An import changes `{}` of `{}`, which `{}` reads ({}). Look for it in the plan.",
        altered.join("`, `"),
        resource.address,
        reader.holder,
        resource.model.format_place(&reader.place)
    ))
}

/// Whether the first plan is sure to make an update.
#[derive(Clone, Copy, PartialEq)]
enum Certainty {
    Certain,
    Possible,
}

/// Checks whether the updates that follow an import replace another resource.
///
/// Refuses the patch if a replacement is certain. Otherwise, marks it unsafe for the first risk.
fn refuse_or_mark_replacements(
    resource: &PlannedResource,
    effects: &ImportEffects,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let deferred_reads = resource.deferred_reads();

    // Check the certain updates first, since only they can refuse the patch.
    for (attributes, certainty) in [
        (&effects.updates, Certainty::Certain),
        (&effects.possible_updates, Certainty::Possible),
    ] {
        if attributes.is_empty() {
            continue;
        }
        let replacements = resource.triggered_replacements(attributes);
        let Some(consequence) = most_severe(replacements.iter().chain(&deferred_reads)) else {
            continue;
        };

        let attributes = attributes.join("`, `");
        let verb = match certainty {
            Certainty::Certain => "updates",
            Certainty::Possible => "may update",
        };
        // For example: "The first plan updates `tags` of `a.b` in place, which replaces `c.d`,
        // through `replace_triggered_by` (PLACE)."
        let cause = format!(
            "The first plan {verb} `{attributes}` of `{}` in place, which {} ({}).",
            resource.address,
            consequence.description,
            resource.model.format_place(&consequence.place)
        );

        if certainty == Certainty::Certain && consequence.replaces {
            let next_step = format!(
                "Add `{attributes}` to its `ignore_changes` for the migration, or make the \
                 trigger name one attribute, such as `id`."
            );
            let refusal = Refusal::new(RefusalKind::Conflict, cause, next_step);
            let label = "this would be replaced";
            return Err(refusal.with_related(&consequence.place, label));
        }

        edit_set.mark_unsafe(format!("{cause} Check that the plan replaces nothing."));
        break;
    }
    Ok(())
}
