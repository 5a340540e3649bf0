//! Gathers the files that are searched for secrets, so that no report shows their values.
//!
//! A report can quote the checkout, a patched copy of it, the base revision and the target branch.
//! This module collects and parses the files of all four, and passes them to [`Secrets::find`].

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::directories::has_same_file;
use super::{Analysis, Checked};
use crate::model::{CallTarget, Model, Role};
use crate::report::secrets::{FileFormat, ModuleCall, ScannedFile, Secrets};
use crate::syntax::{self, Body};
use crate::workspace::{File, path};

impl Analysis {
    /// Finds the secrets in the checkout, and in the base revision, which a rule can also quote.
    pub fn secrets(&self) -> Secrets {
        self.find_secrets(&self.run.view.model)
    }

    /// Finds the secrets in a checked, possibly patched tree, as well as those of
    /// [`Self::secrets`].
    pub fn secrets_of(&self, checked: &Checked) -> Secrets {
        self.find_secrets(checked.model())
    }

    /// Finds the secrets in the tree that a report is about, and in any other that it may quote.
    fn find_secrets(&self, reported: &Model) -> Secrets {
        let mut files: Vec<(&str, &Arc<File>)> = reported.tree.iter().collect();
        let mut calls = HashSet::new();
        collect_calls(reported, &mut calls);

        let checkout = &*self.run.view.model;
        for other in [Some(checkout), self.base_model()].into_iter().flatten() {
            // When nothing was patched, `reported` is the checkout itself, which is already
            // collected.
            if std::ptr::eq(other, reported) {
                continue;
            }
            for (path, file) in other.tree.iter() {
                if !has_same_file(reported, path, file) {
                    files.push((path, file));
                }
            }
            collect_calls(other, &mut calls);
        }

        // Add the files that changed on the target branch, which a finding on the merge can quote.
        if let Some(base) = &self.baseline.base
            && let Some(Ok(target)) = &base.target
        {
            for path in target.tree.differences(&base.tree) {
                if let Some(file) = target.tree.get(path) {
                    files.push((path, file));
                }
            }
        }

        let parsed: Vec<ParsedFile> = files
            .into_par_iter()
            .filter_map(|(path, file)| ParsedFile::read(path, file))
            .collect();
        let scanned: Vec<ScannedFile> = parsed.iter().map(ParsedFile::as_scanned).collect();
        let calls = Vec::from_iter(calls);
        Secrets::find(&scanned, &calls, self.sensitive_arguments(reported))
    }

    /// Lists the arguments that a component or a provider schema marks as sensitive.
    fn sensitive_arguments<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = &'a str> {
        let from_schemas = model
            .facts
            .schemas
            .iter()
            .flat_map(|schema| &schema.sensitive_arguments);
        let from_components = self.catalog().sensitive_arguments();
        from_components.chain(from_schemas).map(String::as_str)
    }
}

/// Adds each `module` block of a model whose code was read.
fn collect_calls<'a>(model: &'a Model, calls: &mut HashSet<ModuleCall<'a>>) {
    for directory in model.directories.values() {
        for (name, target) in &directory.calls {
            if let CallTarget::Local(called) = target {
                calls.insert(ModuleCall {
                    caller: directory.path(),
                    name,
                    called,
                });
            }
        }
    }
}

/// A file that may contain secrets, with its syntax tree if it has one.
struct ParsedFile<'a> {
    path: &'a str,
    text: &'a str,
    format: FileFormat,
    body: Option<&'a Body>,
    /// The syntax tree from the Terraform 0.11 parser, if the current parser rejects the file.
    legacy_body: Option<Body>,
}

impl<'a> ParsedFile<'a> {
    /// Reads and parses a file. Returns `None` if it is unreadable, or of a kind with no secrets.
    fn read(path: &'a str, file: &'a File) -> Option<Self> {
        let format = detect_format(path, file)?;
        let text = file.text().ok()?;

        let body = match format {
            FileFormat::Code => file.body(),
            FileFormat::Manifest => None,
            FileFormat::Values | FileFormat::Settings if path.ends_with(".json") => None,
            FileFormat::Values | FileFormat::Settings => file.body(),
        };

        let mut legacy_body = None;
        if format == FileFormat::Code && body.is_none() {
            legacy_body =
                syntax::parse_legacy(text).map(|outline| syntax::outline_to_body(&outline));
        }

        Some(Self {
            path,
            text,
            format,
            body,
            legacy_body,
        })
    }

    fn as_scanned(&self) -> ScannedFile<'_> {
        // All Terraform files of a directory share their names. Any other file stands alone.
        let scope = match self.format {
            FileFormat::Code => path::parent(self.path),
            _ => self.path,
        };
        ScannedFile {
            path: self.path,
            text: self.text,
            format: self.format,
            scope,
            body: self.body.or(self.legacy_body.as_ref()),
        }
    }
}

/// Determines how to search a file for secrets. Returns `None` if it is not searched.
fn detect_format(path: &str, file: &File) -> Option<FileFormat> {
    match Role::from_path(path) {
        Some(Role::Code | Role::Override) => return Some(FileFormat::Code),
        Some(Role::Values) => return Some(FileFormat::Values),
        Some(Role::Lock) => return None,
        _ => {}
    }

    // Also search the tfvars files that Terraform loads only with `-var-file`, such as
    // `prod.tfvars`.
    if path.ends_with(".tfvars") || path.ends_with(".tfvars.json") {
        Some(FileFormat::Values)
    } else if path.ends_with(".hcl") {
        Some(FileFormat::Settings)
    } else if path::is_yaml(path) || is_json_manifest(path, file) {
        Some(FileFormat::Manifest)
    } else {
        None
    }
}

fn is_json_manifest(path: &str, file: &File) -> bool {
    // Every Kubernetes object has an `apiVersion` field.
    path.ends_with(".json") && file.text().is_ok_and(|text| text.contains("apiVersion"))
}
