//! Finds the changed files that can be read in only one of the two revisions.
//!
//! The two versions of such a file cannot be compared, so the change could delete a resource
//! without any rule noticing. The parent module calls these checks for each folder.

use std::sync::Arc;

use super::{READ_THE_PLAN, build_unjudged_finding, stateful_addresses};
use crate::analysis::directories::{contains_component_marker, is_candidate_file};
use crate::model::{Directory, Model, ModuleFile, call_address, call_name};
use crate::rules::wit::results::Finding;
use crate::rules::{Results, Run};
use crate::syntax::{without_bom, yaml};
use crate::workspace::{File, path};

/// Reports the manifests in a folder that were readable in the base, but no longer are.
///
/// Only files that a whole-repository component (such as Crossplane's) would read are considered.
pub(super) fn report_unreadable_manifests(run: &Run, base: &Model, folder: &str) -> Vec<Finding> {
    let catalog = &run.view.catalog;
    let results = run.results(folder);

    let mut findings = Vec::new();
    for (path, file) in run.view.model.tree.files_directly_in(folder) {
        let Some(old_file) = base.tree.get(path) else {
            continue;
        };
        // Trees share their unchanged files, so equal pointers mean that the file did not change.
        if Arc::ptr_eq(old_file, file) || !is_candidate_file(catalog, path, old_file) {
            continue;
        }

        // Find out why the file was skipped: either its text cannot be loaded, or it is no longer
        // valid YAML.
        let why = if let Err(error) = file.text()
            && contains_component_marker(catalog, path, old_file)
        {
            error.to_string()
        } else if let Some(reason) = reported_gap(&results, path)
            && is_valid_yaml(old_file)
            && !is_valid_yaml(file)
        {
            reason.to_owned()
        } else {
            continue;
        };

        let cause = format!("{path} was not read: {why}");
        let next_step = "Until that is done, check yourself what it would delete.";
        findings.push(build_unjudged_finding(folder, path, &cause, next_step));
    }
    findings
}

/// Returns the reason that a component gave for not inspecting a file.
fn reported_gap<'a>(results: &'a Results, path: &str) -> Option<&'a str> {
    let reported = results
        .gaps
        .iter()
        .find(|reported| reported.gap.path == path)?;
    Some(&reported.gap.reason)
}

fn is_valid_yaml(file: &File) -> bool {
    file.text().is_ok_and(|text| yaml::parse(text).is_ok())
}

/// Reports the first unreadable file in the base that may declare a block which the head lacks.
pub(super) fn report_unreadable_base_files(
    head: &Model,
    base: &Model,
    directory: &Directory,
    in_base: &Directory,
) -> Option<Finding> {
    for source in in_base.module.code() {
        let Some(error) = source.first_error() else {
            continue;
        };
        // Allow a change that only fixes the file and keeps all of its blocks.
        if keeps_all_blocks_in(source, head, base, directory) {
            continue;
        }

        let cause = format!(
            "the base's {} may declare something that is gone now, and was not read: {error}",
            source.path
        );
        let next_step = if source.file.text().is_ok() {
            // "That" is the advice which `error` gives for fixing the file's syntax.
            "Do that in a change of its own, or read the plan yourself and silence this."
        } else {
            READ_THE_PLAN
        };
        let file = file_to_report(directory, path::name(&source.path))?;
        return Some(build_unjudged_finding(
            directory.path(),
            file,
            &cause,
            next_step,
        ));
    }
    None
}

/// Returns the path of the directory's file with this name, or else of its first file of code.
fn file_to_report<'a>(directory: &'a Directory, name: &str) -> Option<&'a str> {
    for source in directory.module.code() {
        if path::name(&source.path) == name {
            return Some(&source.path);
        }
    }

    let first = directory.module.code().next()?;
    Some(&first.path)
}

/// Returns whether the head still has every block that an unparsable base file appears to declare.
///
/// The file is scanned line by line for block headers. Returns `false` if that is not possible.
fn keeps_all_blocks_in(
    unparsed: &ModuleFile,
    head: &Model,
    base: &Model,
    directory: &Directory,
) -> bool {
    let Ok(text) = unparsed.file.text() else {
        return false;
    };
    if unparsed.is_json() {
        return false;
    }

    let lines = without_bom(text).lines();
    for address in lines.filter_map(address_in_header) {
        if directory.module.get(&address).is_none() {
            return false;
        }

        // The rules could not follow this call in the base, so compare the called modules here.
        if let Some(name) = call_name(&address)
            && let Some(called) = head.callee(directory, name)
        {
            let called_modules = head.with_callees(called);
            if !called_modules
                .iter()
                .all(|module| retains_base_blocks(module, base))
            {
                return false;
            }
        }
    }
    true
}

/// Returns whether a module still has each resource and each call that it has in the base.
fn retains_base_blocks(directory: &Directory, base: &Model) -> bool {
    let Some(in_base) = base.get(directory.path()) else {
        // The base lacks this module, so its blocks cannot be compared. That is accepted only for
        // the installed copy of a remote module.
        return directory.is_installed();
    };
    stateful_addresses(&in_base.module).all(|address| directory.module.get(&address).is_some())
}

/// Returns the address of the `resource` or `module` block that a line opens, if it opens one.
///
/// ```text
/// resource "aws_vpc" "main" {  ->  aws_vpc.main
/// module "db" {                ->  module.db
/// module = "db"                ->  None
/// ```
fn address_in_header(line: &str) -> Option<String> {
    let header = line.split('{').next()?;
    if header.contains('=') {
        return None;
    }

    let unquoted = header.replace('"', " ");
    let words: Vec<&str> = unquoted.split_whitespace().collect();
    match words[..] {
        ["resource", kind, name] => Some(format!("{kind}.{name}")),
        ["module", name] => Some(call_address(name)),
        _ => None,
    }
}
