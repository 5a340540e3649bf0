//! `terraform/unjudged-change` where a change gives a state other code, though no directory loses a block.

use std::collections::BTreeSet;

use super::unjudged::{MEND_IT, finding};
use crate::model::{Directory, Engine, Model, Source, Target};
use crate::rules::wit::results::Finding;
use crate::workspace::path;

const CARRY_IT: &str =
    "Write the `moved` or `removed` block, or read the plan yourself and silence this.";

pub fn check(model: &Model, base: &Model, folder: &str) -> Vec<Finding> {
    let mut findings = Vec::from_iter(of_unit(model, base, folder));
    for (file, name) in model.lost_components(base, folder) {
        let step = "Give it a `removed` block, or read the plan yourself and silence this.";
        findings.push(finding(
            folder,
            file,
            &format!("the stack's component `{name}` is gone"),
            step,
        ));
    }
    if let Some((directory, before)) = model.get(folder).zip(base.get(folder)) {
        findings.extend(of_twin_files(model, directory, before));
        findings.extend(of_moved_submodule(base, directory));
    }
    findings
}

/// A Terragrunt unit keeps its state when its source changes.
fn of_unit(model: &Model, base: &Model, folder: &str) -> Option<Finding> {
    let (unit, before) = (model.unit(folder)?, base.unit(folder)?);
    if let Some((file, why)) = model.gap_of(unit).filter(|_| base.gap_of(before).is_none()) {
        return Some(finding(
            folder,
            file,
            &format!("{file} was not worked out: {why}"),
            MEND_IT,
        ));
    }

    let (old, new) = (
        base.get(before.roots().next()?)?,
        model.get(unit.roots().next()?)?,
    );
    let is_same_code = model
        .counterpart(new, base)
        .is_some_and(|earlier| earlier.path() == old.path());
    if is_same_code || unit.has_unsure_source() {
        return None;
    }
    let kept = addresses_below(model, new);
    let paths = model.paths_from(new);
    let is_carried = |address: &str| {
        paths.iter().any(|path| {
            address
                .strip_prefix(&path.prefix())
                .is_some_and(|inside| carries(path.end(), inside))
        })
    };
    let lost = addresses_below(base, old)
        .into_iter()
        .find(|address| !kept.contains(address) && !is_carried(address))?;
    let cause = format!(
        "its source is {} now, which lacks `{lost}` of {}",
        new.display_name(),
        old.display_name()
    );
    Some(finding(folder, &unit.file, &cause, CARRY_IT))
}

/// The resources of a root and of the modules that it calls, and each call that was not read.
fn addresses_below(model: &Model, root: &Directory) -> BTreeSet<String> {
    let mut addresses = BTreeSet::new();
    for path in model.paths_from(root) {
        let (calls, module) = (path.prefix(), path.end());
        let unread = module
            .module
            .declared("module")
            .filter(|call| model.called(module, call.block.label(0)).is_none());
        addresses.extend(
            module
                .module
                .declared("resource")
                .chain(unread)
                .map(|item| calls.clone() + &item.address()),
        );
    }
    addresses
}

/// Whether a `moved` or `removed` block names an address, or a call above it.
fn carries(directory: &Directory, address: &str) -> bool {
    let blocks = directory.module.refactoring();
    let moves = blocks
        .moves
        .iter()
        .chain(&blocks.stubs)
        .map(|moved| &moved.from);
    let mut named = moves
        .chain(blocks.removals.iter().map(|removed| &removed.from))
        .map(|from| from.keyless());
    named.any(|from| address == from || address.starts_with(&format!("{from}.")))
}

/// The rules see a `.tf` file and its `.tofu` twin together, so they miss a block that only one engine loses.
fn of_twin_files(model: &Model, directory: &Directory, before: &Directory) -> Option<Finding> {
    if !directory.module.code().any(is_for_opentofu) {
        return None;
    }
    let bounds: Vec<_> = model
        .engine_roots(directory)
        .into_iter()
        .flat_map(|root| model.engine_bounds(root))
        .collect();
    for engine in Model::engines_in_use(&bounds) {
        let now = addresses_for(engine, directory);
        let is_hidden = |address: &String| !now.contains(address) && !carries(directory, address);
        for address in addresses_for(engine, before).into_iter().filter(is_hidden) {
            if let Some(block) = directory.module.get(&address) {
                let cause = format!(
                    "{} no longer reads `{address}` in {}",
                    engine.title(),
                    block.source.path
                );
                return Some(finding(
                    directory.path(),
                    &block.source.path,
                    &cause,
                    CARRY_IT,
                ));
            }
        }
    }
    None
}

fn addresses_for(engine: Engine, directory: &Directory) -> BTreeSet<String> {
    let has_twin = |source: &Source| {
        let (stem, ending) = source.path.rsplit_once(".tf").unwrap_or_default();
        directory
            .module
            .source(&format!("{stem}.tofu{ending}"))
            .is_some()
    };
    let is_read = |source: &&Source| match engine {
        Engine::Terraform => !is_for_opentofu(source),
        Engine::OpenTofu => is_for_opentofu(source) || !has_twin(source),
    };
    let blocks = directory
        .module
        .code()
        .filter(is_read)
        .flat_map(Source::blocks);
    blocks
        .filter(|item| ["resource", "module"].contains(&item.block.kind.as_str()))
        .map(|item| item.address())
        .collect()
}

fn is_for_opentofu(source: &Source) -> bool {
    source.path.trim_end_matches(".json").ends_with(".tofu")
}

fn of_moved_submodule(base: &Model, directory: &Directory) -> Option<Finding> {
    for call in directory.module.declared("module") {
        let is_unread = matches!(
            directory.calls.get(call.block.label(0)),
            Some(Target::Unseen(_))
        );
        let source = call
            .value("source")
            .and_then(|source| source.as_str())
            .filter(|_| is_unread);
        let Some(called) = source.and_then(|source| path::join(directory.path(), source)) else {
            continue;
        };
        if let Some(submodule) = base
            .tree
            .moved_submodules
            .iter()
            .find(|folder| path::is_within(&called, folder))
        {
            let cause = format!(
                "it calls the submodule {submodule}, which is at another commit and is not checked out"
            );
            return Some(finding(
                directory.path(),
                &call.source.path,
                &cause,
                "Run `git submodule update --init`.",
            ));
        }
    }
    None
}
