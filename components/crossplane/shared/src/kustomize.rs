//! Kustomizations: what each takes in, and what it patches.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use regraft_sdk::{Edit, Span, Yaml};

use crate::object::{File, Object};
use crate::repository::Repository;
use crate::{Refusable, path};

pub struct Kustomization {
    pub object: Object,
    /// The files that it takes in, at any depth.
    pub reach: BTreeSet<String>,
    pub overlays: Vec<Overlay>,
}

/// One patch or replacement.
pub struct Overlay {
    /// Its entry in the kustomization.
    pub entry: Yaml,
    /// The file that holds it, if it is not inline.
    pub file: Option<String>,
    /// Its text.
    pub source: Option<(Rc<File>, Range<usize>)>,
    /// The kind and the name that it selects. Either may be empty, or a pattern.
    pub target: (String, String),
    /// It also selects by label, annotation or namespace.
    pub is_choosy: bool,
    pub body: Body,
}

pub enum Body {
    Operations(Vec<Yaml>),
    Merge(Yaml),
    /// The dotted paths of a replacement.
    Fields(Vec<String>),
    Unread,
}

pub(crate) fn read(repository: &Repository) -> Vec<Kustomization> {
    let files = repository.paths.iter().filter(|it| {
        ["kustomization.yaml", "kustomization.yml", "Kustomization"].contains(&path::name(it))
    });
    let objects: Vec<Object> = files
        .filter_map(|path| repository.yaml(path)?.1.into_iter().next())
        .collect();
    let folders: std::collections::BTreeMap<&str, Vec<String>> =
        objects.iter().map(|it| (folder(it), inputs(it))).collect();
    let reach = |top: &Object| {
        let (mut seen, mut waiting) = (BTreeSet::new(), vec![folder(top)]);
        while let Some(next) = waiting.pop() {
            let inputs = folders.get(next).into_iter().flatten();
            waiting.extend(
                inputs
                    .filter(|input| seen.insert((*input).clone()))
                    .map(String::as_str),
            );
        }
        seen
    };
    objects
        .iter()
        .map(|it| Kustomization {
            object: it.clone(),
            reach: reach(it),
            overlays: overlays(repository, it),
        })
        .collect()
}

fn folder(kustomization: &Object) -> &str {
    path::parent(&kustomization.file.path)
}

fn inputs(kustomization: &Object) -> Vec<String> {
    let entries = ["resources", "bases", "components"]
        .into_iter()
        .flat_map(|key| kustomization.get(key).items());
    entries
        .map(|entry| path::join(folder(kustomization), entry.text()))
        .collect()
}

fn overlays(repository: &Repository, kustomization: &Object) -> Vec<Overlay> {
    let mut overlays = Vec::new();
    let own = |span: Span| (kustomization.file.clone(), span.range());
    let keys = [
        "patches",
        "patchesJson6902",
        "patchesStrategicMerge",
        "replacements",
    ];
    for (key, entry) in keys.into_iter().flat_map(|key| {
        kustomization
            .get(key)
            .items()
            .into_iter()
            .map(move |it| (key, it))
    }) {
        let (named, inline) = match entry.is_mapping() {
            true => (entry.key("path"), entry.key("patch")),
            false if entry.text().contains('\n') => (entry.key("path"), entry.clone()),
            false => (entry.clone(), entry.key("patch")),
        };
        let file = named
            .exists()
            .then(|| path::join(folder(kustomization), named.text()));
        let (source, documents) = match (&file, inline.span()) {
            (Some(path), _) => match repository.plain(path) {
                Some(file) => (
                    Some((file.clone(), 0..file.text.len())),
                    Yaml::parse(&file.text).ok(),
                ),
                None => (None, None),
            },
            (_, Some(span)) => (Some(own(span)), Yaml::parse(inline.text()).ok()),
            _ => (entry.span().map(own), Some(vec![entry.clone()])),
        };
        let mut add = |selector: &Yaml, name: &Yaml, body: Body| {
            let is_choosy = ["labelSelector", "annotationSelector", "namespace"]
                .iter()
                .any(|it| selector.key(it).exists());
            let target = (
                selector.key("kind").text().to_owned(),
                name.text().to_owned(),
            );
            overlays.push(Overlay {
                entry: entry.clone(),
                file: file.clone(),
                source: source.clone(),
                target,
                is_choosy,
                body,
            });
        };
        let target = entry.key("target");
        let Some(documents) = documents else {
            add(&target, &target.key("name"), Body::Unread);
            continue;
        };
        for document in documents.into_iter().filter(Yaml::exists) {
            if key == "replacements" {
                for replacement in if document.is_sequence() {
                    document.items()
                } else {
                    vec![document]
                } {
                    let source = replacement.key("source");
                    add(
                        &source,
                        &source.key("name"),
                        Body::Fields(vec![source.key("fieldPath").text().to_owned()]),
                    );
                    for target in replacement.key("targets").items() {
                        let fields = target
                            .key("fieldPaths")
                            .items()
                            .iter()
                            .map(|it| it.text().to_owned())
                            .collect();
                        add(
                            &target.key("select"),
                            &target.get("select.name"),
                            Body::Fields(fields),
                        );
                    }
                }
            } else if document.is_sequence() {
                add(
                    &target,
                    &target.key("name"),
                    Body::Operations(document.items()),
                );
            } else if target.exists() {
                add(&target, &target.key("name"), Body::Merge(document));
            } else {
                add(
                    &document.clone(),
                    &document.get("metadata.name"),
                    Body::Merge(document),
                );
            }
        }
    }
    overlays
}

