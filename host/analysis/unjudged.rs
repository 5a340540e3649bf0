//! `terraform/unjudged-change`: a change where the guard cannot look.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Analysis, redeployed};
use crate::model::{Directory, DirectoryKind, Model, Source};
use crate::rules::wit::results::{Finding, Fix, Severity};
use crate::rules::wit::syntax::Location;
use crate::rules::{Run, UNJUDGED_CHANGE};
use crate::syntax::Span;
use crate::workspace::path;

const SYNTAX_ERROR: &str = "terraform/syntax-error";
pub(super) const MEND_IT: &str = "Until that is done, read the plan yourself.";

impl Analysis {
    pub(super) fn unjudged(&self, run: &Run, path: &str) -> Vec<Finding> {
        let Some(base) = run.view.base.as_deref() else {
            return Vec::new();
        };
        let model = &*run.view.model;
        let mut findings = unread_objects(run, base, path);
        findings.extend(redeployed::check(model, base, path));
        let is_deployed = |it: &&Directory| {
            !it.is_installed()
                && ![DirectoryKind::Example, DirectoryKind::Fragment].contains(&it.kind)
        };
        let Some(directory) = model
            .get(path)
            .filter(is_deployed)
            .filter(|it| model.differs(it, base))
        else {
            return findings;
        };

        let before = model.counterpart(directory, base);
        findings.extend(
            before.and_then(|before| renamed_under_hidden_caller(model, directory, before)),
        );
        if let Some((source, cause)) = directory.module.fault() {
            if !self.has_new_syntax_error(run, directory, before) {
                findings.push(finding(
                    path,
                    &source.path,
                    &format!("{} was not read: {cause}", source.path),
                    MEND_IT,
                ));
            }
        } else if directory.kind != DirectoryKind::Child && !model.sees_whole(directory) {
            let cause = "it has too many call paths to follow; split it";
            findings.extend(
                directory
                    .module
                    .code()
                    .next()
                    .map(|source| finding(path, &source.path, cause, MEND_IT)),
            );
        } else if let Some(before) = before {
            let mut unread = before
                .module
                .code()
                .filter_map(|source| Some((source, source.fault()?)));
            if let Some((source, fault)) =
                unread.find(|(source, _)| !is_all_kept(source, model, directory, base))
            {
                let cause = format!(
                    "the base's {} may declare something that is gone now, and was not read: {fault}",
                    source.path
                );
                let in_two_steps =
                    "Do that in a change of its own, or read the plan yourself and silence this.";
                let step = if source.file.text().is_ok() {
                    in_two_steps
                } else {
                    MEND_IT
                };
                let same_name = directory
                    .module
                    .code()
                    .find(|it| path::name(&it.path) == path::name(&source.path));
                let place = same_name.or_else(|| directory.module.code().next());
                findings.extend(place.map(|place| finding(path, &place.path, &cause, step)));
            }
        }
        findings
    }

    /// That error already fails the change, and says more.
    fn has_new_syntax_error(
        &self,
        run: &Run,
        directory: &Directory,
        before: Option<&Directory>,
    ) -> bool {
        let was_read = before.is_none_or(|before| before.module.fault().is_none());
        let is_reported = |it: &Finding| {
            it.rule == SYNTAX_ERROR
                && it.severity == Severity::Error
                && !self.options.excludes(&it.location.path)
        };
        was_read
            && self.options.selects(SYNTAX_ERROR)
            && run
                .results(directory.path())
                .findings
                .iter()
                .any(|(_, finding)| is_reported(finding))
    }
}

/// A child module is judged through its roots. So a rename that only they carry is unjudged for any other caller.
fn renamed_under_hidden_caller(
    model: &Model,
    module: &Directory,
    before: &Directory,
) -> Option<Finding> {
    if module.kind != DirectoryKind::Child
        || module.module.fault().is_some()
        || before.module.fault().is_some()
    {
        return None;
    }
    let (caller, why) = model
        .above(module)
        .into_iter()
        .find_map(|above| above.hidden_callers.first())?;
    let only_in = |one: &Directory, other: &Directory| -> Vec<String> {
        let blocks = one
            .module
            .declared("resource")
            .chain(one.module.declared("module"));
        blocks
            .map(|item| item.address())
            .filter(|address| other.module.get(address).is_none())
            .collect()
    };
    let blocks = module.module.refactoring();
    let is_carried = |address: &String| {
        blocks
            .moves
            .iter()
            .chain(&blocks.stubs)
            .any(|moved| moved.from.keyless() == *address)
    };
    let gone = only_in(before, module)
        .into_iter()
        .find(|address| !is_carried(address))?;
    let added = module.module.get(only_in(module, before).first()?)?;
    let cause = format!("`{gone}` is gone and {caller} may use the module, but {why}");
    Some(finding(module.path(), &added.source.path, &cause, MEND_IT))
}

