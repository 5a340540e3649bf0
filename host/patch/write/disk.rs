//! The operations on single files with which a change is written.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::rules::digest;
use crate::workspace::{self, path};

/// Returns whether a path names a place in the working tree, with no link on the way.
pub(super) fn stays_inside(top: &Path, path: &str) -> bool {
    if !path.split('/').all(is_plain_name) || workspace::is_skipped(&path.to_lowercase()) {
        return false;
    }

    for folder in path::ancestors(path::parent(path)) {
        if folder != "." && top.join(folder).is_symlink() {
            return false;
        }
    }
    true
}

/// Returns whether a segment of a path is just a name, unlike `..` or a drive.
fn is_plain_name(segment: &str) -> bool {
    Path::new(segment)
        .file_name()
        .is_some_and(|name| name == segment)
}

/// Returns whether this user may not write to a file.
///
/// A rename needs only the permission of the folder, so it would replace even another user's file.
pub(super) fn is_read_only(file: &Path) -> bool {
    if let Ok(metadata) = file.metadata()
        && metadata.permissions().readonly()
    {
        return true;
    }

    let opened = fs::File::options().write(true).open(file);
    opened.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
}

/// Returns whether a plain file has this content. For `None`, returns whether nothing is there.
pub(super) fn has_content(file: &Path, content: Option<&[u8]>) -> bool {
    match (file.symlink_metadata(), content) {
        (Ok(metadata), Some(content)) if metadata.is_file() => {
            fs::read(file).is_ok_and(|bytes| bytes == content)
        }
        (Err(error), None) => error.kind() == ErrorKind::NotFound,
        _ => false,
    }
}

/// Returns the temporary file that holds a file's new content, in the same folder.
///
/// It is hidden, so that the engines skip it. And it is the same in every run, so that a later
/// one can clear it away.
pub(super) fn staging_path(top: &Path, path: &str) -> PathBuf {
    let name = format!(".regraft-{}.tmp", &digest(path.as_bytes())[..16]);
    top.join(path::parent(path)).join(name)
}

/// Writes the content to the staging file, with the owner and the permissions of its target.
pub(super) fn stage(top: &Path, path: &str, content: &[u8]) -> io::Result<()> {
    let folder = top.join(path::parent(path));
    fs::create_dir_all(&folder)?;

    discard_staged(top, path);
    let mut file = fs::File::create_new(staging_path(top, path))?;

    if let Ok(target) = top.join(path).metadata() {
        copy_owner(&target, &file);
        file.set_permissions(target.permissions())?;
    } else if let Ok(folder) = folder.metadata() {
        copy_owner(&folder, &file);
    }

    file.write_all(content)?;
    file.sync_all()
}

/// Puts the staging file in the place of its target, in one step.
pub(super) fn commit_staged(top: &Path, path: &str) -> io::Result<()> {
    fs::rename(staging_path(top, path), top.join(path))
}

/// Deletes the staging file, if there is one.
pub(super) fn discard_staged(top: &Path, path: &str) {
    let _ = fs::remove_file(staging_path(top, path));
}

/// Gives a file the owner and the group of another, as far as this user may.
///
/// In a container, root often edits a user's files. Anyone else can keep only the group.
#[cfg(unix)]
fn copy_owner(from: &fs::Metadata, to: &fs::File) {
    use std::os::unix::fs::{MetadataExt, fchown};

    if fchown(to, Some(from.uid()), Some(from.gid())).is_err() {
        let _ = fchown(to, None, Some(from.gid()));
    }
}

#[cfg(not(unix))]
fn copy_owner(_from: &fs::Metadata, _to: &fs::File) {}
