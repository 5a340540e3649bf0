//! Handles git submodules in both directions.
//!
//! [`rewind`] restores the files that each submodule had in the base revision, so that updating a
//! submodule shows up as a change. [`add_calling_superproject`] detects that the checkout is itself
//! a submodule, whose modules are called by the enclosing repository (the *superproject*).

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::file::{MAX_FILE_SIZE, too_large_obstacle};
use super::git::{self, CommitListing};
use super::{File, Obstacle, Tree, path};

const LACKS_COMMIT: Obstacle = Obstacle::from_static(
    "its submodule lacks the commit that the base has",
    "run `git fetch` there, with `--unshallow` if it is shallow",
);
const SUPERPROJECT_CALLS_THIS: Obstacle = Obstacle::from_static(
    "it is the superproject, whose code names this submodule and would get no import",
    "plan each of its roots with the new commit before you apply one",
);

/// Replaces the files of each submodule in `tree` with those of the commit that the base records.
///
/// `listing` is the base's listing of the repository in `folder`. `tree` is the base tree, which
/// initially contains the submodule files of the checkout.
pub(super) fn rewind(repo_root: &Path, folder: &str, listing: &CommitListing, tree: &mut Tree) {
    for submodule in listing.submodules() {
        let folder = path::child(folder, submodule.folder);

        // A submodule that is not checked out has no files to rewind, so only record that it moved.
        if !git::is_repository(&repo_root.join(&folder)) {
            if has_staged_other_commit(repo_root, &folder, submodule.commit) {
                tree.moved_submodules.push(folder);
            }
        } else if rewind_checked_out(repo_root, &folder, submodule.commit, tree).is_err() {
            mark_files_unreadable(&folder, tree);
        }
    }
}

/// Marks the superproject as unread if a `source` in its code refers to this checkout's folder.
pub(super) fn add_calling_superproject(repo_root: &Path, tree: &mut Tree) {
    if let Some(superproject) = find_superproject(repo_root)
        && let Some(name) = repo_root.file_name().and_then(|name| name.to_str())
        && has_source_naming(Path::new(&superproject), name)
    {
        tree.mark_folder_unread("..", &SUPERPROJECT_CALLS_THIS);
    }
}

/// Returns whether the index records a commit other than `commit` for the submodule in `folder`.
fn has_staged_other_commit(repo_root: &Path, folder: &str, commit: &str) -> bool {
    // `:./PATH` names the index entry, which for a submodule is a commit id. The output ends in a
    // newline, hence `starts_with`.
    let staged_commit =
        git::run(repo_root, &["rev-parse", &format!(":./{folder}")]).unwrap_or_default();
    !staged_commit.is_empty() && !staged_commit.starts_with(commit.as_bytes())
}

/// Restores the files of a checked-out submodule to `commit`, and recurses into nested submodules.
fn rewind_checked_out(repo_root: &Path, folder: &str, commit: &str, tree: &mut Tree) -> Result<()> {
    let repository = repo_root.join(folder);
    let differences = git::checkout_differences(&repository, commit)?;
    let changed_paths: HashSet<&str> = git::records(&differences).collect();
    // Remove every changed file, and then restore those that `commit` has.
    for path in &changed_paths {
        tree.files.remove(path::child(folder, path).as_str());
    }

    let listing = CommitListing::read(&repository, commit)?;
    let mut blobs_to_read = Vec::new();
    for blob in listing.blobs() {
        if blob.is_link || !changed_paths.contains(blob.path) {
            continue;
        }
        if blob.size > MAX_FILE_SIZE {
            let path = path::child(folder, blob.path);
            tree.insert_read_only(File::unreadable(&path, &too_large_obstacle()));
        } else {
            blobs_to_read.push(blob);
        }
    }

    let contents = git::read_blobs(&repository, &blobs_to_read)?;
    for (blob, content) in blobs_to_read.iter().zip(contents) {
        let path = path::child(folder, blob.path);
        tree.insert_read_only(match content {
            Some(bytes) => File::from_bytes(&path, bytes),
            None => File::unreadable(&path, &LACKS_COMMIT),
        });
    }

    rewind(repo_root, folder, &listing, tree);
    Ok(())
}

/// Marks every file in a submodule as unreadable, because its base commit is unavailable.
fn mark_files_unreadable(folder: &str, tree: &mut Tree) {
    let mut files = Vec::new();
    for (path, _) in tree.files_below(folder) {
        files.push(File::unreadable(path, &LACKS_COMMIT));
    }
    for file in files {
        tree.insert_read_only(file);
    }
}

/// Returns the folder of the repository that has this checkout as a submodule.
fn find_superproject(repo_root: &Path) -> Option<String> {
    // Avoid running git unless `.git` is a file, as it is in a submodule.
    if !repo_root.join(".git").is_file() {
        return None;
    }

    let output = git::run(
        repo_root,
        &["rev-parse", "--show-superproject-working-tree"],
    )
    .ok()?;
    match String::from_utf8(output).ok()?.trim_end() {
        "" => None,
        folder => Some(folder.to_owned()),
    }
}

/// Returns whether any line of code in `repository` looks like a local `source` that refers to
/// `folder_name`.
///
/// The line must contain `source`, `./` and `/FOLDER_NAME`. For the name `shared`, this matches:
///
/// ```text
/// source = "../shared/vpc"
/// ```
fn has_source_naming(repository: &Path, folder_name: &str) -> bool {
    let folder = format!("/{folder_name}");

    let mut arguments = vec!["grep", "--quiet", "--fixed-strings"];
    arguments.extend(["-e", "source", "--and", "-e", "./", "--and", "-e", &folder]);
    arguments.extend(["--", "*.tf", "*.tofu", "*.hcl", "*.tf.json", "*.tofu.json"]);
    // `git grep --quiet` succeeds only if a line matches.
    git::run(repository, &arguments).is_ok()
}
