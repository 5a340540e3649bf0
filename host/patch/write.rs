//! Puts the files of a change in place: all of them, or none.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::FileChanges;
use super::journal::Journal;
use crate::model::MIGRATIONS_FILE;
use crate::workspace::path;

const CHANGED: &str = "it changed while regraft ran; run regraft again";

impl FileChanges {
    pub fn write(&self, top: &Path) -> Result<()> {
        if self.files.is_empty() {
            return Ok(());
        }
        let journal = Journal::lock(top);
        for path in self.files.keys() {
            self.may_write(top, path)
                .with_context(|| format!("Cannot write {path}, so no file was changed"))?;
        }
        journal.begin(self)?;
        let outcome = self.replace(top, self.files.keys().map(String::as_str).collect());
        let Err((error, written)) = outcome else {
            return journal.end();
        };
        let restored = written
            .into_iter()
            .rev()
            .try_for_each(|path| self.restore(top, path));
        if restored.is_err() {
            bail!(
                "{error:#}. Some files are changed already. Remove the cause, and `regraft fix` writes the rest."
            );
        }
        journal.end()?;
        bail!("{error:#}. No file was changed.")
    }

    /// Gives these files their new text. An error comes with those that have it already.
    pub(super) fn replace<'p>(
        &self,
        top: &Path,
        mut paths: Vec<&'p str>,
    ) -> Result<(), (anyhow::Error, Vec<&'p str>)> {
        // Until a stopped run is completed, state blocks without their rename fail the plan. The reverse would destroy.
        paths.sort_by_key(|path| (self.deletes(path), path::name(path) != MIGRATIONS_FILE));
        let failed = |path: &str| format!("Cannot write {path}");
        let mut written = Vec::new();
        // The disk fills up here, if at all, when nothing has changed yet.
        let staged = paths.par_iter().filter(|path| !self.deletes(path));
        let staged = staged.try_for_each(|path| {
            stage(top, path, self.new_bytes(path)).with_context(|| failed(path))
        });
        let outcome = staged.and_then(|()| {
            paths.iter().try_for_each(|path| {
                self.commit(top, path)
                    .with_context(|| failed(path))
                    .inspect(|()| written.push(*path))
            })
        });
        outcome.map_err(|error| {
            paths
                .iter()
                .for_each(|path| drop(fs::remove_file(staging_place(top, path))));
            (error, written)
        })
    }

    fn commit(&self, top: &Path, path: &str) -> Result<()> {
        ensure!(self.is_old(top, path), CHANGED);
        match self.deletes(path) {
            true => Ok(fs::remove_file(top.join(path))?),
            false => Ok(fs::rename(staging_place(top, path), top.join(path))?),
        }
    }

    fn may_write(&self, top: &Path, path: &str) -> Result<()> {
        ensure!(
            stays_inside(top, path),
            "a link or a cache lies on its way; replace the link with a folder"
        );
        ensure!(
            !top.join(path).is_dir(),
            "a folder has its name; rename the folder"
        );
        ensure!(self.is_old(top, path), CHANGED);
        ensure!(
            !is_read_only(&top.join(path)),
            "it is read-only; allow writing to it"
        );
        Ok(())
    }

    pub(super) fn is_old(&self, top: &Path, path: &str) -> bool {
        holds(&top.join(path), self.old_bytes(path))
    }

    pub(super) fn is_new(&self, top: &Path, path: &str) -> bool {
        holds(
            &top.join(path),
            (!self.deletes(path)).then(|| self.new_bytes(path)),
        )
    }

    fn restore(&self, top: &Path, path: &str) -> Result<()> {
        ensure!(self.is_new(top, path), CHANGED);
        match self.old_bytes(path) {
            Some(bytes) => Ok(stage(top, path, bytes)
                .and_then(|()| fs::rename(staging_place(top, path), top.join(path)))?),
            None => Ok(fs::remove_file(top.join(path))?),
        }
    }
}

/// A rename asks only the folder's leave, so it would replace even another user's file.
fn is_read_only(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.permissions().readonly())
        || fs::File::options()
            .write(true)
            .open(file)
            .is_err_and(|it| it.kind() == ErrorKind::PermissionDenied)
}

