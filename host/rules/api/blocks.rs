//! Hands top-level blocks to a rule.
//!
//! That costs more than most rules' work on them, so a rule can ask for only some parts.

use std::collections::BTreeMap;

use super::convert::convert_all;
use crate::model::{ModuleFile, Role, TopLevelBlock, provider_name};
use crate::rules::wasm::OpenDirectory;
use crate::rules::wit::syntax::{self, BlockNode, FlatBlock};
use crate::syntax::{Attribute, Block, print};

/// Deeper than any real block. The rest of a longer path counts as one name.
const MOST_STEPS: usize = 32;

/// Lists the first declaration of each block at these paths. With a provider, only its blocks.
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

    let mut found = Vec::new();
    for item in module.all_blocks() {
        let Some(part) = selection.within(item.block) else {
            continue;
        };
        let is_of_provider = provider.is_none() || provider == module.provider_of(item.block);
        if is_of_provider && module.is_first(item) && may_read(open, item) {
            found.push(flatten(item, part));
        }
    }
    found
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

    let mut found = Vec::new();
    for item in directory
        .module
        .with_role(Role::Override)
        .flat_map(ModuleFile::blocks)
    {
        if !directory.module.is_first(item) && may_read(open, item) {
            found.push(flatten(item, &whole));
        }
    }
    found
}

pub(super) fn may_read(open: &OpenDirectory, item: TopLevelBlock) -> bool {
    open.component()
        .may_read_code(&item.source.path, &item.source.file)
}

/// What is wanted of one body.
#[derive(Default)]
struct Selection<'p> {
    is_whole: bool,
    named: BTreeMap<&'p str, Self>,
}

impl<'p> Selection<'p> {
    /// Each path is a kind of top-level block, and may go on with dots to a block or an argument.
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

    fn takes(&self, argument: &str) -> bool {
        self.is_whole || self.named.contains_key(argument)
    }

    /// Returns what is wanted of a block in this body, or `None` if it holds none of that.
    fn within(&self, block: &Block) -> Option<&Self> {
        if self.is_whole {
            return Some(self);
        }
        let inner = self.named.get(block.kind.as_str())?;
        let body = &block.body;
        let holds_any = inner.is_whole
            || body
                .attributes
                .iter()
                .any(|argument| inner.takes(&argument.name))
            || body
                .blocks
                .iter()
                .any(|child| inner.within(child).is_some());
        holds_any.then_some(inner)
    }
}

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
        if part.takes(&attribute.name) {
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
        if let Some(child_part) = part.within(child) {
            add_block(source, child, child_part, Some(index), nodes);
        }
    }
}

fn convert_attribute(source: &ModuleFile, attribute: &Attribute) -> syntax::Attribute {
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

        assert!(!asked.within(&blocks[0]).unwrap().takes("d"));
        assert!(asked.within(&blocks[1]).is_none());
        assert!(asked.within(&blocks[2]).unwrap().takes("d"));
    }
}
