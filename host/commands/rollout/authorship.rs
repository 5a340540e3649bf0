//! Determines which blocks in the generated migration files were written by regraft and which were
//! added by a user, so that `regraft cleanup` removes only the former.
//!
//! Most generated files mark each of regraft's blocks with a comment. If a file only marks its
//! header, blocks are recognized by their format and their role in a migration. An ambiguous block
//! is attributed to the user, since keeping a block is harmless.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;

use crate::model::{Address, CallPath, Directory, ModuleFile, Place, TopLevelBlock};
use crate::patch::SWITCH_VARIABLE;
use crate::patch::marks::{self, AnnotatedBlock};
use crate::rules::View;
use crate::syntax::{Span, comments};
use crate::workspace::git;

/// The blocks that regraft wrote.
pub(super) struct GeneratedBlocks {
    by_file: HashMap<String, Vec<Span>>,
}

impl GeneratedBlocks {
    /// Finds regraft's blocks in every generated file of the repository at `repository`.
    pub fn find(view: &View, repository: &Path) -> Self {
        let mut by_file = HashMap::new();
        for directory in view.model.directories.values() {
            let Some(source) = directory.module.migrations_file() else {
                continue;
            };
            let blocks = AnnotatedBlock::all_in(source);

            let mut own_spans = Vec::new();
            for block in &blocks {
                if block.is_marked() {
                    own_spans.push(block.item.block.span);
                }
            }

            if !marks::marks_every_block(source) {
                let first_marked = blocks.iter().position(AnnotatedBlock::is_marked);
                let unmarked_blocks = UnmarkedBlocks {
                    view,
                    repository,
                    directory,
                    source,
                    blocks: &blocks[..first_marked.unwrap_or(blocks.len())],
                    first_version: OnceCell::new(),
                };
                own_spans.extend(unmarked_blocks.find_generated());
            }

            by_file.insert(source.path.clone(), own_spans);
        }
        Self { by_file }
    }

    /// Returns the spans of regraft's blocks in a directory's generated file.
    pub fn in_directory(&self, directory: &Directory) -> &[Span] {
        match directory.module.migrations_file() {
            Some(source) => self.in_file(&source.path),
            None => &[],
        }
    }

    /// Returns whether a source location is inside one of regraft's blocks.
    pub fn contains(&self, place: &Place) -> bool {
        let blocks = self.in_file(&place.path);
        blocks.iter().any(|block| block.contains(place.span))
    }

    fn in_file(&self, path: &str) -> &[Span] {
        self.by_file.get(path).map_or(&[], Vec::as_slice)
    }
}

/// The blocks above the first marked one, in a file that does not mark every block.
struct UnmarkedBlocks<'a> {
    view: &'a View,
    repository: &'a Path,
    directory: &'a Directory,
    source: &'a ModuleFile,
    blocks: &'a [AnnotatedBlock<'a>],
    /// The file's text in its first commit. Loaded lazily, since only `moved` blocks need it.
    first_version: OnceCell<Option<String>>,
}

