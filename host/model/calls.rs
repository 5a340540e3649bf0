//! The call graph.

use std::collections::{BTreeSet, HashSet};

use rayon::prelude::*;

use super::{Directory, DirectoryKind, Item, Model, Range, Version};
use crate::syntax::Expr;
use crate::workspace::path;

pub(super) const MOST_PATHS: usize = 5000;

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
        Self { top, steps: Vec::new() }
    }

    pub fn then(&self, name: &'m str, called: &'m Directory) -> Self {
        Self { top: self.top, steps: [&self.steps[..], &[(name, called)]].concat() }
    }

    pub fn names(&self) -> impl Iterator<Item = &'m str> {
        self.steps.iter().map(|(name, _)| *name)
    }

    /// From the top down.
    pub fn directories(&self) -> impl Iterator<Item = &'m Directory> {
        [self.top].into_iter().chain(self.steps.iter().map(|(_, directory)| *directory))
    }

    pub fn end(&self) -> &'m Directory {
        self.steps.last().map_or(self.top, |(_, directory)| directory)
    }
}

/// What one directory's `module` blocks lead to.
#[derive(Default)]
struct Outgoing {
    caller: String,
    calls: Vec<(String, Target)>,
    /// This repository's directories that it fetches by URL.
    fetched: Vec<String>,
    /// Each directory that it may call, the calling file, and why that is unsure.
    hidden: Vec<(String, String, String)>,
}

impl Model {
    pub(super) fn link_calls(&mut self) {
        let outgoing: Vec<_> = self.directories.par_iter().map(|(_, directory)| self.outgoing(directory)).collect();
        let (mut fetched, mut hidden) = (Vec::new(), Vec::new());
        for from in outgoing {
            for (name, target) in &from.calls {
                if let Target::Local(path) = target
                    && let Some(called) = self.directories.get_mut(path)
                {
                    called.callers.push((from.caller.clone(), name.clone()));
                }
            }
            if let Some(caller) = self.directories.get_mut(&from.caller) {
                caller.calls.extend(from.calls);
            }
            fetched.extend(from.fetched);
            hidden.extend(from.hidden);
        }
        for directory in self.directories.values() {
            for (source, fault) in directory.module.code().filter_map(|source| Some((source, source.fault()?))) {
                let suspects = self.suspects_of(&source.file, directory.path()).into_iter();
                let others = suspects.filter(|it| it != directory.path());
                hidden.extend(others.map(|suspect| (suspect, source.path.clone(), fault.clone())));
            }
        }
        for path in fetched {
            self.directories.get_mut(&path).into_iter().for_each(|directory| directory.called_by_url = true);
        }
        for (path, file, why) in hidden {
            if let Some(directory) = self.directories.get_mut(&path) {
                directory.hidden_callers.push((file, why));
            }
        }
    }

    fn outgoing(&self, directory: &Directory) -> Outgoing {
        let mut found = Outgoing { caller: directory.path().to_owned(), ..Outgoing::default() };
        for call in directory.module.declared("module") {
            // An override file has the last word on the source.
            let source = directory.module.declarations(&call.address()).filter_map(|call| call.value("source")).last();
            let target = self.target(directory.path(), source, call.value("version"));
            found.calls.push((call.block.label(0).to_owned(), target));
            match source.map(|source| (source, source.as_str())) {
                Some((_, Some(url))) => found.fetched.extend(self.own_folder(url)),
                Some((computed, None)) => found
                    .hidden
                    .extend(self.named_in(computed).map(|it| (it, call.source.path.clone(), computed_source(call)))),
                None => {}
            }
        }
        found
    }

    fn target(&self, caller: &str, source: Option<&Expr>, version: Option<&Expr>) -> Target {
        let Some(source) = source.and_then(Expr::as_str) else {
            return Target::Unseen("its source is not a plain string".to_owned());
        };
        if !is_local(source) {
            let unseen = || Target::Unseen("it is a remote module; run regraft in its own repository".to_owned());
            return self.installed_copy(caller, source, version).map_or_else(unseen, Target::Local);
        }
        match self.tree.resolve(caller, source) {
            Some(path) if self.directories.contains_key(&path) => Target::Local(path),
            Some(path) if let Some(Err(cause)) = self.tree.get(&path).map(|link| link.text()) => {
                Target::Unseen(format!("{path} was not read, since {cause}"))
            }
            Some(path) => Target::Unseen(format!("{path} holds no Terraform code; if it is a submodule, check it out")),
            None => Target::Unseen("its source lies outside the repository".to_owned()),
        }
    }

    /// The nearest copy that `init` has made of a remote module, if it is of the release that the call asks for.
    fn installed_copy(&self, caller: &str, source: &str, version: Option<&Expr>) -> Option<String> {
        let wanted = version.map_or(Some(Range::default()), |constraint| Range::constraint(constraint.as_str()?))?;
        let query = |url: &str| url.split_once('?').map(|(_, query)| query.to_owned());
        let (repository, folder) = split_url(source);
        let copies = self.tree.installed.iter().filter(|copy| {
            // The manifest spells out the host of a registry.
            let (theirs, their_folder) = split_url(&copy.source);
            let same = theirs == repository || theirs.split_once('/').is_some_and(|(_, rest)| rest == repository);
            let fits = copy.version.as_deref().and_then(Version::parse).is_none_or(|version| wanted.holds(version));
            same && fits
                && their_folder == folder
                && query(&copy.source) == query(source)
                && self.directories.contains_key(&copy.dir)
        });
        copies.min_by_key(|copy| path::between(caller, &copy.dir).matches("../").count()).map(|copy| copy.dir.clone())
    }

