//! What the rules share: the module tree, refactoring blocks and engine versions.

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

/// How many places of one sort a finding lists as related.
pub const MAX_RELATED: usize = 10;
