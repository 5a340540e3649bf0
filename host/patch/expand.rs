//! Expands the patch that a rule offers for one finding into an [`EditSet`] or a [`Refusal`].
//!
//! A rule's patch contains text edits and *intents*. An intent, such as "retype this resource",
//! specifies a goal, and the host computes the edits that achieve it. This is the first step of the
//! patch pipeline.

use std::sync::OnceLock;

use super::state::{StateIntent, StateIntents};
use super::unread::UnreadFiles;
use super::{
    EditSet, FindingId, LabelledPlace, Refusal, add_text_edit, sparse_checkout, state, upgrade,
};
use crate::model::{Directory, DirectoryKind, Model};
use crate::report::{self, RefusalKind, Safety};
use crate::rules::wit::results::{self, Edit};
use crate::rules::{ComponentId, Run};
use crate::trust::{self, Trust, sanitize};
use crate::workspace::Workspace;

/// Expands the patches of one run.
pub struct Expander<'a> {
    run: &'a Run,
    workspace: &'a Workspace,
    /// The files that repository-wide rules could not read. Computed lazily, when such a rule first
    /// offers a patch.
    unread_files: OnceLock<UnreadFiles<'a>>,
}

/// The patch that a rule offers for one finding.
pub struct OfferedPatch<'p> {
    pub finding: FindingId,
    pub rule: &'p str,
    pub component: ComponentId,
    /// The directory that the rule checked.
    pub directory: &'p str,
    pub patch: &'p results::Patch,
    /// The intents parsed from the edits of `patch`.
    pub intents: &'p StateIntents,
}

/// Details to report with a finding, even if its patch is refused.
#[derive(Default)]
pub struct PatchDetails {
    pub imports: Vec<report::Import>,
    /// The places to show with the finding.
    pub related: Vec<LabelledPlace>,
}

impl<'a> Expander<'a> {
    pub fn new(run: &'a Run, workspace: &'a Workspace) -> Self {
        Self {
            run,
            workspace,
            unread_files: OnceLock::new(),
        }
    }

    /// Expands a patch into an edit set, or returns the reason why it is refused.
    pub fn expand(&self, offer: &OfferedPatch) -> (Result<EditSet, Refusal>, PatchDetails) {
        let OfferedPatch {
            component, patch, ..
        } = *offer;
        let safety = match patch.safety {
            results::Safety::Safe => Safety::Safe,
            results::Safety::State => Safety::State,
            results::Safety::Unsafe => Safety::Unsafe,
        };
        let mut edit_set = EditSet::new(offer.rule, safety, offer.directory);
        edit_set.component = Some(component);
        edit_set.findings.push(offer.finding);
        edit_set.notes.clone_from(&patch.notes);

        let mut details = PatchDetails::default();
        let mut result = self.build_edit_set(edit_set, offer, &mut details);

        if self.run.view.catalog[component].trust != Trust::BuiltIn {
            sanitize_messages(&mut result);
        }
        (result, details)
    }

    /// Adds the offered edits to an empty edit set, and checks that the result may be applied.
    fn build_edit_set(
        &self,
        mut edit_set: EditSet,
        offer: &OfferedPatch,
        details: &mut PatchDetails,
    ) -> Result<EditSet, Refusal> {
        let run = self.run;
        let model = &*run.view.model;

        let OfferedPatch {
            component,
            directory,
            ..
        } = *offer;
        let edits = &offer.patch.edits;

        for position in 0..edits.len() {
            add_edit(run, offer, position, &mut edit_set, details)?;
        }

        trust::refuse_or_mark_third_party_patch(run, edits, component, directory, &mut edit_set)?;
        self.require_all_files_read(component)?;
        upgrade::require_no_hidden_constraint_conflict(model, directory, &edit_set)?;
        sparse_checkout::require_checked_out(&model.tree, &edit_set)?;
        self.require_within_given_paths(&edit_set)?;

        add_expected_plans(model, directory, &mut edit_set);
        Ok(edit_set)
    }

    /// Refuses the patch of a repository-wide rule if one of the rule's input files is unreadable.
    fn require_all_files_read(&self, component: ComponentId) -> Result<(), Refusal> {
        let interests = &self.run.view.catalog[component].interests;
        if interests.repository_files().is_none() {
            return Ok(());
        }

        let unread_files = self
            .unread_files
            .get_or_init(|| UnreadFiles::find(self.run));
        unread_files.require_none(component)
    }

    /// Refuses a patch that affects a directory outside the paths given on the command line.
    fn require_within_given_paths(&self, edit_set: &EditSet) -> Result<(), Refusal> {
        for directory in &edit_set.directories {
            if !self.workspace.covers(directory) {
                return Err(Refusal::new(
                    RefusalKind::OutOfScope,
                    format!("It must also change {directory}, which is outside the paths given."),
                    "Add that path, or run regraft on the whole repository.",
                ));
            }
        }
        Ok(())
    }
}

/// Adds the patch's edit at index `position` to the edit set, expanding it if it is an intent.
fn add_edit(
    run: &Run,
    offer: &OfferedPatch,
    position: usize,
    edit_set: &mut EditSet,
    details: &mut PatchDetails,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    // Look the module up lazily: intents need Terraform code, but text edits do not.
    let code = || require_code_directory(model, offer.directory);

    let edit = &offer.patch.edits[position];
    match edit {
        Edit::Replace(_) | Edit::Remove(_) | Edit::Create(_) => {
            add_text_edit(run, edit, offer.component, offer.directory, edit_set)
        }
        Edit::Retype(_) | Edit::Carry(_) | Edit::Split(_) => {
            let code = code()?;
            match offer.intents.get(position)? {
                StateIntent::Retype(intent) => state::retype(run, code, intent, edit_set, details),
                StateIntent::Carry(intent) => state::carry(run, code, intent, edit_set, details),
                StateIntent::Split(intent) => state::split(run, code, intent, edit_set, details),
            }
        }
        Edit::RaiseEngine(intent) => upgrade::raise_engine(model, code()?, intent, edit_set),
        Edit::RequireProvider(intent) => upgrade::require_provider(run, code()?, intent, edit_set),
    }
}

fn require_code_directory<'m>(model: &'m Model, directory: &str) -> Result<&'m Directory, Refusal> {
    model
        .get(directory)
        .ok_or_else(|| Refusal::rule_error("gave an intent for a directory with no Terraform code"))
}

/// Adds an expected plan for the directory, if it is a root module, and for each root that calls
/// it. The plan is empty if no state changes in that root.
fn add_expected_plans(model: &Model, directory: &str, edit_set: &mut EditSet) {
    let Some(directory) = model.get(directory) else {
        return;
    };

    for entry_point in model.entry_points(directory) {
        if entry_point.kind == DirectoryKind::Root {
            edit_set.plan_for(entry_point.path());
        }
    }
}

/// Sanitizes the notes or the refusal of a third-party patch.
///
/// The host writes these messages, but they quote paths, addresses and ids that the rule supplied.
fn sanitize_messages(result: &mut Result<EditSet, Refusal>) {
    match result {
        Ok(edit_set) => {
            for note in &mut edit_set.notes {
                // `usize::MAX` turns the length limit off.
                *note = sanitize(note, usize::MAX);
            }
        }
        Err(refusal) => {
            refusal.cause = sanitize(&refusal.cause, usize::MAX);
            if let Some(next_step) = &mut refusal.next_step {
                *next_step = sanitize(next_step, usize::MAX);
            }
        }
    }
}
