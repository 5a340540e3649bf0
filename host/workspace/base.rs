//! Finds and reads the *base*: the revision that a change is compared with.
//!
//! The base is the merge base of the checkout and either `--base REF` or the default branch.
//! Commands need it for the *guard*, the check that a change destroys no resource, and to tell new
//! findings from existing ones.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::default_branch::{DefaultBranch, find_default_branch};
use super::merge::TargetBranch;
use super::{Tree, Workspace, git};

/// The commit that a change started from, and the files of that commit.
#[derive(Clone)]
pub struct Base {
    pub commit: String,
    pub tree: Tree,
    /// Whether regraft chose the base because the user named none. In that case, findings that
    /// already exist in the base still count.
    pub is_implied: bool,
    /// The branch that the change will be merged into, if that branch has commits after the base.
    /// The error explains why the branch could not be read.
    pub target: Option<Result<TargetBranch, String>>,
}

/// The result of looking for a base: the base, if any, and a note on how it was chosen.
#[derive(Clone, Default)]
pub struct Baseline {
    pub base: Option<Base>,
    pub note: Option<String>,
}

impl Base {
    pub fn new(commit: String, tree: Tree) -> Self {
        Self {
            commit,
            tree,
            is_implied: false,
            target: None,
        }
    }

    /// Reads the branch `name` at the commit `tip`, and records it as the merge target. Does
    /// nothing if `tip` is the base commit.
    pub fn with_merge_target(mut self, repo_root: &Path, name: &str, tip: &str) -> Self {
        if tip != self.commit {
            let target = TargetBranch::read(repo_root, &self, name, tip)
                .map_err(|error| format!("`{name}` could not be read: {error:#}"));
            self.target = Some(target);
        }
        self
    }
}

impl Baseline {
    /// Wraps a base that needs no note.
    pub fn from_base(base: Base) -> Self {
        Self {
            base: Some(base),
            note: None,
        }
    }

    /// Creates a baseline without a base. `why` is a clause that is inserted into the note.
    pub fn missing(why: &str) -> Self {
        let note = format!(
            "There is no base, so the guard against destroys did not run: {why}. `--base REF` \
             names one."
        );
        Self {
            base: None,
            note: Some(note),
        }
    }

    /// Reads the merge base with `reference`, or with the default branch if `reference` is `None`.
    pub fn find(workspace: &Workspace, reference: Option<&str>) -> Result<Self> {
        let Some(reference) = reference else {
            return Ok(Self::implied(workspace));
        };

        let repo_root = &workspace.top;
        if !git::has_git_entry(repo_root) {
            bail!(
                "--base needs a git repository, and {} is not in one. Leave the flag out.",
                repo_root.display()
            );
        }

        let tip = git::resolve_commit(repo_root, reference).with_context(|| {
            format!("The base `{reference}` is not a commit here. Check its name, or fetch it")
        })?;
        let Some(with_head) = git::merge_base_with_head(repo_root, &tip) else {
            bail!(
                "`{reference}` shares no history with the checkout. If the clone is shallow, \
                 run `git fetch --unshallow`."
            );
        };
        // During a merge, the working tree already has the changes of `MERGE_HEAD`, so prefer the
        // merge base that accounts for them.
        let commit = git::merge_base_during_merge(repo_root, &tip).unwrap_or(with_head);

        let tree = git::read_tree_sharing_checkout(repo_root, &commit, &workspace.tree)?;
        let base = Base::new(commit, tree).with_merge_target(repo_root, reference, &tip);
        Ok(Self::from_base(base))
    }

    /// Reads the merge base with the default branch, or `HEAD` if there is no such branch. This
    /// never fails, since the user did not ask for a base.
    pub fn implied(workspace: &Workspace) -> Self {
        let repo_root = &workspace.top;
        if !git::has_git_entry(repo_root) {
            return Self::missing("this is not a git repository");
        }
        if let Some(failure) = &workspace.tree.git_failure {
            return Self::missing(failure);
        }
        let Ok(head) = git::resolve_commit(repo_root, "HEAD") else {
            return Self::missing("git shows no commit");
        };

        let default_branch = find_default_branch(repo_root);
        let commit = match &default_branch {
            Ok(branch) => branch.merge_base.clone(),
            Err(_) => head,
        };
        let tree = match git::read_tree_sharing_checkout(repo_root, &commit, &workspace.tree) {
            Ok(tree) => tree,
            Err(error) => return Self::missing(&format!("{error:#}").replace('\n', " ")),
        };

        let has_changes =
            workspace.tree.differences(&tree).next().is_some() || !tree.moved_submodules.is_empty();
        let mut base = Base::new(commit, tree);
        base.is_implied = true;

        match default_branch {
            Ok(branch) if has_changes => Self::changed_on_branch(repo_root, base, &branch),
            Ok(branch) => Self::unchanged_on_branch(repo_root, base, &branch),
            Err(why) if has_changes => Self::uncommitted_only(base, &why),
            // The base would be `HEAD` and nothing is uncommitted, so there is nothing to compare.
            Err(why) => Self::missing(&why),
        }
    }

    /// Creates the baseline for a checkout that differs from its merge base with `branch`.
    fn changed_on_branch(repo_root: &Path, base: Base, branch: &DefaultBranch) -> Self {
        let note = format!("Compared with the default branch, `{}`.", branch.name);
        Self {
            base: Some(base.with_merge_target(repo_root, &branch.name, &branch.tip)),
            note: Some(note),
        }
    }

    /// Creates the baseline for a checkout that is identical to its merge base with `branch`.
    fn unchanged_on_branch(repo_root: &Path, base: Base, branch: &DefaultBranch) -> Self {
        let note = format!(
            "The guard against destroys did not run, since the checkout changes nothing on `{}`. \
             `--base REF` names another base.",
            branch.name
        );

        // Keep the base only if the branch has newer commits. Those may add module calls that a
        // patch must take into account.
        let base = if branch.tip == branch.merge_base {
            None
        } else {
            Some(base.with_merge_target(repo_root, &branch.name, &branch.tip))
        };
        Self {
            base,
            note: Some(note),
        }
    }

    /// Uses `HEAD` as the base, so that only uncommitted changes are compared. `why` explains why
    /// no default branch is available.
    fn uncommitted_only(head: Base, why: &str) -> Self {
        let note = format!(
            "The guard against destroys did not run on what is committed, and its base is HEAD: \
             {why}. `--base REF` names another."
        );
        Self {
            base: Some(head),
            note: Some(note),
        }
    }
}
