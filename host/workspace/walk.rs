//! Builds the [`Tree`] of a checkout when a workspace is opened.
//!
//! [`read_checkout`] combines the directory walk from `listing` with git's index, and then adds the
//! modules that `terraform init` has installed. Files on disk are read lazily, on first use.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::file::STRAY_LINK;
use super::index::Index;
use super::listing::{BAD_NAME, DiskEntry, EntryKind, Listing};
use super::{File, Obstacle, Tree, git, installed, path, submodules};

/// The folders that are never searched, because they contain caches and copies rather than the
/// user's code.
pub(super) const SKIPPED_FOLDERS: [&str; 5] = [
    ".git",
    ".terraform",
    ".terragrunt-cache",
    ".terragrunt-stack",
    "node_modules",
];

/// The extensions of files that can call modules: Terraform code, Terragrunt files and Terraform
/// Stacks files.
const CALLER_ENDINGS: [&str; 5] = [".tf", ".tofu", ".hcl", ".tfcomponent", ".tfstack"];

const SPECIAL_FILE: Obstacle =
    Obstacle::from_static("it is a pipe, a socket or a device", "remove it");
const LINK_LEADS_OUTSIDE: Obstacle = Obstacle::from_static(
    "it links to a folder outside the repository",
    "run regraft there",
);

/// Builds the tree of the checkout at `repo_root`. `scope` contains the folders that the user asked
/// about.
pub(super) fn read_checkout(repo_root: &Path, scope: &[String]) -> Tree {
    // List the files on disk, and use git's index to settle which of them count as ignored.
    let (mut listing, index) =
        rayon::join(|| Listing::walk(repo_root, "."), || Index::read(repo_root));
    let git_failure = index.as_ref().err().map(summarize_git_error);
    let index = index.unwrap_or_default();

    for folder in scope {
        listing.add_requested_folder(repo_root, folder, &index.ignored);
    }
    listing.add_tracked(repo_root, &index.ignored);
    let code_folders = listing.folders_with_code();

    let mut ignored_code = Vec::new();
    match &git_failure {
        Some(failure) => listing.mark_unread_after_git_failure(repo_root, &code_folders, failure),
        None => ignored_code = listing.find_ignored_code(repo_root),
    }

    // Drop ignored files, except in folders with code. There, Terraform reads override, lock and
    // variable files even if git ignores them.
    listing
        .entries
        .retain(|entry| !entry.ignored || code_folders.contains(path::parent(&entry.path)));
    let mut tree = build_tree(repo_root, &listing);

    for path in ignored_code {
        if tree.get(&path).is_none() {
            let file = File::on_disk(&path, repo_root.join(&path));
            tree.ignored_code.push(Arc::new(file));
        }
    }

    // Add what is not on disk here: a calling superproject, sparse files and absent submodules.
    submodules::add_calling_superproject(repo_root, &mut tree);
    index.add_sparse_omitted_files(repo_root, &mut tree);
    index.add_absent_submodules(repo_root, &mut tree);

    if let Some(failure) = git_failure {
        tree.git_failure = Some(format!("git failed ({failure}); mend that"));
    }
    if !git::has_git_entry(repo_root) {
        let names = repo_root
            .iter()
            .map(|name| name.to_string_lossy().into_owned());
        tree.folders_above = Some(names.collect());
    }
    tree.with_several_states = find_folders_with_several_states(repo_root, &tree, &code_folders);
    add_installed_modules(repo_root, &code_folders, &mut tree);
    tree
}

/// Returns whether a path is inside one of the [`SKIPPED_FOLDERS`].
pub fn is_skipped(path: &str) -> bool {
    path.split('/').any(|part| SKIPPED_FOLDERS.contains(&part))
}

