//! The result of an `adopt` run, and its JSON representation.
//!
//! An [`Outcome`] has one [`Row`] for each pair of resources and for each unpaired resource. The
//! checks add errors and warnings, together called *notes*, as the run proceeds. The text
//! representation is in `table`.

use serde::Serialize;
use serde_json::{Value, json};

use super::cluster::ObjectRef;
use super::resource::Resource;

/// Everything that a run found and did.
pub(crate) struct Outcome {
    pub(super) action: Action,
    pub(super) dry_run: bool,
    pub(super) rows: Vec<Row>,
    /// The errors and warnings that apply to the whole run rather than to one resource.
    pub(super) notes: Notes,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Action {
    Adopt,
    Undo,
}

/// The result for one pair, or for one unpaired resource.
pub(super) struct Row {
    pub template: String,
    pub old: Option<ObjectRef>,
    pub new: Option<ObjectRef>,
    pub external_name: Option<String>,
    pub state: PatchState,
    /// Whether the new resource became Ready and Synced, with the old resource's id.
    pub verified: bool,
    pub notes: Notes,
}

/// How far the patch of a new resource got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PatchState {
    /// The resource needs no patch.
    Unchanged,
    /// The resource needs a patch, which was not sent.
    Pending,
    Written,
    /// The patch was sent, but the server did not confirm it.
    Unknown,
}

/// The errors and warnings of a run or of one row. Any error stops all writes.
#[derive(Default)]
pub(super) struct Notes {
    pub errors: Vec<Note>,
    pub warnings: Vec<Note>,
}

#[derive(Serialize)]
pub(super) struct Note {
    /// The name of the check, such as `old-deletes`.
    pub code: &'static str,
    pub message: String,
}

impl Outcome {
    pub(super) fn new(action: Action, dry_run: bool) -> Self {
        Self {
            action,
            dry_run,
            rows: Vec::new(),
            notes: Notes::default(),
        }
    }

    /// Returns whether there has been no error so far.
    pub fn succeeded(&self) -> bool {
        self.notes.errors.is_empty() && self.rows.iter().all(|row| row.notes.errors.is_empty())
    }

    pub fn to_json(&self) -> Value {
        let resources: Vec<Value> = self.rows.iter().map(|row| self.row_to_json(row)).collect();
        json!({
            "version": 1,
            "action": self.action,
            "dry_run": self.dry_run,
            "ok": self.succeeded(),
            "written": self.count(PatchState::Written),
            "resources": resources,
            "errors": self.notes.errors,
            "warnings": self.notes.warnings,
        })
    }

    fn row_to_json(&self, row: &Row) -> Value {
        json!({
            "template": row.template,
            "old": row.old.as_ref().map(object_to_json),
            "new": row.new.as_ref().map(object_to_json),
            "external_name": row.external_name,
            "status": self.status(row),
            "verified": row.verified,
            "errors": row.notes.errors,
            "warnings": row.notes.warnings,
        })
    }

    pub(super) fn count(&self, state: PatchState) -> usize {
        self.rows.iter().filter(|row| row.state == state).count()
    }

    /// Returns the status of a row, as shown in both the text and the JSON output.
    ///
    /// `held` means that the row passed its checks, but an error elsewhere blocked its patch.
    pub(super) fn status(&self, row: &Row) -> &'static str {
        let is_undo = self.action == Action::Undo;
        let is_refused = !row.notes.errors.is_empty();
        match row.state {
            PatchState::Unknown => "unknown",
            PatchState::Written => self.action.past_tense(),
            PatchState::Unchanged | PatchState::Pending if is_refused => "refused",
            PatchState::Unchanged => "unchanged",
            PatchState::Pending if !self.succeeded() => "held",
            PatchState::Pending if is_undo => "would-undo",
            PatchState::Pending => "would-adopt",
        }
    }
}

fn object_to_json(object: &ObjectRef) -> Value {
    json!({
        "api_version": object.kind.api_version(),
        "kind": object.kind.name,
        "namespace": object.kind.namespaced.then_some(&object.namespace),
        "name": object.name,
    })
}

impl Action {
    pub fn past_tense(self) -> &'static str {
        match self {
            Self::Adopt => "adopted",
            Self::Undo => "undone",
        }
    }
}

impl Row {
    pub fn new(template: &str, old: Option<&Resource>, new: Option<&Resource>) -> Self {
        let external_name = old.or(new).and_then(Resource::external_name);
        Self {
            template: template.to_owned(),
            old: old.map(Resource::object_ref),
            new: new.map(Resource::object_ref),
            external_name: external_name.map(str::to_owned),
            state: PatchState::Unchanged,
            verified: false,
            notes: Notes::default(),
        }
    }
}

impl Notes {
    /// Adds an error, which fails the run.
    pub fn refuse(&mut self, code: &'static str, message: impl Into<String>) {
        let message = message.into();
        self.errors.push(Note { code, message });
    }

    pub fn warn(&mut self, code: &'static str, message: impl Into<String>) {
        let message = message.into();
        self.warnings.push(Note { code, message });
    }
}
