//! Indexes the blocks of a module by their kind and by their address.

use std::collections::{BTreeMap, HashMap};

use super::{ModuleFile, Role, TopLevelBlock};

/// Where a declaration is, as indexes into a module's files.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub file: usize,
    /// The top-level block in that file.
    pub block: usize,
    /// The attribute of a `locals` block, or the nested block of a `check` block. Otherwise 0.
    pub member: usize,
}

/// The positions of a module's blocks. Those in override files come last, and stubs are left out.
///
/// A stub has no instances. It only keeps the old address of a retyped resource in the code, until
/// every state has left that. In the index it would pass for a resource that is still to be
/// retyped, or for one that was never renamed.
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

        match (item.block.kind.as_str(), item.block.labels.len()) {
            ("locals", _) => {
                for (member, local) in body.attributes.iter().enumerate() {
                    let address = format!("local.{}", local.name);
                    self.declare(address, Position { member, ..position });
                }
            }
            ("check", _) => {
                for (member, block) in body.blocks.iter().enumerate() {
                    if block.kind == "data" {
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
