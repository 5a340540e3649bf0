//! Indexes the declarations of one directory.
//!
//! A [`Module`] looks up blocks by kind or by address, such as `var.x` or `aws_vpc.main`. It
//! depends only on its own files, so it is shared between revisions in which they are unchanged.
//! Most lookups exclude *stubs*: placeholder resources left at the old address after a type change.

mod conflicts;
mod files;
mod index;
mod provider_names;
mod refactoring;
mod role;

use std::collections::HashMap;
use std::sync::OnceLock;

pub use files::{ModuleFile, TopLevelBlock};
pub use provider_names::provider_name;
pub use role::Role;

use super::call_address;
use super::references::{self, Coverage, Reference, References};
use crate::syntax::{Attribute, Expr};
use crate::workspace::Obstacle;
use index::{Index, Position};
use refactoring::Refactoring;

/// The files of one directory, and an index of what they declare.
pub struct Module {
    pub path: String,
    /// The directory's Terraform files, including the tests in its `tests` folder, sorted by path.
    pub sources: Vec<ModuleFile>,
    index: Index,
    /// The index in `sources` of the first file of code that cannot be read or parsed.
    first_unreadable: Option<usize>,
    /// The `namespace/name` of each provider, by its local name.
    providers: HashMap<String, String>,

    // Caches, computed on first use.
    references: OnceLock<References>,
    references_without_values: OnceLock<References>,
    refactoring: OnceLock<Refactoring>,
}

/// A file of code that cannot be read or parsed.
pub struct UnreadFile<'m> {
    pub source: &'m ModuleFile,
    pub cause: Obstacle,
}

/// The definition of a local, and the file that contains it.
pub struct Local<'m> {
    pub source: &'m ModuleFile,
    pub attribute: &'m Attribute,
}

impl Module {
    /// Parses and indexes the files of a directory, which must be sorted by path.
    pub fn new(path: &str, sources: Vec<ModuleFile>) -> Self {
        let index = Index::new(&sources);
        let first_unreadable = sources
            .iter()
            .position(|source| source.role.is_code() && source.first_error().is_some());

        let mut module = Self {
            path: path.to_owned(),
            sources,
            index,
            first_unreadable,
            providers: HashMap::new(),
            references: OnceLock::new(),
            references_without_values: OnceLock::new(),
            refactoring: OnceLock::new(),
        };
        module.providers = provider_names::resolve_local_names(&module);
        module
    }

    /// Returns the code files, including override files.
    pub fn code(&self) -> impl Iterator<Item = &ModuleFile> {
        self.sources.iter().filter(|source| source.role.is_code())
    }

    /// Returns the files that have the given role.
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &ModuleFile> {
        self.sources
            .iter()
            .filter(move |source| source.role == role)
    }

    /// Returns the module's file at `path`.
    pub fn file(&self, path: &str) -> Option<&ModuleFile> {
        // `sources` is sorted by path.
        let search_result = self
            .sources
            .binary_search_by(|source| source.path.as_str().cmp(path));
        Some(&self.sources[search_result.ok()?])
    }

