//! Writes the files of a change to disk, either all of them or none.
//!
//! Each new file is first *staged* as a temporary file beside its target, and then *committed* by
//! renaming it. After an error, the files that were already changed are restored. If the process is
//! killed, the journal lets the next run complete the change.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::disk::{commit_staged, discard_staged, has_content, is_read_only, stage, stays_inside};
use super::{FileChanges, Journal};
use crate::model::MIGRATIONS_FILE;
use crate::workspace::path;

const CHANGED_MEANWHILE: &str = "it changed while regraft ran; run regraft again";

/// An error that interrupted a write, and the files that had been written by then.
#[derive(Debug)]
pub(super) struct PartialWrite<'p> {
    pub error: anyhow::Error,
    /// The files that have their new content already.
    written_paths: Vec<&'p str>,
}

/// Writes all files of a change, or rolls back on error. `top` is the repository's top-level
/// directory.
pub(super) fn write_all_or_none(changes: &FileChanges, top: &Path) -> Result<()> {
    if changes.files.is_empty() {
        return Ok(());
    }

    let journal = Journal::lock(top);
    let paths: Vec<&str> = changes.files.keys().map(String::as_str).collect();
    for path in &paths {
        check_writable(changes, top, path)
            .with_context(|| format!("Cannot write {path}, so no file was changed"))?;
    }

    journal.begin(changes)?;
    let Err(PartialWrite {
        error,
        written_paths,
    }) = replace_files(changes, top, paths)
    else {
        return journal.end();
    };

    // The write failed, so undo the files that were written, the last one first.
    for path in written_paths.into_iter().rev() {
        if restore_file(changes, top, path).is_err() {
            // Keep the journal, so that the next run can complete the change.
            bail!(
                "{error:#}. Some files are changed already. \
                 Remove the cause, and `regraft fix` writes the rest."
            );
        }
    }
    journal.end()?;
    bail!("{error:#}. No file was changed.")
}

/// Replaces each file in `paths` with its new content. Does not roll back on error.
pub(super) fn replace_files<'p>(
    changes: &FileChanges,
    top: &Path,
    mut paths: Vec<&'p str>,
) -> Result<(), PartialWrite<'p>> {
    // Write migrations files first and delete them last (`false` sorts before `true`). If the run
    // is interrupted, state blocks without their rename only fail the plan, whereas a rename
    // without its state blocks would destroy objects.
    paths.sort_by_key(|path| (changes.deletes(path), path::name(path) != MIGRATIONS_FILE));

    let mut written_paths = Vec::new();
    let Err(error) = stage_and_commit(changes, top, &paths, &mut written_paths) else {
        return Ok(());
    };

    for path in paths {
        discard_staged(top, path);
    }
    Err(PartialWrite {
        error,
        written_paths,
    })
}

/// Returns whether the file on disk has its content from before the change.
pub(super) fn has_old_content(changes: &FileChanges, top: &Path, path: &str) -> bool {
    has_content(&top.join(path), changes.old_bytes(path))
}

/// Returns whether the file on disk has its content from after the change.
pub(super) fn has_new_content(changes: &FileChanges, top: &Path, path: &str) -> bool {
    if changes.deletes(path) {
        // `None` means that the file must not exist.
        return has_content(&top.join(path), None);
    }
    has_content(&top.join(path), Some(changes.new_bytes(path)))
}

fn check_writable(changes: &FileChanges, top: &Path, path: &str) -> Result<()> {
    let file = top.join(path);

    // The caller prefixes each message with "Cannot write PATH, so no file was changed".
    ensure!(
        stays_inside(top, path),
        "a link or a cache lies on its way; replace the link with a folder"
    );
    ensure!(!file.is_dir(), "a folder has its name; rename the folder");
    ensure!(has_old_content(changes, top, path), CHANGED_MEANWHILE);
    ensure!(!is_read_only(&file), "it is read-only; allow writing to it");
    Ok(())
}

/// Stages all files, and then commits them in order. Adds each one that is done to `written_paths`.
fn stage_and_commit<'p>(
    changes: &FileChanges,
    top: &Path,
    paths: &[&'p str],
    written_paths: &mut Vec<&'p str>,
) -> Result<()> {
    // Stage everything first, so that a full disk causes a failure before any file has changed.
    paths
        .par_iter()
        .try_for_each(|path| stage_file(changes, top, path))?;

    for path in paths {
        commit_file(changes, top, path).with_context(|| cannot_write(path))?;
        written_paths.push(path);
    }
    Ok(())
}

fn stage_file(changes: &FileChanges, top: &Path, path: &str) -> Result<()> {
    if changes.deletes(path) {
        return Ok(());
    }
    stage(top, path, changes.new_bytes(path)).with_context(|| cannot_write(path))
}

fn commit_file(changes: &FileChanges, top: &Path, path: &str) -> Result<()> {
    // Check again, since an editor may have saved the file while the others were staged.
    ensure!(has_old_content(changes, top, path), CHANGED_MEANWHILE);

    if changes.deletes(path) {
        fs::remove_file(top.join(path))?;
    } else {
        commit_staged(top, path)?;
    }
    Ok(())
}

/// Restores a file's old content. Fails if another process has changed the file in the meantime.
fn restore_file(changes: &FileChanges, top: &Path, path: &str) -> Result<()> {
    ensure!(has_new_content(changes, top, path), CHANGED_MEANWHILE);

    if let Some(old_bytes) = changes.old_bytes(path) {
        stage(top, path, old_bytes)?;
        commit_staged(top, path)?;
    } else {
        fs::remove_file(top.join(path))?;
    }
    Ok(())
}

fn cannot_write(path: &str) -> String {
    format!("Cannot write {path}")
}

#[cfg(test)]
mod tests {
    use super::super::disk::staging_path;
    use super::*;

    /// Writes two files, and returns a change that edits both and creates a third.
    fn prepare_changes(top: &Path) -> FileChanges {
        let mut changes = FileChanges::default();

        for name in ["a.tf", "b.tf"] {
            fs::write(top.join(name), "old").unwrap();
            changes.originals.insert(name.to_owned(), "old".to_owned());
        }
        for name in ["a.tf", "b.tf", MIGRATIONS_FILE] {
            changes.files.insert(name.to_owned(), "new".to_owned());
        }
        changes
    }

    #[test]
    fn a_file_that_changed_since_it_was_read_is_not_overwritten() {
        for name in ["b.tf", MIGRATIONS_FILE] {
            let folder = tempfile::tempdir().unwrap();
            let top = folder.path();
            let changes = prepare_changes(top);
            fs::write(top.join(name), "edited").unwrap();

            let error = changes.write(top).unwrap_err();
            assert!(format!("{error:#}").contains("changed while regraft ran"));
            assert!(has_old_content(&changes, top, "a.tf"));

            // An edit made after the initial check is detected too.
            let paths = changes.files.keys().map(String::as_str).collect();
            let partial = replace_files(&changes, top, paths).unwrap_err();
            assert!(partial.error.to_string().contains(name));
            assert_eq!(fs::read_to_string(top.join(name)).unwrap(), "edited");
        }
    }

    #[test]
    fn a_file_that_cannot_be_staged_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path();
        let changes = prepare_changes(top);
        fs::create_dir(staging_path(top, "b.tf")).unwrap();

        let error = changes.write(top).unwrap_err();

        assert!(error.to_string().ends_with("No file was changed."));
        for path in changes.files.keys() {
            assert!(has_old_content(&changes, top, path), "{path}");
        }
        assert_eq!(top.read_dir().unwrap().count(), 3);
    }
}
