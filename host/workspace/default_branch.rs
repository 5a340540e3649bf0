//! Finds the default branch of a repository from local refs, without network access.
//!
//! `base` compares the checkout with this branch when the user passes no `--base`. Candidate names
//! are tried in order of likelihood, and the first that exists is used. If several remotes have a
//! branch of that name (its *copies*), the one that shares the most history with the checkout is
//! chosen.

use std::path::Path;

use super::git;

/// Common names of default branches, tried when no remote has a `HEAD` ref.
const USUAL_NAMES: [&str; 4] = ["main", "master", "trunk", "develop"];
/// The two names between which a default branch is often renamed.
const MAIN_NAMES: [&str; 2] = ["main", "master"];
/// The remotes that changes are usually merged into. In a fork, `upstream` is the original
/// repository.
const USUAL_REMOTES: [&str; 2] = ["origin", "upstream"];

/// The default branch as found on one remote, or locally.
pub(super) struct DefaultBranch {
    /// The name to show, such as `origin/main`.
    pub name: String,
    /// The id of the branch's latest commit.
    pub tip: String,
    /// The merge base of the branch and the checkout.
    pub merge_base: String,
}

/// A local or remote branch that exists.
struct Branch {
    name: String,
    tip: String,
}

/// Finds the copy of the default branch that shares the most history with the checkout.
///
/// The error is a clause that explains why none was found.
pub(super) fn find_default_branch(repo_root: &Path) -> Result<DefaultBranch, String> {
    let remotes = list_remotes(repo_root);
    let names = likely_names(repo_root, &remotes);
    let copies = find_copies(repo_root, &remotes, &names);
    let Some(first) = copies.first() else {
        return Err("git shows no default branch".to_owned());
    };

    let mut best: Option<DefaultBranch> = None;
    for copy in &copies {
        let Some(merge_base) = find_merge_base(repo_root, &copy.tip) else {
            continue;
        };
        let candidate = DefaultBranch {
            name: copy.name.clone(),
            tip: copy.tip.clone(),
            merge_base,
        };
        if best
            .as_ref()
            .is_none_or(|best| is_newer(repo_root, &candidate, best))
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

/// Returns the remotes to search: [`USUAL_REMOTES`] if any of them exists, and otherwise all
/// remotes.
fn list_remotes(repo_root: &Path) -> Vec<String> {
    let output = git::run_for_text(repo_root, &["remote"]).unwrap_or_default();
    if output.lines().any(|remote| USUAL_REMOTES.contains(&remote)) {
        return USUAL_REMOTES.map(str::to_owned).into();
    }
    output.lines().map(str::to_owned).collect()
}

/// Lists the names that the default branch may have, with the most likely first.
fn likely_names(repo_root: &Path, remotes: &[String]) -> Vec<String> {
    let mut names = Vec::new();
    for remote in remotes {
        if let Some(name) = remote_head(repo_root, remote) {
            names.push(name);
        }
    }
    names.extend(USUAL_NAMES.map(str::to_owned));
    if let Ok(name) = git::run_for_text(repo_root, &["config", "init.defaultBranch"]) {
        names.push(name);
    }

    let current_branch =
        git::run_for_text(repo_root, &["branch", "--show-current"]).unwrap_or_default();
    if !MAIN_NAMES.contains(&current_branch.as_str()) {
        return names;
    }

    // Try the checked-out branch first wherever `main` or `master` is a candidate. After a rename
    // from one to the other, the old branch and the remote's `HEAD` are often left stale.
    let mut preferred_names = names.clone();
    for name in &mut preferred_names {
        if MAIN_NAMES.contains(&name.as_str()) {
            name.clone_from(&current_branch);
        }
    }
    preferred_names.extend(names);
    preferred_names
}

/// Returns the branch that the `HEAD` of a remote points to.
fn remote_head(repo_root: &Path, remote: &str) -> Option<String> {
    let prefix = format!("refs/remotes/{remote}/");
    let head = format!("{prefix}HEAD");
    let target = git::run_for_text(repo_root, &["symbolic-ref", "--quiet", &head]).ok()?;
    Some(target.strip_prefix(&prefix)?.to_owned())
}

/// Returns all remote branches with the first name in `names` that exists on any remote.
fn find_copies(repo_root: &Path, remotes: &[String], names: &[String]) -> Vec<Branch> {
    for name in names {
        let mut copies = Vec::new();
        for remote in remotes {
            if let Some(branch) =
                find_branch(repo_root, "refs/remotes", &format!("{remote}/{name}"))
            {
                copies.push(branch);
            }
        }
        if !copies.is_empty() {
            return copies;
        }
    }

    // Fall back to a local branch. This is the last resort because it may be stale, and because its
    // unpushed commits are part of the change.
    for name in names {
        if let Some(branch) = find_branch(repo_root, "refs/heads", name) {
            return vec![branch];
        }
    }
    Vec::new()
}

fn find_branch(repo_root: &Path, namespace: &str, name: &str) -> Option<Branch> {
    Some(Branch {
        name: name.to_owned(),
        tip: git::resolve_commit(repo_root, &format!("{namespace}/{name}")).ok()?,
    })
}

fn find_merge_base(repo_root: &Path, tip: &str) -> Option<String> {
    git::merge_base_during_merge(repo_root, tip)
        .or_else(|| git::merge_base_with_head(repo_root, tip))
}

/// Returns whether `candidate` has the later merge base, or the same one and the later tip.
fn is_newer(repo_root: &Path, candidate: &DefaultBranch, other: &DefaultBranch) -> bool {
    if candidate.merge_base != other.merge_base {
        return git::is_ancestor(repo_root, &other.merge_base, &candidate.merge_base);
    }
    candidate.tip != other.tip && git::is_ancestor(repo_root, &other.tip, &candidate.tip)
}