/// Files of a component that checks the whole repository, which it read in the base and cannot read now.
fn unread_objects(run: &Run, base: &Model, folder: &str) -> Vec<Finding> {
    let model = &*run.view.model;
    let reaches = || {
        run.view
            .catalog
            .components
            .iter()
            .filter_map(|it| it.interests.repository.as_ref())
    };
    let results = run.results(folder);
    let mut findings = Vec::new();
    for (path, file) in model.tree.directly_in(folder) {
        let Some(old) = base.tree.get(path).filter(|old| !Arc::ptr_eq(old, file)) else {
            continue;
        };
        if !reaches().any(|reach| reach.is_candidate(path, old)) {
            continue;
        }
        let gap = results
            .gaps
            .iter()
            .find(|(_, gap)| gap.path == path)
            .map(|(_, gap)| gap.reason.as_str());
        let was_checked = || reaches().any(|reach| reach.is_marked(path, old));
        let parses = |text: &str| crate::syntax::yaml::parse(text).is_ok();
        let broke = || old.text().is_ok_and(parses) && !file.text().is_ok_and(parses);
        if let Some(cause) = file
            .text()
            .err()
            .filter(|_| was_checked())
            .or(gap.filter(|_| broke()))
        {
            let step = "Until that is done, check yourself what it would delete.";
            findings.push(finding(
                folder,
                path,
                &format!("{path} was not read: {cause}"),
                step,
            ));
        }
    }
    findings
}

/// Whether all that a base's file seems to declare is still there. So a change that only mends the file passes.
fn is_all_kept(unread: &Source, model: &Model, directory: &Directory, base: &Model) -> bool {
    let Some(text) = unread.file.text().ok().filter(|_| !unread.is_json()) else {
        return false;
    };
    let is_kept = |address: String| {
        let called = address
            .strip_prefix("module.")
            .and_then(|name| model.called(directory, name));
        let mut below = called.into_iter().flat_map(|called| model.closure(called));
        directory.module.get(&address).is_some()
            && below.all(|module| keeps_its_blocks(module, base))
    };
    headers_in(text).all(is_kept)
}

fn keeps_its_blocks(module: &Directory, base: &Model) -> bool {
    let Some(before) = base.get(module.path()) else {
        return module.is_installed();
    };
    let blocks = before
        .module
        .declared("resource")
        .chain(before.module.declared("module"));
    let addresses: BTreeSet<String> = blocks.map(|item| item.address()).collect();
    addresses
        .iter()
        .all(|address| module.module.get(address).is_some())
}

/// The address of each line that opens a `resource` or a `module` block.
fn headers_in(text: &str) -> impl Iterator<Item = String> {
    text.trim_start_matches('\u{feff}')
        .lines()
        .filter_map(|line| {
            let header = line
                .split('{')
                .next()
                .filter(|header| !header.contains('='))?
                .replace('"', " ");
            match header.split_whitespace().collect::<Vec<_>>()[..] {
                ["resource", kind, name] => Some(format!("{kind}.{name}")),
                ["module", name] => Some(format!("module.{name}")),
                _ => None,
            }
        })
}

/// It lies at the start of the file, where a comment can silence it.
pub(super) fn finding(folder: &str, file: &str, cause: &str, step: &str) -> Finding {
    Finding {
        rule: UNJUDGED_CHANGE.to_owned(),
        severity: Severity::Error,
        message: format!(
            "This change touches {}, and what it destroys there is unknown, since {cause}",
            path::display_name(folder)
        ),
        location: Location {
            path: file.to_owned(),
            span: Span::new(0, 1).into(),
        },
        address: None,
        related: Vec::new(),
        fix: Fix::Manual(step.to_owned()),
    }
}
