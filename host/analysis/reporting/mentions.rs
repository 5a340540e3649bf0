//! Finds old addresses in docs, scripts and templates, which a patch does not edit.
//!
//! When a patch changes a resource's type, a README or script may still use the old address. The
//! report lists these *mentions* as related locations, so that the user can update them.

use std::collections::{BTreeSet, HashMap};

use aho_corasick::{AhoCorasick, Match};
use rayon::prelude::*;

use crate::model::{Address, Directory, Model, Place, Role};
use crate::syntax::Span;
use crate::workspace::{File, path};

/// The extensions of the files that are searched. A file with no extension is searched too.
const TEXT_EXTENSIONS: [&str; 22] = [
    "md", "mdx", "rst", "txt", "adoc", "sh", "bash", "ps1", "py", "rb", "go", "js", "ts", "yml",
    "yaml", "tpl", "tftpl", "tmpl", "j2", "hcl", "rego", "mk",
];

/// The maximum number of mentions of one address that a finding shows.
const MAX_MENTIONS_PER_ADDRESS: usize = 10;

/// The places outside Terraform code that mention each address.
#[derive(Default)]
pub(in crate::analysis) struct Mentions(HashMap<String, Vec<Place>>);

/// One occurrence of an address in a text file.
struct Mention {
    /// The index of the address among those that were searched for.
    address: usize,
    place: Place,
}

impl Mentions {
    /// Searches the repository's text files for all the addresses at once.
    pub(super) fn search<'a>(model: &Model, addresses: impl Iterator<Item = &'a Address>) -> Self {
        let addresses: BTreeSet<String> = addresses.map(Address::to_string).collect();
        if addresses.is_empty() {
            return Self::default();
        }
        let addresses = Vec::from_iter(addresses);
        let Ok(searcher) = AhoCorasick::new(&addresses) else {
            return Self::default();
        };

        let mut files: Vec<&File> = Vec::new();
        for (path, file) in model.tree.iter() {
            // A symlink is listed under its own path, while `file.path` is that of its target.
            let is_link = path != file.path;
            if is_text_file(path) && !is_link && !file.ignored {
                files.push(file);
            }
        }
        let mentions: Vec<Mention> = files
            .par_iter()
            .flat_map_iter(|file| search_file(&searcher, file))
            .collect();

        let mut places: HashMap<String, Vec<Place>> = HashMap::new();
        for mention in mentions {
            let address = addresses[mention.address].clone();
            places.entry(address).or_default().push(mention.place);
        }
        Self(places)
    }

    /// Lists the first few mentions of a resource in `directory`.
    pub(super) fn mentions_of(
        &self,
        model: &Model,
        directory: &Directory,
        address: &Address,
    ) -> Vec<&Place> {
        let address = &address.to_string();
        let Some(places) = self.0.get(address) else {
            return Vec::new();
        };
        places
            .iter()
            .filter(|place| !means_another_resource(model, directory, address, place))
            .take(MAX_MENTIONS_PER_ADDRESS)
            .collect()
    }
}

/// Returns whether a file should be searched. Terraform's own files are not.
fn is_text_file(path: &str) -> bool {
    if Role::from_path(path).is_some() {
        return false;
    }
    match path::name(path).rsplit_once('.') {
        Some((_, extension)) => TEXT_EXTENSIONS.contains(&extension),
        None => true,
    }
}

fn search_file(searcher: &AhoCorasick, file: &File) -> Vec<Mention> {
    let text = file.text().unwrap_or_default();

    let mut mentions = Vec::new();
    // Overlapping matches are needed, since one address can contain another: `a.b` and `a.b_old`.
    for hit in searcher.find_overlapping_iter(text) {
        if is_whole_address(text, hit) {
            mentions.push(Mention {
                address: hit.pattern().as_usize(),
                place: Place {
                    path: file.path.clone(),
                    span: Span::new(hit.start(), hit.end()),
                },
            });
        }
    }
    mentions
}

/// Returns whether a match is a complete resource address.
///
/// For `a.b`, this rejects the matches in `a.b_old` and `data.a.b`.
fn is_whole_address(text: &str, hit: Match) -> bool {
    let before = &text[..hit.start()];
    let after = &text[hit.end()..];
    !before.ends_with(is_name_character)
        && !before.ends_with("data.")
        && !after.starts_with(is_name_character)
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

/// Returns whether a mention probably refers to a different resource with the same address.
///
/// That is assumed if the nearest module above the file is not `directory`, and also declares the
/// address.
fn means_another_resource(
    model: &Model,
    directory: &Directory,
    address: &str,
    place: &Place,
) -> bool {
    let Some(nearest) =
        path::ancestors(path::parent(&place.path)).find_map(|folder| model.get(folder))
    else {
        return false;
    };
    nearest.path() != directory.path() && nearest.module.get(address).is_some()
}
