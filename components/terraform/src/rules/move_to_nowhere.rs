//! Finds a `moved` block whose destination is no instance in the code. The engine moves the object
//! there without complaint, and then destroys it.
//!
//! ```hcl
//! resource "aws_instance" "web" {}
//!
//! moved {
//!   from = aws_instance.server
//!   to   = aws_instance.wbe
//! }
//! ```

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use regraft_sdk::address::{AddressPattern, Key, Move, MoveChain, Segment};
use regraft_sdk::{Directory, Finding, Fix, Severity};

use crate::support::context::Context;
use crate::support::hcl::local_address;
use crate::support::refactoring::replace_address;
use crate::support::tree::{KeyMismatch, ModuleTree, Resolution};
use crate::support::typo::is_typo;

pub const ID: &str = "terraform/move-to-nowhere";
pub const PAGE: &str = include_str!("move_to_nowhere.md");

/// How many levels of callers are searched for a block that takes the object over.
const MAX_CALLER_DEPTH: usize = 8;

/// How many blocks with similar names are considered as the intended destination.
const MAX_CANDIDATES: usize = 10;

/// The addresses of the resources and calls in each module that was read, by the module's address.
type DeclaredNames = HashMap<String, Vec<String>>;

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    let tree = context.tree();
    let moves = &tree.blocks().moves;
    let sources: HashSet<&AddressPattern> = moves.iter().map(|moved| &moved.from).collect();
    let callers = LazyCell::new(|| context.directory.callers());
    let mut declared_names = DeclaredNames::new();

    for moved in moves {
        // In a chain of moves, only the last block is checked.
        if moved.to.is_data() || sources.contains(&moved.to) {
            continue;
        }
        let chains = tree.follow_moves(&moved.destination_instances());
        let [chain] = &chains[..] else { continue };
        let is_continued = chain.moves.iter().any(|later| continues(later, moved));
        if is_continued || tree.is_removed(&chain.end) {
            continue;
        }

        let finding = match tree.resolve(&chain.end) {
            Resolution::Exists | Resolution::MayExist => continue,
            Resolution::Undeclared { index } => {
                let missing = chain.end.through(index);
                let intended = find_intended(tree, &missing, &mut declared_names);
                undeclared_destination(moved, &missing, intended)
            }
            Resolution::WrongKeyKind(mismatch) | Resolution::NoSuchKey(mismatch) => {
                wrong_key(moved, chain, &mismatch)
            }
        };
        if !all_callers_take_over(&callers, &chain.end, MAX_CALLER_DEPTH) {
            findings.push(finding.about(moved.from.to_string()));
        }
    }
}

/// Returns whether `later` moves the destination of `moved` itself, and not a call around it.
fn continues(later: &Move, moved: &Move) -> bool {
    later.from.is_call() == moved.to.is_call() && later.from.len() >= moved.to.len()
}

/// Finds the block that must have been meant by an undeclared address. It has the same type and no
/// move names it. Either its name is nearly the missing one, or its module has no other block.
fn find_intended(
    tree: &ModuleTree,
    missing: &AddressPattern,
    declared_names: &mut DeclaredNames,
) -> Option<AddressPattern> {
    let names = declared_names
        .entry(missing.keyless_parent())
        .or_insert_with(|| list_neighbours(tree, missing));
    let (missing_kind, missing_label) = missing.segments.last()?.name.split_once('.')?;

    let mut candidates = Vec::new();
    for name in names.iter() {
        if candidates.len() == MAX_CANDIDATES {
            break;
        }
        if let Some((kind, label)) = name.split_once('.')
            && kind == missing_kind
            && (names.len() == 1 || is_typo(label, missing_label))
        {
            candidates.push(Segment::keyless(name.clone()));
        }
    }

    for local in candidates {
        let candidate = AddressPattern::join(missing.calls(), &[local]);
        if !tree.is_named_by_move(&candidate) {
            return Some(candidate);
        }
    }
    None
}

