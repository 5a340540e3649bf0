//! Finds the default branch of a repository, without asking any server.
//!
//! The first likely name that exists is taken. If several remotes have a branch of that name, the
//! copy that shares the most history with the checkout wins.

use std::path::Path;

use super::git;

/// What a default branch is usually called, for when no remote says.
const USUAL_NAMES: [&str; 4] = ["main", "master", "trunk", "develop"];
/// The names of which one often replaces the other.
const MAIN_NAMES: [&str; 2] = ["main", "master"];
/// The remotes that changes go into. A fork has the original repository as `upstream`.
const USUAL_REMOTES: [&str; 2] = ["origin", "upstream"];

/// One copy of the default branch.
pub(super) struct DefaultBranch {
    /// The name to show, such as `origin/main`.
    pub name: String,
    pub tip: String,
    /// Its merge base with the checkout.
    pub merge_base: String,
}

/// A local or remote branch that exists.
struct Branch {
    name: String,
    tip: String,
}

/// Finds the copy of the default branch that shares the most with the checkout. The error is a
/// clause that says why there is none.
pub(super) fn find_default_branch(top: &Path) -> Result<DefaultBranch, String> {
    let remotes = list_remotes(top);
    let names = likely_names(top, &remotes);
    let copies = find_copies(top, &remotes, &names);
    let Some(first) = copies.first() else {
        return Err("git shows no default branch".to_owned());
    };

    let mut best: Option<DefaultBranch> = None;
    for copy in &copies {
        let Some(merge_base) = find_merge_base(top, &copy.tip) else {
            continue;
        };
        let candidate = DefaultBranch {
            name: copy.name.clone(),
            tip: copy.tip.clone(),
            merge_base,
        };
        if best
            .as_ref()
            .is_none_or(|best| is_newer(top, &candidate, best))
        {
            best = Some(candidate);
        }
    }

    best.ok_or_else(|| {
        format!(
            "`{}` shares no history with the checkout, which `git fetch --unshallow` may mend",
            first.name
        )
    })
}

/// Lists the remotes to look at: the usual ones if the repository has any of them, or else all.
fn list_remotes(top: &Path) -> Vec<String> {
    let output = git::run_for_text(top, &["remote"]).unwrap_or_default();
    if output.lines().any(|remote| USUAL_REMOTES.contains(&remote)) {
        return USUAL_REMOTES.map(str::to_owned).into();
    }
    output.lines().map(str::to_owned).collect()
}

/// Lists the names that the default branch may have, with the most likely first.
fn likely_names(top: &Path, remotes: &[String]) -> Vec<String> {
    let mut names = Vec::new();
    for remote in remotes {
        if let Some(name) = remote_head(top, remote) {
            names.push(name);
        }
    }
    names.extend(USUAL_NAMES.map(str::to_owned));
    if let Ok(name) = git::run_for_text(top, &["config", "init.defaultBranch"]) {
        names.push(name);
    }

    let current = git::run_for_text(top, &["branch", "--show-current"]).unwrap_or_default();
    if !MAIN_NAMES.contains(&current.as_str()) {
        return names;
    }

    // After `main` has replaced `master`, the old branch and a remote's HEAD often stay behind. So
    // the one that is checked out is first tried in the place of either.
    let mut preferred = names.clone();
    for name in &mut preferred {
        if MAIN_NAMES.contains(&name.as_str()) {
            name.clone_from(&current);
        }
    }
    preferred.extend(names);
    preferred
}

/// Returns the branch that the `HEAD` of a remote points to.
fn remote_head(top: &Path, remote: &str) -> Option<String> {
    let prefix = format!("refs/remotes/{remote}/");
    let head = format!("{prefix}HEAD");
    let target = git::run_for_text(top, &["symbolic-ref", "--quiet", &head]).ok()?;
    Some(target.strip_prefix(&prefix)?.to_owned())
}

/// Finds the branches that have the first of `names` which exists.
fn find_copies(top: &Path, remotes: &[String], names: &[String]) -> Vec<Branch> {
    for name in names {
        let mut copies = Vec::new();
        for remote in remotes {
            if let Some(branch) = find_branch(top, "refs/remotes", &format!("{remote}/{name}")) {
                copies.push(branch);
            }
        }
        if !copies.is_empty() {
            return copies;
        }
    }

    // A local branch counts only if no remote has one. It may be stale, and what it has not pushed
    // is part of the change.
    for name in names {
        if let Some(branch) = find_branch(top, "refs/heads", name) {
            return vec![branch];
        }
    }
    Vec::new()
}

fn find_branch(top: &Path, namespace: &str, name: &str) -> Option<Branch> {
    Some(Branch {
        name: name.to_owned(),
        tip: git::resolve_commit(top, &format!("{namespace}/{name}")).ok()?,
    })
}

fn find_merge_base(top: &Path, tip: &str) -> Option<String> {
    git::merge_base_during_merge(top, tip).or_else(|| git::merge_base_with_head(top, tip))
}

/// Returns whether `candidate` has the later merge base, or the same one and the later tip.
fn is_newer(top: &Path, candidate: &DefaultBranch, other: &DefaultBranch) -> bool {
    if candidate.merge_base != other.merge_base {
        return git::is_ancestor(top, &other.merge_base, &candidate.merge_base);
    }
    candidate.tip != other.tip && git::is_ancestor(top, &other.tip, &candidate.tip)
}