impl UnmarkedBlocks<'_> {
    /// Returns the spans of the unmarked blocks that are attributed to regraft.
    fn find_generated(&self) -> Vec<Span> {
        let is_certain: Vec<bool> = (0..self.blocks.len())
            .map(|index| self.is_certainly_generated(index))
            .collect();

        let mut own_spans = Vec::new();
        for (index, block) in self.blocks.iter().enumerate() {
            let precedes_generated_block = is_certain[index..].contains(&true);
            if self.is_generated_move(index, precedes_generated_block) || is_certain[index] {
                own_spans.push(block.item.block.span);
            }
        }
        own_spans
    }

    /// Returns whether the block at `index` is a plain `moved` block that regraft wrote.
    ///
    /// Such a block looks the same regardless of its author, so this relies on position and
    /// history: users add their blocks at the end of the file, and after its first commit.
    fn is_generated_move(&self, index: usize, precedes_generated_block: bool) -> bool {
        let block = &self.blocks[index];
        if !is_bare_move(block) {
            return false;
        }

        let follows_only_moves = self.blocks[..index].iter().all(is_bare_move);
        if !follows_only_moves && !precedes_generated_block {
            return false;
        }

        let first_version = self
            .first_version
            .get_or_init(|| git::first_version(self.repository, &self.source.path));
        match first_version {
            Some(text) => text.replace("\r\n", "\n").contains(&block_text(block.item)),
            // Git has no first version, as for an uncommitted file, so the position alone decides.
            None => true,
        }
    }

    /// Returns whether a block has a form that only regraft writes.
    fn is_certainly_generated(&self, index: usize) -> bool {
        let block = &self.blocks[index];
        let item = block.item;
        match item.block.kind.as_str() {
            "import" => has_id_comment(block),
            "moved" => self.is_retype_by_move(item),
            "removed" => {
                self.is_declared_under_new_type(item)
                    || self.is_imported_in_a_root(item)
                    || self.is_imported_by(item, self.blocks.get(index + 1))
            }
            // regraft prefixes the names of its generated locals with `regraft_`.
            "locals" => item
                .block
                .body
                .attributes
                .iter()
                .all(|local| local.name.starts_with("regraft_")),
            // The first label is the variable's name.
            "variable" => item.block.label(0) == SWITCH_VARIABLE,
            // Of the other kinds, regraft writes only stubs: resources with `count = 0` that keep
            // an old type declared.
            _ => item.stub_successor().is_some(),
        }
    }

    /// Returns whether a `moved` block changes a resource's type to a related type.
    fn is_retype_by_move(&self, moved: TopLevelBlock) -> bool {
        let (Some(old), Some(new)) = (type_in(moved, "from"), type_in(moved, "to")) else {
            return false;
        };
        old != new && self.related_types(&old).contains(&new.as_str())
    }

    /// Returns whether the resource in a `removed` block is declared under a related type, such as
    /// `kubernetes_secret_v1.a` for `from = kubernetes_secret.a`.
    fn is_declared_under_new_type(&self, removal: TopLevelBlock) -> bool {
        let Some(from) = address_in(removal, "from") else {
            return false;
        };
        let Some(resource) = &from.resource else {
            return false;
        };
        let start = CallPath::starting_at(self.directory);
        let Some(path) = self.view.model.descend(&start, from.calls()) else {
            return false;
        };

        let module = &path.end().module;
        let name = &resource.name;
        self.related_types(&resource.kind)
            .iter()
            .any(|new_type| module.get(&format!("{new_type}.{name}")).is_some())
    }

    /// Returns whether a root has a generated `import` block for the resource in a `removed` block,
    /// under a type that no loaded rule knows.
    ///
    /// This happens when the rule that generated the two blocks is not loaded.
    fn is_imported_in_a_root(&self, removal: TopLevelBlock) -> bool {
        let Some(from) = address_in(removal, "from") else {
            return false;
        };

        for path in self.view.model.paths_to(self.directory).unwrap_or_default() {
            let Some(generated) = path.top.module.migrations_file() else {
                continue;
            };
            let old = from.prefixed_with_calls(path.names());
            let blocks = AnnotatedBlock::all_in(generated);
            if blocks
                .iter()
                .any(|block| self.imports_under_unknown_type(block, &old))
            {
                return true;
            }
        }
        false
    }

    /// Returns whether `block` is a generated import to the address `old`, but with an unknown
    /// type.
    fn imports_under_unknown_type(&self, block: &AnnotatedBlock, old: &Address) -> bool {
        if !has_id_comment(block) {
            return false;
        }
        let Some(to) = address_in(block.item, "to") else {
            return false;
        };
        let Some(resource) = &to.resource else {
            return false;
        };

        // Exclude known types: their imports belong to a `removed` block of a related type.
        self.related_types(&resource.kind).is_empty()
            && old.with_type(&resource.kind).keyless() == to.keyless()
    }

    /// Returns whether `next` is a generated import of a type related to that of the `removed`
    /// block.
    ///
    /// regraft writes these two blocks consecutively when both a resource's type and its name
    /// change.
    fn is_imported_by(&self, removal: TopLevelBlock, next: Option<&AnnotatedBlock>) -> bool {
        let Some(import) = next else {
            return false;
        };
        if !has_id_comment(import) {
            return false;
        }
        let (Some(old), Some(new)) = (type_in(removal, "from"), type_in(import.item, "to")) else {
            return false;
        };
        self.related_types(&old).contains(&new.as_str())
    }

    /// Returns a type's successors, and also its predecessors, since a migration can be reverted.
    fn related_types(&self, resource_type: &str) -> Vec<&str> {
        let mut type_names = Vec::new();
        for successor in self.view.catalog.successors() {
            if successor.data {
                continue;
            }
            if successor.old_type == resource_type {
                type_names.push(successor.new_type.as_str());
            } else if successor.new_type == resource_type {
                type_names.push(successor.old_type.as_str());
            }
        }
        type_names
    }
}

/// Returns whether a block has the comment that regraft writes about an import's id.
fn has_id_comment(block: &AnnotatedBlock) -> bool {
    !block.id_comment().is_empty()
}

/// Returns whether a block is a `moved` block without comments, in exactly this layout:
///
/// ```hcl
/// moved {
///   from = aws_vpc.old
///   to   = aws_vpc.new
/// }
/// ```
fn is_bare_move(block: &AnnotatedBlock) -> bool {
    let text = block_text(block.item);
    let lines: Vec<&str> = text.lines().collect();
    let ["moved {", from, to, "}"] = lines[..] else {
        return false;
    };

    from.starts_with("  from = ")
        && to.starts_with("  to   = ")
        && comments(&text).next().is_none()
        && !block.has_other_comment()
}

/// Returns a block's text, with Unix line endings.
pub(super) fn block_text(item: TopLevelBlock) -> String {
    item.source.excerpt(item.block.span).replace("\r\n", "\n")
}

/// Returns the address in a block's `from` or `to`.
fn address_in(item: TopLevelBlock, argument: &str) -> Option<Address> {
    Address::from_expr(item.value(argument)?)
}

/// Returns the resource type in a block's `from` or `to`.
fn type_in(item: TopLevelBlock, argument: &str) -> Option<String> {
    let resource = address_in(item, argument)?.resource?;
    Some(resource.kind)
}