impl Overlay {
    /// A pattern is taken to match, unless its plain start rules that out.
    fn may_select(&self, object: &Object) -> bool {
        let matches = |pattern: &str, text: &str| match pattern
            .find(|it: char| "*+?[(|\\^$".contains(it))
        {
            None => pattern.is_empty() || pattern == text,
            Some(at) => {
                pattern.contains('|')
                    || text
                        .starts_with(&pattern[..pattern.floor_char_boundary(at.saturating_sub(1))])
            }
        };
        matches(&self.target.0, &object.kind()) && matches(&self.target.1, &object.name())
    }

    /// The dotted paths that it reads or writes. Nothing if they are not known.
    pub fn paths(&self) -> Option<Vec<String>> {
        let dotted = |pointer: Yaml| {
            pointer
                .exists()
                .then(|| pointer.text().trim_start_matches('/').replace('/', "."))
        };
        match &self.body {
            Body::Operations(all) => Some(
                all.iter()
                    .flat_map(|it| [it.key("path"), it.key("from")])
                    .filter_map(dotted)
                    .collect(),
            ),
            Body::Merge(patch) => {
                let keys = |top: &str| {
                    patch
                        .key(top)
                        .values()
                        .iter()
                        .map(|it| format!("{top}.{}", it.name()))
                        .collect::<Vec<_>>()
                };
                Some(
                    [keys("spec"), keys("metadata")]
                        .concat()
                        .into_iter()
                        .filter(|it| it != "metadata.name")
                        .collect(),
                )
            }
            Body::Fields(paths) => Some(paths.clone()),
            Body::Unread => None,
        }
    }

    /// Whether it may read or write at, above or below one of these paths.
    pub fn touches(&self, places: &[&str]) -> bool {
        let holds = |outer: &str, inner: &str| {
            inner
                .strip_prefix(outer)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.paths().is_none_or(|paths| {
            paths
                .iter()
                .any(|path| places.iter().any(|it| holds(path, it) || holds(it, path)))
        })
    }
}

impl Kustomization {
    pub fn folder(&self) -> &str {
        folder(&self.object)
    }

    /// Whether its patches may apply to an object. A component's apply to whatever takes it in.
    pub fn may_hold(&self, object: &Object) -> bool {
        self.reach.contains(&object.file.path) || self.object.kind() == "Component"
    }

    pub fn list(&self, entry: &str) -> Refusable<Edit> {
        let list = self.object.get("resources");
        let last = list
            .items()
            .pop()
            .and_then(|it| it.span())
            .filter(|_| !list.is_bare() && !self.object.is_open());
        // Between brackets it is only inserted, so that other patches can add to the same line.
        match last.map(|span| span.end as usize) {
            Some(end) => Ok(Edit::replace(
                self.object.file.at(end..end),
                format!(", {}", Yaml::quote(entry)),
            )),
            None => self.object.change(&[list.append(Yaml::quote(entry))]),
        }
    }
}

impl Repository<'_> {
    pub fn overlays_on<'r>(
        &'r self,
        object: &'r Object,
    ) -> impl Iterator<Item = (&'r Kustomization, &'r Overlay)> {
        let holders = self
            .kustomizations
            .iter()
            .filter(|it| !it.overlays.is_empty() && it.may_hold(object));
        holders.flat_map(move |it| {
            it.overlays
                .iter()
                .filter(|overlay| overlay.may_select(object))
                .map(move |overlay| (it, overlay))
        })
    }

    /// Refuses if an overlay touches one of these paths of an object. `why` goes on from "patches it, and".
    pub fn unpatched(&self, object: &Object, places: &[&str], why: &str) -> Refusable<()> {
        match self
            .overlays_on(object)
            .find(|(_, overlay)| overlay.touches(places))
        {
            Some((kustomization, overlay)) => Err(format!(
                "{} patches {}, and {why}. Fold that patch into the object, or change both by hand.",
                kustomization.object.cite(&overlay.entry),
                object.address()
            )),
            None => Ok(()),
        }
    }

    /// Adds `new` to each kustomization that lists `old`, a file in the same folder.
    pub fn list_beside(&self, old: &str, new: &str) -> Refusable<Vec<Edit>> {
        let entries = self
            .kustomizations
            .iter()
            .filter(|it| it.reach.contains(old))
            .filter_map(|it| {
                let entry = it
                    .object
                    .get("resources")
                    .items()
                    .into_iter()
                    .find(|entry| path::join(it.folder(), entry.text()) == old)?;
                Some(it.list(&format!(
                    "{}{}",
                    entry.text().strip_suffix(path::name(old))?,
                    path::name(new)
                )))
            });
        entries.collect()
    }
}
