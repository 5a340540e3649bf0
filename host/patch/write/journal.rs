//! Keeps a copy of a change while its files are written.
//!
//! If the process is killed meanwhile, the next run finds the journal and completes the change.
//!
//! It holds whole texts, since by then some files are old and some are new. The rules cannot make
//! the patch again from such a tree, and git need not have the old texts.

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
use crate::report::counted;

const JOURNAL_FILE: &str = ".regraft-journal.json";
const FORMAT_VERSION: u32 = 2;
const HOW_TO_GIVE_UP: &str =
    "To give it up, restore its files from git, and delete .regraft-journal.json";

/// The right to write to a checkout, which one run has at a time.
pub struct Journal<'t> {
    /// The top of the repository.
    top: &'t Path,
    /// Keeps other runs out. The system lets go of it when this process dies.
    _lock: Option<fs::File>,
}

/// The content of the journal's file. The texts are borrowed for writing, and owned after reading.
#[derive(Serialize, Deserialize)]
struct JournalRecord<Texts> {
    version: u32,
    old: Texts,
    new: Texts,
    /// Absent in version 1.
    #[serde(default)]
    undecodable: BTreeMap<String, RawContents>,
}

impl<'t> Journal<'t> {
    /// Locks the checkout, after waiting for any run that is writing.
    ///
    /// Where a folder cannot be locked, as on Windows, it goes on at once.
    pub fn lock(top: &'t Path) -> Self {
        let lock = match fs::File::open(top) {
            Ok(folder) if folder.lock().is_ok() => Some(folder),
            _ => None,
        };
        Self { top, _lock: lock }
    }

    /// Fails if a change is written only in part, since any verdict on that code would mislead.
    pub fn ensure_whole(top: &Path) -> Result<()> {
        if top.join(JOURNAL_FILE).symlink_metadata().is_err() {
            return Ok(());
        }

        let journal = Journal::lock(top);
        let Some(changes) = journal.read()? else {
            return Ok(());
        };

        let is_whole = changes
            .files
            .keys()
            .all(|path| has_old_content(&changes, top, path))
            || changes
                .files
                .keys()
                .all(|path| has_new_content(&changes, top, path));
        ensure!(
            is_whole,
            "An earlier run was interrupted while it wrote files, so do not plan this code. \
             Run `regraft fix` to complete it."
        );
        Ok(())
    }

    /// Completes the change of a run that was stopped, and returns a message about that.
    ///
    /// Returns `None` if there was no such run.
    pub fn complete(&self) -> Result<Option<String>> {
        discard_staged(self.top, JOURNAL_FILE);
        let Some(changes) = self.read()? else {
            return Ok(None);
        };
        for path in changes.files.keys() {
            discard_staged(self.top, path);
        }

        let unwritten = self.find_unwritten(&changes)?;
        if unwritten.len() == changes.files.len() {
            // The user may have restored the files on purpose, so they stay as they are.
            self.end()?;
            let message = "An earlier run was interrupted before it changed any file.";
            return Ok(Some(message.to_owned()));
        }

        let count = counted(unwritten.len(), "file");
        if let Err(partial) = replace_files(&changes, self.top, unwritten) {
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

    /// Lists the files that still have their old content. Fails if one has neither old nor new.
    fn find_unwritten<'c>(&self, changes: &'c FileChanges) -> Result<Vec<&'c str>> {
        let mut unwritten = Vec::new();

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
            unwritten.push(path.as_str());
        }
        Ok(unwritten)
    }

    fn write_record(&self, changes: &FileChanges) -> Result<()> {
        let mut options = fs::File::options();
        options.write(true).create_new(true);
        // The record holds the text of files that others may not be allowed to read.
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

        // Anyone could have committed a journal to the repository.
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
