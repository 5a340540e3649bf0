//! Blocks in override files, which the host does not list beside those that they change.

use super::hcl::Item;
use super::module::Module;
use crate::{Block, Label, Location};

pub fn is_override(path: &str) -> bool {
    let stem = path
        .strip_suffix(".tf")
        .or(path.strip_suffix(".tofu"))
        .unwrap_or_default();
    stem.strip_suffix("override")
        .is_some_and(|rest| rest.is_empty() || rest.ends_with(['/', '_']))
}

impl Module<'_> {
    /// They have no `attributes` or `children`, as entries read a block's text.
    pub(super) fn read_overrides(&self) -> Vec<Block> {
        let mut found = Vec::new();
        for file in self
            .directory
            .files()
            .iter()
            .filter(|file| is_override(&file.path))
        {
            let text = self.text(&file.path);
            for item in Item::parse_all(&text)
                .iter()
                .filter(|it| it.is_block && it.name != "provider")
            {
                let header = Location::new(&file.path, item.span.start..item.inside.start - 1).span;
                let words = text[item.name_span.end..item.inside.start - 1].split_whitespace();
                found.push(Block {
                    path: file.path.clone(),
                    kind: item.name.clone(),
                    labels: words
                        .map(|word| Label {
                            text: word.trim_matches('"').to_owned(),
                            span: header,
                        })
                        .collect(),
                    span: Location::new(&file.path, item.span.clone()).span,
                    header,
                    attributes: Vec::new(),
                    children: Vec::new(),
                });
            }
        }
        found.retain(|block| {
            self.blocks
                .iter()
                .any(|it| it.path != block.path && it.address() == block.address())
        });
        found
    }

    /// Whether an override file sets an argument or a block of a resource.
    pub fn is_overridden(&self, block: &Block, name: &str) -> bool {
        let sets = |other: &Block| {
            other.address() == block.address() && !self.draft(other).tree().named(name).is_empty()
        };
        self.overrides.iter().any(sets)
    }
}
