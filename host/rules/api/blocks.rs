//! Implements the `blocks` and `overrides` functions, which return a directory's top-level blocks
//! to a rule.
//!
//! Copying blocks into the sandbox costs more than most rules' own work, so a rule can select parts
//! by path. For example, `resource.lifecycle` returns only the resources that have a `lifecycle`
//! block, without their other contents.

use std::collections::BTreeMap;

use super::convert::convert_all;
use crate::model::{ModuleFile, Role, TopLevelBlock, provider_name};
use crate::rules::wasm::OpenDirectory;
use crate::rules::wit::syntax::{self, BlockNode, FlatBlock};
use crate::syntax::{Attribute, Block, print};

/// The maximum number of segments in a path. The rest of a longer path is treated as one name.
const MOST_STEPS: usize = 32;

/// Lists the first declaration of each block that matches `paths`, optionally only for one
/// provider.
pub(super) fn find(
    open: &OpenDirectory,
    paths: &[String],
    provider: Option<&str>,
) -> Vec<FlatBlock> {
    let Some(directory) = open.code() else {
        return Vec::new();
    };
    let module = &directory.module;
    let provider = provider.map(provider_name);
    let selection = Selection::from_paths(paths);

    let mut flat_blocks = Vec::new();
    for item in module.all_blocks() {
        let Some(part) = selection.for_block(item.block) else {
            continue;
        };
        let is_of_provider = provider.is_none() || provider == module.provider_of(item.block);
        if is_of_provider && module.is_first_declaration(item) && may_read(open, item) {
            flat_blocks.push(flatten(item, part));
        }
    }
    flat_blocks
}

/// Lists the blocks of override files that change an earlier declaration.
pub(super) fn overrides(open: &OpenDirectory) -> Vec<FlatBlock> {
    let Some(directory) = open.code() else {
        return Vec::new();
    };
    let whole = Selection {
        is_whole: true,
        named: BTreeMap::new(),
    };

    let mut flat_blocks = Vec::new();
    for item in directory
        .module
        .with_role(Role::Override)
        .flat_map(ModuleFile::blocks)
    {
        if !directory.module.is_first_declaration(item) && may_read(open, item) {
            flat_blocks.push(flatten(item, &whole));
        }
    }
    flat_blocks
}

pub(super) fn may_read(open: &OpenDirectory, item: TopLevelBlock) -> bool {
    open.component()
        .may_read_code(&item.source.path, &item.source.file)
}

/// The parts of a block body that a rule requested, as a tree of names.
#[derive(Default)]
struct Selection<'p> {
    /// Whether the entire body is selected.
    is_whole: bool,
    /// The selections within individual arguments and nested blocks.
    named: BTreeMap<&'p str, Self>,
}

impl<'p> Selection<'p> {
    /// Builds a selection from dotted paths, each starting with a top-level block kind.
    fn from_paths(paths: &'p [String]) -> Self {
        let mut top = Self::default();
        for path in paths {
            let mut selection = &mut top;
            for name in path.splitn(MOST_STEPS, '.') {
                selection = selection.named.entry(name).or_default();
            }
            selection.is_whole = true;
        }
        top
    }

    fn includes_argument(&self, argument: &str) -> bool {
        self.is_whole || self.named.contains_key(argument)
    }

    /// Returns the selection for a nested block, or `None` if the block contains nothing that is
    /// selected.
    fn for_block(&self, block: &Block) -> Option<&Self> {
        if self.is_whole {
            return Some(self);
        }
        let inner = self.named.get(block.kind.as_str())?;
        let body = &block.body;
        let has_selected_part = inner.is_whole
            || body
                .attributes
                .iter()
                .any(|argument| inner.includes_argument(&argument.name))
            || body
                .blocks
                .iter()
                .any(|child| inner.for_block(child).is_some());
        has_selected_part.then_some(inner)
    }
}

/// Converts the selected parts of a block to a flat list of nodes, since WIT has no recursive
/// types.
fn flatten(item: TopLevelBlock, part: &Selection) -> FlatBlock {
    let mut nodes = Vec::new();
    add_block(item.source, item.block, part, None, &mut nodes);
    let path = item.source.path.clone();
    FlatBlock { path, nodes }
}

fn add_block(
    source: &ModuleFile,
    block: &Block,
    part: &Selection,
    parent: Option<u32>,
    nodes: &mut Vec<BlockNode>,
) {
    let mut attributes = Vec::new();
    for attribute in &block.body.attributes {
        if part.includes_argument(&attribute.name) {
            attributes.push(convert_attribute(source, attribute));
        }
    }

    let index = nodes.len() as u32;
    nodes.push(BlockNode {
        parent,
        kind: block.kind.clone(),
        labels: convert_all(&block.labels),
        span: block.span.into(),
        header: block.header.into(),
        attributes,
    });

    for child in &block.body.blocks {
        if let Some(child_part) = part.for_block(child) {
            add_block(source, child, child_part, Some(index), nodes);
        }
    }
}

fn convert_attribute(source: &ModuleFile, attribute: &Attribute) -> syntax::Attribute {
    // Rules expect HCL, so a value from a `.tf.json` file is printed instead of quoted.
    let value = if source.is_json() {
        print::flat(&attribute.value)
    } else {
        source.excerpt(attribute.value.span).to_owned()
    };
    syntax::Attribute {
        name: attribute.name.clone(),
        span: attribute.span.into(),
        value_span: attribute.value.span.into(),
        source: value,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_selects_only_the_blocks_that_hold_its_end() {
        let text = "a {\n b {\n  c = 1\n }\n d = 2\n}\na {\n b {}\n}\ne {}\n";
        let blocks = crate::syntax::parse_body(text).unwrap().blocks;
        let paths = ["a.b.c".to_owned(), "e".to_owned()];
        let asked = Selection::from_paths(&paths);

        assert!(!asked.for_block(&blocks[0]).unwrap().includes_argument("d"));
        assert!(asked.for_block(&blocks[1]).is_none());
        assert!(asked.for_block(&blocks[2]).unwrap().includes_argument("d"));
    }
}
