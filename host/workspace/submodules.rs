//! What a submodule held in the base, and whether the checkout is itself a submodule that others call.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::{File, Tree, git, path, walk};

const LACKS_COMMIT: &str = "its submodule lacks the commit that the base has; run `git fetch` there, with `--unshallow` if it is shallow";
const CALLS_THIS: &str = "it is the superproject, whose code names this submodule and would get no import; \
                          plan each of its roots with the new commit before you apply one";

/// Makes the base's files of each submodule those of the commit that the base records. `tree` starts with the checkout's.
pub(super) fn rewind(top: &Path, recorded: &[(&str, &str)], tree: &mut Tree) {
    for (folder, commit) in recorded {
        if !git::is_repository(&top.join(folder)) {
            let staged = git::run(top, &["rev-parse", &format!(":./{folder}")]).unwrap_or_default();
            if !staged.is_empty() && !staged.starts_with(commit.as_bytes()) {
                tree.moved_submodules.push((*folder).to_owned());
            }
        } else if rewind_one(top, folder, commit, tree).is_err() {
            let places: Vec<String> = tree
                .below(folder)
                .map(|(place, _)| place.to_owned())
                .collect();
            for place in places {
                put(tree, File::unreadable(&place, LACKS_COMMIT));
            }
        }
    }
}

fn rewind_one(top: &Path, folder: &str, commit: &str, tree: &mut Tree) -> Result<()> {
    let repository = top.join(folder);
    let differences = git::differences(&repository, commit)?;
    let differing: HashSet<&str> = git::records(&differences).collect();
    for place in &differing {
        tree.files.remove(path::child(folder, place).as_str());
    }

    let listing = git::listing(&repository, commit)?;
    let entries = git::records(&listing).filter_map(git::parse_entry);
    let is_wanted = |entry: &git::Entry| {
        differing.contains(entry.path) && !entry.link && !walk::is_skipped(entry.path)
    };
    let entries: Vec<git::Entry> = entries.filter(is_wanted).collect();
    let (entries, large): (Vec<_>, Vec<_>) = entries
        .into_iter()
        .partition(|entry| entry.size <= super::tree::LARGEST_FILE);
    for entry in large {
        put(
            tree,
            File::unreadable(&path::child(folder, entry.path), &super::tree::too_large()),
        );
    }
    for (entry, bytes) in entries
        .iter()
        .zip(git::read_objects(&repository, &entries)?)
    {
        let place = path::child(folder, entry.path);
        put(
            tree,
            bytes.map_or_else(
                || File::unreadable(&place, LACKS_COMMIT),
                |bytes| File::from_bytes(&place, bytes),
            ),
        );
    }

    let inner: Vec<_> = git::records(&listing)
        .filter_map(git::parse_submodule)
        .collect();
    let folders: Vec<String> = inner
        .iter()
        .map(|(inner, _)| path::child(folder, inner))
        .collect();
    let recorded: Vec<_> = folders
        .iter()
        .zip(&inner)
        .map(|(folder, (_, commit))| (folder.as_str(), *commit))
        .collect();
    rewind(top, &recorded, tree);
    Ok(())
}

fn put(tree: &mut Tree, mut file: File) {
    file.foreign = true;
    tree.files.insert(file.path.as_str().into(), Arc::new(file));
}

/// The superproject as a place that was not read, if a `source` in its code names this checkout's folder.
pub(super) fn calling_superproject(top: &Path) -> Option<(String, String)> {
    // A submodule's `.git` is a file, so any other checkout is spared the questions.
    if !top.join(".git").is_file() {
        return None;
    }
    let superproject =
        String::from_utf8(git::run(top, &["rev-parse", "--show-superproject-working-tree"]).ok()?)
            .ok()?;
    let superproject = Some(superproject.trim_end()).filter(|folder| !folder.is_empty())?;
    let name = format!("/{}", top.file_name()?.to_str()?);
    let search = [
        "grep",
        "--quiet",
        "--fixed-strings",
        "-e",
        "source",
        "--and",
        "-e",
        "./",
        "--and",
        "-e",
        &name,
        "--",
    ];
    let code = ["*.tf", "*.tofu", "*.hcl", "*.tf.json"];
    git::run(Path::new(superproject), &[&search[..], &code].concat()).ok()?;
    Some(("..".to_owned(), CALLS_THIS.to_owned()))
}
