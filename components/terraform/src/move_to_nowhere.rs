//! A move whose destination is no instance in the code, so that the object is destroyed when it gets there.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use regraft_sdk::{Block, Directory, Finding, Fix, Outcome, Patch, Safety, Severity};

use crate::refactoring::{Blocks, Fit, Key, Move, Target, Trail, Tree};

pub const ID: &str = "terraform/move-to-nowhere";

/// Bounds how far up the callers are asked.
const HIGHEST: usize = 8;
const MOST_CANDIDATES: usize = 10;

pub fn check(tree: &Tree, outcome: &mut Outcome) {
    let callers = OnceCell::new();
    let mut neighbours = HashMap::new();
    let sources: HashSet<&Target> = tree
        .blocks()
        .moves
        .iter()
        .map(|moved| &moved.from)
        .collect();
    // The block that carries on from a destination answers for the rest of the chain.
    for moved in tree
        .blocks()
        .moves
        .iter()
        .filter(|moved| !moved.to.is_data() && !sources.contains(&moved.to))
    {
        let trails = tree.trace(&moved.end(&moved.to));
        let [trail] = &trails[..] else { continue };
        let carried_on = trail.moves.iter().any(|later| {
            later.from.is_call() == moved.to.is_call() && later.from.len() >= moved.to.len()
        });
        if carried_on || tree.is_removed(&trail.at) {
            continue;
        }
        let Some(finding) = judge(tree, moved, trail, &mut neighbours) else {
            continue;
        };
        if !all_take_over(
            callers.get_or_init(|| tree.directory.callers()),
            &trail.at,
            HIGHEST,
        ) {
            outcome.findings.push(finding.about(moved.from.to_string()));
        }
    }
}

fn judge(
    tree: &Tree,
    moved: &Move,
    trail: &Trail,
    neighbours: &mut HashMap<String, Vec<String>>,
) -> Option<Finding> {
    let (from, to) = (&moved.from, &trail.at);
    let at = Blocks::value(&moved.block, "to");
    let retire = "If the object is meant to go, say so with a `removed` block, or delete this block once every state has passed it.";
    match tree.fit(to) {
        Fit::Exists | Fit::Maybe => None,
        Fit::Undeclared(step) => {
            let missing = to.upto(step + 1).keyless();
            let message = format!(
                "`{missing}` is not declared, so an object that is still at `{from}` is moved there and destroyed"
            );
            let (severity, step) = match meant_instead(tree, &to.upto(step + 1), neighbours) {
                Some(heir) => (
                    Severity::Error,
                    format!("If it means `{}`, correct it.", heir.keyless()),
                ),
                None => (Severity::Warning, "Correct the address.".to_owned()),
            };
            Some(Finding::new(
                ID,
                severity,
                at,
                message,
                Fix::Manual(format!("{step} {retire}")),
            ))
        }
        Fit::WrongKind(step, declared) | Fit::Absent(step, declared) => {
            let (name, key) = (to.upto(step + 1).keyless(), &to.0[step].key);
            let message = format!(
                "`{name}` {}. An object that is still at `{from}` is moved there and destroyed",
                declared.objection(key)
            );
            // An instance that has left a collection may have been dropped on purpose.
            let severity = if key.suits(declared.expansion) {
                Severity::Warning
            } else {
                Severity::Error
            };
            let meant = declared
                .meant(key)
                .filter(|_| trail.moves.is_empty())
                .map(|key| to.keyed(step, key));
            let fix = match meant.filter(|to| to != from) {
                Some(to) => Patch::new(vec![Blocks::readdress(&moved.block, "to", &to)])
                    .safety(Safety::State)
                    .into(),
                None => Fix::Manual(format!(
                    "Use a key that `{name}` has, or add a move from `{to}` to one."
                )),
            };
            let finding = Finding::new(ID, severity, at, message, fix);
            Some(finding.related(
                declared.location.clone(),
                format!("`{name}` is declared here"),
            ))
        }
    }
}

