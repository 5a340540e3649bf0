//! The call graph.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rayon::prelude::*;

use super::computed::Computed;
use super::sources::{is_known, is_local, split_url};
use super::suspects::Doubts;
use super::terragrunt::TOP;
use super::{Directory, DirectoryKind, Model, Range, Version};
use crate::syntax::Expr;
use crate::workspace::path;

pub(super) const MOST_PATHS: usize = 5000;
const MOST_ROUNDS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Local(String),
    /// Why its code was not read.
    Unseen(String),
}

/// One way from a top directory down to a module.
#[derive(Clone)]
pub struct CallPath<'m> {
    pub top: &'m Directory,
    /// Each call's name, and the directory that it leads to.
    pub steps: Vec<(&'m str, &'m Directory)>,
}

impl<'m> CallPath<'m> {
    pub fn at(top: &'m Directory) -> Self {
        Self {
            top,
            steps: Vec::new(),
        }
    }

    pub fn then(&self, name: &'m str, called: &'m Directory) -> Self {
        Self {
            top: self.top,
            steps: [&self.steps[..], &[(name, called)]].concat(),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &'m str> {
        self.steps.iter().map(|(name, _)| *name)
    }

    /// `module.a.module.b.`, which goes before an address at the path's end.
    pub fn prefix(&self) -> String {
        self.names().map(|name| format!("module.{name}.")).collect()
    }

    /// From the top down.
    pub fn directories(&self) -> impl Iterator<Item = &'m Directory> {
        [self.top]
            .into_iter()
            .chain(self.steps.iter().map(|(_, directory)| *directory))
    }

    pub fn end(&self) -> &'m Directory {
        self.steps
            .last()
            .map_or(self.top, |(_, directory)| directory)
    }
}

/// What one directory's `module` blocks lead to.
#[derive(Default)]
struct Outgoing {
    calls: BTreeMap<String, Target>,
    /// This repository's directories that it fetches by URL.
    fetched: Vec<String>,
    doubts: Doubts,
    has_computed_source: bool,
}

impl Model {
    pub(super) fn link_calls(&mut self, doubts: &mut Doubts) {
        let mut outgoing: Vec<Outgoing> = Vec::new();
        // A source may come from a caller's argument, and that call's source from the next caller's.
        for _ in 0..MOST_ROUNDS {
            outgoing = self
                .directories
                .par_iter()
                .map(|(_, directory)| self.outgoing(directory))
                .collect();
            let has_changed = self
                .directories
                .values()
                .zip(&outgoing)
                .any(|(directory, from)| directory.calls != from.calls);
            self.set_calls(&mut outgoing);
            if !has_changed || !outgoing.iter().any(|from| from.has_computed_source) {
                break;
            }
        }
        for from in outgoing {
            doubts.extend(from.doubts);
            for path in from.fetched {
                self.directories
                    .get_mut(&path)
                    .into_iter()
                    .for_each(|directory| directory.called_by_url = true);
            }
        }

        let mut named = Vec::new();
        for directory in self.directories.values() {
            for (source, fault) in directory
                .module
                .code()
                .filter_map(|source| Some((source, source.fault()?)))
            {
                let suspects = self.suspect_calls_in(
                    &source.file,
                    &source.path,
                    directory.path(),
                    &fault,
                    doubts,
                );
                named.extend(
                    suspects
                        .into_iter()
                        .filter(|suspect| suspect != directory.path()),
                );
            }
        }
        for path in named {
            self.directories
                .get_mut(&path)
                .into_iter()
                .for_each(|directory| directory.called_by_faulty_code = true);
        }
    }

    /// Takes the calls out of `outgoing`, which has one entry for each directory.
    fn set_calls(&mut self, outgoing: &mut [Outgoing]) {
        let mut links = Vec::new();
        for (directory, from) in self.directories.values_mut().zip(outgoing) {
            directory.callers.clear();
            directory.calls = std::mem::take(&mut from.calls);
            for name in directory
                .module
                .declared("module")
                .map(|call| call.block.label(0))
            {
                if let Some(Target::Local(called)) = directory.calls.get(name) {
                    links.push((
                        called.clone(),
                        (directory.path().to_owned(), name.to_owned()),
                    ));
                }
            }
        }
        for (called, caller) in links {
            if let Some(called) = self.directories.get_mut(&called) {
                called.callers.push(caller);
            }
        }
    }

