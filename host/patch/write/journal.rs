//! Records a change in a journal file while it is being written, for crash recovery.
//!
//! If the process is killed, the next run finds the journal and completes the change. The journal
//! stores the full old and new text of each file: the rules cannot recompute the patch from a
//! half-written tree, and git may not have the old texts.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::FileChanges;
use super::change::RawContents;
use super::disk::{commit_staged, discard_staged, staging_path, stays_inside};
use super::files::{has_new_content, has_old_content, replace_files};
use crate::report::format_count;

const JOURNAL_FILE: &str = ".regraft-journal.json";
const FORMAT_VERSION: u32 = 2;
const HOW_TO_GIVE_UP: &str =
    "To give it up, restore its files from git, and delete .regraft-journal.json";

/// Exclusive write access to a checkout and to its journal file.
pub struct Journal<'t> {
    /// The top of the repository.
    top: &'t Path,
    /// The lock that excludes other runs. The operating system releases it when the process exits.
    _lock: Option<fs::File>,
}

/// The content of the journal's file. The texts are borrowed for writing, and owned after reading.
#[derive(Serialize, Deserialize)]
struct JournalRecord<Texts> {
    version: u32,
    old: Texts,
    new: Texts,
    /// The raw bytes of files that are not valid UTF-8. Absent in format version 1.
    #[serde(default)]
    undecodable: BTreeMap<String, RawContents>,
}

impl<'t> Journal<'t> {
    /// Locks the checkout, waiting for any other run that is writing to it.
    ///
    /// Continues without a lock where folders cannot be locked, as on Windows.
    pub fn lock(top: &'t Path) -> Self {
        let lock = match fs::File::open(top) {
            Ok(folder) if folder.lock().is_ok() => Some(folder),
            _ => None,
        };
        Self { top, _lock: lock }
    }

    /// Fails if an interrupted run left a change half-written, since findings on that code would be
    /// misleading.
    pub fn ensure_no_interrupted_write(top: &Path) -> Result<()> {
        // Unlike `exists`, `symlink_metadata` also sees a dangling link.
        if top.join(JOURNAL_FILE).symlink_metadata().is_err() {
            return Ok(());
        }

        // Taking the lock waits for a run that is still writing, which then deletes its journal.
        let journal = Journal::lock(top);
        let Some(changes) = journal.read()? else {
            return Ok(());
        };

        // The run may have been killed before its first write or after its last, which is harmless.
        let is_consistent = changes
            .files
            .keys()
            .all(|path| has_old_content(&changes, top, path))
            || changes
                .files
                .keys()
                .all(|path| has_new_content(&changes, top, path));
        ensure!(
            is_consistent,
            "An earlier run was interrupted while it wrote files, so do not plan this code. \
             Run `regraft fix` to complete it."
        );
        Ok(())
    }

    /// Completes the change of an interrupted run, and returns a message for the user.
    ///
    /// Returns `None` if no run was interrupted.
    pub fn complete(&self) -> Result<Option<String>> {
        discard_staged(self.top, JOURNAL_FILE);
        let Some(changes) = self.read()? else {
            return Ok(None);
        };
        for path in changes.files.keys() {
            discard_staged(self.top, path);
        }

        let unwritten_paths = self.find_unwritten(&changes)?;
        if unwritten_paths.len() == changes.files.len() {
            // Leave the files unchanged, since the user may have restored them on purpose.
            self.end()?;
            let message = "An earlier run was interrupted before it changed any file.";
            return Ok(Some(message.to_owned()));
        }

        let count = format_count(unwritten_paths.len(), "file");
        if let Err(partial) = replace_files(&changes, self.top, unwritten_paths) {
            return Err(partial.error.context(
                "An earlier run was interrupted while it wrote files, and cannot be completed yet",
            ));
        }

        self.end()?;
        Ok(Some(format!(
            "An earlier run was interrupted while it wrote files. \
             It is now completed, with {count} more."
        )))
    }

    /// Records a change that is about to be written.
    pub(super) fn begin(&self, changes: &FileChanges) -> Result<()> {
        ensure!(
            !self.top.join(JOURNAL_FILE).exists(),
            "Another run was interrupted meanwhile, so no file was changed. Run `regraft fix`."
        );

        if let Err(error) = self.write_record(changes) {
            discard_staged(self.top, JOURNAL_FILE);
            return Err(error.context(format!(
                "Cannot write {JOURNAL_FILE} in {}, so no file was changed",
                self.top.display()
            )));
        }
        Ok(())
    }

    /// Deletes the record, once the change is either written or undone.
    pub(super) fn end(&self) -> Result<()> {
        fs::remove_file(self.top.join(JOURNAL_FILE))
            .with_context(|| format!("Cannot delete {JOURNAL_FILE}. Delete it by hand"))
    }

    /// Lists the files that still have their old content. Fails if a file has neither its old nor
    /// its new content.
    fn find_unwritten<'c>(&self, changes: &'c FileChanges) -> Result<Vec<&'c str>> {
        let mut unwritten_paths = Vec::new();

        for path in changes.files.keys() {
            if has_new_content(changes, self.top, path) {
                continue;
            }
            if !has_old_content(changes, self.top, path) {
                bail!(
                    "An earlier run was interrupted while it wrote files, and cannot be \
                     completed, since {path} was edited after it. Undo that edit, and run \
                     `regraft fix`. {HOW_TO_GIVE_UP}."
                );
            }
            unwritten_paths.push(path.as_str());
        }
        Ok(unwritten_paths)
    }

    fn write_record(&self, changes: &FileChanges) -> Result<()> {
        let mut options = fs::File::options();
        options.write(true).create_new(true);
        // Make the journal private, since it contains files that other users may not be allowed to
        // read.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.open(staging_path(self.top, JOURNAL_FILE))?;

        let record = JournalRecord {
            version: FORMAT_VERSION,
            old: &changes.originals,
            new: &changes.files,
            undecodable: changes.undecodable.clone(),
        };
        file.write_all(&serde_json::to_vec(&record)?)?;
        // Flush to disk before the rename, so that a crash cannot leave a truncated journal.
        file.sync_all()?;

        commit_staged(self.top, JOURNAL_FILE)?;
        Ok(())
    }

    /// Reads the change of an interrupted run, if there was one.
    fn read(&self) -> Result<Option<FileChanges>> {
        self.read_record().with_context(|| {
            format!("Cannot read the journal of an interrupted run. {HOW_TO_GIVE_UP}")
        })
    }

    fn read_record(&self) -> Result<Option<FileChanges>> {
        let file = self.top.join(JOURNAL_FILE);
        let metadata = match file.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other?,
        };
        // `read` prefixes these messages with "Cannot read the journal of an interrupted run. ...".
        ensure!(metadata.is_file(), "it is no plain file");

        let bytes = fs::read(&file)?;
        let Ok(record) = serde_json::from_slice::<JournalRecord<BTreeMap<String, String>>>(&bytes)
        else {
            bail!("it is damaged");
        };
        ensure!(
            record.version <= FORMAT_VERSION,
            "a later release of regraft wrote it"
        );

        // Validate the paths, since anyone could have committed a malicious journal to the
        // repository.
        for path in record.new.keys() {
            ensure!(
                stays_inside(self.top, path),
                "it names a file outside the working tree"
            );
        }

        Ok(Some(FileChanges {
            files: record.new,
            originals: record.old,
            undecodable: record.undecodable,
        }))
    }
}
