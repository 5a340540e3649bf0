//! Finds the secrets in a set of files, and builds the [`Secrets`] that masks them.
//!
//! Each file is first scanned for values that are used as secrets. Those values are then followed
//! across files to the literals that define them.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use rayon::prelude::*;

use super::Secrets;
use super::flow::Flow;
use super::literals::SecretLiterals;
use super::trace::Tracer;
use super::uses::{self, SensitiveArguments};
use crate::syntax::Body;

/// The kind of a file, which determines how it is searched for secrets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileFormat {
    /// A module's code.
    Code,
    /// A variable file.
    Values,
    /// Other HCL that passes inputs to modules: Terragrunt, stacks and tests.
    Settings,
    /// YAML, or JSON that is not Terraform.
    Manifest,
}

/// A file that is searched for secrets.
#[derive(Clone, Copy)]
pub struct ScannedFile<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub format: FileFormat,
    /// The namespace of the file's variables and locals: the directory for module code, and
    /// otherwise the file's path.
    pub scope: &'a str,
    /// The syntax tree, if the file is valid HCL.
    pub body: Option<&'a Body>,
}

/// A `module` block whose code was read. `caller` and `called` are directories.
#[derive(PartialEq, Eq, Hash)]
pub struct ModuleCall<'a> {
    pub caller: &'a str,
    pub name: &'a str,
    pub called: &'a str,
}

impl Secrets {
    /// Finds the secrets in these files.
    ///
    /// Each item of `sensitive` has the form `type.argument`, or `type.block.argument` for a nested
    /// block.
    pub fn find<'a>(
        files: &[ScannedFile],
        calls: &[ModuleCall],
        sensitive: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let arguments = uses::parse_sensitive_arguments(sensitive);
        let (tracers, flow) = rayon::join(
            || trace_each_file(files, &arguments),
            || Flow::new(files, calls),
        );

        let mut literals = SecretLiterals::default();
        let mut symbols = Vec::new();
        for tracer in tracers {
            literals.merge(tracer.literals);
            symbols.extend(tracer.symbols);
        }
        flow.follow(symbols, &mut literals);

        let values = build_searcher(files, &literals.values);
        let public_names = match &values {
            Some(values) => names_containing_a_value(files, values),
            None => HashSet::new(),
        };

        Self {
            values,
            lines: literals.lines,
            public_names,
        }
    }
}

fn trace_each_file<'a>(
    files: &[ScannedFile<'a>],
    arguments: &SensitiveArguments,
) -> Vec<Tracer<'a>> {
    files
        .par_iter()
        .map(|file| uses::trace_file(*file, arguments))
        .collect()
}

/// Builds a searcher for the secret values, excluding those that are also names in the code.
///
/// Masking a value such as `prod` everywhere would make messages unreadable, and hide nothing.
fn build_searcher(files: &[ScannedFile], values: &HashSet<String>) -> Option<AhoCorasick> {
    let names: HashSet<&str> = files
        .par_iter()
        .flat_map_iter(|file| values_used_as_names(file, values))
        .collect();
    let distinctive_values = values
        .iter()
        .filter(|value| !names.contains(value.as_str()));

    // This fails only beyond two thousand million states, which the limit on file size rules out.
    AhoCorasick::new(distinctive_values).ok()
}

/// Lists those of `values` that are also a name in this file or its path, or a word of one.
fn values_used_as_names<'a>(file: &ScannedFile<'a>, values: &HashSet<String>) -> Vec<&'a str> {
    let mut names: Vec<&str> = file.path.split('/').collect();
    if file.format == FileFormat::Code
        && let Some(body) = file.body
    {
        collect_names(body, &mut names);
    }

    let mut used = Vec::new();
    for name in names {
        for word in name.split(['_', '-', '.']).chain([name]) {
            if values.contains(word) {
                used.push(word);
            }
        }
    }
    used
}

/// Adds the name of each attribute, and the type and the labels of each block, at any depth.
fn collect_names<'a>(body: &'a Body, names: &mut Vec<&'a str>) {
    let mut pending = vec![body];
    while let Some(body) = pending.pop() {
        for attribute in &body.attributes {
            names.push(&attribute.name);
        }
        for block in &body.blocks {
            names.push(&block.kind);
            names.extend(block.labels.iter().map(|label| label.text.as_str()));
            pending.push(&block.body);
        }
    }
}

/// Finds the parts of addresses and paths that have a secret value inside them.
fn names_containing_a_value(files: &[ScannedFile], values: &AhoCorasick) -> HashSet<String> {
    files
        .par_iter()
        .flat_map_iter(address_and_path_parts)
        .filter(|name| values.is_match(name))
        .map(str::to_owned)
        .collect()
}

/// Lists the parts of a file's path, and the labels of its top-level blocks.
fn address_and_path_parts<'a>(file: &ScannedFile<'a>) -> Vec<&'a str> {
    let mut parts: Vec<&str> = file.path.split(['/', '.']).collect();
    if let Some(body) = file.body {
        for block in &body.blocks {
            parts.extend(block.labels.iter().map(|label| label.text.as_str()));
        }
    }
    parts
}
