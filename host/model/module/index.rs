//! Indexes the blocks of a module by kind and by address.
//!
//! [`super::Module`] builds the index once and uses it for lookups. The index stores positions
//! rather than references, because the module owns both the index and the files.

use std::collections::{BTreeMap, HashMap};

use super::{ModuleFile, Role, TopLevelBlock};

/// The location of a declaration, as indexes into a module's files and blocks.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub file: usize,
    /// The index of the top-level block in the file.
    pub block: usize,
    /// The index of the attribute in a `locals` block, or of the nested block in a `check` block.
    /// Otherwise 0.
    pub member: usize,
}

/// The positions of a module's blocks, with those of override files last.
///
/// Stubs are excluded. A stub is a resource with no instances that keeps the old address in the
/// code after a type change, until every state has been migrated. If indexed, it would look like a
/// resource that still needs the change, or like one that was never renamed.
#[derive(Default)]
pub(super) struct Index {
    by_address: BTreeMap<String, Vec<Position>>,
    by_kind: HashMap<String, Vec<Position>>,
}

impl Index {
    pub fn new(sources: &[ModuleFile]) -> Self {
        let mut index = Self::default();
        for role in [Role::Code, Role::Override] {
            for (file, source) in sources.iter().enumerate() {
                if source.role == role {
                    index.add_file(file, source);
                }
            }
        }
        index
    }

    /// Returns the positions of everything that declares or overrides `address`.
    pub fn declarations(&self, address: &str) -> &[Position] {
        self.by_address.get(address).map_or(&[], Vec::as_slice)
    }

    /// Returns the positions of the top-level blocks of one kind, such as `resource`.
    pub fn blocks(&self, kind: &str) -> &[Position] {
        self.by_kind.get(kind).map_or(&[], Vec::as_slice)
    }

    fn add_file(&mut self, file: usize, source: &ModuleFile) {
        for (block, item) in source.blocks().enumerate() {
            if item.is_stub() {
                continue;
            }

            let position = Position {
                file,
                block,
                member: 0,
            };
            let same_kind = self.by_kind.entry(item.block.kind.clone()).or_default();
            same_kind.push(position);
            self.add_declarations(item, position);
        }
    }

    /// Records each address that a top-level block declares.
    fn add_declarations(&mut self, item: TopLevelBlock, position: Position) {
        let body = &item.block.body;

        // Match on the number of labels too, to skip malformed blocks.
        match (item.block.kind.as_str(), item.block.labels.len()) {
            ("locals", _) => {
                for (member, local) in body.attributes.iter().enumerate() {
                    let address = format!("local.{}", local.name);
                    self.declare(address, Position { member, ..position });
                }
            }
            ("check", _) => {
                for (member, block) in body.blocks.iter().enumerate() {
                    if block.is_data_source() {
                        let address = TopLevelBlock { block, ..item }.address();
                        self.declare(address, Position { member, ..position });
                    }
                }
            }
            ("resource" | "data" | "ephemeral", 2) | ("variable" | "output" | "module", 1) => {
                self.declare(item.address(), position);
            }
            _ => {}
        }
    }

    fn declare(&mut self, address: String, position: Position) {
        self.by_address.entry(address).or_default().push(position);
    }
}
