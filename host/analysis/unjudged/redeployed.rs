//! Finds changes that make an existing state deploy different code, without deleting any block.
//!
//! The rules compare each directory with its base revision, so they miss these cases:
//!
//! - a Terragrunt unit gets another source;
//! - a stack loses a component;
//! - a `.tofu` file shadows a `.tf` file, so that only one engine loses a block;
//! - a git submodule moves to another commit, and is not checked out.

use std::collections::BTreeSet;

use super::{READ_THE_PLAN, build_unjudged_finding};
use crate::model::{CallPath, CallTarget, Directory, Engine, LostComponent, Model, ModuleFile};
use crate::rules::wit::results::Finding;
use crate::workspace::{UnreadPath, path};

const WRITE_THE_BLOCK: &str =
    "Write the `moved` or `removed` block, or read the plan yourself and silence this.";

/// Reports the changes listed in the module documentation, for one folder.
pub(super) fn report_changes(head: &Model, base: &Model, folder: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(finding) = report_changed_unit_source(head, base, folder) {
        findings.push(finding);
    }

    for LostComponent { file, name } in head.lost_components(base, folder) {
        let cause = format!("the stack's component `{name}` is gone");
        let next_step = "Give it a `removed` block, or read the plan yourself and silence this.";
        findings.push(build_unjudged_finding(folder, file, &cause, next_step));
    }

    let (Some(directory), Some(in_base)) = (head.get(folder), base.get(folder)) else {
        return findings;
    };
    if let Some(finding) = report_shadowed_files(head, directory, in_base) {
        findings.push(finding);
    }
    if let Some(finding) = report_changed_submodules(base, directory) {
        findings.push(finding);
    }
    findings
}

/// Reports a Terragrunt unit that can no longer be evaluated, or whose new source lacks a resource
/// of the old one.
///
/// A unit keeps its state when its source changes, so the missing resource would be destroyed.
fn report_changed_unit_source(head: &Model, base: &Model, folder: &str) -> Option<Finding> {
    let unit = head.unit(folder)?;
    let base_unit = base.unit(folder)?;

    if let Some(UnreadPath {
        path: file,
        cause: why,
    }) = head.unread_file_of_unit(unit)
        && base.unread_file_of_unit(base_unit).is_none()
    {
        let cause = format!("{file} was not worked out: {why}");
        return Some(build_unjudged_finding(folder, file, &cause, READ_THE_PLAN));
    }

    let old_root = base.get(base_unit.roots().next()?)?;
    let new_root = head.get(unit.roots().next()?)?;
    let is_same_code = head
        .counterpart_in_base(new_root, base)
        .is_some_and(|in_base| in_base.path() == old_root.path());
    if is_same_code || unit.has_unsure_source() {
        return None;
    }

    let new_addresses = addresses_below(head, new_root);
    let call_paths = head.paths_from(new_root);
    let lost = addresses_below(base, old_root)
        .into_iter()
        .find(|address| {
            !new_addresses.contains(address) && !is_migrated_in_any_module(&call_paths, address)
        })?;

    let cause = format!(
        "its source is {} now, which lacks `{lost}` of {}",
        new_root.display_name(),
        old_root.display_name()
    );
    Some(build_unjudged_finding(
        folder,
        &unit.file,
        &cause,
        WRITE_THE_BLOCK,
    ))
}

/// Lists the resources of a root and of the modules that it calls, and each call that was not read.
fn addresses_below(model: &Model, root: &Directory) -> BTreeSet<String> {
    let mut addresses = BTreeSet::new();
    for call_path in model.paths_from(root) {
        // The prefix is the chain of calls from the root, such as `module.a.module.b.`.
        let prefix = call_path.prefix();
        let directory = call_path.end();

        for resource in directory.module.declared("resource") {
            addresses.insert(format!("{prefix}{}", resource.address()));
        }
        for call in directory.module.declared("module") {
            if model.callee(directory, call.block.name()).is_none() {
                addresses.insert(format!("{prefix}{}", call.address()));
            }
        }
    }
    addresses
}

