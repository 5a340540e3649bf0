//! Puts the files of a change in place: all of them, or none.
//!
//! Every new content is first staged beside its target, and only then renamed into place. After
//! an error, the files that were changed get their old content back. If the process is killed,
//! the journal lets the next run complete the change.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::disk::{commit_staged, discard_staged, has_content, is_read_only, stage, stays_inside};
use super::{FileChanges, Journal};
use crate::model::MIGRATIONS_FILE;
use crate::workspace::path;

const CHANGED_MEANWHILE: &str = "it changed while regraft ran; run regraft again";

/// An error that stopped the writing of some files.
#[derive(Debug)]
pub(super) struct PartialWrite<'p> {
    pub error: anyhow::Error,
    /// The files that have their new content already.
    written: Vec<&'p str>,
}

/// Writes a change below `top`, the top of the repository.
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
    let Err(PartialWrite { error, written }) = replace_files(changes, top, paths) else {
        return journal.end();
    };

    for path in written.into_iter().rev() {
        if restore_file(changes, top, path).is_err() {
            // The journal stays, for the next run.
            bail!(
                "{error:#}. Some files are changed already. \
                 Remove the cause, and `regraft fix` writes the rest."
            );
        }
    }
    journal.end()?;
    bail!("{error:#}. No file was changed.")
}

/// Gives these files their new content.
pub(super) fn replace_files<'p>(
    changes: &FileChanges,
    top: &Path,
    mut paths: Vec<&'p str>,
) -> Result<(), PartialWrite<'p>> {
    // Migrations files are written first and deleted last. If the run stops in between, state
    // blocks without their rename only fail the plan. A rename without its blocks would destroy.
    paths.sort_by_key(|path| (changes.deletes(path), path::name(path) != MIGRATIONS_FILE));

    let mut written = Vec::new();
    let Err(error) = stage_and_commit(changes, top, &paths, &mut written) else {
        return Ok(());
    };

    for path in paths {
        discard_staged(top, path);
    }
    Err(PartialWrite { error, written })
}

/// Returns whether a file on disk is as it was before the change.
pub(super) fn has_old_content(changes: &FileChanges, top: &Path, path: &str) -> bool {
    has_content(&top.join(path), changes.old_bytes(path))
}

/// Returns whether a file on disk is as the change leaves it.
pub(super) fn has_new_content(changes: &FileChanges, top: &Path, path: &str) -> bool {
    if changes.deletes(path) {
        return has_content(&top.join(path), None);
    }
    has_content(&top.join(path), Some(changes.new_bytes(path)))
}

fn check_writable(changes: &FileChanges, top: &Path, path: &str) -> Result<()> {
    let file = top.join(path);

    ensure!(
        stays_inside(top, path),
        "a link or a cache lies on its way; replace the link with a folder"
    );
    ensure!(!file.is_dir(), "a folder has its name; rename the folder");
    ensure!(has_old_content(changes, top, path), CHANGED_MEANWHILE);
    ensure!(!is_read_only(&file), "it is read-only; allow writing to it");
    Ok(())
}

/// Stages all files, and then commits them in order. Adds each one that is done to `written`.
fn stage_and_commit<'p>(
    changes: &FileChanges,
    top: &Path,
    paths: &[&'p str],
    written: &mut Vec<&'p str>,
) -> Result<()> {
    // If the disk fills up, it does so here, when nothing has changed yet.
    paths
        .par_iter()
        .try_for_each(|path| stage_file(changes, top, path))?;

    for path in paths {
        commit_file(changes, top, path).with_context(|| cannot_write(path))?;
        written.push(path);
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
    ensure!(has_old_content(changes, top, path), CHANGED_MEANWHILE);

    if changes.deletes(path) {
        fs::remove_file(top.join(path))?;
    } else {
        commit_staged(top, path)?;
    }
    Ok(())
}

/// Gives a file its old content back, unless someone else has changed it since.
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

            // The same holds for an edit that comes after the first check.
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