    /// Returns the first file of code that cannot be read or parsed, and the cause.
    pub fn first_error(&self) -> Option<UnreadFile<'_>> {
        let source = &self.sources[self.first_unreadable?];
        let cause = source.first_error()?;
        Some(UnreadFile { source, cause })
    }

    /// Returns the top-level blocks of one kind, including those in override files but not stubs.
    pub fn blocks<'m>(&'m self, kind: &'m str) -> impl Iterator<Item = TopLevelBlock<'m>> {
        self.index
            .blocks(kind)
            .iter()
            .filter_map(|position| self.top_level_block_at(*position))
    }

    /// Returns every top-level block except stubs, plus the data sources nested in `check` blocks.
    pub fn all_blocks(&self) -> impl Iterator<Item = TopLevelBlock<'_>> {
        self.code()
            .flat_map(ModuleFile::blocks)
            .filter(|item| !item.is_stub())
            .flat_map(with_scoped_data_sources)
    }

    /// Returns the blocks of one kind, keeping only the first block for each address.
    pub fn declared<'m>(&'m self, kind: &'m str) -> impl Iterator<Item = TopLevelBlock<'m>> {
        self.blocks(kind)
            .filter(|item| self.is_first_declaration(*item))
    }

    /// Returns whether a block is the first with its address. This is false for an override, and
    /// for a block in a `.tofu` file that repeats one in the `.tf` file.
    pub fn is_first_declaration(&self, item: TopLevelBlock) -> bool {
        match self.get(&item.address()) {
            // Compare by identity, because two declarations may have equal contents.
            Some(first) => std::ptr::eq(first.block, item.block),
            // Blocks such as `provider` and `moved` are not indexed by address.
            None => true,
        }
    }

    /// Returns the first block that declares `address`, such as `var.x` or `module.x`.
    pub fn get(&self, address: &str) -> Option<TopLevelBlock<'_>> {
        self.declarations(address).next()
    }

    /// Returns the first `module` block with this name.
    pub fn call(&self, name: &str) -> Option<TopLevelBlock<'_>> {
        self.get(&call_address(name))
    }

    /// Returns every block that declares `address`. Those in override files come last.
    pub fn declarations<'m>(
        &'m self,
        address: &str,
    ) -> impl Iterator<Item = TopLevelBlock<'m>> + use<'m> {
        self.index
            .declarations(address)
            .iter()
            .filter_map(|position| self.declaration_at(*position))
    }

    /// Returns the first definition of a local.
    pub fn local(&self, name: &str) -> Option<Local<'_>> {
        let position = *self.index.declarations(&format!("local.{name}")).first()?;
        let locals = self.declaration_at(position)?;
        Some(Local {
            source: locals.source,
            attribute: &locals.block.body.attributes[position.member],
        })
    }

    /// Returns all the references in the module's code.
    pub fn references(&self) -> &References {
        self.references
            .get_or_init(|| References::find(self, Coverage::All))
    }

    /// Returns the references to `target`. Unless that is a variable or a local, this is cheaper
    /// than [`Module::references`].
    pub fn references_to<'m>(
        &'m self,
        target: &str,
    ) -> impl Iterator<Item = &'m Reference> + use<'m> {
        let index = if references::is_value(target) {
            self.references()
        } else {
            self.references_without_values
                .get_or_init(|| References::find(self, Coverage::WithoutValues))
        };
        index.to_target(target)
    }

    /// Returns the module's `moved`, `removed` and `import` blocks, and its stubs.
    pub fn refactoring(&self) -> &Refactoring {
        self.refactoring.get_or_init(|| Refactoring::read(self))
    }

    /// Returns the value of an argument of the block at `address`, after overrides: the last
    /// declaration that sets it wins.
    pub fn effective_value(&self, address: &str, argument: &str) -> Option<&Expr> {
        self.declarations(address)
            .filter_map(|item| item.value(argument))
            .last()
    }

    fn top_level_block_at(&self, position: Position) -> Option<TopLevelBlock<'_>> {
        let source = &self.sources[position.file];
        let block = source.file.body()?.blocks.get(position.block)?;
        Some(TopLevelBlock { source, block })
    }

    /// Returns the block of a declaration. For a local, that is its `locals` block.
    fn declaration_at(&self, position: Position) -> Option<TopLevelBlock<'_>> {
        let item = self.top_level_block_at(position)?;
        if item.block.kind != "check" {
            return Some(item);
        }

        // A `check` block is indexed only for the data sources nested in it.
        let block = item.block.body.blocks.get(position.member)?;
        Some(TopLevelBlock { block, ..item })
    }
}

/// Returns a top-level block and, if it is a `check` block, the data sources inside it.
fn with_scoped_data_sources(item: TopLevelBlock<'_>) -> impl Iterator<Item = TopLevelBlock<'_>> {
    let mut data_sources = Vec::new();
    if item.block.kind == "check" {
        for block in item.block.body.blocks_of("data") {
            data_sources.push(TopLevelBlock { block, ..item });
        }
    }
    std::iter::once(item).chain(data_sources)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::workspace::File;

    fn source(path: &str, text: &str) -> ModuleFile {
        ModuleFile {
            path: path.to_owned(),
            role: Role::from_path(path).unwrap(),
            file: Arc::new(File::from_bytes(path, text.into())),
        }
    }

    #[test]
    fn a_json_file_shadows_as_a_native_one_does() {
        let call = r#"{"module": {"a": {"source": "./a"}}}"#;
        let conflict_with = |for_opentofu: &str| {
            let sources = vec![
                source("a.tf.json", call),
                source("a.tofu.json", for_opentofu),
            ];
            Module::new(".", sources).find_conflict("module.a")
        };

        assert_eq!(conflict_with(call), None);
        assert!(
            conflict_with("{}")
                .unwrap()
                .cause()
                .contains("depends on the engine")
        );
    }

    #[test]
    fn a_mark_in_a_string_makes_no_stub() {
        let text = "resource \"a\" \"b\" {\n  count = 0\n  c = \"# regraft:becomes d \"\n}\n";
        let module = Module::new(".", vec![source("a.tf", text)]);

        assert!(module.get("a.b").is_some());
    }
}
