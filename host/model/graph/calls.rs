//! Resolves each `module` block to the directory that it calls.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::computed_source::{SourceTexts, compute_source};
use super::{UnfollowedCalls, callees_of_text};
use crate::model::source_text::{self, ModuleUrl, REPOSITORY_PATH};
use crate::model::{Caller, Directory, Model, Range, TopLevelBlock, Version};
use crate::syntax::Expr;
use crate::workspace::{InstalledModule, Obstacle, path};

/// How often the calls are resolved again, at most, for the sake of computed sources.
const MAX_ROUNDS: usize = 8;

/// Where a `module` block leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallTarget {
    /// The path of a directory whose code was read.
    Local(String),
    /// Why the code of the module was not read.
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

/// What the `module` blocks of one directory lead to.
#[derive(Default)]
struct OutgoingCalls {
    targets: BTreeMap<String, CallTarget>,
    /// The directories of this repository that they fetch by URL.
    fetched_by_url: Vec<String>,
    unfollowed: UnfollowedCalls,
    has_computed_source: bool,
}

/// Gives each directory its calls and its callers.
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

/// Derives the callers of each directory from the calls of all.
fn update_callers(directories: &mut BTreeMap<String, Directory>) {
    let mut edges = Vec::new();
    for directory in directories.values_mut() {
        directory.callers.clear();

        for call in directory.module.declared("module") {
            let name = call.block.label(0);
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
        let name = call.block.label(0).to_owned();
        outgoing.targets.insert(name, target);
    }
    outgoing
}

/// Returns where a call leads, and notes in `outgoing` where else it may lead.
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

        // An absolute path is not followed, though it may lead into this repository.
        let is_unfollowed_path = source.starts_with('/') && target.local_path().is_none();
        if !is_expected || is_unfollowed_path {
            let start = caller.laid_over.as_deref().unwrap_or(caller.path());
            let callees = callees_of_text(model, start, source);
            let file = model.visible(call.place()).path;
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

/// Returns where the known text of a source leads.
fn resolve_source(
    model: &Model,
    caller: &Directory,
    source: &str,
    version: Option<&Expr>,
) -> CallTarget {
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

    // A link to a folder that could not be followed is in the tree as a file without a text.
    if let Some(link) = model.tree.get(&path)
        && let Err(cause) = link.text()
    {
        return CallTarget::Unseen(cause.introduced_by(&format!("{path} was not read, since")));
    }
    CallTarget::Unseen(Obstacle::new(
        format!("{path} holds no Terraform code"),
        "if it is a submodule, check it out",
    ))
}

fn resolve_relative_path(model: &Model, caller: &Directory, source: &str) -> Option<String> {
    // Terragrunt runs a unit's files in a copy of its source, to which it adds the unit's folders.
    // So the path may start at either.
    if let Some(unit_source) = &caller.laid_over
        && let Some(path) = model.tree.resolve(unit_source, source)
        && model.directories.contains_key(&path)
    {
        return Some(path);
    }
    model.tree.resolve(caller.path(), source)
}

/// Finds the nearest copy that `init` has made of a remote module, in a release that fits the call.
fn find_installed_copy<'m>(
    model: &'m Model,
    caller: &Directory,
    source: &str,
    version: Option<&Expr>,
) -> Option<&'m InstalledModule> {
    let allowed = match version {
        Some(constraint) => Range::constraint(constraint.as_str()?)?,
        None => Range::default(),
    };
    let url = ModuleUrl::parse(source);

    let mut copies = Vec::new();
    for copy in &model.tree.installed {
        let release = copy.version.as_deref().and_then(Version::parse);
        if is_copy_of(copy, &url)
            && source_text::query(&copy.source) == source_text::query(source)
            && release.is_none_or(|release| allowed.contains(release))
            && model.directories.contains_key(&copy.dir)
        {
            copies.push(copy);
        }
    }

    let copies = copies.into_iter();
    copies.min_by_key(|copy| count_steps_up(caller.path(), &copy.dir))
}

fn is_copy_of(copy: &InstalledModule, url: &ModuleUrl) -> bool {
    let copied = ModuleUrl::parse(&copy.source);
    if copied.folder != url.folder {
        return false;
    }
    if copied.repository == url.repository {
        return true;
    }

    // The manifest spells out the host of a registry, which a call may leave out.
    match copied.repository.split_once('/') {
        Some((_host, without_host)) => without_host == url.repository,
        None => false,
    }
}

fn count_steps_up(from: &str, to: &str) -> usize {
    path::between(from, to).matches("../").count()
}

/// Records the calls that may be in files which do not parse. Returns the other directories that
/// those files certainly name.
fn find_calls_in_unparsed_code(model: &Model, unfollowed: &mut UnfollowedCalls) -> Vec<String> {
    let mut named = Vec::new();
    for directory in model.directories.values() {
        let folder = directory.path();

        for source in directory.module.code() {
            let Some(cause) = source.first_error() else {
                continue;
            };
            let callees =
                unfollowed.add_unparsed_file(model, &source.file, &source.path, folder, &cause);
            named.extend(callees.into_iter().filter(|callee| callee != folder));
        }
    }
    named
}
