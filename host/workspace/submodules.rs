//! Reads what submodules held in the base, and finds out whether the checkout is itself a
//! submodule that other code calls.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::file::{MAX_FILE_SIZE, too_large};
use super::git::{self, CommitListing};
use super::{File, Obstacle, Tree, path};

const LACKS_COMMIT: Obstacle = Obstacle::fixed(
    "its submodule lacks the commit that the base has",
    "run `git fetch` there, with `--unshallow` if it is shallow",
);
const SUPERPROJECT_CALLS_THIS: Obstacle = Obstacle::fixed(
    "it is the superproject, whose code names this submodule and would get no import",
    "plan each of its roots with the new commit before you apply one",
);

/// Gives each submodule the files of the commit that the base records for it.
///
/// `listing` is the base's listing of the repository in `folder`. `tree` is the base, and still has
/// the submodules' files from the checkout.
pub(super) fn rewind(top: &Path, folder: &str, listing: &CommitListing, tree: &mut Tree) {
    for submodule in listing.submodules() {
        let folder = path::child(folder, submodule.folder);

        if !git::is_repository(&top.join(&folder)) {
            if has_staged_other_commit(top, &folder, submodule.commit) {
                tree.moved_submodules.push(folder);
            }
        } else if rewind_checked_out(top, &folder, submodule.commit, tree).is_err() {
            mark_files_unreadable(&folder, tree);
        }
    }
}

/// Lists the superproject as a place that was not read, if a `source` in its code names the folder
/// of this checkout.
pub(super) fn add_calling_superproject(top: &Path, tree: &mut Tree) {
    if let Some(superproject) = find_superproject(top)
        && let Some(name) = top.file_name().and_then(|name| name.to_str())
        && has_source_naming(Path::new(&superproject), name)
    {
        tree.add_unlisted("..", &SUPERPROJECT_CALLS_THIS);
    }
}

/// Returns whether the index records another commit for a submodule than `commit`.
fn has_staged_other_commit(top: &Path, folder: &str, commit: &str) -> bool {
    let staged = git::run(top, &["rev-parse", &format!(":./{folder}")]).unwrap_or_default();
    !staged.is_empty() && !staged.starts_with(commit.as_bytes())
}

/// Replaces the files in which a submodule differs from `commit`, and goes on to its own
/// submodules.
fn rewind_checked_out(top: &Path, folder: &str, commit: &str, tree: &mut Tree) -> Result<()> {
    let repository = top.join(folder);
    let differences = git::checkout_differences(&repository, commit)?;
    let differing: HashSet<&str> = git::records(&differences).collect();
    for path in &differing {
        tree.files.remove(path::child(folder, path).as_str());
    }

    let listing = CommitListing::read(&repository, commit)?;
    let mut to_read = Vec::new();
    for blob in listing.blobs() {
        if blob.is_link || !differing.contains(blob.path) {
            continue;
        }
        if blob.size > MAX_FILE_SIZE {
            let path = path::child(folder, blob.path);
            tree.insert_foreign(File::unreadable(&path, &too_large()));
        } else {
            to_read.push(blob);
        }
    }

    let contents = git::read_blobs(&repository, &to_read)?;
    for (blob, content) in to_read.iter().zip(contents) {
        let path = path::child(folder, blob.path);
        tree.insert_foreign(match content {
            Some(bytes) => File::from_bytes(&path, bytes),
            None => File::unreadable(&path, &LACKS_COMMIT),
        });
    }

    rewind(top, folder, &listing, tree);
    Ok(())
}

fn mark_files_unreadable(folder: &str, tree: &mut Tree) {
    let mut files = Vec::new();
    for (path, _) in tree.below(folder) {
        files.push(File::unreadable(path, &LACKS_COMMIT));
    }
    for file in files {
        tree.insert_foreign(file);
    }
}

/// Returns the folder of the repository that has this checkout as a submodule.
fn find_superproject(top: &Path) -> Option<String> {
    // The `.git` of a submodule is a file, so git need not be asked about any other checkout.
    if !top.join(".git").is_file() {
        return None;
    }

    let output = git::run(top, &["rev-parse", "--show-superproject-working-tree"]).ok()?;
    match String::from_utf8(output).ok()?.trim_end() {
        "" => None,
        folder => Some(folder.to_owned()),
    }
}

/// Returns whether a line of a repository's code has `source`, `./` and `/FOLDER_NAME`.
fn has_source_naming(repository: &Path, folder_name: &str) -> bool {
    let folder = format!("/{folder_name}");

    let mut arguments = vec!["grep", "--quiet", "--fixed-strings"];
    arguments.extend(["-e", "source", "--and", "-e", "./", "--and", "-e", &folder]);
    arguments.extend(["--", "*.tf", "*.tofu", "*.hcl", "*.tf.json", "*.tofu.json"]);
    git::run(repository, &arguments).is_ok()
}
