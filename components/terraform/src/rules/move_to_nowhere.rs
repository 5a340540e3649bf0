//! Finds a `moved` block whose destination is not a declared instance. The engine (Terraform or
//! OpenTofu) performs the move without an error, and then destroys the object.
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

use crate::support::context::RuleContext;
use crate::support::hcl::local_address;
use crate::support::refactoring::replace_address;
use crate::support::tree::{KeyMismatch, ModuleTree, Resolution};
use crate::support::typo::is_typo;

pub const ID: &str = "terraform/move-to-nowhere";
pub const PAGE: &str = include_str!("move_to_nowhere.md");

/// The number of levels of calling modules to search for a block that moves or removes the object.
const MAX_CALLER_DEPTH: usize = 8;

/// How many blocks with similar names are considered as the intended destination.
const MAX_CANDIDATES: usize = 10;

/// A cache from a module's address to the addresses of the resources and module calls in it.
type DeclaredNames = HashMap<String, Vec<String>>;

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    let tree = context.tree();
    let moves = &tree.blocks().moves;
    let sources: HashSet<&AddressPattern> = moves.iter().map(|moved| &moved.from).collect();
    let callers = LazyCell::new(|| context.directory.callers());
    let mut declared_names = DeclaredNames::new();

    for moved in moves {
        // In a chain of moves, only the last block is checked.
        // A data source has no object to destroy, so its moves are skipped too.
        if moved.to.is_data() || sources.contains(&moved.to) {
            continue;
        }
        // Follow any further moves to the final address. Skip the block if its instances end up in
        // several places, or if a later `moved` or `removed` block handles them.
        let chains = tree.follow_moves(&moved.destination_instances());
        let [chain] = &chains[..] else { continue };
        let is_continued = chain.moves.iter().any(|later| continues_move(later, moved));
        if is_continued || tree.is_removed(&chain.end) {
            continue;
        }

        let finding = match tree.resolve(&chain.end) {
            Resolution::Exists | Resolution::MayExist => continue,
            Resolution::Undeclared { index } => {
                let missing_address = chain.end.through(index);
                let intended_block =
                    find_intended_block(tree, &missing_address, &mut declared_names);
                report_undeclared_destination(moved, &missing_address, intended_block)
            }
            Resolution::WrongKeyKind(mismatch) | Resolution::NoSuchKey(mismatch) => {
                report_wrong_key(moved, chain, &mismatch)
            }
        };
        // A calling module may handle the object with a `moved` or `removed` block of its own.
        if !all_callers_move_or_remove(&callers, &chain.end, MAX_CALLER_DEPTH) {
            findings.push(finding.about(moved.from.to_string()));
        }
    }
}

/// Returns whether `later` moves the destination of `moved` itself, rather than a module call that
/// contains it.
fn continues_move(later: &Move, moved: &Move) -> bool {
    later.from.is_call() == moved.to.is_call() && later.from.len() >= moved.to.len()
}

/// Finds the block that an undeclared address was probably meant to refer to.
///
/// A candidate must have the same type, and must not appear in any `moved` block. Its name must
/// also differ only by a typo (`web` for `wbe`), unless it is the only block in its module.
fn find_intended_block(
    tree: &ModuleTree,
    missing_address: &AddressPattern,
    declared_names: &mut DeclaredNames,
) -> Option<AddressPattern> {
    let names = declared_names
        .entry(missing_address.keyless_parent())
        .or_insert_with(|| list_sibling_blocks(tree, missing_address));
    // A segment's name is `TYPE.NAME`, such as `aws_instance.web` or `module.vpc`.
    let (missing_kind, missing_label) = missing_address.segments.last()?.name.split_once('.')?;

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

    for local_segment in candidates {
        let candidate = AddressPattern::join(missing_address.calls(), &[local_segment]);
        if !tree.is_named_by_move(&candidate) {
            return Some(candidate);
        }
    }
    None
}

/// Lists the resources and module calls in the module that contains `address`.
fn list_sibling_blocks(tree: &ModuleTree, address: &AddressPattern) -> Vec<String> {
    let blocks = tree
        .read_declaring_directory(address, |module| module.find(&["resource", "module"], None))
        .unwrap_or_default();
    blocks.iter().map(local_address).collect()
}

/// Returns whether every module that calls this one moves or removes `address`, directly or through
/// its own callers. Returns `false` if there are no callers.
fn all_callers_move_or_remove(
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
        let address_in_caller = AddressPattern::join(&[call], &address.segments);
        if !moves_or_removes(caller, &address_in_caller)
            && !all_callers_move_or_remove(&caller.callers(), &address_in_caller, depth_left - 1)
        {
            return false;
        }
    }
    true
}

/// Returns whether `directory` removes `address`, or has a `moved` block whose `from` is the full
/// address rather than an enclosing module call.
fn moves_or_removes(directory: &Directory, address: &AddressPattern) -> bool {
    let tree = ModuleTree::new(directory);
    if tree.is_removed(address) {
        return true;
    }

    let chains = tree.follow_moves(address);
    chains
        .iter()
        .flat_map(|chain| &chain.moves)
        .any(|moved| moved.from.len() == address.len())
}

/// Builds the finding for a destination that no block declares.
fn report_undeclared_destination(
    moved: &Move,
    missing_address: &AddressPattern,
    intended_block: Option<AddressPattern>,
) -> Finding {
    let message = format!(
        "`{}` is not declared, so an object that is still at `{}` is moved there and destroyed",
        missing_address.keyless(),
        moved.from
    );
    let (severity, correction) = match intended_block {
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

/// Builds the finding for a destination whose block exists, but has no instance with that key.
fn report_wrong_key(moved: &Move, chain: &MoveChain, mismatch: &KeyMismatch) -> Finding {
    let KeyMismatch { index, block } = mismatch;
    let to = &chain.end;
    let name = to.through(*index).keyless();
    let key = to.key_at(*index);

    // For example: "`a.b` has `count`, so it needs an index. An object that is still at ...".
    let message = format!(
        "`{name}` {}. An object that is still at `{}` is moved there and destroyed",
        block.explain_mismatch(key),
        moved.from
    );
    // A key of the right kind is only a warning, because the instance may have been removed from
    // the collection on purpose.
    let severity = if key.is_valid_for(block.expansion) {
        Severity::Warning
    } else {
        Severity::Error
    };
    let fix = match intended_destination(moved, chain, mismatch) {
        Some(corrected) => replace_address(moved.to_location.clone(), &corrected),
        None => Fix::Manual(format!(
            "Use a key that `{name}` has, or add a move from `{to}` to one."
        )),
    };

    Finding::new(ID, severity, moved.to_location.clone(), message, fix)
        .related(block.location.clone(), format!("`{name}` is declared here"))
}

/// Returns the destination with the intended key, if unambiguous.
///
/// Returns `None` if other `moved` blocks move the object further, or if the corrected block would
/// move an address to itself.
fn intended_destination(
    moved: &Move,
    chain: &MoveChain,
    mismatch: &KeyMismatch,
) -> Option<AddressPattern> {
    if !chain.moves.is_empty() {
        return None;
    }
    let key = mismatch
        .block
        .intended_key(chain.end.key_at(mismatch.index))?;
    let corrected = chain.end.with_key_at(mismatch.index, key);
    (corrected != moved.from).then_some(corrected)
}