    fn outgoing(&self, directory: &Directory) -> Outgoing {
        let mut found = Outgoing::default();
        for call in directory.module.declared("module") {
            // An override file has the last word on the source.
            let source = directory
                .module
                .declarations(&call.address())
                .filter_map(|call| call.value("source"))
                .last();
            let Computed { expected, possible } =
                match source.map(|source| (source, source.as_str())) {
                    Some((_, Some(text))) if is_known(text) => Computed::exactly(text),
                    Some((computed, _)) => {
                        found.has_computed_source = true;
                        self.compute_source(directory, computed)
                    }
                    None => Computed::default(),
                };
            let target = match &expected {
                Some(source) => self.target(directory, source, call.value("version")),
                None => Target::Unseen(
                    "its source cannot be worked out from the files; write it as a plain string"
                        .to_owned(),
                ),
            };
            for source in &possible {
                let is_expected = expected.as_ref() == Some(source);
                found
                    .fetched
                    .extend(self.facts.own_folder(source).filter(|_| is_expected));
                // An absolute path is not followed, though it may lead here.
                if !is_expected || (source.starts_with('/') && matches!(target, Target::Unseen(_)))
                {
                    let reach = self.reach_of(
                        directory.laid_over.as_deref().unwrap_or(directory.path()),
                        source,
                    );
                    let followed = if let Target::Local(path) = &target {
                        Some(path.as_str())
                    } else {
                        None
                    };
                    let why = format!(
                        "the source of `{}` is not one fixed, relative path; write it as one",
                        call.address()
                    );
                    found.doubts.add_except(
                        &self.visible(call.place()).path,
                        &why,
                        reach,
                        followed,
                    );
                }
            }
            found.calls.insert(call.block.label(0).to_owned(), target);
        }
        found
    }

    fn target(&self, caller: &Directory, source: &str, version: Option<&Expr>) -> Target {
        let place = if let Some(from_top) = source.strip_prefix(TOP) {
            self.tree.resolve(".", from_top)
        } else if is_local(source) {
            // Terragrunt runs a unit's files in a copy of its source, to which it adds the unit's folders.
            let in_source = caller
                .laid_over
                .as_ref()
                .and_then(|root| self.tree.resolve(root, source));
            in_source
                .filter(|path| self.directories.contains_key(path))
                .or_else(|| self.tree.resolve(caller.path(), source))
        } else {
            let unseen = || {
                Target::Unseen(
                    "it is a remote module; run regraft in its own repository".to_owned(),
                )
            };
            return self
                .installed_copy(caller.path(), source, version)
                .map_or_else(unseen, Target::Local);
        };
        match place {
            Some(path) if self.directories.contains_key(&path) => Target::Local(path),
            Some(path) if let Some(Err(cause)) = self.tree.get(&path).map(|link| link.text()) => {
                Target::Unseen(format!("{path} was not read, since {cause}"))
            }
            Some(path) => Target::Unseen(format!(
                "{path} holds no Terraform code; if it is a submodule, check it out"
            )),
            None => Target::Unseen("its source lies outside the repository".to_owned()),
        }
    }

    /// The nearest copy that `init` has made of a remote module, if it is of the release that the call asks for.
    fn installed_copy(&self, caller: &str, source: &str, version: Option<&Expr>) -> Option<String> {
        let wanted = version.map_or(Some(Range::default()), |constraint| {
            Range::constraint(constraint.as_str()?)
        })?;
        let query = |url: &str| url.split_once('?').map(|(_, query)| query.to_owned());
        let (repository, folder) = split_url(source);
        let copies = self.tree.installed.iter().filter(|copy| {
            // The manifest spells out the host of a registry.
            let (theirs, their_folder) = split_url(&copy.source);
            let same = theirs == repository
                || theirs
                    .split_once('/')
                    .is_some_and(|(_, rest)| rest == repository);
            let fits = copy
                .version
                .as_deref()
                .and_then(Version::parse)
                .is_none_or(|version| wanted.holds(version));
            same && fits
                && their_folder == folder
                && query(&copy.source) == query(source)
                && self.directories.contains_key(&copy.dir)
        });
        copies
            .min_by_key(|copy| path::between(caller, &copy.dir).matches("../").count())
            .map(|copy| copy.dir.clone())
    }

    pub fn called(&self, caller: &Directory, name: &str) -> Option<&Directory> {
        match caller.calls.get(name)? {
            Target::Local(path) => self.get(path),
            Target::Unseen(_) => None,
        }
    }

