//! The blocks that regraft generates, and how an edit set gets one.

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
        /// Its instance keys are not written.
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
    /// Continues a sentence that starts with "The id comes from".
    pub id_source: String,
}

/// A resource that keeps an old address in the code, so that a plan fails until the state is
/// rewritten.
#[derive(Clone)]
pub(crate) struct Stub {
    pub old_type: String,
    pub name: String,
    pub new_type: String,
    /// The `provider` argument of the resource, as it is written.
    pub provider: Option<String>,
    /// What the old type's schema requires: dotted paths of blocks, and `path = HCL` for arguments.
    pub required: Vec<String>,
}

/// Adds a block for a directory's migrations file, if a patch may write that file.
pub(super) fn add_generated_block(
    model: &Model,
    directory: &Directory,
    block: StateBlock,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let file = path::child(directory.path(), MIGRATIONS_FILE);
    if let Some(existing) = model.tree.get(&file) {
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

    if directory.module.code().any(lies_in_nested_repository) {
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

/// Returns whether a file lies in a nested repository. A mere link into one does not count.
fn lies_in_nested_repository(source: &ModuleFile) -> bool {
    source.file.foreign && source.path == source.file.path
}
