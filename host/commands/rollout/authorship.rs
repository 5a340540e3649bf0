//! Tells which blocks of the generated files are regraft's.

use std::collections::HashMap;
use std::path::Path;

use crate::model::{Address, CallPath, Directory, Item, Place, Source};
use crate::patch::marks::{self, Annotated};
use crate::rules::View;
use crate::syntax::Span;
use crate::workspace::git;

/// The blocks that regraft wrote, by the path of their file.
pub struct OwnBlocks(HashMap<String, Vec<Span>>);

impl OwnBlocks {
    pub fn find(view: &View, top: &Path) -> Self {
        let mut by_file = HashMap::new();
        for directory in view.model.directories.values() {
            let Some(source) = directory.module.generated() else {
                continue;
            };
            let blocks = Annotated::all_in(source);
            let marked = blocks.iter().filter(|block| block.is_marked());
            let mut own: Vec<Span> = marked.map(|block| block.item.block.span).collect();
            if !marks::marks_every_block(source) {
                let unmarked = blocks.iter().take_while(|block| !block.is_marked()).count();
                own.extend(
                    Unmarked {
                        view,
                        top,
                        directory,
                        source,
                        blocks: &blocks[..unmarked],
                    }
                    .own(),
                );
            }
            by_file.insert(source.path.clone(), own);
        }
        Self(by_file)
    }

    pub fn in_directory(&self, directory: &Directory) -> &[Span] {
        directory
            .module
            .generated()
            .and_then(|source| self.0.get(&source.path))
            .map_or(&[], Vec::as_slice)
    }

    pub fn holds(&self, place: &Place) -> bool {
        self.0
            .get(&place.path)
            .is_some_and(|own| own.iter().any(|block| block.contains(place.span)))
    }
}

/// The blocks of a file that marks only its header. Each is known by its form and by its part in a migration.
/// Where that leaves a doubt it is a person's: a block that stays does no harm.
struct Unmarked<'a> {
    view: &'a View,
    top: &'a Path,
    directory: &'a Directory,
    source: &'a Source,
    blocks: &'a [Annotated<'a>],
}

impl Unmarked<'_> {
    fn own(&self) -> Vec<Span> {
        let sure: Vec<bool> = (0..self.blocks.len())
            .map(|index| self.is_surely_own(index))
            .collect();
        let mut first_version = None;
        let mut own = Vec::new();
        for (index, block) in self.blocks.iter().enumerate() {
            // A plain move looks the same whoever wrote it. But people add theirs later, and at the end.
            let opens_the_file = || self.blocks[..index].iter().all(is_bare_move);
            let is_own_move =
                is_bare_move(block) && (opens_the_file() || sure[index..].contains(&true)) && {
                    let committed = first_version
                        .get_or_insert_with(|| git::first_version(self.top, &self.source.path));
                    committed.as_ref().is_none_or(|text| {
                        text.replace("\r\n", "\n").contains(&text_of(block.item))
                    })
                };
            if sure[index] || is_own_move {
                own.push(block.item.block.span);
            }
        }
        own
    }

    fn is_surely_own(&self, index: usize) -> bool {
        let block = &self.blocks[index];
        let item = block.item;
        match item.block.kind.as_str() {
            "import" => !block.id_comment().is_empty(),
            "moved" => type_at(item, "from")
                .zip(type_at(item, "to"))
                .is_some_and(|(old, new)| {
                    old != new && self.related_types(&old).contains(&new.as_str())
                }),
            "removed" => {
                self.has_new_type(item)
                    || self.is_imported_in_a_root(item)
                    || self.is_imported_by(item, self.blocks.get(index + 1))
            }
            "locals" => item
                .block
                .body
                .attributes
                .iter()
                .all(|local| local.name.starts_with("regraft_")),
            "variable" => item.block.label(0) == crate::patch::SWITCH_VARIABLE,
            _ => item.becomes().is_some(),
        }
    }

    /// Whether the code declares what a `removed` block forgets, under a related type.
    fn has_new_type(&self, removal: Item) -> bool {
        let Some(from) = removal.value("from").and_then(Address::of) else {
            return false;
        };
        let Some(step) = &from.resource else {
            return false;
        };
        let Some(path) = self
            .view
            .model
            .descend(&CallPath::at(self.directory), from.calls())
        else {
            return false;
        };
        let is_declared = |kind: &&str| {
            path.end()
                .module
                .get(&format!("{kind}.{}", step.name))
                .is_some()
        };
        self.related_types(&step.kind).iter().any(is_declared)
    }

    /// Whether regraft imports the same address under another type. The rule that knows the two may not be loaded.
    fn is_imported_in_a_root(&self, removal: Item) -> bool {
        let Some(from) = removal.value("from").and_then(Address::of) else {
            return false;
        };
        self.view
            .model
            .paths_to(self.directory)
            .unwrap_or_default()
            .iter()
            .any(|path| {
                let old = from.under(path.names());
                let blocks = path
                    .top
                    .module
                    .generated()
                    .map(Annotated::all_in)
                    .unwrap_or_default();
                let imports = blocks.iter().filter(|block| !block.id_comment().is_empty());
                imports
                    .filter_map(|import| Address::of(import.item.value("to")?))
                    .any(|to| {
                        to.resource.as_ref().is_some_and(|step| {
                            // A type that a loaded rule knows has its own `removed` block, of a related type.
                            self.related_types(&step.kind).is_empty()
                                && old.with_type(&step.kind).keyless() == to.keyless()
                        })
                    })
            })
    }

    /// A change of name is a `removed` block with its import right below.
    fn is_imported_by(&self, removal: Item, next: Option<&Annotated>) -> bool {
        let Some(import) = next.filter(|block| !block.id_comment().is_empty()) else {
            return false;
        };
        let Some((old, new)) = type_at(removal, "from").zip(type_at(import.item, "to")) else {
            return false;
        };
        self.related_types(&old).contains(&new.as_str())
    }

    /// The type's successors, and those that it succeeds, since a migration can be taken back.
    fn related_types(&self, kind: &str) -> Vec<&str> {
        let mut related = Vec::new();
        for successor in self
            .view
            .catalog
            .successors()
            .filter(|successor| !successor.data)
        {
            if successor.old_type == kind {
                related.push(successor.new_type.as_str());
            } else if successor.new_type == kind {
                related.push(successor.old_type.as_str());
            }
        }
        related
    }
}

/// Whether it is a `moved` block laid out as regraft does, with no comment.
fn is_bare_move(block: &Annotated) -> bool {
    let text = text_of(block.item);
    let is_bare = match text.lines().collect::<Vec<_>>()[..] {
        ["moved {", from, to, "}"] => from.starts_with("  from = ") && to.starts_with("  to   = "),
        _ => false,
    };
    is_bare && crate::syntax::layout::comment_starts(&text).is_empty() && !block.has_other_comment()
}

fn text_of(item: Item) -> String {
    item.source.excerpt(item.block.span).replace("\r\n", "\n")
}

/// The resource type in a block's `from` or `to`.
fn type_at(item: Item, end: &str) -> Option<String> {
    Some(Address::of(item.value(end)?)?.resource?.kind)
}
