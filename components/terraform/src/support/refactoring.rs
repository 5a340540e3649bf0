//! The refactoring blocks of one directory: `moved`, `removed` and `import`.

use std::rc::Rc;

use regraft_sdk::{Block, Directory, Edit, Fix, Location, Patch, Safety};

use super::address::{AddressPattern, Key};
use super::hcl::{argument_source, value_location};

pub struct RefactoringBlocks {
    /// Every block of the three kinds, whether or not its addresses can be read.
    pub all: Vec<Rc<Block>>,
    pub moves: Vec<Rc<Move>>,
    pub removals: Vec<Removal>,
}

/// A `moved` block between two constant addresses, both of resources or both of calls.
pub struct Move {
    pub block: Rc<Block>,
    pub from: AddressPattern,
    pub to: AddressPattern,
}

/// A `removed` block with a constant address.
pub struct Removal {
    pub block: Rc<Block>,
    pub from: AddressPattern,
    /// The value of `lifecycle.destroy`, without quotes or parentheses around it.
    pub destroy: Option<String>,
}

impl RefactoringBlocks {
    pub fn read(directory: &Directory) -> Self {
        let mut blocks = directory.find(&["moved", "removed", "import"], None);
        drop_shadowing_blocks(&mut blocks);
        let all: Vec<Rc<Block>> = blocks.into_iter().map(Rc::new).collect();

        let moves = all.iter().filter_map(Move::read).map(Rc::new).collect();
        let removals = all.iter().filter_map(Removal::read).collect();
        Self {
            all,
            moves,
            removals,
        }
    }

    /// Returns the `import` blocks, whether or not their addresses can be read.
    pub fn imports(&self) -> impl Iterator<Item = &Rc<Block>> {
        self.all.iter().filter(|block| block.kind == "import")
    }
}

impl Move {
    fn read(block: &Rc<Block>) -> Option<Self> {
        if block.kind != "moved" {
            return None;
        }
        let from = read_constant_address(block, "from")?;
        let to = read_constant_address(block, "to")?;
        if from.is_call() != to.is_call() {
            return None;
        }

        Some(Self {
            block: Rc::clone(block),
            from,
            to,
        })
    }

    pub fn location(&self) -> Location {
        self.block.at(self.block.header)
    }

    /// Returns whether the block moves every instance, each with its key. A key at either end
    /// makes it a move of one instance.
    pub fn is_whole(&self) -> bool {
        *self.from.key() == Key::None && *self.to.key() == Key::None
    }

    pub fn changes_type(&self) -> bool {
        self.from.kind() != self.to.kind()
    }

    /// Returns the instances that the block moves.
    pub fn source_instances(&self) -> AddressPattern {
        self.instances_at(&self.from)
    }

    /// Returns the instances that the block moves objects to.
    pub fn destination_instances(&self) -> AddressPattern {
        self.instances_at(&self.to)
    }

    fn instances_at(&self, end: &AddressPattern) -> AddressPattern {
        if self.is_whole() {
            end.with_key(Key::Any)
        } else {
            end.clone()
        }
    }
}

impl Removal {
    fn read(block: &Rc<Block>) -> Option<Self> {
        if block.kind != "removed" {
            return None;
        }
        Some(Self {
            block: Rc::clone(block),
            from: read_constant_address(block, "from")?,
            destroy: read_destroy(block),
        })
    }

    pub fn location(&self) -> Location {
        self.block.at(self.block.header)
    }

    /// Returns whether the block says to take the object out of the state and leave it alive.
    pub fn forgets(&self) -> bool {
        self.destroy.as_deref() == Some("false")
    }
}

/// Parses the address in the argument `name` of a block.
pub fn read_address(block: &Block, name: &str) -> Option<AddressPattern> {
    AddressPattern::parse(argument_source(block, name)?)
}

/// Builds a fix that puts another address in the argument `name` of a block.
pub fn replace_address(block: &Block, name: &str, address: &AddressPattern) -> Fix {
    let edit = Edit::replace(value_location(block, name), address.to_string());
    Patch::new(vec![edit]).safety(Safety::State).into()
}

fn read_constant_address(block: &Block, name: &str) -> Option<AddressPattern> {
    read_address(block, name).filter(AddressPattern::is_exact)
}

fn read_destroy(block: &Block) -> Option<String> {
    let source = argument_source(block.child("lifecycle")?, "destroy")?;
    Some(source.trim_matches(['"', '(', ')', ' ']).to_owned())
}

/// Drops the blocks of `x.tofu` if `x.tf` has refactoring blocks too. An engine loads one of the
/// two files and never both, so they must not be checked together.
fn drop_shadowing_blocks(blocks: &mut Vec<Block>) {
    let mut shadowing_paths = Vec::new();
    for block in blocks.iter() {
        if let Some(stem) = block.path.strip_suffix(".tf") {
            shadowing_paths.push(format!("{stem}.tofu"));
        }
    }
    blocks.retain(|block| !block.path.ends_with(".tofu") || !shadowing_paths.contains(&block.path));
}
