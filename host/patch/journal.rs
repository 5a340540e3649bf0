//! Holds a change while its files are written, so that the next run can complete what a kill cut short.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::FileChanges;
use super::change::Contents;
use super::write::{staging_place, stays_inside};

const JOURNAL: &str = ".regraft-journal.json";
const VERSION: u32 = 2;
const GIVE_UP: &str = "To give it up, restore its files from git, and delete .regraft-journal.json";

#[derive(Serialize, Deserialize)]
struct Record<Texts> {
    version: u32,
    old: Texts,
    new: Texts,
    /// Since version 2.
    #[serde(default)]
    undecodable: BTreeMap<String, Contents>,
}

pub struct Journal<'t> {
    top: &'t Path,
    /// Keeps other runs out. The system lets go of it when this one dies.
    _lock: Option<fs::File>,
}

impl<'t> Journal<'t> {
    /// Waits for any run that is writing. Where a folder cannot be locked, as on Windows, it goes on at once.
    pub fn lock(top: &'t Path) -> Self {
        Self {
            top,
            _lock: fs::File::open(top)
                .ok()
                .filter(|folder| folder.lock().is_ok()),
        }
    }

    /// Fails if the checkout is between the old and the new, where any verdict on it would mislead.
    pub fn ensure_whole(top: &Path) -> Result<()> {
        if top.join(JOURNAL).symlink_metadata().is_err() {
            return Ok(());
        }
        let journal = Journal::lock(top);
        let Some(change) = journal.read()? else {
            return Ok(());
        };
        let all = |is: fn(&FileChanges, &Path, &str) -> bool| {
            change.files.keys().all(|path| is(&change, top, path))
        };
        ensure!(
            all(FileChanges::is_old) || all(FileChanges::is_new),
            "An earlier run was interrupted while it wrote files, so do not plan this code. Run `regraft fix` to complete it."
        );
        Ok(())
    }

    /// Finishes the change of a run that was stopped, and gives a sentence on that.
    pub fn complete(&self) -> Result<Option<String>> {
        let top = self.top;
        let _ = fs::remove_file(staging_place(top, JOURNAL));
        let Some(change) = self.read()? else {
            return Ok(None);
        };
        change
            .files
            .keys()
            .for_each(|path| drop(fs::remove_file(staging_place(top, path))));
        let left: Vec<&str> = change
            .files
            .keys()
            .map(String::as_str)
            .filter(|it| !change.is_new(top, it))
            .collect();
        if let Some(path) = left.iter().find(|path| !change.is_old(top, path)) {
            bail!(
                "An earlier run was interrupted while it wrote files, and cannot be completed, since {path} was edited \
                 after it. Undo that edit, and run `regraft fix`. {GIVE_UP}."
            );
        }
        let outcome = match left.len() == change.files.len() {
            // Its files may have been restored on purpose.
            true => "An earlier run was interrupted before it changed any file.".to_owned(),
            false => {
                let count = crate::report::counted(left.len(), "file");
                let failed = "An earlier run was interrupted while it wrote files, and cannot be completed yet";
                change
                    .replace(top, left)
                    .map_err(|(error, _)| error.context(failed))?;
                format!(
                    "An earlier run was interrupted while it wrote files. It is now completed, with {count} more."
                )
            }
        };
        self.end().map(|()| Some(outcome))
    }

    pub(super) fn begin(&self, change: &FileChanges) -> Result<()> {
        let (place, staged) = (self.top.join(JOURNAL), staging_place(self.top, JOURNAL));
        ensure!(
            !place.exists(),
            "Another run was interrupted meanwhile, so no file was changed. Run `regraft fix`."
        );
        let write = || -> Result<()> {
            let mut options = fs::File::options();
            // It holds the text of files that others may not be allowed to read.
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            let mut file = options.write(true).create_new(true).open(&staged)?;
            file.write_all(&serde_json::to_vec(&Record {
                version: VERSION,
                old: &change.originals,
                new: &change.files,
                undecodable: change.undecodable.clone(),
            })?)?;
            file.sync_all()?;
            Ok(fs::rename(&staged, &place)?)
        };
        write()
            .inspect_err(|_| drop(fs::remove_file(&staged)))
            .with_context(|| {
                format!(
                    "Cannot write {JOURNAL} in {}, so no file was changed",
                    self.top.display()
                )
            })
    }

    pub(super) fn end(&self) -> Result<()> {
        fs::remove_file(self.top.join(JOURNAL))
            .with_context(|| format!("Cannot delete {JOURNAL}. Delete it by hand"))
    }

    fn read(&self) -> Result<Option<FileChanges>> {
        let place = self.top.join(JOURNAL);
        let read = || -> Result<Option<FileChanges>> {
            match place.symlink_metadata() {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                metadata => ensure!(metadata?.is_file(), "it is no plain file"),
            }
            let record: Record<BTreeMap<String, String>> =
                serde_json::from_slice(&fs::read(&place)?)
                    .ok()
                    .context("it is damaged")?;
            ensure!(
                record.version <= VERSION,
                "a later release of regraft wrote it"
            );
            // Anyone could have committed it.
            ensure!(
                record.new.keys().all(|it| stays_inside(self.top, it)),
                "it names a file outside the working tree"
            );
            Ok(Some(FileChanges {
                files: record.new,
                originals: record.old,
                undecodable: record.undecodable,
            }))
        };
        read().with_context(|| format!("Cannot read the journal of an interrupted run. {GIVE_UP}"))
    }
}
