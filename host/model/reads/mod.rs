//! Finds every expression that reads an attribute of a resource.
//!
//! A migration that renames or reshapes an attribute uses [`find_reads`] to find the code that must
//! change with it. A read does not have to name the resource. Here, `tag.value.size` reads `size`
//! of `acme_pool.all` through a local and an iterator:
//!
//! ```hcl
//! locals {
//!   pools = acme_pool.all
//! }
//!
//! dynamic "tag" {
//!   for_each = local.pools
//!   content {
//!     value = tag.value.size
//!   }
//! }
//! ```
//!
//! The search walks each block that refers to the resource. When the value is assigned to an
//! *alias* (a local, a module argument or an output), the search continues at the references to
//! that alias.

mod flow;
mod pass_through;
#[cfg(test)]
mod tests;
mod walker;

use std::collections::{BTreeSet, HashSet};

use super::{Directory, Model, Place, TopLevelBlock};
use crate::model::{Caller, call_address};
use crate::syntax::Span;
use flow::{Flow, Layer};
use walker::Walker;

/// The maximum number of aliases that one search follows.
const MAX_ALIASES: usize = 10_000;
/// The maximum length of a chain of aliases between the resource and a read.
const MAX_ALIAS_DEPTH: usize = 100;

/// An expression that evaluates to a resource or one of its attributes, together with the traversal
/// steps applied to it.
///
/// Given `local.disk = acme_pool.a.disk`, the read `local.disk.size` has `through` equal to
/// `["disk"]` and the single step `.size`.
#[derive(Clone, Debug)]
pub struct Read {
    /// The location from the start of the expression to its last step. For an indirect read, the
    /// location at which the value is passed on.
    pub place: Place,
    /// The attribute path that earlier reads have already selected from the resource.
    pub through: Vec<String>,
    pub steps: Vec<ReadStep>,
    pub context: ReadContext,
    /// Whether the search found further uses of this read's result.
    pub is_followed: bool,
    /// Whether the expression may also evaluate to unrelated values, as
    /// `try(acme_pool.a, var.other)` does.
    pub is_mixed: bool,
    /// The actual expression, if this read cannot be edited in place.
    pub indirect: Option<IndirectRead>,
}

/// One traversal step of a [`Read`], such as `.size`, `[0]` or `[*]`, with its source text.
#[derive(Clone, Debug)]
pub struct ReadStep {
    pub kind: ReadStepKind,
    pub span: Span,
    pub source: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ReadStepKind {
    /// `.name` or `["name"]`.
    Name(String),
    Index,
    Splat,
}

/// How the surrounding code uses the result of a read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReadContext {
    /// An ordinary expression.
    Value,
    /// A position that requires a list and does not accept a set, such as `element(HERE, 0)`.
    List,
    /// An item of `replace_triggered_by`.
    Trigger,
    /// An item of the resource's own `ignore_changes`.
    Ignored,
}

/// A read that cannot be rewritten by editing the resource's directory, for example because it is
/// in another module or in a JSON file.
#[derive(Clone, Debug)]
pub struct IndirectRead {
    pub path: String,
    pub source: String,
}

/// The result of [`find_reads`].
#[derive(Default)]
pub struct Reads {
    pub all: Vec<Read>,
    /// The other directories into which the search followed the value.
    pub visited: BTreeSet<String>,
}

/// Finds all reads of the resource or data source that `directory` declares at `address`.
pub fn find_reads(model: &Model, directory: &Directory, address: &str) -> Reads {
    let mut search = Search {
        model,
        reads: Vec::new(),
        followed: HashSet::new(),
        visited: BTreeSet::new(),
        depth: 0,
        has_hit_limit: false,
    };

    // First the reads in other blocks, which name the resource by its address.
    if let Some(declaration) = directory.module.get(address) {
        let instances = Flow::default().wrapped_as_instances(declaration.block);
        search.follow_name(directory, address, &instances);
    }
    // Then those in its own block and its overrides: `self.size` and `ignore_changes`.
    for declaration in directory.module.declarations(address) {
        Walker::new(&mut search, directory, declaration.source).visit_own_block(declaration.block);
    }

    let mut reads = merge_duplicates(search.reads);
    if search.has_hit_limit {
        // The search hit a limit, so some reads are missing. Mark the others as mixed, because
        // rewriting only those may leave the change incomplete.
        for read in &mut reads {
            read.is_mixed = true;
        }
    }
    let visited = search.visited;
    Reads {
        all: reads,
        visited,
    }
}

impl ReadStep {
    /// Creates a synthetic `.name` step, which has no location in the source.
    fn named(name: &str) -> Self {
        Self {
            kind: ReadStepKind::Name(name.to_owned()),
            span: Span::default(),
            source: format!(".{name}"),
        }
    }

    pub fn name(&self) -> Option<&str> {
        match &self.kind {
            ReadStepKind::Name(name) => Some(name),
            _ => None,
        }
    }
}

/// The state of one call to [`find_reads`].
struct Search<'m> {
    model: &'m Model,
    reads: Vec<Read>,
    /// The (directory, name, flow) triples already followed. This stops cycles between locals.
    followed: HashSet<(String, String, Flow)>,
    visited: BTreeSet<String>,
    depth: usize,
    /// Whether the search hit [`MAX_ALIASES`] or [`MAX_ALIAS_DEPTH`].
    has_hit_limit: bool,
}

