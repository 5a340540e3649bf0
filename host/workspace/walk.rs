//! Builds the tree of a checkout, from a walk of the disk and from what git knows.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::file::STRAY_LINK;
use super::index::Index;
use super::listing::{BAD_NAME, DiskEntry, EntryKind, Listing};
use super::{File, Obstacle, Tree, git, installed, path, submodules};

/// The folders that hold caches and copies, and no code of the user's.
pub(super) const SKIPPED_FOLDERS: [&str; 5] = [
    ".git",
    ".terraform",
    ".terragrunt-cache",
    ".terragrunt-stack",
    "node_modules",
];

/// The endings of Terraform code, and of the files of Terragrunt and of stacks.
const CALLER_ENDINGS: [&str; 5] = [".tf", ".tofu", ".hcl", ".tfcomponent", ".tfstack"];

const SPECIAL_FILE: Obstacle = Obstacle::fixed("it is a pipe, a socket or a device", "remove it");
const LINK_LEADS_OUTSIDE: Obstacle = Obstacle::fixed(
    "it links to a folder outside the repository",
    "run regraft there",
);

/// Lists the files of the checkout at `top`. `scope` has the folders that the user asked about.
pub(super) fn read_checkout(top: &Path, scope: &[String]) -> Tree {
    let (mut listing, index) = rayon::join(|| Listing::walk(top, "."), || Index::read(top));
    let git_failure = index.as_ref().err().map(summarize_git_error);
    let index = index.unwrap_or_default();

    for folder in scope {
        listing.add_requested_folder(top, folder, &index.ignored);
    }
    listing.add_tracked(top, &index.ignored);
    let code_folders = listing.folders_with_code();

    let mut ignored_code = Vec::new();
    match &git_failure {
        Some(failure) => listing.add_gaps_without_git(top, &code_folders, failure),
        None => ignored_code = listing.find_ignored_code(top),
    }

    // Beside code, the engine reads override, lock and variable files even if git ignores them.
    listing
        .entries
        .retain(|entry| !entry.ignored || code_folders.contains(path::parent(&entry.path)));
    let mut tree = build_tree(top, &listing);

    for path in ignored_code {
        if tree.get(&path).is_none() {
            let file = File::on_disk(&path, top.join(&path));
            tree.ignored_code.push(Arc::new(file));
        }
    }

    submodules::add_calling_superproject(top, &mut tree);
    index.add_left_out(top, &mut tree);
    index.add_absent_submodules(top, &mut tree);

    if let Some(failure) = git_failure {
        tree.git_failure = Some(format!("git failed ({failure}); mend that"));
    }
    if !git::has_git_entry(top) {
        let names = top.iter().map(|name| name.to_string_lossy().into_owned());
        tree.folders_above = Some(names.collect());
    }
    tree.with_several_states = find_several_states(top, &tree, &code_folders);
    add_installed_modules(top, &code_folders, &mut tree);
    tree
}

/// Returns whether a path lies in one of the folders that hold no code of the user's.
pub fn is_skipped(path: &str) -> bool {
    path.split('/').any(|part| SKIPPED_FOLDERS.contains(&part))
}

/// Returns whether a file is Terraform code, or a file of Terragrunt or of a stack.
pub(super) fn may_call_modules(path: &str) -> bool {
    let name = path::name(path).trim_end_matches(".json");
    !name.starts_with('.') && CALLER_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Opens the file at a path. Returns `None` if a link leads outside `top`, or if it is a pipe or a
/// device.
pub(super) fn open_inside(top: &Path, path: &str) -> Option<File> {
    let real = dunce::canonicalize(top.join(path)).ok()?;
    if !real.starts_with(top) || !real.is_file() {
        return None;
    }
    Some(File::on_disk(path, real))
}

/// Shortens what git said, so that it fits in the middle of a sentence.
fn summarize_git_error(error: &anyhow::Error) -> String {
    let message = error.to_string();
    let first_line = message.lines().next().unwrap_or_default();
    first_line
        .replace("; ", ", ")
        .replace(char::is_control, " ")
}

/// Turns the entries of a listing into files and links.
fn build_tree(top: &Path, listing: &Listing) -> Tree {
    let mut files = Vec::with_capacity(listing.entries.len());
    let mut links = Vec::new();

    for entry in &listing.entries {
        let path = entry.path.as_str();
        let mut file = match entry.kind {
            EntryKind::File => regular_file(top, listing, path),
            EntryKind::Special => File::void(path, &SPECIAL_FILE),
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
    for unlisted in &listing.unlisted {
        tree.add_unlisted(&unlisted.path, &unlisted.cause);
    }
    for link in links {
        add_link(top, listing, link, &mut tree);
    }
    tree
}

fn regular_file(top: &Path, listing: &Listing, path: &str) -> File {
    let mut file = File::on_disk(path, top.join(path));
    file.foreign = listing.is_in_nested_repository(path);
    file
}

/// Adds a symbolic link. It is followed only if it stays inside the repository.
fn add_link(top: &Path, listing: &Listing, link: &DiskEntry, tree: &mut Tree) {
    let Ok(target) = dunce::canonicalize(top.join(&link.path)) else {
        tree.insert(File::void(&link.path, &STRAY_LINK));
        return;
    };

    match path::relative(top, &target) {
        Some(real) if target.is_dir() => {
            tree.folder_links.insert(link.path.clone(), real);
        }
        Some(real) if target.is_file() && !is_skipped(&real) => {
            // The tree lacks the target only if git ignores it.
            if tree.get(&real).is_none() {
                let mut file = regular_file(top, listing, &real);
                file.ignored = true;
                tree.insert(file);
            }
            let file = tree.files[real.as_str()].clone();
            tree.insert_at(&link.path, file);
        }
        // The engine would read this file, although regraft does not.
        _ if target.is_file() => tree.insert(File::unreadable(&link.path, &STRAY_LINK)),
        _ => {
            if target.is_dir() && !link.ignored {
                tree.add_unlisted(&link.path, &LINK_LEADS_OUTSIDE);
            }
            tree.insert(File::void(&link.path, &STRAY_LINK));
        }
    }
}

/// Finds the folders with code that have local workspaces, or more than one backend file.
fn find_several_states(
    top: &Path,
    tree: &Tree,
    code_folders: &BTreeSet<String>,
) -> HashSet<String> {
    let mut found: HashSet<String> = code_folders
        .par_iter()
        .filter(|folder| has_local_workspaces(&top.join(folder)))
        .cloned()
        .collect();

    // A backend file belongs to the nearest folder with code.
    let mut with_backend_file = HashSet::new();
    for (path, _) in tree.iter() {
        if path.ends_with(".tfbackend")
            && let Some(owner) = path::ancestors(path).find(|above| code_folders.contains(*above))
            && !with_backend_file.insert(owner)
        {
            found.insert(owner.to_owned());
        }
    }
    found
}

fn has_local_workspaces(folder: &Path) -> bool {
    // The engine notes the selected workspace in this file, once one has been selected.
    if folder.join(".terraform/environment").exists() {
        return true;
    }

    match folder.join("terraform.tfstate.d").read_dir() {
        Ok(mut workspaces) => workspaces.next().is_some(),
        Err(_) => false,
    }
}

fn add_installed_modules(top: &Path, code_folders: &BTreeSet<String>, tree: &mut Tree) {
    let initialised: Vec<&String> = code_folders
        .par_iter()
        .filter(|folder| installed::has_manifest(top, folder))
        .collect();

    for root in initialised {
        installed::add_modules(top, root, tree);
    }
}
