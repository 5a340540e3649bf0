//! Turns the patch of one finding into an edit set, or into the reason why there is none.
//!
//! A rule's patch holds text edits and intents. An intent, such as "retype this resource", says
//! what is to happen, and the host works out the edits that it takes.

use std::sync::OnceLock;

use super::unread::UnreadFiles;
use super::{EditSet, Refusal, add_text_edit, sparse_checkout, state, upgrade};
use crate::model::{Directory, DirectoryKind, Model, Place};
use crate::report::{self, Safety};
use crate::rules::Run;
use crate::rules::wit::results::{self, Edit};
use crate::trust::{self, Trust, sanitize};
use crate::workspace::Workspace;

/// Expands the patches of one run.
pub struct Expander<'a> {
    run: &'a Run,
    workspace: &'a Workspace,
    /// Searched for only when a rule for the whole repository offers a patch.
    unread_files: OnceLock<UnreadFiles<'a>>,
}

/// What a finding shows of its patch, even if that is refused in the end.
#[derive(Default)]
pub struct Details {
    pub imports: Vec<report::Import>,
    /// The places to show with the finding, each with its label.
    pub related: Vec<(Place, String)>,
}

impl<'a> Expander<'a> {
    pub fn new(run: &'a Run, workspace: &'a Workspace) -> Self {
        Self {
            run,
            workspace,
            unread_files: OnceLock::new(),
        }
    }

    /// Expands the patch that `component` offers for a finding in `directory`.
    ///
    /// `number` is the caller's number for that finding.
    pub fn expand(
        &self,
        number: usize,
        finding: &results::Finding,
        component: usize,
        directory: &str,
        patch: &results::Patch,
    ) -> (Result<EditSet, Refusal>, Details) {
        let safety = match patch.safety {
            results::Safety::Safe => Safety::Safe,
            results::Safety::State => Safety::State,
            results::Safety::Unsafe => Safety::Unsafe,
        };
        let mut edit_set = EditSet::new(&finding.rule, safety, directory);
        edit_set.findings.push(number);
        edit_set.notes.clone_from(&patch.notes);

        let mut details = Details::default();
        let mut result = self.fill(edit_set, &patch.edits, component, directory, &mut details);

        if self.run.view.catalog.components[component].trust != Trust::BuiltIn {
            sanitize_messages(&mut result);
        }
        (result, details)
    }

    /// Adds the edits to an empty edit set, and checks that the result may land.
    fn fill(
        &self,
        mut edit_set: EditSet,
        edits: &[Edit],
        component: usize,
        directory: &str,
        details: &mut Details,
    ) -> Result<EditSet, Refusal> {
        let run = self.run;
        let model = &*run.view.model;

        for edit in edits {
            add_edit(run, edit, component, directory, &mut edit_set, details)?;
        }

        trust::check_third_party_patch(run, edits, component, directory, &mut edit_set)?;
        self.require_all_files_read(component)?;
        upgrade::check_hidden_constraints(model, directory, &edit_set)?;
        sparse_checkout::require_checked_out(&model.tree, &edit_set)?;
        self.require_within_given_paths(&edit_set)?;

        expect_plans(model, directory, &mut edit_set);
        Ok(edit_set)
    }

    /// Refuses the patch of a rule for the whole repository if it could not read one of its files.
    fn require_all_files_read(&self, component: usize) -> Result<(), Refusal> {
        let interests = &self.run.view.catalog.components[component].interests;
        if interests.repository.is_none() {
            return Ok(());
        }

        let unread_files = self
            .unread_files
            .get_or_init(|| UnreadFiles::find(self.run));
        unread_files.require_none(component)
    }

    /// Refuses a patch that reaches outside the paths on the command line.
    fn require_within_given_paths(&self, edit_set: &EditSet) -> Result<(), Refusal> {
        for directory in &edit_set.directories {
            if !self.workspace.covers(directory) {
                return Err(Refusal::new(format!(
                    "It must also change {directory}, which is outside the paths given. \
                     Add that path, or run regraft on the whole repository."
                )));
            }
        }
        Ok(())
    }
}

/// Adds one text edit, or the edits that one intent stands for.
fn add_edit(
    run: &Run,
    edit: &Edit,
    component: usize,
    directory: &str,
    edit_set: &mut EditSet,
    details: &mut Details,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    // An intent needs Terraform code, and a text edit does not.
    let code = || find_code(model, directory);

    match edit {
        Edit::Replace(_) | Edit::Remove(_) | Edit::Create(_) => {
            add_text_edit(run, edit, component, directory, edit_set)
        }
        Edit::Retype(intent) => state::retype(run, code()?, intent, edit_set, details),
        Edit::Carry(intent) => state::carry(run, code()?, intent, edit_set, details),
        Edit::Split(intent) => state::split(run, code()?, intent, edit_set, details),
        Edit::RaiseEngine(intent) => upgrade::raise_engine(model, code()?, intent, edit_set),
        Edit::RequireProvider(intent) => upgrade::require_provider(run, code()?, intent, edit_set),
    }
}

fn find_code<'m>(model: &'m Model, directory: &str) -> Result<&'m Directory, Refusal> {
    model
        .get(directory)
        .ok_or_else(|| Refusal::rule_error("gave an intent for a directory with no Terraform code"))
}

/// Gives each root above the directory an expected plan. It is empty if no state changes there.
fn expect_plans(model: &Model, directory: &str, edit_set: &mut EditSet) {
    let Some(directory) = model.get(directory) else {
        return;
    };

    for entry_point in model.entry_points(directory) {
        if entry_point.kind == DirectoryKind::Root {
            edit_set.plan_for(entry_point.path());
        }
    }
}

/// Sanitizes the host's own messages, since they quote a rule's paths, addresses and ids.
fn sanitize_messages(result: &mut Result<EditSet, Refusal>) {
    match result {
        Ok(edit_set) => {
            for note in &mut edit_set.notes {
                *note = sanitize(note, usize::MAX);
            }
        }
        Err(refusal) => refusal.reason = sanitize(&refusal.reason, usize::MAX),
    }
}