impl<'m> Search<'m> {
    /// Records the reads made through `name`, such as `local.pools`. `flow` describes where the
    /// resource is in that name's value.
    fn follow_name(&mut self, directory: &'m Directory, name: &str, flow: &Flow) {
        if self.depth >= MAX_ALIAS_DEPTH || self.followed.len() >= MAX_ALIASES {
            self.has_hit_limit = true;
            return;
        }
        let key = (directory.path().to_owned(), name.to_owned(), flow.clone());
        if !self.followed.insert(key) {
            return;
        }

        self.depth += 1;
        for referrer in find_referrers(directory, name) {
            let mut walker = Walker::new(self, directory, referrer.item.source);
            walker.follow(name, flow);
            walker.visit_referrer(referrer.item.block, referrer.local);
        }
        self.depth -= 1;
    }

    /// Follows a module argument into the called module, where it becomes `var.NAME`.
    fn follow_argument(&mut self, directory: &Directory, handover: &Handover, call: &str) {
        if let Some(called) = self.model.callee(directory, call) {
            let variable = format!("var.{}", handover.name);
            self.follow_in_module(called, &variable, handover.flow.clone(), handover);
        }
    }

    /// Follows an output into each calling module, where it becomes `module.CALL.NAME`.
    fn follow_output(&mut self, directory: &Directory, handover: &Handover) {
        for Caller { path: caller, call } in &directory.callers {
            let address = call_address(call);
            let Some(caller) = self.model.get(caller) else {
                continue;
            };
            let Some(declaration) = caller.module.get(&address) else {
                continue;
            };
            // To the caller, a module is an object of its outputs, inside a map or a list if the
            // call has `for_each` or `count`.
            let outputs = handover
                .flow
                .clone()
                .wrapped_in(Layer::Key(handover.name.to_owned()));
            let instances = outputs.wrapped_as_instances(declaration.block);
            self.follow_in_module(caller, &address, instances, handover);
        }
    }

    /// Follows `name` in another module, and records each read found there as an indirect read
    /// located at the argument or output that passed the value.
    fn follow_in_module(
        &mut self,
        other_module: &'m Directory,
        name: &str,
        flow: Flow,
        handover: &Handover,
    ) {
        self.visited.insert(other_module.path().to_owned());
        // Set the current reads aside, so that those of the other module are collected separately.
        let own_reads = std::mem::take(&mut self.reads);
        self.follow_name(other_module, name, &flow.without_origin());
        let remote_reads = std::mem::replace(&mut self.reads, own_reads);

        for remote in remote_reads {
            // Express the read relative to the value that was passed: attributes that the other
            // module selected on the way become leading steps.
            let selected_names = remote.through.iter().skip(handover.flow.through.len());
            let mut steps: Vec<ReadStep> =
                selected_names.map(|name| ReadStep::named(name)).collect();
            steps.extend(remote.steps);
            // The other module uses the value as a whole, and selects nothing from it.
            if steps.is_empty() {
                continue;
            }

            let source = self.model.tree.text(&remote.place.path).unwrap_or_default();
            let source = source.get(remote.place.span.range()).unwrap_or_default();
            let indirect = remote.indirect.unwrap_or_else(|| IndirectRead {
                path: remote.place.path.clone(),
                source: source.to_owned(),
            });
            self.reads.push(Read {
                place: handover.place.clone(),
                through: handover.flow.through.clone(),
                steps,
                context: ReadContext::Value,
                is_followed: false,
                is_mixed: handover.flow.is_mixed,
                indirect: Some(indirect),
            });
        }
    }
}

/// A value that leaves its module through the module argument or output called `name`.
struct Handover<'h> {
    name: &'h str,
    place: Place,
    flow: &'h Flow,
}

/// A top-level block, or a single local, that contains a reference to the tracked name.
struct Referrer<'m> {
    item: TopLevelBlock<'m>,
    /// The index of the local among the block's attributes, if this is a `locals` block.
    local: Option<usize>,
}

/// Returns the blocks and locals that refer to `name`, in file order and without duplicates.
fn find_referrers<'m>(directory: &'m Directory, name: &str) -> Vec<Referrer<'m>> {
    let mut referrers = Vec::new();
    let mut seen = HashSet::new();
    for reference in directory.module.references_to(name) {
        let Some(source) = directory.module.file(&reference.place.path) else {
            continue;
        };
        // Spans in JSON files are only approximate, so every block of such a file is included.
        let contains_reference =
            |span: Span| source.is_json() || span.contains(reference.place.span);

        for (index, item) in source.blocks().enumerate() {
            if !contains_reference(item.block.span) {
                continue;
            }
            // `None` stands for the whole block. In `locals`, each local is a referrer of its own.
            let mut locals = vec![None];
            if item.block.kind == "locals" {
                let attributes = &item.block.body.attributes;
                let matching_locals = (0..attributes.len())
                    .filter(|local| contains_reference(attributes[*local].span));
                locals = matching_locals.map(Some).collect();
            }
            for local in locals {
                if seen.insert((&source.path, index, local)) {
                    referrers.push(Referrer { item, local });
                }
            }
        }
    }
    referrers
}

/// Merges duplicate reads, which arise when several flows reach the same expression.
fn merge_duplicates(reads: Vec<Read>) -> Vec<Read> {
    let mut merged: Vec<Read> = Vec::new();
    let mut positions = std::collections::HashMap::new();
    for read in reads {
        let steps: Vec<String> = read.steps.iter().map(|step| step.source.clone()).collect();
        let indirect_path = read.indirect.as_ref().map(|indirect| indirect.path.clone());
        let key = (
            read.place.clone(),
            read.through.clone(),
            steps,
            indirect_path,
        );

        // A new key gets the position just past the end, so `get_mut` fails and the read is pushed.
        let position = *positions.entry(key).or_insert(merged.len());
        match merged.get_mut(position) {
            Some(first) => {
                first.is_mixed |= read.is_mixed;
                first.is_followed |= read.is_followed;
            }
            None => merged.push(read),
        }
    }
    merged
}
