//! Finds the revision that a change is compared with.

use std::path::Path;

use anyhow::Result;

use super::merge::Target;
use super::{Tree, Workspace, git};

/// What a default branch is called where no remote says.
const USUAL_NAMES: [&str; 4] = ["main", "master", "trunk", "develop"];
const MAIN_LINES: [&str; 2] = ["main", "master"];
/// A fork has the repository that it merges into as `upstream`.
const USUAL_REMOTES: [&str; 2] = ["origin", "upstream"];

/// The commit where a change began.
#[derive(Clone)]
pub struct Base {
    pub commit: String,
    pub tree: Tree,
    /// Nobody named it, so the findings that it has too still count.
    pub is_implied: bool,
    /// The branch that the change goes into, if that has moved on. The error says why it could not be read.
    pub target: Option<Result<Target, String>>,
}

/// A base or none, and the line that tells the user so.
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

    /// Reads the branch `name` at the commit `tip`, unless it is still at the base.
    pub fn merging_into(mut self, top: &Path, name: &str, tip: &str) -> Self {
        if tip != self.commit {
            let target = Target::read(top, &self, name, tip);
            self.target =
                Some(target.map_err(|error| format!("`{name}` could not be read: {error:#}")));
        }
        self
    }
}

impl Baseline {
    pub fn of(base: Base) -> Self {
        Self {
            base: Some(base),
            note: None,
        }
    }

    /// `why` is a clause.
    pub fn missing(why: &str) -> Self {
        let note = format!(
            "There is no base, so the guard against destroys did not run: {why}. `--base REF` names one."
        );
        Self {
            base: None,
            note: Some(note),
        }
    }

    /// The merge base with `reference`, or without one the merge base with the default branch.
    pub fn find(workspace: &Workspace, reference: Option<&str>) -> Result<Self> {
        let Some(reference) = reference else {
            return Ok(Self::implied(workspace));
        };
        let top = &workspace.top;
        // This has the errors that tell what is wrong with a name.
        let parted = git::merge_base(top, reference)?;
        let tip = commit_of(top, reference).unwrap_or_else(|| parted.clone());
        let commit = parting_from(top, &tip).unwrap_or(parted);
        let tree = git::tree_at(top, &commit, &workspace.tree)?;
        Ok(Self::of(
            Base::new(commit, tree).merging_into(top, reference, &tip),
        ))
    }

    /// Never fails, since nobody asked for it.
    pub fn implied(workspace: &Workspace) -> Self {
        let top = &workspace.top;
        if !top.join(".git").exists() {
            return Self::missing("this is not a git repository");
        }
        if let Some(failure) = &workspace.tree.git_failure {
            return Self::missing(failure);
        }
        let Some(head) = commit_of(top, "HEAD") else {
            return Self::missing("git shows no commit");
        };
        let found = default_branch(top);
        let commit = found.as_ref().map_or(&head, |branch| &branch.parted);
        let tree = match git::tree_at(top, commit, &workspace.tree) {
            Ok(tree) => tree,
            Err(error) => return Self::missing(&format!("{error:#}").replace('\n', " ")),
        };

        let has_changes =
            workspace.tree.differences(&tree).next().is_some() || !tree.moved_submodules.is_empty();
        let base = Base {
            is_implied: true,
            ..Base::new(commit.clone(), tree)
        };
        match (found, has_changes) {
            (Ok(branch), true) => Self {
                note: Some(format!(
                    "Compared with the default branch, `{}`.",
                    branch.name
                )),
                base: Some(base.merging_into(top, &branch.name, &branch.tip)),
            },
            (Ok(branch), false) => Self {
                // A patch must still know of the callers that the branch has gained since.
                base: (branch.tip != branch.parted)
                    .then(|| base.merging_into(top, &branch.name, &branch.tip)),
                note: Some(format!(
                    "The guard against destroys did not run, since the checkout changes nothing on `{}`. \
                     `--base REF` names another base.",
                    branch.name
                )),
            },
            (Err(why), true) => Self {
                note: Some(format!(
                    "The guard against destroys did not run on what is committed, and its base is HEAD: {why}. \
                     `--base REF` names another."
                )),
                base: Some(base),
            },
            (Err(why), false) => Self::missing(&why),
        }
    }
}

