//! Turns the edits that rules ask for into patches that are checked and ready to write.
//!
//! The pipeline has four steps:
//!
//! 1. `expand` turns the patch of one finding into an [`EditSet`], or into a [`Refusal`]. The
//!    intents that change an address are in `state`, and those that raise a version in `upgrade`.
//! 2. `propose` groups the edit sets into the patches that a user sees.
//! 3. `guard` applies each patch in memory, and withholds the edit sets that break something.
//! 4. `write` prints the diff, or puts the new files in place.
//!
//! An *intent* is a goal that a rule states, such as "retype this resource". An *edit set* is the
//! edits that fix one finding, and a *refusal* explains why a finding has no patch. This module
//! does not depend on any report format.

mod disjoint_sets;
mod edit_set;
mod editable;
mod expand;
mod guard;
mod hidden_callers;
mod narrow;
mod propose;
mod refusal;
mod regressions;
mod render;
mod shared_files;
mod sparse_checkout;
mod splice;
mod state;
mod text_edits;
mod unread;
mod upgrade;
mod write;

pub use edit_set::FindingId;
pub use expand::{Expander, OfferedPatch};
pub use propose::propose;
pub use regressions::LOST_STATE;
pub use splice::apply_splices;
pub use state::StateIntents;

pub(crate) use edit_set::{EditSet, ProviderNeed, ThirdPartySplice};
pub(crate) use expand::PatchDetails;
pub(crate) use guard::{Objection, find_objections};
pub(crate) use propose::{ErrorFinding, Proposal};
pub(crate) use refusal::{LabelledPlace, Refusal};
pub(crate) use render::render;
pub(crate) use state::{PENDING_MARK, SWITCH_VARIABLE, marks, remove_scaffolding};
pub(crate) use text_edits::add_text_edit;
pub(crate) use upgrade::{CHANGED_VALUE, mark_unsafe_for_changed_values};
pub(crate) use write::{FileChanges, Journal};