/// Lists the resources and calls of the module in which an address lies.
fn list_neighbours(tree: &ModuleTree, address: &AddressPattern) -> Vec<String> {
    let blocks = tree
        .read_declaring_directory(address, |module| module.find(&["resource", "module"], None))
        .unwrap_or_default();
    blocks.iter().map(local_address).collect()
}

/// Returns whether there are callers, and each of them moves the address on or removes it.
fn all_callers_take_over(
    callers: &[(Directory, String)],
    address: &AddressPattern,
    depth_left: usize,
) -> bool {
    if depth_left == 0 || callers.is_empty() {
        return false;
    }

    for (caller, call_name) in callers {
        let call = Segment {
            name: format!("module.{call_name}"),
            key: Key::Any,
        };
        let in_caller = AddressPattern::join(&[call], &address.segments);
        if !takes_over(caller, &in_caller)
            && !all_callers_take_over(&caller.callers(), &in_caller, depth_left - 1)
        {
            return false;
        }
    }
    true
}

/// Returns whether a directory removes an address, or has a move that names it in full.
fn takes_over(directory: &Directory, address: &AddressPattern) -> bool {
    let tree = ModuleTree::new(directory);
    if tree.is_removed(address) {
        return true;
    }

    let chains = tree.follow_moves(address);
    let mut moves = chains.iter().flat_map(|chain| &chain.moves);
    moves.any(|moved| moved.from.len() == address.len())
}

fn undeclared_destination(
    moved: &Move,
    missing: &AddressPattern,
    intended: Option<AddressPattern>,
) -> Finding {
    let message = format!(
        "`{}` is not declared, so an object that is still at `{}` is moved there and destroyed",
        missing.keyless(),
        moved.from
    );
    let (severity, correction) = match intended {
        Some(block) => (
            Severity::Error,
            format!("If it means `{}`, correct it.", block.keyless()),
        ),
        // The destination may have been deleted on purpose, long after the move.
        None => (Severity::Warning, "Correct the address.".to_owned()),
    };

    let fix = Fix::Manual(format!(
        "{correction} If the object is meant to go, say so with a `removed` block, or delete this \
         block once every state has passed it."
    ));
    Finding::new(ID, severity, moved.to_location.clone(), message, fix)
}

fn wrong_key(moved: &Move, chain: &MoveChain, mismatch: &KeyMismatch) -> Finding {
    let KeyMismatch { index, block } = mismatch;
    let to = &chain.end;
    let name = to.through(*index).keyless();
    let key = to.key_at(*index);

    let message = format!(
        "`{name}` {}. An object that is still at `{}` is moved there and destroyed",
        block.explain_mismatch(key),
        moved.from
    );
    // An instance that has left a collection may have been dropped on purpose.
    let severity = if key.suits(block.expansion) {
        Severity::Warning
    } else {
        Severity::Error
    };
    let fix = match correct_destination(moved, chain, mismatch) {
        Some(corrected) => replace_address(moved.to_location.clone(), &corrected),
        None => Fix::Manual(format!(
            "Use a key that `{name}` has, or add a move from `{to}` to one."
        )),
    };

    Finding::new(ID, severity, moved.to_location.clone(), message, fix)
        .related(block.location.clone(), format!("`{name}` is declared here"))
}

/// Returns the destination with the key that must have been meant. Returns `None` if other moves
/// take the object further, or if the block would then move an address to itself.
fn correct_destination(
    moved: &Move,
    chain: &MoveChain,
    mismatch: &KeyMismatch,
) -> Option<AddressPattern> {
    if !chain.moves.is_empty() {
        return None;
    }
    let key = mismatch
        .block
        .correct_key(chain.end.key_at(mismatch.index))?;
    let corrected = chain.end.with_key_at(mismatch.index, key);
    (corrected != moved.from).then_some(corrected)
}
