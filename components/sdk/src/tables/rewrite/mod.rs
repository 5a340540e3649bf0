//! Applies one table entry to one block.
//!
//! An *entry* is one change in a provider's TOML table, such as a `[[move]]`. The `check` module
//! creates a [`Rewrite`] for each entry and block, and this module dispatches to the file that
//! implements the entry's operation. Operations edit a *draft*: an in-memory copy of the block's
//! text that records the corresponding file edits. The *host* is the `regraft` binary, which parses
//! and edits HCL for this code.

mod data_sources;
mod decode;
mod drop;
mod ensure;
mod extract;
mod ignore_changes;
mod moves;
mod repeats;
mod reshape;
mod retype;
mod sites;

use std::rc::Rc;

use super::context::{Context, is_override};
use super::draft::{Draft, ParsedBlock};
use super::entry::{Entry, Operation, names};
use crate::{Block, Edit, Finding, HclChange, HclEdit, HclStep, Location, Refusal, Span};

/// The reason why an entry applies to a block but cannot be patched automatically.
pub enum NoPatch {
    /// The code has a form that the entry cannot rewrite. Contains the cause, to which the report
    /// adds the entry's `step`.
    Misfit(String),
    /// The user must do something else first. Contains both the cause and the next step.
    Blocked(String),
}

/// The result of an editing step, which fails if no patch is possible.
type PatchResult<T = ()> = Result<T, NoPatch>;

/// The path from the top of the draft to a body: the contents of a block or an object.
type BodyPath = Vec<HclStep>;

/// The state and results of applying one entry to one block.
pub struct Rewrite<'a> {
    context: &'a Context<'a>,
    block: &'a Block,
    /// All entries of the block's type.
    entries: &'a [Entry],
    pub draft: Draft,
    /// The first location at which the entry applies, or `None` if it applies nowhere.
    pub location: Option<Location>,
    /// Edits that the draft cannot represent: requests to the host, such as "retype this resource",
    /// and edits outside the block.
    pub intents: Vec<Edit>,
    /// Edits that declare the data sources which the new text refers to.
    pub declarations: Vec<Edit>,
    /// A finding that blocks the provider upgrade until this patch has been applied.
    pub hold: Option<Finding>,
    /// The reason why this patch is unsafe and needs review, regardless of the entry's `safety`.
    pub concern: Option<String>,
    /// Whether static analysis could not determine that the entry applies to this block.
    pub is_uncertain: bool,
    /// A value on the entry's path whose contents could not be inspected.
    pub unfollowed: Option<Unfollowed>,
}

/// A value that may contain the entry's path, but whose contents are not statically known.
///
/// An example is `disk = var.disk` with an untyped variable, for an entry about `disk.size`.
pub struct Unfollowed {
    pub location: Location,
    pub cause: String,
}

impl From<Refusal> for NoPatch {
    fn from(refusal: Refusal) -> Self {
        Self::Misfit(refusal.cause)
    }
}

impl<'a> Rewrite<'a> {
    pub fn new(
        context: &'a Context<'a>,
        block: &'a Block,
        entries: &'a [Entry],
        draft: Draft,
    ) -> Self {
        Self {
            context,
            block,
            entries,
            draft,
            location: None,
            intents: Vec::new(),
            declarations: Vec::new(),
            hold: None,
            concern: None,
            is_uncertain: false,
            unfollowed: None,
        }
    }

