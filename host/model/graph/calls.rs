//! Resolves each `module` block to the directory that it calls.
//!
//! [`link_calls`] creates the edges of the call graph while the model is built. A relative `source`
//! resolves to a directory of the repository, and a remote one to the copy that `init` installed,
//! if there is one. Calls that may also have other targets are recorded as unfollowed.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::computed_source::{SourceTexts, compute_source};
use super::{UnfollowedCalls, callees_of_text};
use crate::model::source_text::{self, ModuleUrl, REPOSITORY_PATH};
use crate::model::{Caller, Directory, Model, Range, TopLevelBlock, Version};
use crate::syntax::Expr;
use crate::workspace::{InstalledModule, Obstacle, path};

/// The maximum number of passes used to resolve computed sources.
const MAX_ROUNDS: usize = 8;

/// The target of a `module` block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallTarget {
    /// The path of a directory whose code was read.
    Local(String),
    /// A module whose code is unavailable, with the reason.
    Unseen(Obstacle),
}

impl CallTarget {
    fn local_path(&self) -> Option<&str> {
        match self {
            Self::Local(path) => Some(path),
            Self::Unseen(_) => None,
        }
    }
}

/// The resolved `module` blocks of one directory.
#[derive(Default)]
struct OutgoingCalls {
    targets: BTreeMap<String, CallTarget>,
    /// The directories of this repository that the blocks fetch by URL.
    fetched_by_url: Vec<String>,
    unfollowed: UnfollowedCalls,
    has_computed_source: bool,
}

/// Fills in `calls` and `callers` for every directory.
pub(super) fn link_calls(model: &mut Model, unfollowed: &mut UnfollowedCalls) {
    for outgoing in resolve_until_stable(model) {
        unfollowed.extend(outgoing.unfollowed);
        for path in outgoing.fetched_by_url {
            if let Some(directory) = model.directories.get_mut(&path) {
                directory.is_called_by_url = true;
            }
        }
    }

    for path in find_calls_in_unparsed_code(model, unfollowed) {
        if let Some(directory) = model.directories.get_mut(&path) {
            directory.is_called_by_unparsed_code = true;
        }
    }
}

/// Resolves and stores the calls of all directories, and returns the results of the last round.
///
/// A source may come from a caller's argument, and that caller may only be found through another
/// such source. So this repeats until nothing changes.
fn resolve_until_stable(model: &mut Model) -> Vec<OutgoingCalls> {
    let mut results: Vec<OutgoingCalls> = Vec::new();

    for _ in 0..MAX_ROUNDS {
        results = model
            .directories
            .par_iter()
            .map(|(_, directory)| resolve_calls(model, directory))
            .collect();

        let mut has_changed = false;
        for (directory, outgoing) in model.directories.values_mut().zip(&mut results) {
            has_changed |= directory.calls != outgoing.targets;
            directory.calls = std::mem::take(&mut outgoing.targets);
        }
        update_callers(&mut model.directories);

        // Literal sources do not depend on callers, so without a computed one a single round is
        // enough.
        let has_computed_source = results.iter().any(|outgoing| outgoing.has_computed_source);
        if !has_changed || !has_computed_source {
            break;
        }
    }
    results
}

/// One local call, as an edge of the graph.
struct Edge {
    caller: String,
    name: String,
    called: String,
}

/// Rebuilds every directory's `callers` by inverting the `calls`.
fn update_callers(directories: &mut BTreeMap<String, Directory>) {
    let mut edges = Vec::new();
    for directory in directories.values_mut() {
        directory.callers.clear();

        for call in directory.module.declared("module") {
            let name = call.name();
            if let Some(CallTarget::Local(called)) = directory.calls.get(name) {
                edges.push(Edge {
                    caller: directory.path().to_owned(),
                    name: name.to_owned(),
                    called: called.clone(),
                });
            }
        }
    }

    for edge in edges {
        if let Some(called) = directories.get_mut(&edge.called) {
            called.callers.push(Caller {
                path: edge.caller,
                call: edge.name,
            });
        }
    }
}

fn resolve_calls(model: &Model, caller: &Directory) -> OutgoingCalls {
    let mut outgoing = OutgoingCalls::default();
    for call in caller.module.declared("module") {
        let target = resolve_call(model, caller, call, &mut outgoing);
        let name = call.name().to_owned();
        outgoing.targets.insert(name, target);
    }
    outgoing
}

