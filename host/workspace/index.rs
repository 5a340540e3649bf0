//! What git tracks and a walk of the disk does not show: ignored folders, the rest of a sparse checkout, and submodules.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::git::{self, Entry};
use super::tree::{LARGEST_FILE, too_large};
use super::{File, Tree, path, walk};

pub(super) const ABSENT_SUBMODULE: &str =
    "it is a submodule that is not checked out; run `git submodule update --init`";
const NO_CONTENT: &str =
    "it is not checked out, and this clone lacks its content; run `git sparse-checkout disable`";
const TOO_MUCH: &str =
    "too much is not checked out to read it all from git; run `git sparse-checkout disable`";
/// The bytes that are read from git for a sparse checkout, which may leave out most of a huge repository.
const MOST_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub(super) struct Index {
    /// The files that git tracks although a pattern matches them.
    pub ignored: Vec<String>,
    /// The output of `ls-files -t --stage`.
    listing: Vec<u8>,
}

struct Tracked<'a> {
    entry: Entry<'a>,
    is_submodule: bool,
    /// Git does not expect it on the disk.
    is_skipped: bool,
}

impl Index {
    pub fn read(top: &Path) -> Result<Self> {
        if !git::is_repository(top) {
            return Ok(Self::default());
        }
        let (ignored, listing) = rayon::join(
            || {
                git::run(
                    top,
                    &[
                        "ls-files",
                        "-z",
                        "--cached",
                        "--ignored",
                        "--exclude-standard",
                    ],
                )
            },
            || git::run(top, &["ls-files", "-z", "-t", "--stage"]),
        );
        Ok(Self {
            ignored: git::records(&ignored?).map(str::to_owned).collect(),
            listing: listing?,
        })
    }

    fn tracked(&self) -> impl Iterator<Item = Tracked<'_>> {
        let all = git::records(&self.listing).filter_map(|record| {
            let (details, path) = record.split_once('\t')?;
            let mut words = details.split(' ');
            let (tag, mode, object) = (words.next()?, words.next()?, words.next()?);
            let entry = Entry {
                path,
                object,
                link: mode == git::LINK_MODE,
                size: 0,
            };
            Some(Tracked {
                entry,
                is_submodule: mode == git::SUBMODULE_MODE,
                is_skipped: tag == "S",
            })
        });
        all.filter(|tracked| !walk::is_skipped(tracked.entry.path))
    }

    /// Adds the files that a sparse checkout leaves out.
    pub fn add_left_out(&self, top: &Path, tree: &mut Tree) {
        let is_left_out = |tracked: &Tracked| {
            tracked.is_skipped
                && !tracked.is_submodule
                && top.join(tracked.entry.path).symlink_metadata().is_err()
        };
        let mut entries: Vec<Entry> = self
            .tracked()
            .filter(is_left_out)
            .map(|tracked| tracked.entry)
            .collect();
        if entries.is_empty() {
            return;
        }
        tree.left_out = Arc::new(entries.iter().map(|entry| entry.path.to_owned()).collect());
        // A link on the disk may lead to one of them.
        let leads_nowhere =
            |entry: &Entry| entry.link && tree.get(entry.path).is_some_and(|file| file.is_void());
        entries.extend(
            self.tracked()
                .map(|tracked| tracked.entry)
                .filter(leads_nowhere),
        );

        let wanted = within_limits(top, entries, tree);
        // Where git cannot be told not to fetch, it fails at the first object that a partial clone lacks.
        let contents = git::read_objects(top, &wanted).unwrap_or_else(|_| vec![None; wanted.len()]);
        let mut links = Vec::new();
        for (entry, content) in wanted.iter().zip(contents) {
            let file = match content {
                Some(target) if entry.link => {
                    let target =
                        path::join(path::parent(entry.path), &String::from_utf8_lossy(&target));
                    links.extend(target.map(|target| (entry.path, target)));
                    tree.files.remove(entry.path);
                    continue;
                }
                Some(bytes) => File::from_bytes(entry.path, bytes),
                None => File::unreadable(entry.path, NO_CONTENT),
            };
            tree.files.insert(entry.path.into(), Arc::new(file));
        }
        git::add_links(tree, links);
        for link in wanted
            .iter()
            .filter(|entry| entry.link && !tree.folder_links.contains_key(entry.path))
        {
            tree.files
                .entry(link.path.into())
                .or_insert_with(|| Arc::new(File::void(link.path, walk::STRAY_LINK)));
        }
    }

    /// Lists each submodule of which no file was found.
    pub fn add_absent_submodules(&self, top: &Path, tree: &mut Tree) {
        let tracked = self.tracked().filter(|tracked| tracked.is_submodule);
        let mut submodules: BTreeSet<String> = tracked
            .map(|tracked| tracked.entry.path.to_owned())
            .collect();
        // The index does not know a submodule's own submodules, and an archive has no index.
        // An entry with no folder is left over from a submodule that was deleted.
        submodules.extend(declared_submodules(tree).filter(|folder| top.join(folder).is_dir()));
        let listed: HashSet<String> = tree
            .unlisted
            .iter()
            .map(|(folder, _)| folder.clone())
            .collect();
        for folder in submodules {
            if tree.below(&folder).next().is_none() && !listed.contains(&folder) {
                tree.unlisted.push((folder, ABSENT_SUBMODULE.to_owned()));
            }
        }
    }
}

/// The entries to read: Terraform code first, then the smallest. The others join the tree as unreadable.
fn within_limits<'a>(top: &Path, mut entries: Vec<Entry<'a>>, tree: &mut Tree) -> Vec<Entry<'a>> {
    let sizes = git::object_sizes(top, &entries).unwrap_or_default();
    entries
        .iter_mut()
        .zip(sizes)
        .for_each(|(entry, size)| entry.size = size);
    entries.sort_by_key(|entry| (!walk::may_call_modules(entry.path), entry.size));
    let (mut wanted, mut total) = (Vec::new(), 0);
    for entry in entries {
        let cause = if entry.size > LARGEST_FILE {
            too_large()
        } else if total + entry.size > MOST_BYTES {
            TOO_MUCH.to_owned()
        } else {
            total += entry.size;
            wanted.push(entry);
            continue;
        };
        tree.files.insert(
            entry.path.into(),
            Arc::new(File::unreadable(entry.path, &cause)),
        );
    }
    wanted
}

/// The folders that the `.gitmodules` files name.
fn declared_submodules(tree: &Tree) -> impl Iterator<Item = String> {
    tree.iter()
        .filter(|(path, _)| path::name(path) == ".gitmodules")
        .flat_map(|(path, file)| {
            let folders = git::settings(file.text().unwrap_or_default(), "path");
            folders.filter_map(move |folder| path::join(path::parent(path), folder))
        })
}