    /// Applies `entry` to the draft. If it matches nothing, `location` remains `None`.
    pub fn apply(&mut self, entry: &Entry) -> PatchResult {
        // Skip override blocks for entries about the resource as a whole. Those are reported once,
        // at the resource's primary block.
        let is_about_whole_resource =
            entry.path.is_empty() || matches!(entry.operation, Operation::Ensure(_));
        if is_about_whole_resource && is_override(self.block) {
            return Ok(());
        }

        sites::reject_or_record_opaque_values(self, entry)?;
        let before = self.parsed();
        match &entry.operation {
            Operation::Move(moved) => moves::apply(self, entry, moved)?,
            Operation::Drop => drop::apply(self, entry)?,
            Operation::Ensure(value) => ensure::apply(self, entry, value.as_ref())?,
            Operation::Decode => decode::apply(self, entry)?,
            Operation::Reshape(new) => reshape::apply(self, entry, new)?,
            Operation::Retype(new) => retype::apply(self, entry, new)?,
            Operation::Extract(new) => extract::apply(self, entry, new)?,
            Operation::Flag if !sites::find_all(self, entry)?.is_empty() => {
                // A flag never has a patch. The cause is empty, so the user sees only the entry's
                // step.
                return Err(NoPatch::Misfit(String::new()));
            }
            Operation::Flag | Operation::Reference(_) => {}
        }
        ignore_changes::update(self, entry, &before)
    }

    /// Applies the entries nested in `entry`, such as the `[[retype.move]]` of a `[[retype]]`.
    ///
    /// If any of them fails, the outer entry gets no patch.
    fn apply_inner(&mut self, entry: &Entry) -> PatchResult {
        for inner in &entry.inner {
            let cause = match self.apply(inner) {
                Ok(()) => continue,
                Err(NoPatch::Misfit(cause)) => cause,
                Err(blocked) => return Err(blocked),
            };

            let verb = if matches!(inner.operation, Operation::Ensure(_)) {
                "lacks"
            } else {
                "has"
            };
            let mut sentences = vec![
                format!("It {verb} `{}`.", inner.path),
                cause,
                inner.reason.clone(),
            ];
            sentences.retain(|sentence| !sentence.is_empty());
            return Err(NoPatch::Misfit(sentences.join(" ")));
        }

        // If a nested entry met a value that it could not inspect, mark the outer entry's patch
        // unsafe. A top-level entry has no such patch, and marks the version bump unsafe instead.
        if !entry.inner.is_empty()
            && let Some(unfollowed) = self.unfollowed.take()
        {
            self.concern = Some(unfollowed.cause);
        }
        Ok(())
    }

    fn parsed(&self) -> Rc<ParsedBlock> {
        self.draft.parsed()
    }

    /// Applies `change` to the draft, at the path `names` relative to `body`.
    fn edit(&mut self, body: &[HclStep], names: &[&str], change: HclChange) -> PatchResult {
        let path = path_below(body, names);
        Ok(self.draft.edit(HclEdit { path, change })?)
    }

    /// Removes every argument or block at the path `names` relative to `body`.
    fn remove_all(&mut self, body: &[HclStep], names: &[&str]) -> PatchResult {
        let parsed = self.parsed();
        let (Some(body), Some((name, parent_names))) =
            (parsed.body.find_body(body), names.split_last())
        else {
            return Ok(());
        };
        for parent in body.bodies_at(parent_names).into_iter().rev() {
            if !parent.named(name).is_empty() {
                self.edit(&parent.path, &[name], HclChange::Remove)?;
            }
        }
        Ok(())
    }

    /// Records `span`, in the draft's current text, as the finding's location unless one is set.
    fn record_location(&mut self, span: Span) {
        if self.location.is_none() {
            self.location = Some(self.draft.location(span));
        }
    }

    /// Returns whether the block's `ignore_changes` covers a dotted path.
    fn is_ignored(&self, path: &str) -> bool {
        let parsed = self.parsed();
        parsed.ignored().covers(&parsed.body, &names(path))
    }
}

/// Appends `names` to the path of a body.
fn path_below(body: &[HclStep], names: &[&str]) -> Vec<HclStep> {
    let mut path = body.to_vec();
    path.extend(names.iter().map(|name| HclStep::Name(name.to_string())));
    path
}

/// Returns a [`NoPatch::Misfit`] error with the given cause.
fn misfit<T>(cause: impl Into<String>) -> PatchResult<T> {
    Err(NoPatch::Misfit(cause.into()))
}