/// Returns the target of a `module` block, and records its other possible targets in `outgoing`.
fn resolve_call(
    model: &Model,
    caller: &Directory,
    call: TopLevelBlock,
    outgoing: &mut OutgoingCalls,
) -> CallTarget {
    let texts = match caller.module.effective_value(&call.address(), "source") {
        None => SourceTexts::default(),
        Some(source) => match source.as_str() {
            Some(text) if source_text::is_known(text) => SourceTexts::exactly(text),
            // The source is an expression, or a string in which Terragrunt left an unknown part.
            _ => {
                outgoing.has_computed_source = true;
                compute_source(model, caller, source)
            }
        },
    };

    let version = caller.module.effective_value(&call.address(), "version");
    let target = match &texts.expected {
        Some(source) => resolve_source(model, caller, source, version),
        None => CallTarget::Unseen(Obstacle::new(
            "its source cannot be worked out from the files",
            "write it as a plain string",
        )),
    };

    for source in &texts.possible {
        let is_expected = texts.expected.as_ref() == Some(source);
        if is_expected && let Some(folder) = source_text::own_folder(&model.facts, source) {
            outgoing.fetched_by_url.push(folder);
        }

        // Absolute paths are not followed, but may still point into this repository.
        let is_unfollowed_path = source.starts_with('/') && target.local_path().is_none();
        if !is_expected || is_unfollowed_path {
            // Terragrunt copies a unit's own files over its source, so a relative path starts
            // there.
            let start = caller.laid_over.as_deref().unwrap_or(caller.path());
            let callees = callees_of_text(model, start, source);
            let file = model.editable_place(call.place()).path;
            let why = Obstacle::new(
                format!(
                    "the source of `{}` is not one fixed, relative path",
                    call.address()
                ),
                "write it as one",
            );
            let unfollowed = &mut outgoing.unfollowed;
            unfollowed.add_except(&file, &why, callees, target.local_path());
        }
    }
    target
}

/// Resolves a fully known `source` string to its target.
fn resolve_source(
    model: &Model,
    caller: &Directory,
    source: &str,
    version: Option<&Expr>,
) -> CallTarget {
    // In code that Terragrunt generates, `REPOSITORY_PATH` stands for the checkout's absolute path.
    let path = if let Some(relative) = source.strip_prefix(REPOSITORY_PATH) {
        model.tree.resolve(".", relative)
    } else if source_text::is_local(source) {
        resolve_relative_path(model, caller, source)
    } else {
        return match find_installed_copy(model, caller, source, version) {
            Some(copy) => CallTarget::Local(copy.dir.clone()),
            None => CallTarget::Unseen(Obstacle::new(
                "it is a remote module",
                "run regraft in its own repository",
            )),
        };
    };

    let Some(path) = path else {
        return CallTarget::Unseen(Obstacle::without_step(
            "its source lies outside the repository",
        ));
    };
    if model.directories.contains_key(&path) {
        return CallTarget::Local(path);
    }

    // A symlink to a folder that could not be followed appears in the tree as an unreadable file.
    if let Some(link) = model.tree.get(&path)
        && let Err(cause) = link.text()
    {
        // For example: "modules/db was not read, since it links to nothing inside the repository".
        return CallTarget::Unseen(cause.introduced_by(&format!("{path} was not read, since")));
    }
    CallTarget::Unseen(Obstacle::new(
        format!("{path} holds no Terraform code"),
        "if it is a submodule, check it out",
    ))
}

fn resolve_relative_path(model: &Model, caller: &Directory, source: &str) -> Option<String> {
    // Terragrunt copies a unit's files and folders into a copy of its source, so the path may be
    // relative to either directory. Try the source first.
    if let Some(unit_source) = &caller.laid_over
        && let Some(path) = model.tree.resolve(unit_source, source)
        && model.directories.contains_key(&path)
    {
        return Some(path);
    }
    model.tree.resolve(caller.path(), source)
}

/// Finds the nearest copy of a remote module that `init` has installed, among those that satisfy
/// the call's `version` constraint.
fn find_installed_copy<'m>(
    model: &'m Model,
    caller: &Directory,
    source: &str,
    version: Option<&Expr>,
) -> Option<&'m InstalledModule> {
    let allowed_versions = match version {
        Some(constraint) => Range::parse_constraint(constraint.as_str()?)?,
        None => Range::default(),
    };
    let url = ModuleUrl::parse(source);

    let mut copies = Vec::new();
    for copy in &model.tree.installed {
        let release = copy.version.as_deref().and_then(Version::parse);
        // The query holds a git source's revision, as in `?ref=v1`. Only a registry module has a
        // version.
        if is_copy_of(copy, &url)
            && source_text::query(&copy.source) == source_text::query(source)
            && release.is_none_or(|release| allowed_versions.contains(release))
            && model.directories.contains_key(&copy.dir)
        {
            copies.push(copy);
        }
    }

    copies
        .into_iter()
        .min_by_key(|copy| count_steps_up(caller.path(), &copy.dir))
}

fn is_copy_of(copy: &InstalledModule, url: &ModuleUrl) -> bool {
    let copy_url = ModuleUrl::parse(&copy.source);
    if copy_url.folder != url.folder {
        return false;
    }
    if copy_url.repository == url.repository {
        return true;
    }

    // The module manifest includes the registry host, which a call may omit.
    match copy_url.repository.split_once('/') {
        Some((_host, without_host)) => without_host == url.repository,
        None => false,
    }
}

fn count_steps_up(from: &str, to: &str) -> usize {
    path::relative_between(from, to).matches("../").count()
}

/// Records the possible calls in files that do not parse. Returns the other directories that those
/// files definitely name.
fn find_calls_in_unparsed_code(model: &Model, unfollowed: &mut UnfollowedCalls) -> Vec<String> {
    let mut named_directories = Vec::new();
    for directory in model.directories.values() {
        let folder = directory.path();

        for source in directory.module.code() {
            let Some(cause) = source.first_error() else {
                continue;
            };
            let callees =
                unfollowed.add_unparsed_file(model, &source.file, &source.path, folder, &cause);
            named_directories.extend(callees.into_iter().filter(|callee| callee != folder));
        }
    }
    named_directories
}
