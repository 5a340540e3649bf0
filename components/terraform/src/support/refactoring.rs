//! Reads the *refactoring blocks* of one directory: `moved`, `removed` and `import`.
//!
//! The module tree calls [`RefactoringBlocks::read`] once per module. Blocks with invalid addresses
//! appear only in [`RefactoringBlocks::all`], where `invalid-address` checks them.

use std::rc::Rc;

use regraft_sdk::address::{AddressPattern, Move};
use regraft_sdk::{Block, Directory, Edit, Expr, Fix, Location, ParsedExpr, Patch, Safety};

use super::hcl::{argument_source, value_location};
use super::tofu_files::{is_tofu_file, shadowing_path};

/// The `moved`, `removed` and `import` blocks of one directory.
pub struct RefactoringBlocks {
    /// Every block of the three kinds, whether or not its addresses can be read.
    pub all: Vec<Rc<Block>>,
    pub moves: Vec<Rc<Move>>,
    pub removals: Vec<Removal>,
}

/// A `removed` block with a constant address.
pub struct Removal {
    pub block: Rc<Block>,
    pub from: AddressPattern,
    /// The value of `lifecycle.destroy`, if the block sets it.
    pub destroy: Option<Expr>,
}

impl RefactoringBlocks {
    pub fn read(directory: &Directory) -> Self {
        let mut blocks = directory.find(&["moved", "removed", "import"], None);
        drop_shadowing_blocks(&mut blocks);
        let all: Vec<Rc<Block>> = blocks.into_iter().map(Rc::new).collect();

        let moves = all.iter().filter_map(|block| read_move(block)).collect();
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

    /// Returns whether the block sets `destroy = false`, which removes the object from the state
    /// without destroying it.
    pub fn forgets(&self) -> bool {
        self.destroy.as_ref().and_then(Expr::boolean) == Some(false)
    }
}

/// Parses the address in the argument `name` of a block.
pub fn read_address(block: &Block, name: &str) -> Option<AddressPattern> {
    AddressPattern::parse(argument_source(block, name)?)
}

/// Builds a fix that replaces the address at `location` with `address`.
pub fn replace_address(location: Location, address: &AddressPattern) -> Fix {
    let edit = Edit::replace(location, address.to_string());
    Patch::new(vec![edit]).safety(Safety::State).into()
}

/// Parses a `moved` block. Returns `None` unless both addresses are constant, and are either both
/// resources or both module calls.
fn read_move(block: &Block) -> Option<Rc<Move>> {
    if block.kind != "moved" {
        return None;
    }
    let from = read_constant_address(block, "from")?;
    let to = read_constant_address(block, "to")?;
    if from.is_call() != to.is_call() {
        return None;
    }

    Some(Rc::new(Move {
        from,
        to,
        location: block.at(block.header),
        from_location: value_location(block, "from"),
        to_location: value_location(block, "to"),
    }))
}

fn read_constant_address(block: &Block, name: &str) -> Option<AddressPattern> {
    read_address(block, name).filter(AddressPattern::is_exact)
}

fn read_destroy(block: &Block) -> Option<Expr> {
    let source = argument_source(block.child("lifecycle")?, "destroy")?;
    Some(ParsedExpr::or_unknown(source).tree)
}

/// Drops the blocks of `x.tofu` if `x.tf` has refactoring blocks too. An engine loads one of the
/// two files and never both, so they must not be checked together.
fn drop_shadowing_blocks(blocks: &mut Vec<Block>) {
    let mut shadowing_paths = Vec::new();
    for block in blocks.iter() {
        if let Some(path) = shadowing_path(&block.path) {
            shadowing_paths.push(path);
        }
    }
    blocks.retain(|block| !is_tofu_file(&block.path) || !shadowing_paths.contains(&block.path));
}
