//! File system operations on single files, used by `files` and `journal`.
//!
//! A file is replaced in two steps: its new content is *staged* in a temporary file in the same
//! folder, and then *committed* with an atomic rename. Throughout, `top` is the repository's
//! top-level directory, and `path` is relative to it.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::rules::digest;
use crate::workspace::{self, path};

/// Returns whether `path` is inside the working tree, with no symlink among its parent folders.
pub(super) fn stays_inside(top: &Path, path: &str) -> bool {
    // Compare in lower case, since `.GIT` is `.git` on a case-insensitive file system.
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

/// Returns whether a path segment is an ordinary name, rather than `..` or a drive prefix.
fn is_plain_name(segment: &str) -> bool {
    Path::new(segment)
        .file_name()
        .is_some_and(|name| name == segment)
}

/// Returns whether the current user lacks permission to write to a file.
///
/// This needs an explicit check because a rename only requires write access to the folder, and
/// would replace even another user's file.
pub(super) fn is_read_only(file: &Path) -> bool {
    if let Ok(metadata) = file.metadata()
        && metadata.permissions().readonly()
    {
        return true;
    }

    let opened = fs::File::options().write(true).open(file);
    opened.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
}

/// Returns whether `file` is a regular file with this content. If `content` is `None`, returns
/// whether the file is absent.
pub(super) fn has_content(file: &Path, content: Option<&[u8]>) -> bool {
    match (file.symlink_metadata(), content) {
        (Ok(metadata), Some(content)) if metadata.is_file() => {
            fs::read(file).is_ok_and(|bytes| bytes == content)
        }
        (Err(error), None) => error.kind() == ErrorKind::NotFound,
        // The file is missing or present when it should not be, or is a symlink or a folder.
        _ => false,
    }
}

/// Returns the path of the temporary file in which the new content of `path` is staged.
///
/// The name is hidden, so that Terraform and OpenTofu ignore the file. It is also deterministic, so
/// that a later run can delete a leftover.
pub(super) fn staging_path(top: &Path, path: &str) -> PathBuf {
    // A digest of fixed length keeps the name short, however long the target's name is.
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
        // A new file gets the owner of its folder.
        copy_owner(&folder, &file);
    }

    file.write_all(content)?;
    file.sync_all()
}

/// Atomically renames the staging file over its target.
pub(super) fn commit_staged(top: &Path, path: &str) -> io::Result<()> {
    fs::rename(staging_path(top, path), top.join(path))
}

/// Deletes the staging file, if there is one.
pub(super) fn discard_staged(top: &Path, path: &str) {
    let _ = fs::remove_file(staging_path(top, path));
}

/// Copies the owner and group of `from` to `to`, as far as the current user is permitted to.
///
/// In a container, root often edits a user's files. Other users can only preserve the group.
#[cfg(unix)]
fn copy_owner(from: &fs::Metadata, to: &fs::File) {
    use std::os::unix::fs::{MetadataExt, fchown};

    if fchown(to, Some(from.uid()), Some(from.gid())).is_err() {
        let _ = fchown(to, None, Some(from.gid()));
    }
}

#[cfg(not(unix))]
fn copy_owner(_from: &fs::Metadata, _to: &fs::File) {}