struct Branch {
    name: String,
    tip: String,
    /// Its merge base with the checkout.
    parted: String,
}

/// The copy of the default branch that shares the most with the checkout. The error is a clause.
fn default_branch(top: &Path) -> Result<Branch, String> {
    let remotes = ask(top, &["remote"]).unwrap_or_default();
    let mut remotes: Vec<&str> = remotes.lines().collect();
    if remotes.iter().any(|remote| USUAL_REMOTES.contains(remote)) {
        remotes = USUAL_REMOTES.into();
    }
    let declared = remotes.iter().filter_map(|remote| {
        let prefix = format!("refs/remotes/{remote}/");
        Some(
            ask(top, &["symbolic-ref", "--quiet", &format!("{prefix}HEAD")])?
                .strip_prefix(&prefix)?
                .to_owned(),
        )
    });
    let configured = ask(top, &["config", "init.defaultBranch"]);
    // After one main line took the other's place, the old branch and a remote's HEAD often stay behind.
    let current =
        ask(top, &["branch", "--show-current"]).filter(|name| MAIN_LINES.contains(&name.as_str()));
    let mut names: Vec<String> = declared
        .chain(USUAL_NAMES.map(str::to_owned))
        .chain(configured)
        .collect();
    if let Some(current) = current {
        let is_main_line = |name: &&mut String| MAIN_LINES.contains(&name.as_str());
        let others = names.clone();
        names
            .iter_mut()
            .filter(is_main_line)
            .for_each(|name| name.clone_from(&current));
        names.extend(others);
    }
    // A local branch counts only if no remote has one: it may be stale, and what it has not pushed is part of the change.
    let on_remotes = names.iter().map(|name| {
        remotes
            .iter()
            .filter_map(|remote| with_tip(top, "remotes", format!("{remote}/{name}")))
            .collect::<Vec<_>>()
    });
    let local = names
        .iter()
        .map(|name| Vec::from_iter(with_tip(top, "heads", name.clone())));
    let copies = on_remotes.chain(local).find(|copies| !copies.is_empty());
    let copies = copies.ok_or("git shows no default branch")?;

    let mut best: Option<Branch> = None;
    for (name, tip) in &copies {
        let Some(parted) = parting_from(top, tip) else {
            continue;
        };
        let is_newer = |best: &Branch| match best.parted == parted {
            true => is_ancestor(top, &best.tip, tip) && best.tip != *tip,
            false => is_ancestor(top, &best.parted, &parted),
        };
        if best.as_ref().is_none_or(is_newer) {
            best = Some(Branch {
                name: name.clone(),
                tip: tip.clone(),
                parted,
            });
        }
    }
    best.ok_or_else(|| {
        format!(
            "`{}` shares no history with the checkout, which `git fetch --unshallow` may mend",
            copies[0].0
        )
    })
}

fn with_tip(top: &Path, namespace: &str, branch: String) -> Option<(String, String)> {
    let tip = commit_of(top, &format!("refs/{namespace}/{branch}"))?;
    Some((branch, tip))
}

/// During a merge, the files already hold what is being merged in.
fn parting_from(top: &Path, tip: &str) -> Option<String> {
    ask(top, &["merge-base", tip, "HEAD", "MERGE_HEAD"])
        .or_else(|| ask(top, &["merge-base", tip, "HEAD"]))
}

fn is_ancestor(top: &Path, older: &str, newer: &str) -> bool {
    ask(top, &["merge-base", "--is-ancestor", older, newer]).is_some()
}

fn commit_of(top: &Path, name: &str) -> Option<String> {
    ask(
        top,
        &[
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ],
    )
}

/// What git prints, unless it answers by failing.
fn ask(top: &Path, arguments: &[&str]) -> Option<String> {
    git::run(top, arguments)
        .ok()
        .map(|output| String::from_utf8_lossy(&output).trim().to_owned())
}