/// Returns whether any module on `call_paths` moves or removes `address`, which is relative to the
/// root.
fn is_migrated_in_any_module(call_paths: &[CallPath], address: &str) -> bool {
    for call_path in call_paths {
        if let Some(local_address) = address.strip_prefix(&call_path.prefix())
            && is_migrated(call_path.end(), local_address)
        {
            return true;
        }
    }
    false
}

/// Returns whether a `moved` block, a `removed` block or a stub (a `count = 0` placeholder) covers
/// `address` or a module call that contains it.
fn is_migrated(directory: &Directory, address: &str) -> bool {
    let refactoring = directory.module.refactoring();
    let moves = refactoring.moves.iter().chain(&refactoring.stubs);
    let moved = moves.map(|moved| &moved.from);
    let removed = refactoring.removals.iter().map(|removed| &removed.from);

    for from in moved.chain(removed) {
        let from = from.keyless();
        if address == from || address.starts_with(&format!("{from}.")) {
            return true;
        }
    }
    false
}

/// Reports a block that is still in the directory, but that an engine in use no longer reads.
///
/// OpenTofu ignores `main.tf` if `main.tofu` exists. The rules see both files, so they miss this.
fn report_shadowed_files(
    head: &Model,
    directory: &Directory,
    in_base: &Directory,
) -> Option<Finding> {
    if !directory.module.code().any(is_for_opentofu) {
        return None;
    }

    // Collect the version limits of every root that runs this code, to learn which engines are in
    // use.
    let mut bounds = Vec::new();
    for root in head.directories_that_run(directory) {
        bounds.extend(head.engine_bounds(root));
    }

    for engine in Model::engines_in_use(&bounds) {
        let still_read = addresses_read_by(engine, directory);
        for address in addresses_read_by(engine, in_base) {
            if still_read.contains(&address) || is_migrated(directory, &address) {
                continue;
            }
            // A block that was really deleted is left to the rules.
            let Some(block) = directory.module.get(&address) else {
                continue;
            };

            let folder = directory.path();
            let file = &block.source.path;
            let cause = format!("{} no longer reads `{address}` in {file}", engine.title());
            return Some(build_unjudged_finding(
                folder,
                file,
                &cause,
                WRITE_THE_BLOCK,
            ));
        }
    }
    None
}

/// Lists the resources and the module calls in those files of a directory that an engine reads.
fn addresses_read_by(engine: Engine, directory: &Directory) -> BTreeSet<String> {
    let mut addresses = BTreeSet::new();
    for source in directory.module.code() {
        let is_read = match engine {
            Engine::Terraform => !is_for_opentofu(source),
            Engine::OpenTofu => is_for_opentofu(source) || !is_shadowed(source, directory),
        };
        if !is_read {
            continue;
        }

        for item in source.blocks() {
            if matches!(item.block.kind.as_str(), "resource" | "module") {
                addresses.insert(item.address());
            }
        }
    }
    addresses
}

fn is_for_opentofu(source: &ModuleFile) -> bool {
    path::is_opentofu_code(&source.path)
}

/// Returns whether `main.tf` has a `main.tofu` beside it, or `main.tf.json` a `main.tofu.json`.
fn is_shadowed(source: &ModuleFile, directory: &Directory) -> bool {
    path::swap_engine_extension(&source.path)
        .is_some_and(|other| directory.module.file(&other).is_some())
}

/// Reports the first call into a git submodule that changes commit and is not checked out.
fn report_changed_submodules(base: &Model, directory: &Directory) -> Option<Finding> {
    let folder = directory.path();

    for call in directory.module.declared("module") {
        // A submodule that is not checked out is an empty folder, so a call into it cannot be
        // followed.
        let Some(CallTarget::Unseen(_)) = directory.calls.get(call.block.name()) else {
            continue;
        };
        let Some(source) = call.value("source").and_then(|source| source.as_str()) else {
            continue;
        };
        let Some(called) = path::join(folder, source) else {
            continue;
        };
        let Some(submodule) = base
            .tree
            .moved_submodules
            .iter()
            .find(|submodule| path::is_within(&called, submodule))
        else {
            continue;
        };

        let file = &call.source.path;
        let cause = format!(
            "it calls the submodule {submodule}, which is at another commit and is not checked out"
        );
        let next_step = "Run `git submodule update --init`.";
        return Some(build_unjudged_finding(folder, file, &cause, next_step));
    }
    None
}
