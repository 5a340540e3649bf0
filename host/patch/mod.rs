//! Expands intents, groups units, guards, diffs and writes. Nothing here knows an output format.

mod beyond_code;
mod bump_doubts;
mod callers;
mod change;
mod changed_values;
mod cleanup;
mod consumer_route;
mod content;
mod dependents;
mod deployed;
mod engines;
mod expand;
mod first_plan;
mod floors;
mod group;
mod guard;
mod hoist;
mod import_block;
mod import_route;
mod journal;
mod late_reads;
pub mod marks;
mod migrations_file;
mod narrow;
mod pins;
mod pulled_state;
mod render;
mod retype;
mod split;
mod state_route;
mod switch;
mod trust;
mod unread;
mod whole_values;
mod write;

use std::collections::{BTreeMap, BTreeSet};

pub use change::FileChanges;
pub use changed_values::{CHANGED_VALUE, check_changed_values};
pub use cleanup::scaffolding_of;
pub use expand::Expander;
pub use group::{Failure, Proposal, propose};
pub use guard::{LOST_STATE, objections};
pub use journal::Journal;
pub use render::{render, spliced};
pub use switch::VARIABLE as SWITCH_VARIABLE;

use crate::lift::LiftedImport;
use crate::model::{Constraint, Place, Version};
use crate::report::{self, Safety};

const WITHHELD: &str = "Its patch is withheld";
const TELL_ITS_AUTHOR: &str = "Tell its author.";

/// Whether the reason for a blocked fix is a fault of the rule's, and not of the code that it checks.
pub fn blames_the_rule(reason: &str) -> bool {
    reason.starts_with(WITHHELD) || reason.ends_with(TELL_ITS_AUTHOR)
}

/// Edits that land together or not at all.
#[derive(Clone)]
pub struct EditSet {
    /// The findings that it mends, by the caller's numbering.
    pub findings: Vec<usize>,
    pub rule: String,
    pub safety: Safety,
    /// The directory that was checked, and any whose units were joined with it.
    owners: BTreeSet<String>,
    /// The directories that it edits, and the roots that it affects.
    pub directories: BTreeSet<String>,
    pub notes: Vec<String>,
    /// By root.
    pub plans: BTreeMap<String, report::Plan>,
    splices: Vec<Splice>,
    /// Those of the splices whose text a third party wrote.
    own_splices: Vec<(crate::trust::Trust, Splice)>,
    new_files: Vec<(String, String)>,
    /// Each document, the heading that it starts with if it is new, and a section to add.
    appendices: Vec<(String, &'static str, String)>,
    floors: Vec<(Constraint, Version)>,
    /// Each provider, and the release of it that the patch needs.
    needs: Vec<(String, Version)>,
    pins: Vec<pins::Raise>,
    /// Whether it raises a constraint to the version of `--to`.
    pub upgrades: bool,
    /// Each retyped resource: its directory, its address and its new type.
    renames: Vec<(String, String, String)>,
    /// Each block, and the directory whose generated file gets it.
    blocks: Vec<(String, StateBlock)>,
    /// Each root and address that it knowingly leaves uncovered.
    uncovered: Vec<(String, String)>,
}

/// Why a finding has no patch as things stand.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The cause and the next step.
    pub reason: String,
    pub related: Vec<(Place, String)>,
}

/// What a finding shows of its patch, even if that turns out to be blocked.
#[derive(Default)]
pub struct Details {
    pub imports: Vec<report::Import>,
    pub related: Vec<(Place, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Splice {
    /// In the real file, behind any link.
    place: Place,
    /// Nothing removes the bytes together with their lines.
    text: Option<String>,
    /// It is right only if every directory that sees the file makes it too.
    binds_sharers: bool,
}

#[derive(Clone)]
enum StateBlock {
    Moved {
        from: String,
        to: String,
    },
    Removed {
        from: String,
    },
    Import {
        import: Box<LiftedImport>,
        origin: String,
    },
    /// Keeps an old address in the code, so that a plan fails until the state is rewritten.
    Stub {
        kind: String,
        name: String,
        becomes: String,
        provider: Option<String>,
        required: Vec<String>,
    },
    /// The variable that turns imports off.
    Switch,
}

impl Refusal {
    fn new(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            related: Vec::new(),
        }
    }

    fn at(mut self, place: &Place, message: impl Into<String>) -> Self {
        self.related.push((place.clone(), message.into()));
        self
    }
}

impl EditSet {
    fn new(rule: &str, safety: Safety, directory: &str) -> Self {
        Self {
            findings: Vec::new(),
            rule: rule.to_owned(),
            safety,
            owners: BTreeSet::from([directory.to_owned()]),
            directories: BTreeSet::from([directory.to_owned()]),
            notes: Vec::new(),
            plans: BTreeMap::new(),
            splices: Vec::new(),
            own_splices: Vec::new(),
            new_files: Vec::new(),
            appendices: Vec::new(),
            floors: Vec::new(),
            needs: Vec::new(),
            pins: Vec::new(),
            upgrades: false,
            renames: Vec::new(),
            blocks: Vec::new(),
            uncovered: Vec::new(),
        }
    }

    fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Leaves the patch to a person's judgement, and says why.
    pub(crate) fn mark_unsafe(&mut self, note: impl Into<String>) {
        self.safety = Safety::Unsafe;
        self.note(note);
    }

    fn plan(&mut self, root: &str) -> &mut report::Plan {
        self.directories.insert(root.to_owned());
        self.plans
            .entry(root.to_owned())
            .or_insert_with(|| report::Plan {
                root: root.to_owned(),
                ..Default::default()
            })
    }
}

/// A clause of the form "cause; next step" as sentences.
fn sentences(clause: &str) -> String {
    let capital = |part: &str| {
        let first_word = part.split(' ').next().unwrap_or_default();
        let mut characters = part.chars();
        match characters
            .next()
            .filter(|_| !first_word.contains(['.', '/']))
        {
            Some(first) => format!("{}{}.", first.to_uppercase(), characters.as_str()),
            None => format!("{part}."),
        }
    };
    clause
        .split("; ")
        .map(capital)
        .collect::<Vec<_>>()
        .join(" ")
}