/// Returns whether a file is Terraform code, or a file of Terragrunt or of a stack.
pub(super) fn may_call_modules(path: &str) -> bool {
    // `main.tf.json` counts like `main.tf`. Hidden files, such as `.terraform.lock.hcl`, call
    // nothing.
    let name = path::name(path).trim_end_matches(".json");
    !name.starts_with('.') && CALLER_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Opens the file at a repository-relative path. Returns `None` if it is missing, is not a regular
/// file, or resolves to a location outside `repo_root`.
pub(super) fn open_inside(repo_root: &Path, path: &str) -> Option<File> {
    let real_path = dunce::canonicalize(repo_root.join(path)).ok()?;
    if !real_path.starts_with(repo_root) || !real_path.is_file() {
        return None;
    }
    Some(File::on_disk(path, real_path))
}

/// Reduces a git error to a single line that can be embedded in a sentence.
fn summarize_git_error(error: &anyhow::Error) -> String {
    let message = error.to_string();
    let first_line = message.lines().next().unwrap_or_default();
    // In an obstacle's message, `; ` separates the cause from the next step.
    first_line
        .replace("; ", ", ")
        .replace(char::is_control, " ")
}

/// Turns the entries of a listing into files and links.
fn build_tree(repo_root: &Path, listing: &Listing) -> Tree {
    let mut files = Vec::with_capacity(listing.entries.len());
    let mut links = Vec::new();

    for entry in &listing.entries {
        let path = entry.path.as_str();
        let mut file = match entry.kind {
            EntryKind::File => regular_file(repo_root, listing, path),
            EntryKind::Special => File::unreadable_by_engine(path, &SPECIAL_FILE),
            EntryKind::BadName => File::unreadable(path, &BAD_NAME),
            EntryKind::Link => {
                links.push(entry);
                continue;
            }
        };
        file.ignored = entry.ignored && entry.kind == EntryKind::File;
        files.push((path.into(), Arc::new(file)));
    }

    let mut tree = Tree {
        files: files.into_iter().collect(),
        ..Tree::default()
    };
    for unread in &listing.unread_folders {
        tree.mark_folder_unread(&unread.path, &unread.cause);
    }
    // Add the links last, because each shares the `File` of its target.
    for link in links {
        add_link(repo_root, listing, link, &mut tree);
    }
    tree
}

fn regular_file(repo_root: &Path, listing: &Listing, path: &str) -> File {
    let mut file = File::on_disk(path, repo_root.join(path));
    file.foreign = listing.is_in_nested_repository(path);
    file
}

/// Adds a symlink to the tree, following it only if its target is inside the repository.
fn add_link(repo_root: &Path, listing: &Listing, link: &DiskEntry, tree: &mut Tree) {
    let Ok(target) = dunce::canonicalize(repo_root.join(&link.path)) else {
        tree.insert(File::unreadable_by_engine(&link.path, &STRAY_LINK));
        return;
    };

    match path::relative(repo_root, &target) {
        Some(real_path) if target.is_dir() => {
            tree.folder_links.insert(link.path.clone(), real_path);
        }
        Some(real_path) if target.is_file() && !is_skipped(&real_path) => {
            // Add the target if it is missing from the tree, which happens only if git ignores it.
            if tree.get(&real_path).is_none() {
                let mut file = regular_file(repo_root, listing, &real_path);
                file.ignored = true;
                tree.insert(file);
            }
            let file = tree.files[real_path.as_str()].clone();
            tree.insert_at(&link.path, file);
        }
        // The target is outside the repository or in a skipped folder. Terraform would read it, so
        // mark it as unreadable rather than empty.
        _ if target.is_file() => tree.insert(File::unreadable(&link.path, &STRAY_LINK)),
        // The target is a folder outside the repository, or a pipe, a socket or a device.
        _ => {
            if target.is_dir() && !link.ignored {
                tree.mark_folder_unread(&link.path, &LINK_LEADS_OUTSIDE);
            }
            tree.insert(File::unreadable_by_engine(&link.path, &STRAY_LINK));
        }
    }
}

/// Finds the folders with code that have local workspaces, or more than one backend file.
fn find_folders_with_several_states(
    repo_root: &Path,
    tree: &Tree,
    code_folders: &BTreeSet<String>,
) -> HashSet<String> {
    let mut multi_state_folders: HashSet<String> = code_folders
        .par_iter()
        .filter(|folder| has_local_workspaces(&repo_root.join(folder)))
        .cloned()
        .collect();

    // Assign each backend file to the nearest enclosing folder with code, and record the folders
    // that get more than one.
    let mut folders_with_backend_file = HashSet::new();
    for (path, _) in tree.iter() {
        if path.ends_with(".tfbackend")
            && let Some(owner) =
                path::ancestors(path).find(|ancestor| code_folders.contains(*ancestor))
            && !folders_with_backend_file.insert(owner)
        {
            multi_state_folders.insert(owner.to_owned());
        }
    }
    multi_state_folders
}

fn has_local_workspaces(folder: &Path) -> bool {
    // Terraform creates this file when a workspace is selected.
    if folder.join(".terraform/environment").exists() {
        return true;
    }

    // The local backend keeps each workspace other than `default` in a subfolder of this one.
    match folder.join("terraform.tfstate.d").read_dir() {
        Ok(mut workspaces) => workspaces.next().is_some(),
        Err(_) => false,
    }
}

fn add_installed_modules(repo_root: &Path, code_folders: &BTreeSet<String>, tree: &mut Tree) {
    let initialised_roots: Vec<&String> = code_folders
        .par_iter()
        .filter(|folder| installed::has_manifest(repo_root, folder))
        .collect();

    for root in initialised_roots {
        installed::add_modules(repo_root, root, tree);
    }
}