    /// Extends a path by these calls. Nothing if one of them is not local.
    pub fn descend<'m, 'n>(
        &'m self,
        path: &CallPath<'m>,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Option<CallPath<'m>> {
        names
            .into_iter()
            .try_fold(path.clone(), |path, name| self.step_down(path, name))
    }

    /// The same for one call, without copying the path.
    pub fn step_down<'m>(&'m self, mut path: CallPath<'m>, name: &str) -> Option<CallPath<'m>> {
        let (name, _) = path.end().calls.get_key_value(name)?;
        path.steps.push((name, self.called(path.end(), name)?));
        Some(path)
    }

    /// The path to each directory that these calls pass through, from the empty one until a call is not local.
    pub fn along<'m, 'n>(
        &'m self,
        top: &'m Directory,
        mut names: impl Iterator<Item = &'n str>,
    ) -> impl Iterator<Item = CallPath<'m>> {
        std::iter::successors(Some(CallPath::at(top)), move |path| {
            self.descend(path, [names.next()?])
        })
    }

    /// A directory, and all that it calls at any depth.
    pub fn closure<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        spread(directory, |it| {
            it.calls
                .keys()
                .filter_map(|name| self.called(it, name))
                .collect()
        })
    }

    /// A directory, and all that call it at any depth.
    pub fn above<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        spread(directory, |it| self.callers(it))
    }

    fn callers(&self, directory: &Directory) -> Vec<&Directory> {
        directory
            .callers
            .iter()
            .filter_map(|(caller, _)| self.get(caller))
            .collect()
    }

    /// The roots that reach a directory. A published module stands in for its consumers' roots.
    pub fn entry_points<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        let is_top = |it: &&Directory| {
            it.kind != DirectoryKind::Child
                && (it.kind != DirectoryKind::Example || it.path() == directory.path())
        };
        // Where a directory's entry points are known, the search jumps to them. Else a long chain is climbed once for each link.
        let upward = |it: &'m Directory| match it.entry_points.get() {
            Some(known) => known.iter().filter_map(|path| self.get(path)).collect(),
            None => self.callers(it),
        };
        let find = || {
            let entry_points: BTreeSet<_> = spread(directory, upward)
                .into_iter()
                .filter(is_top)
                .map(Directory::path)
                .collect();
            entry_points.into_iter().map(str::to_owned).collect()
        };
        directory
            .entry_points
            .get_or_init(find)
            .iter()
            .filter_map(|path| self.get(path))
            .collect()
    }

    /// Every way down to a directory from one that is not a child, or why they cannot be listed.
    pub fn paths_to<'m>(&'m self, directory: &'m Directory) -> Result<Vec<CallPath<'m>>, String> {
        let mut paths = Vec::new();
        let mut open = vec![CallPath::at(directory)];
        let mut visits = 0;
        while let Some(path) = open.pop() {
            for (caller, name) in &path.top.callers {
                let Some(top) = self.get(caller) else {
                    continue;
                };
                if path.directories().any(|below| below.path() == caller) {
                    return Err(format!("the calls through {caller} form a cycle; break it"));
                }
                open.push(CallPath {
                    top,
                    steps: [&[(name.as_str(), path.top)], &path.steps[..]].concat(),
                });
            }
            if path.top.kind != DirectoryKind::Child {
                paths.push(path);
            }
            visits += 1;
            if visits > MOST_PATHS {
                return Err(format!(
                    "more than {MOST_PATHS} call paths lead to {}; migrate it by hand",
                    directory.path()
                ));
            }
        }
        paths.sort_by_cached_key(|path| (path.top.path(), path.names().collect::<Vec<_>>()));
        Ok(paths)
    }

    /// Every way down from a directory, starting with the empty one. Cycles, and paths past the limit, are left out.
    pub fn paths_from<'m>(&'m self, directory: &'m Directory) -> Vec<CallPath<'m>> {
        let mut paths = vec![CallPath::at(directory)];
        let mut next = 0;
        while let Some(path) = paths.get(next).cloned() {
            for name in path.end().calls.keys() {
                let called = self.called(path.end(), name).filter(|called| {
                    path.directories()
                        .all(|above| above.path() != called.path())
                });
                paths.extend(
                    called
                        .filter(|_| paths.len() < MOST_PATHS)
                        .map(|called| path.then(name, called)),
                );
            }
            next += 1;
        }
        paths
    }
}

fn spread<'m>(
    start: &'m Directory,
    neighbours: impl Fn(&'m Directory) -> Vec<&'m Directory>,
) -> Vec<&'m Directory> {
    let mut found = vec![start];
    let mut seen = HashSet::from([std::ptr::from_ref(start)]);
    let mut next = 0;
    while let Some(directory) = found.get(next).copied() {
        found.extend(
            neighbours(directory)
                .into_iter()
                .filter(|it| seen.insert(std::ptr::from_ref(*it))),
        );
        next += 1;
    }
    found
}
