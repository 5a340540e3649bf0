//! Code that the rules share.
//!
//! Start at `context`, which every rule receives. It provides the module tree (`tree`), the
//! `import` blocks (`imports`), the engine versions (`engine`) and the code before the change
//! (`base`).

pub mod arguments;
pub mod base;
pub mod block_index;
pub mod context;
pub mod engine;
pub mod hcl;
pub mod imports;
pub mod literal_imports;
pub mod refactoring;
pub mod release;
pub mod successors;
pub mod tofu_files;
pub mod tree;
pub mod typo;

/// The maximum number of related locations of one kind that a finding lists.
pub const MAX_RELATED: usize = 10;