/// A block of the same kind that no move leads to, and that must have been meant: its name is nearly the missing one,
/// or the module has no other. With none, the destination may have been deleted on purpose, long after the move.
fn meant_instead(
    tree: &Tree,
    missing: &Target,
    neighbours: &mut HashMap<String, Vec<String>>,
) -> Option<Target> {
    let read = |home: &Directory| {
        let name = |it: &Block| {
            if it.kind == "module" {
                format!("module.{}", it.label(0))
            } else {
                it.address()
            }
        };
        home.find(&["resource", "module"], None)
            .iter()
            .map(name)
            .collect()
    };
    let names = neighbours
        .entry(missing.parent().keyless())
        .or_insert_with(|| tree.in_home(missing, read).unwrap_or_default());
    let (kind, wanted) = missing.0.last()?.name.split_once('.')?;
    let fits = |name: &&String| {
        name.split_once('.')
            .is_some_and(|(own, name)| own == kind && (names.len() == 1 || is_slip(name, wanted)))
    };
    let in_place = |name: &String| {
        Some(Target(
            [missing.parent().0, Target::parse(name)?.0].concat(),
        ))
    };
    names
        .iter()
        .filter(fits)
        .take(MOST_CANDIDATES)
        .filter_map(in_place)
        .find(|heir| !tree.is_mentioned(heir))
}

/// Whether two names differ only in case and separators, in one letter, or in the order of two. Digits and short
/// suffixes tell siblings apart, so they do not count.
fn is_slip(one: &str, other: &str) -> bool {
    let plain = |it: &u8| {
        if *it == b'-' {
            b'_'
        } else {
            it.to_ascii_lowercase()
        }
    };
    let same = |(one, other): &(&u8, &u8)| plain(one) == plain(other);
    let (one, other) = (one.as_bytes(), other.as_bytes());
    let start = one.iter().zip(other).take_while(same).count();
    let end = one[start..]
        .iter()
        .rev()
        .zip(other[start..].iter().rev())
        .take_while(same)
        .count();
    let in_a_word = start > 0 && one[start - 1].is_ascii_alphabetic();
    match (
        &one[start..one.len() - end],
        &other[start..other.len() - end],
    ) {
        ([], []) => true,
        ([a, b], [c, d]) => (a, b) == (d, c) && a.is_ascii_alphabetic() && b.is_ascii_alphabetic(),
        ([only], []) | ([], [only]) => in_a_word && only.is_ascii_alphabetic(),
        ([a], [b]) => in_a_word && end > 0 && a.is_ascii_alphabetic() && b.is_ascii_alphabetic(),
        _ => false,
    }
}

/// Whether there are callers, and each moves the address on or removes it.
fn all_take_over(callers: &[(Directory, String)], target: &Target, depth: usize) -> bool {
    let takes_over = |(caller, name): &(Directory, String)| {
        let Some(call) = Target::parse(&format!("module.{name}")) else {
            return false;
        };
        let outside = Target([call.with_key(Key::Any).0, target.0.clone()].concat());
        let tree = Tree::new(caller);
        tree.is_removed(&outside)
            || tree.trace(&outside).iter().any(|trail| {
                trail
                    .moves
                    .iter()
                    .any(|moved| moved.from.len() == outside.len())
            })
            || all_take_over(&caller.callers(), &outside, depth - 1)
    };
    depth > 0 && !callers.is_empty() && callers.iter().all(takes_over)
}

#[cfg(test)]
mod tests {
    use super::is_slip;

    #[test]
    fn a_slip_is_not_a_sibling() {
        for (one, other) in [
            ("web", "wbe"),
            ("ip-masq", "ip_masq"),
            ("bucket", "buckets"),
            ("bucket", "bucjet"),
        ] {
            assert!(is_slip(one, other), "{one} {other}");
        }
        for (one, other) in [
            ("web1", "web2"),
            ("zone_a", "zone_b"),
            ("a", "b"),
            ("node", "controller"),
        ] {
            assert!(!is_slip(one, other), "{one} {other}");
        }
    }
}