    /// The folder that a URL names, if the URL is this repository's.
    pub(super) fn own_folder(&self, url: &str) -> Option<String> {
        let (repository, folder) = split_url(url);
        self.facts.remotes.iter().any(|remote| split_url(remote).0 == repository).then(|| path::clean(folder))
    }

    /// The directories whose name ends a source that cannot be worked out.
    pub(super) fn named_in(&self, source: &Expr) -> impl Iterator<Item = String> + use<'_> {
        let mut names = HashSet::new();
        source.any(&mut |part| {
            names.extend(part.as_str().and_then(|text| text.split('?').next()).map(|text| path::name(text).to_owned()));
            false
        });
        self.directories.keys().filter(move |path| *path != "." && names.contains(path::name(path))).cloned()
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
        names.into_iter().try_fold(path.clone(), |path, name| self.step_down(path, name))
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
        std::iter::successors(Some(CallPath::at(top)), move |path| self.descend(path, [names.next()?]))
    }

    /// A directory, and all that it calls at any depth.
    pub fn closure<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        spread(directory, |it| it.calls.keys().filter_map(|name| self.called(it, name)).collect())
    }

    /// A directory, and all that call it at any depth.
    pub fn above<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        spread(directory, |it| self.callers(it))
    }

    fn callers(&self, directory: &Directory) -> Vec<&Directory> {
        directory.callers.iter().filter_map(|(caller, _)| self.get(caller)).collect()
    }

    /// The roots that reach a directory. A published module stands in for its consumers' roots.
    pub fn tops<'m>(&'m self, directory: &'m Directory) -> Vec<&'m Directory> {
        let is_top = |it: &&Directory| {
            it.kind != DirectoryKind::Child && (it.kind != DirectoryKind::Example || it.path() == directory.path())
        };
        // Where a directory's tops are known, the search jumps to them. Else a long chain is climbed once for each link.
        let upward = |it: &'m Directory| match it.tops.get() {
            Some(known) => known.iter().filter_map(|path| self.get(path)).collect(),
            None => self.callers(it),
        };
        let find = || {
            let tops: BTreeSet<_> = spread(directory, upward).into_iter().filter(is_top).map(Directory::path).collect();
            tops.into_iter().map(str::to_owned).collect()
        };
        directory.tops.get_or_init(find).iter().filter_map(|path| self.get(path)).collect()
    }

    /// Every way down to a directory from one that is not a child, or why they cannot be listed.
    pub fn paths_to<'m>(&'m self, directory: &'m Directory) -> Result<Vec<CallPath<'m>>, String> {
        let mut paths = Vec::new();
        let mut open = vec![CallPath::at(directory)];
        let mut visits = 0;
        while let Some(path) = open.pop() {
            for (caller, name) in &path.top.callers {
                let Some(top) = self.get(caller) else { continue };
                if path.directories().any(|below| below.path() == caller) {
                    return Err(format!("the calls through {caller} form a cycle; break it"));
                }
                open.push(CallPath { top, steps: [&[(name.as_str(), path.top)], &path.steps[..]].concat() });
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
                let called = self
                    .called(path.end(), name)
                    .filter(|called| path.directories().all(|above| above.path() != called.path()));
                paths.extend(called.filter(|_| paths.len() < MOST_PATHS).map(|called| path.then(name, called)));
            }
            next += 1;
        }
        paths
    }
}

fn spread<'m>(start: &'m Directory, neighbours: impl Fn(&'m Directory) -> Vec<&'m Directory>) -> Vec<&'m Directory> {
    let mut found = vec![start];
    let mut seen = HashSet::from([std::ptr::from_ref(start)]);
    let mut next = 0;
    while let Some(directory) = found.get(next).copied() {
        found.extend(neighbours(directory).into_iter().filter(|it| seen.insert(std::ptr::from_ref(*it))));
        next += 1;
    }
    found
}

pub(super) fn is_local(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start)) || [".", ".."].contains(&source)
}

fn computed_source(call: Item) -> String {
    format!("the source of `{}` is not a plain string; write it as one", call.address())
}

/// `host/owner/name` and the folder after `//`, however the URL is spelt.
fn split_url(url: &str) -> (String, &str) {
    let url = url.split('?').next().unwrap_or(url);
    let url = url.rsplit("::").next().unwrap_or(url);
    let url = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (repository, folder) = url.split_once("//").unwrap_or((url, "."));
    let repository = repository.rsplit('@').next().unwrap_or(repository).trim_end_matches('/').trim_end_matches(".git");
    (repository.replace(':', "/").to_lowercase(), folder)
}

#[cfg(test)]
mod tests {
    use super::split_url;

    #[test]
    fn spellings_of_one_repository_agree() {
        for url in [
            "git::https://example.com/Acme/infra.git//mod?ref=v1",
            "git@example.com:acme/infra//mod",
            "example.com/acme/infra//mod",
        ] {
            assert_eq!(split_url(url), ("example.com/acme/infra".to_owned(), "mod"));
        }
    }
}
