//! Writes a change whole, or not at all.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use tempfile::{NamedTempFile, TempPath};

use super::Change;
use crate::model::MIGRATIONS_FILE;

impl Change {
    pub fn write(&self, top: &Path) -> Result<()> {
        let mut staged = Vec::new();
        for (path, text) in &self.files {
            let file = self.unchanged(top, path).and_then(|()| stage(&top.join(path), text));
            staged.push((path, file.with_context(|| format!("Cannot write {path}, so no file was changed"))?));
        }
        // If the machine stops halfway, state blocks without their rename fail the plan. The reverse would destroy.
        staged.sort_by_key(|(path, _)| !path.ends_with(MIGRATIONS_FILE));
        let mut written = Vec::new();
        for (path, file) in staged {
            if let Err(error) = file.persist(top.join(path)) {
                let stuck: Vec<&str> =
                    written.into_iter().rev().filter(|path: &&str| self.restore(top, path).is_err()).collect();
                let outcome = if stuck.is_empty() {
                    "No file was changed.".to_owned()
                } else {
                    format!("Restore these from git: {}.", stuck.join(", "))
                };
                bail!("Cannot write {path}: {}. {outcome}", error.error);
            }
            written.push(path.as_str());
        }
        // By now such a file is empty, so one that stays does no harm.
        for path in written.into_iter().filter(|path| self.deletes(path)) {
            fs::remove_file(top.join(path))
                .with_context(|| format!("Cannot delete {path}, which is now empty. Delete it by hand"))?;
        }
        Ok(())
    }

    fn unchanged(&self, top: &Path, path: &str) -> Result<()> {
        let now = match top.join(path).symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            metadata => {
                ensure!(!metadata?.permissions().readonly(), "it is read-only; allow writing to it");
                Some(fs::read_to_string(top.join(path))?)
            }
        };
        ensure!(now.as_ref() == self.originals.get(path), "it changed while regraft ran; run regraft again");
        Ok(())
    }

    fn restore(&self, top: &Path, path: &str) -> Result<()> {
        match self.originals.get(path) {
            Some(original) => Ok(stage(&top.join(path), original)?.persist(top.join(path))?),
            None => Ok(fs::remove_file(top.join(path))?),
        }
    }
}

/// A hidden file beside the target, with its permissions, which a rename then puts in its place.
fn stage(target: &Path, text: &str) -> Result<TempPath> {
    let create = |path: &Path| fs::File::create_new(path);
    let mut file: NamedTempFile =
        tempfile::Builder::new().prefix(".regraft").make_in(target.parent().unwrap_or(target), create)?;
    if let Ok(metadata) = target.metadata() {
        file.as_file().set_permissions(metadata.permissions())?;
        // In a container, root often edits a user's files. Anyone else can keep only their own ownership.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(file.as_file(), Some(metadata.uid()), Some(metadata.gid()));
        }
    }
    file.write_all(text.as_bytes())?;
    Ok(file.into_temp_path())
}
