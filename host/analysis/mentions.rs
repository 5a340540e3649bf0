//! Finds old addresses in docs, scripts and templates, which a patch does not edit.

use std::collections::{BTreeSet, HashMap};

use aho_corasick::AhoCorasick;
use rayon::prelude::*;

use crate::model::{Directory, Model, Place, Role};
use crate::syntax::Span;
use crate::workspace::path;

const TEXT_ENDINGS: [&str; 22] = [
    "md", "mdx", "rst", "txt", "adoc", "sh", "bash", "ps1", "py", "rb", "go", "js", "ts", "yml",
    "yaml", "tpl", "tftpl", "tmpl", "j2", "hcl", "rego", "mk",
];
const MOST_FOR_ONE_ADDRESS: usize = 10;

pub struct Mentions(HashMap<String, Vec<Place>>);

impl Mentions {
    pub fn search(model: &Model, addresses: BTreeSet<&str>) -> Self {
        let addresses: Vec<&str> = addresses.into_iter().collect();
        let Some(searcher) = AhoCorasick::new(&addresses)
            .ok()
            .filter(|_| !addresses.is_empty())
        else {
            return Self(HashMap::new());
        };
        let is_text = |file: &str| {
            Role::of(file).is_none()
                && path::name(file)
                    .rsplit_once('.')
                    .is_none_or(|(_, ending)| TEXT_ENDINGS.contains(&ending))
        };
        let files: Vec<_> = model
            .tree
            .iter()
            .filter(|(path, file)| is_text(path) && *path == file.path && !file.ignored)
            .collect();
        let found = files.par_iter().flat_map_iter(|(path, file)| {
            let text = file.text().unwrap_or_default();
            let in_word =
                |character: char| character.is_alphanumeric() || ['_', '-'].contains(&character);
            let whole = move |hit: &aho_corasick::Match| {
                let before = &text[..hit.start()];
                !before.ends_with(in_word)
                    && !before.ends_with("data.")
                    && !text[hit.end()..].starts_with(in_word)
            };
            let place = |hit: aho_corasick::Match| {
                (
                    hit.pattern().as_usize(),
                    Place {
                        path: (*path).to_owned(),
                        span: Span::new(hit.start(), hit.end()),
                    },
                )
            };
            searcher
                .find_overlapping_iter(text)
                .filter(whole)
                .map(place)
        });
        let mut places: HashMap<String, Vec<Place>> = HashMap::new();
        for (pattern, place) in found.collect::<Vec<_>>() {
            places
                .entry(addresses[pattern].to_owned())
                .or_default()
                .push(place);
        }
        Self(places)
    }

    /// Those that do not belong to unrelated code with a resource of the same name.
    pub fn of<'a>(
        &'a self,
        model: &'a Model,
        directory: &'a Directory,
        address: &'a str,
    ) -> impl Iterator<Item = &'a Place> {
        let ours = move |place: &&Place| {
            let nearest =
                path::ancestors(path::parent(&place.path)).find_map(|folder| model.get(folder));
            nearest.is_none_or(|nearest| {
                nearest.path() == directory.path() || nearest.module.get(address).is_none()
            })
        };
        self.0
            .get(address)
            .into_iter()
            .flatten()
            .filter(ours)
            .take(MOST_FOR_ONE_ADDRESS)
    }
}
