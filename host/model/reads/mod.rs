//! Finds every place that reads a resource's attributes.
//!
//! A read need not name the resource. In this code `tag.value.size` reads `size` of
//! `acme_pool.all`, through a local and an iterator:
//!
//! ```hcl
//! locals { pools = acme_pool.all }
//! dynamic "tag" { for_each = local.pools  content { value = tag.value.size } }
//! ```
//!
//! The search starts at the references to the resource, and walks each block that holds one. Where
//! the value becomes a local, a module's argument or an output, it goes on at the references to that.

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

/// How many names one search follows, and how many may lie between the resource and a read.
const MOST_ALIASES: usize = 10_000;
const LONGEST_CHAIN: usize = 100;

/// An expression that stands for a resource or a part of it, and the steps that follow.
#[derive(Clone, Debug)]
pub struct Read {
    /// From its start to its last step. For an indirect read, where the value is handed over.
    pub place: Place,
    /// The attributes that were read before it.
    pub through: Vec<String>,
    pub steps: Vec<ReadStep>,
    pub context: ReadContext,
    /// Whether other reads go on from its value.
    pub is_followed: bool,
    /// Whether it may stand for other values too.
    pub is_mixed: bool,
    pub indirect: Option<IndirectRead>,
}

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

/// What the place of a read takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReadContext {
    Value,
    /// A list, and no set.
    List,
    /// An item of `replace_triggered_by`.
    Trigger,
    /// An item of the resource's own `ignore_changes`.
    Ignored,
}

/// A read that no edit of the resource's directory can change.
#[derive(Clone, Debug)]
pub struct IndirectRead {
    pub path: String,
    pub source: String,
}

#[derive(Default)]
pub struct Reads {
    pub all: Vec<Read>,
    /// The other directories that the search looked at.
    pub visited: BTreeSet<String>,
}

/// Finds the reads of the resource or data source at an address of this directory.
pub fn find_reads(model: &Model, directory: &Directory, address: &str) -> Reads {
    let mut search = Search {
        model,
        reads: Vec::new(),
        followed: HashSet::new(),
        visited: BTreeSet::new(),
        depth: 0,
        is_cut_short: false,
    };

    if let Some(declaration) = directory.module.get(address) {
        let instances = Flow::default().repeated_by(declaration.block);
        search.follow_name(directory, address, &instances);
    }
    for declaration in directory.module.declarations(address) {
        Walker::new(&mut search, directory, declaration.source).visit_own_block(declaration.block);
    }

    let mut all = merge_repeated(search.reads);
    if search.is_cut_short {
        // Some reads are unknown, so no change to the others is sure to be complete.
        for read in &mut all {
            read.is_mixed = true;
        }
    }
    let visited = search.visited;
    Reads { all, visited }
}

impl ReadStep {
    /// Makes a step that is not written anywhere.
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

struct Search<'m> {
    model: &'m Model,
    reads: Vec<Read>,
    /// Each directory, name and flow that was followed. Locals can form a cycle.
    followed: HashSet<(String, String, Flow)>,
    visited: BTreeSet<String>,
    depth: usize,
    is_cut_short: bool,
}

impl<'m> Search<'m> {
    /// Finds the reads through a name such as `local.pools`, which stands for `flow`.
    fn follow_name(&mut self, directory: &'m Directory, name: &str, flow: &Flow) {
        if self.depth >= LONGEST_CHAIN || self.followed.len() >= MOST_ALIASES {
            self.is_cut_short = true;
            return;
        }
        let key = (directory.path().to_owned(), name.to_owned(), flow.clone());
        if !self.followed.insert(key) {
            return;
        }

        self.depth += 1;
        for holder in holders_of(directory, name) {
            let mut walker = Walker::new(self, directory, holder.item.source);
            walker.follow(name, flow);
            walker.visit_holder(holder.item.block, holder.local);
        }
        self.depth -= 1;
    }

    /// Finds the reads of a value that a call of this directory takes as an argument.
    fn follow_argument(&mut self, directory: &Directory, handover: &Handover, call: &str) {
        if let Some(called) = self.model.callee(directory, call) {
            let variable = format!("var.{}", handover.name);
            self.follow_elsewhere(called, &variable, handover.flow.clone(), handover);
        }
    }

    /// Finds the reads of a value that this directory gives as an output.
    fn follow_output(&mut self, directory: &Directory, handover: &Handover) {
        for Caller { path: caller, call } in &directory.callers {
            let address = call_address(call);
            let Some(caller) = self.model.get(caller) else {
                continue;
            };
            let Some(declaration) = caller.module.get(&address) else {
                continue;
            };
            let outputs = handover
                .flow
                .clone()
                .inside(Layer::Key(handover.name.to_owned()));
            let instances = outputs.repeated_by(declaration.block);
            self.follow_elsewhere(caller, &address, instances, handover);
        }
    }

    /// Follows a name in another module, and records each read there at the handover.
    fn follow_elsewhere(&mut self, there: &'m Directory, name: &str, flow: Flow, at: &Handover) {
        self.visited.insert(there.path().to_owned());
        let own_reads = std::mem::take(&mut self.reads);
        self.follow_name(there, name, &flow.without_origin());
        let remote_reads = std::mem::replace(&mut self.reads, own_reads);

        for remote in remote_reads {
            let passed = remote.through.iter().skip(at.flow.through.len());
            let mut steps: Vec<ReadStep> = passed.map(|name| ReadStep::named(name)).collect();
            steps.extend(remote.steps);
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
                place: at.place.clone(),
                through: at.flow.through.clone(),
                steps,
                context: ReadContext::Value,
                is_followed: false,
                is_mixed: at.flow.is_mixed,
                indirect: Some(indirect),
            });
        }
    }
}

/// A value that leaves its module, as an argument or an output of this name.
struct Handover<'h> {
    name: &'h str,
    place: Place,
    flow: &'h Flow,
}

/// A top-level block that holds a reference, or one local of such a block.
struct Holder<'m> {
    item: TopLevelBlock<'m>,
    /// Its index among the block's arguments.
    local: Option<usize>,
}

/// Lists what holds a reference to a name, each once and in the order of the files.
fn holders_of<'m>(directory: &'m Directory, name: &str) -> Vec<Holder<'m>> {
    let mut holders = Vec::new();
    let mut seen = HashSet::new();
    for reference in directory.module.references_to(name) {
        let Some(source) = directory.module.file(&reference.place.path) else {
            continue;
        };
        // The spans in JSON only point near a block, so all of such a file is walked.
        let holds = |span: Span| source.is_json() || span.contains(reference.place.span);

        for (index, item) in source.blocks().enumerate() {
            if !holds(item.block.span) {
                continue;
            }
            let mut locals = vec![None];
            if item.block.kind == "locals" {
                let attributes = &item.block.body.attributes;
                let holding = (0..attributes.len()).filter(|local| holds(attributes[*local].span));
                locals = holding.map(Some).collect();
            }
            for local in locals {
                if seen.insert((&source.path, index, local)) {
                    holders.push(Holder { item, local });
                }
            }
        }
    }
    holders
}

/// Keeps one of the reads that several flows give for one expression.
fn merge_repeated(reads: Vec<Read>) -> Vec<Read> {
    let mut merged: Vec<Read> = Vec::new();
    let mut positions = std::collections::HashMap::new();
    for read in reads {
        let steps: Vec<String> = read.steps.iter().map(|step| step.source.clone()).collect();
        let elsewhere = read.indirect.as_ref().map(|indirect| indirect.path.clone());
        let key = (read.place.clone(), read.through.clone(), steps, elsewhere);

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
