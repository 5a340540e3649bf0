//! The operations of a table. Each file makes the edits of one, to one block's draft.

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

/// Why an entry that applies has no patch.
pub enum NoPatch {
    /// The code does not fit the entry, for this cause. The entry has the next step.
    Misfit(String),
    /// Something else must happen first. The text has the cause and the next step.
    Blocked(String),
}

type Done<T = ()> = Result<T, NoPatch>;

/// How edits name one body of the block.
type BodyPath = Vec<HclStep>;

/// One entry's try at one block.
pub struct Rewrite<'a> {
    context: &'a Context<'a>,
    block: &'a Block,
    /// All entries of the block's type.
    entries: &'a [Entry],
    pub draft: Draft,
    /// The first place that the entry applies to, if there is one.
    pub location: Option<Location>,
    /// What only the host can do, and edits outside the block.
    pub intents: Vec<Edit>,
    /// The data sources that its new text reads.
    pub declarations: Vec<Edit>,
    /// What keeps the bump back until this patch is applied.
    pub hold: Option<Finding>,
    /// Why a person must judge this patch, whatever the entry's safety.
    pub concern: Option<String>,
    /// The code does not show whether the entry concerns this block.
    pub is_uncertain: bool,
    pub unfollowed: Option<Unfollowed>,
}

/// A value that the entry's path leads into, and of which the code does not show what it holds.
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

    /// Makes an entry's edits. If it applies nowhere, `location` stays empty.
    pub fn apply(&mut self, entry: &Entry) -> Done {
        // What concerns the whole resource is reported at its own block.
        let is_about_whole =
            entry.path.is_empty() || matches!(entry.operation, Operation::Ensure(_));
        if is_about_whole && is_override(self.block) {
            return Ok(());
        }

        sites::check_opaque_values(self, entry)?;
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
                return Err(NoPatch::Misfit(String::new()));
            }
            Operation::Flag | Operation::Reference(_) => {}
        }
        ignore_changes::update(self, entry, &before)
    }

    /// Makes the changes that are part of an entry. One that does not fit refuses the whole.
    fn apply_inner(&mut self, entry: &Entry) -> Done {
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

        // Unlike a bump, this entry has a patch of its own that can carry the concern.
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

    /// Makes a change at some names below a body.
    fn edit(&mut self, body: &[HclStep], names: &[&str], change: HclChange) -> Done {
        let path = path_below(body, names);
        Ok(self.draft.edit(HclEdit { path, change })?)
    }

    /// Takes out what lies at some names below a body.
    fn remove_all(&mut self, body: &[HclStep], names: &[&str]) -> Done {
        let parsed = self.parsed();
        let (Some(body), Some((name, above))) = (parsed.body.find_body(body), names.split_last())
        else {
            return Ok(());
        };
        for holder in body.bodies_at(above).into_iter().rev() {
            if !holder.named(name).is_empty() {
                self.edit(&holder.path, &[name], HclChange::Remove)?;
            }
        }
        Ok(())
    }

    /// Records a span of the present text as the place of the finding, unless that has one.
    fn found_at(&mut self, span: Span) {
        if self.location.is_none() {
            self.location = Some(self.draft.location(span));
        }
    }

    /// Tells whether `ignore_changes` covers a dotted path.
    fn is_ignored(&self, path: &str) -> bool {
        let parsed = self.parsed();
        parsed.ignored().covers(&parsed.body, &names(path))
    }
}

fn path_below(body: &[HclStep], names: &[&str]) -> Vec<HclStep> {
    let mut path = body.to_vec();
    path.extend(names.iter().map(|name| HclStep::Name(name.to_string())));
    path
}

fn misfit<T>(cause: impl Into<String>) -> Done<T> {
    Err(NoPatch::Misfit(cause.into()))
}
