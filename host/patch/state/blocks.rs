//! Defines the blocks that regraft generates to migrate state, and adds them to an edit set.
//!
//! The blocks go into the directory's *migrations file*, `regraft_migrations.tf`. They are kept as
//! data until `migrations_file` prints them, so that blocks from several edit sets can be combined.

use crate::lift::LiftedImport;
use crate::model::{Address, Directory, MIGRATIONS_FILE, Model, ModuleFile};
use crate::patch::edit_set::GeneratedBlock;
use crate::patch::editable::{prepare_edit, require_readable, whole_file};
use crate::patch::{EditSet, Refusal};
use crate::report::RefusalKind;
use crate::workspace::path;

/// A block of the migrations file.
#[derive(Clone)]
pub(crate) enum StateBlock {
    Moved {
        from: Address,
        to: Address,
    },
    Removed {
        /// The address to forget. Its instance keys are omitted when the block is printed.
        from: Address,
    },
    Import(Box<ImportBlock>),
    Stub(Stub),
    /// The variable that turns imports off.
    Switch,
}

/// An `import` block.
#[derive(Clone)]
pub(crate) struct ImportBlock {
    pub import: LiftedImport,
    /// Where the id comes from, as words that complete "The id comes from ...".
    pub id_source: String,
}

/// A placeholder resource with `count = 0` at an old address. It makes every plan fail until the
/// state has been rewritten.
#[derive(Clone)]
pub(crate) struct Stub {
    pub old_type: String,
    pub name: String,
    pub new_type: String,
    /// The source text of the resource's `provider` argument.
    pub provider: Option<String>,
    /// The blocks and arguments that the old type's schema requires. A block is given as a dotted
    /// path, and an argument as `path = HCL`.
    pub required: Vec<String>,
}

/// Adds a block to a directory's migrations file, or refuses if that file is not editable.
pub(super) fn add_generated_block(
    model: &Model,
    directory: &Directory,
    block: StateBlock,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let file = path::child(directory.path(), MIGRATIONS_FILE);
    if let Some(existing) = model.tree.get(&file) {
        // `existing.path` is the real file, so it differs if `file` is a symlink. The second test
        // finds links that point at this file.
        let is_link = existing.path != file;
        if is_link || model.directories_sharing(&file).next().is_some() {
            return Err(Refusal::new(
                RefusalKind::NotEditable,
                format!("{file} is shared through a link, and each directory needs its own."),
                "Replace the link with a copy.",
            ));
        }

        require_readable(directory)?;
        prepare_edit(model, &whole_file(&file), edit_set)?;
    }

    if directory.module.code().any(is_in_nested_repository) {
        return Err(Refusal::new(
            RefusalKind::NotEditable,
            format!(
                "It needs blocks in {}, which lies in a nested repository.",
                directory.path()
            ),
            "Run regraft there.",
        ));
    }

    edit_set.directories.insert(directory.path().to_owned());
    edit_set.generated_blocks.push(GeneratedBlock {
        directory: directory.path().to_owned(),
        block,
    });
    Ok(())
}

/// Returns whether a file is in a nested repository. A symlink that points into one does not count.
fn is_in_nested_repository(source: &ModuleFile) -> bool {
    // `source.file.path` is the real file, so the two paths differ for a symlink.
    source.file.foreign && source.path == source.file.path
}
