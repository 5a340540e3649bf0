//! Finds and reads the base: the revision that a change is compared with.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::default_branch::{DefaultBranch, find_default_branch};
use super::merge::TargetBranch;
use super::{Tree, Workspace, git};

/// The commit where a change began.
#[derive(Clone)]
pub struct Base {
    pub commit: String,
    pub tree: Tree,
    /// Whether regraft chose it, and not the user. The findings that it has too still count then.
    pub is_implied: bool,
    /// The branch that the change goes into, if that has moved on since the base. The error says
    /// why it could not be read.
    pub target: Option<Result<TargetBranch, String>>,
}

/// The base if there is one, and the line that tells the user how it was chosen.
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

    /// Reads the branch `name`, which the change goes into, at the commit `tip`. Does nothing if
    /// the branch is still at the base.
    pub fn merging_into(mut self, top: &Path, name: &str, tip: &str) -> Self {
        if tip != self.commit {
            let target = TargetBranch::read(top, &self, name, tip)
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

    /// Says that there is no base. `why` is a clause.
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

    /// Reads the merge base with `reference`, or without one the merge base with the default
    /// branch.
    pub fn find(workspace: &Workspace, reference: Option<&str>) -> Result<Self> {
        let Some(reference) = reference else {
            return Ok(Self::implied(workspace));
        };

        let top = &workspace.top;
        if !git::has_git_entry(top) {
            bail!(
                "--base needs a git repository, and {} is not in one. Leave the flag out.",
                top.display()
            );
        }

        let tip = git::resolve_commit(top, reference).with_context(|| {
            format!("The base `{reference}` is not a commit here. Check its name, or fetch it")
        })?;
        let Some(with_head) = git::merge_base_with_head(top, &tip) else {
            bail!(
                "`{reference}` shares no history with the checkout. If the clone is shallow, \
                 run `git fetch --unshallow`."
            );
        };
        let commit = git::merge_base_during_merge(top, &tip).unwrap_or(with_head);

        let tree = git::tree_at(top, &commit, &workspace.tree)?;
        let base = Base::new(commit, tree).merging_into(top, reference, &tip);
        Ok(Self::from_base(base))
    }

    /// Reads the merge base with the default branch, or `HEAD` if there is no such branch. This
    /// never fails, since the user did not ask for a base.
    pub fn implied(workspace: &Workspace) -> Self {
        let top = &workspace.top;
        if !git::has_git_entry(top) {
            return Self::missing("this is not a git repository");
        }
        if let Some(failure) = &workspace.tree.git_failure {
            return Self::missing(failure);
        }
        let Ok(head) = git::resolve_commit(top, "HEAD") else {
            return Self::missing("git shows no commit");
        };

        let default_branch = find_default_branch(top);
        let commit = match &default_branch {
            Ok(branch) => branch.merge_base.clone(),
            Err(_) => head,
        };
        let tree = match git::tree_at(top, &commit, &workspace.tree) {
            Ok(tree) => tree,
            Err(error) => return Self::missing(&format!("{error:#}").replace('\n', " ")),
        };

        let has_changes =
            workspace.tree.differences(&tree).next().is_some() || !tree.moved_submodules.is_empty();
        let mut base = Base::new(commit, tree);
        base.is_implied = true;

        match default_branch {
            Ok(branch) if has_changes => Self::changed_on_branch(top, base, &branch),
            Ok(branch) => Self::unchanged_on_branch(top, base, &branch),
            Err(why) if has_changes => Self::uncommitted_only(base, &why),
            Err(why) => Self::missing(&why),
        }
    }

    fn changed_on_branch(top: &Path, base: Base, branch: &DefaultBranch) -> Self {
        let note = format!("Compared with the default branch, `{}`.", branch.name);
        Self {
            base: Some(base.merging_into(top, &branch.name, &branch.tip)),
            note: Some(note),
        }
    }

    fn unchanged_on_branch(top: &Path, base: Base, branch: &DefaultBranch) -> Self {
        let note = format!(
            "The guard against destroys did not run, since the checkout changes nothing on `{}`. \
             `--base REF` names another base.",
            branch.name
        );

        // If the branch has moved on, a patch must still know of the callers that it has gained.
        let base = if branch.tip == branch.merge_base {
            None
        } else {
            Some(base.merging_into(top, &branch.name, &branch.tip))
        };
        Self {
            base,
            note: Some(note),
        }
    }

    /// Takes `HEAD` as the base. `why` says why there is no default branch to compare with.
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