/// Whether a plain file has this content, or for no content, whether there is nothing.
fn holds(file: &Path, content: Option<&[u8]>) -> bool {
    match (file.symlink_metadata(), content) {
        (Ok(metadata), Some(content)) if metadata.is_file() => {
            fs::read(file).is_ok_and(|bytes| bytes == content)
        }
        (Err(error), None) => error.kind() == ErrorKind::NotFound,
        _ => false,
    }
}

/// Whether a path names a place in the working tree, with no link on the way.
pub(super) fn stays_inside(top: &Path, path: &str) -> bool {
    let is_plain = |part: &str| Path::new(part).file_name().is_some_and(|name| name == part);
    let mut above = path::ancestors(path::parent(path)).filter(|folder| *folder != ".");
    path.split('/').all(is_plain)
        && !crate::workspace::is_skipped(&path.to_lowercase())
        && !above.any(|folder| top.join(folder).is_symlink())
}

/// Hidden, so that the engines skip it, and the same in every run, so that a later one can clear it away.
pub(super) fn staging_place(top: &Path, path: &str) -> PathBuf {
    top.join(path::parent(path)).join(format!(
        ".regraft-{}.tmp",
        &crate::rules::digest(path.as_bytes())[..16]
    ))
}

/// Writes the content beside its target, with the target's permissions.
fn stage(top: &Path, path: &str, content: &[u8]) -> io::Result<()> {
    fs::create_dir_all(top.join(path::parent(path)))?;
    let place = staging_place(top, path);
    let _ = fs::remove_file(&place);
    let mut file = fs::File::create_new(&place)?;
    let old = top.join(path).metadata().ok();
    // In a container, root often edits a user's files. Anyone else can keep only the group. A new file follows its folder.
    #[cfg(unix)]
    if let Some(like) = old
        .clone()
        .or_else(|| top.join(path::parent(path)).metadata().ok())
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(&file, Some(like.uid()), Some(like.gid()))
            .or_else(|_| fchown(&file, None, Some(like.gid())));
    }
    if let Some(old) = old {
        file.set_permissions(old.permissions())?;
    }
    file.write_all(content)?;
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(top: &Path) -> FileChanges {
        let texts = |all: &[(&str, &str)]| {
            all.iter()
                .map(|(path, it)| ((*path).to_owned(), (*it).to_owned()))
                .collect()
        };
        ["a.tf", "b.tf"]
            .iter()
            .for_each(|name| fs::write(top.join(name), "old").unwrap());
        FileChanges {
            files: texts(&[("a.tf", "new"), ("b.tf", "new"), (MIGRATIONS_FILE, "new")]),
            originals: texts(&[("a.tf", "old"), ("b.tf", "old")]),
            ..FileChanges::default()
        }
    }

    #[test]
    fn a_file_that_changed_since_it_was_read_is_not_overwritten() {
        for name in ["b.tf", MIGRATIONS_FILE] {
            let folder = tempfile::tempdir().unwrap();
            let (top, change) = (folder.path(), change(folder.path()));
            fs::write(top.join(name), "edited").unwrap();
            assert!(
                format!("{:#}", change.write(top).unwrap_err())
                    .contains("changed while regraft ran")
            );
            assert!(change.is_old(top, "a.tf"));
            // The same holds for an edit that comes after the first look.
            let (error, _) = change
                .replace(top, change.files.keys().map(String::as_str).collect())
                .unwrap_err();
            assert!(error.to_string().contains(name));
            assert_eq!(fs::read_to_string(top.join(name)).unwrap(), "edited");
        }
    }

    #[test]
    fn a_file_that_cannot_be_staged_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let (top, change) = (folder.path(), change(folder.path()));
        fs::create_dir(staging_place(top, "b.tf")).unwrap();
        assert!(
            change
                .write(top)
                .unwrap_err()
                .to_string()
                .ends_with("No file was changed.")
        );
        assert!(change.files.keys().all(|path| change.is_old(top, path)));
        assert_eq!(top.read_dir().unwrap().count(), 3);
    }
}
