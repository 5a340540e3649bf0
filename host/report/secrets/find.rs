//! Finds the secrets of a repository: their uses in each file, and then the literals behind those.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use rayon::prelude::*;

use super::flow::Flow;
use super::marks::Marks;
use super::{Secrets, uses};
use crate::syntax::Body;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// A module's code.
    Code,
    /// A variable file.
    Values,
    /// Other HCL, which gives modules their inputs: Terragrunt, stacks and tests.
    Settings,
    /// YAML, or JSON that is no Terraform.
    Manifest,
}

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub format: Format,
    /// Where its names are declared: the directory for a module's code, and otherwise the file.
    pub scope: &'a str,
    /// Its tree, if it is HCL that parses.
    pub body: Option<&'a Body>,
}

/// A `module` block whose code was read.
pub struct Call<'a> {
    pub caller: &'a str,
    pub name: &'a str,
    pub called: &'a str,
}

impl Secrets {
    /// Each sensitive argument is `type.argument`, and may go on into nested blocks.
    pub fn find<'a>(
        sources: &[Source],
        calls: &[Call],
        sensitive: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let mut arguments = uses::Arguments::new();
        for (kind, path) in sensitive
            .into_iter()
            .filter_map(|argument| argument.split_once('.'))
        {
            arguments
                .entry(kind)
                .or_default()
                .push(path.split('.').collect());
        }

        let trace_files = || {
            sources
                .par_iter()
                .map(|source| uses::find(*source, &arguments))
                .collect::<Vec<_>>()
        };
        let (tracers, flow) = rayon::join(trace_files, || Flow::new(sources, calls));
        let (mut marks, mut wanted) = (Marks::default(), Vec::new());
        for tracer in tracers {
            marks.absorb(tracer.marks);
            wanted.extend(tracer.wanted);
        }
        flow.follow(wanted, &mut marks);

        let names: HashSet<&str> = sources
            .par_iter()
            .flat_map_iter(|source| names_in(source, &marks.values))
            .collect();
        let values = marks
            .values
            .iter()
            .filter(|value| !names.contains(value.as_str()));
        // It fails only beyond two thousand million states, which the limit on file size rules out.
        let values = AhoCorasick::new(values).ok();
        let holds_a_value =
            |name: &&str| values.as_ref().is_some_and(|values| values.is_match(name));
        let open_names = sources
            .par_iter()
            .flat_map_iter(address_parts)
            .filter(holds_a_value)
            .map(str::to_owned)
            .collect();
        Self {
            values,
            lines: marks.lines,
            open_names,
        }
    }
}

/// The names from this file that addresses and paths are made of.
fn address_parts<'a>(source: &Source<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let blocks = source.body.into_iter().flat_map(|body| &body.blocks);
    let labels = blocks
        .flat_map(|block| &block.labels)
        .map(|label| label.text.as_str());
    labels.chain(source.path.split(['/', '.']))
}

/// Those of `values` that are also a name in this file or its path, or a word of one.
fn names_in<'a>(source: &Source<'a>, values: &HashSet<String>) -> Vec<&'a str> {
    let mut names: Vec<&str> = source.path.split('/').collect();
    let mut bodies: Vec<&Body> = source
        .body
        .into_iter()
        .filter(|_| source.format == Format::Code)
        .collect();
    while let Some(body) = bodies.pop() {
        names.extend(
            body.attributes
                .iter()
                .map(|attribute| attribute.name.as_str()),
        );
        for block in &body.blocks {
            names.push(&block.kind);
            names.extend(block.labels.iter().map(|label| label.text.as_str()));
            bodies.push(&block.body);
        }
    }
    let words = names
        .into_iter()
        .flat_map(|name| name.split(['_', '-', '.']).chain([name]));
    words.filter(|word| values.contains(*word)).collect()
}
