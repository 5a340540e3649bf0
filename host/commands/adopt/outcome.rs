//! What a run found and did, and its JSON form.

use serde::Serialize;
use serde_json::{Value, json};

use super::cluster::Place;
use super::resource::Resource;

pub struct Outcome {
    pub(super) action: Action,
    pub(super) dry_run: bool,
    pub(super) rows: Vec<Row>,
    /// About no one resource.
    pub(super) notes: Notes,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Adopt,
    Undo,
}

/// A pair, or a resource that is in none.
pub struct Row {
    pub template: String,
    pub old: Option<Place>,
    pub new: Option<Place>,
    pub external_name: Option<String>,
    pub state: State,
    /// Ready and Synced, with the old resource's id.
    pub verified: bool,
    pub notes: Notes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Unchanged,
    /// It needs a patch, which was not sent.
    Pending,
    Written,
    /// The patch was sent, and not confirmed.
    Unknown,
}

#[derive(Default)]
pub struct Notes {
    pub errors: Vec<Note>,
    pub warnings: Vec<Note>,
}

#[derive(Serialize)]
pub struct Note {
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

    pub fn succeeded(&self) -> bool {
        self.notes.errors.is_empty() && self.rows.iter().all(|row| row.notes.errors.is_empty())
    }

    pub(super) fn count(&self, state: State) -> usize {
        self.rows.iter().filter(|row| row.state == state).count()
    }

    pub(super) fn status(&self, row: &Row) -> &'static str {
        let undoing = self.action == Action::Undo;
        match row.state {
            State::Unknown => "unknown",
            State::Written if undoing => "undone",
            State::Written => "adopted",
            _ if !row.notes.errors.is_empty() => "refused",
            State::Unchanged => "unchanged",
            State::Pending if !self.succeeded() => "held",
            State::Pending if undoing => "would-undo",
            State::Pending => "would-adopt",
        }
    }

    pub fn json(&self) -> Value {
        let place = |Place {
                         kind,
                         namespace,
                         name,
                     }: &Place| {
            let namespace = kind.namespaced.then_some(namespace);
            let api_version = format!("{}/{}", kind.group, kind.version);
            json!({"api_version": api_version, "kind": kind.name, "namespace": namespace, "name": name})
        };
        let row = |row: &Row| {
            json!({
                "template": row.template,
                "old": row.old.as_ref().map(place),
                "new": row.new.as_ref().map(place),
                "external_name": row.external_name,
                "status": self.status(row),
                "verified": row.verified,
                "errors": row.notes.errors,
                "warnings": row.notes.warnings,
            })
        };
        json!({
            "version": 1,
            "action": self.action,
            "dry_run": self.dry_run,
            "ok": self.succeeded(),
            "written": self.count(State::Written),
            "resources": self.rows.iter().map(row).collect::<Vec<_>>(),
            "errors": self.notes.errors,
            "warnings": self.notes.warnings,
        })
    }
}

impl Row {
    pub fn new(template: &str, old: Option<&Resource>, new: Option<&Resource>) -> Self {
        Self {
            template: template.to_owned(),
            old: old.map(Resource::place),
            new: new.map(Resource::place),
            external_name: old
                .or(new)
                .and_then(Resource::external_name)
                .map(Into::into),
            state: State::Unchanged,
            verified: false,
            notes: Notes::default(),
        }
    }
}

impl Notes {
    pub fn refuse(&mut self, code: &'static str, message: impl Into<String>) {
        self.errors.push(Note {
            code,
            message: message.into(),
        });
    }

    pub fn warn(&mut self, code: &'static str, message: impl Into<String>) {
        self.warnings.push(Note {
            code,
            message: message.into(),
        });
    }
}
