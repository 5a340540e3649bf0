//! Other files that address a composition's `resources`, which the conversion moves.

use std::ops::Range;
use std::rc::Rc;

use regraft_crossplane_shared::kustomize::{Body, Overlay};
use regraft_crossplane_shared::object::{File, Object};
use regraft_crossplane_shared::repository::Repository;
use regraft_crossplane_shared::{Draft, Refusable, path};
use regraft_sdk::Edit;

use super::go_format;
use crate::composition;

const MOVED: [&str; 5] = [
    "spec.resources",
    "spec.patchSets",
    "spec.environment",
    "spec.mode",
    "spec.pipeline",
];

/// Updates the kustomize patches of a composition whose templates go to the step at `step`.
pub fn follow(repository: &Repository, object: &Object, step: usize) -> Refusable<Draft> {
    let mut draft = Draft::default();
    for (kustomization, overlay) in repository
        .overlays_on(object)
        .filter(|(_, overlay)| overlay.touches(&MOVED))
    {
        let shares = |other: &Object| {
            let is_other = other.file.path != object.file.path || other.range != object.range;
            is_other
                && repository
                    .overlays_on(other)
                    .any(|(_, it)| std::ptr::eq(it, overlay))
        };
        let why = match edits(overlay, step) {
            _ if has_number_verb(overlay) => {
                "its format may print a number, which the function reads as a float"
            }
            _ if overlay.is_choosy || composition::all(repository).any(shares) => {
                "may select other compositions too"
            }
            Some(edits) if composition::is_native(object) => {
                draft.edits.extend(edits);
                continue;
            }
            _ => "what it writes would need converting too",
        };
        return Err(format!(
            "{} patches a part that moves, and {why}. Fold that patch into the composition, or convert both by hand.",
            kustomization.object.cite(&overlay.entry)
        ));
    }
    Ok(draft)
}

fn has_number_verb(overlay: &Overlay) -> bool {
    let Body::Operations(operations) = &overlay.body else {
        return false;
    };
    let mut formats = operations
        .iter()
        .filter(|operation| operation.key("path").text().ends_with("/fmt"));
    formats.any(|operation| {
        go_format::verbs(operation.key("value").text())
            .iter()
            .any(|verb| verb.letter != 's')
    })
}

/// Whether a path leads to something that the conversion leaves as it is.
fn stays_the_same(dotted: &str) -> bool {
    let steps: Vec<&str> = dotted.split('.').collect();
    let leaves = [
        "fromFieldPath",
        "toFieldPath",
        "fmt",
        "trim",
        "value",
        "multiply",
        "matchString",
    ];
    ["resources", "patchSets"].contains(steps.get(1).unwrap_or(&""))
        && (steps
            .iter()
            .skip(3)
            .any(|step| ["base", "map"].contains(step))
            || (steps.last().is_some_and(|last| leaves.contains(last))
                && !steps.contains(&"policy")))
}

fn edits(overlay: &Overlay, step: usize) -> Option<Vec<Edit>> {
    let (file, range) = overlay.source.as_ref()?;
    let moving: Vec<String> = overlay
        .paths()?
        .into_iter()
        .filter(|path| {
            MOVED
                .iter()
                .any(|it| path.starts_with(it) || it.starts_with(path))
        })
        .collect();
    let separator = match overlay.body {
        Body::Operations(_) => '/',
        Body::Fields(_) => '.',
        Body::Merge(_) | Body::Unread => return None,
    };
    let mut edits = Vec::new();
    for path in moving
        .iter()
        .map(|path| stays_the_same(path).then(|| path.replace('.', &separator.to_string())))
    {
        // A key may hold dots, so only the start of a path is looked for.
        let start: Vec<&str> = path.as_ref()?.splitn(4, separator).take(3).collect();
        let places: Vec<usize> = file.text[range.clone()]
            .match_indices(&start.join(&separator.to_string()))
            .map(|(at, _)| range.start + at + "spec".len())
            .collect();
        let inserted = format!(".pipeline.{step}.input").replace('.', &separator.to_string());
        edits.extend(
            Some(places)
                .filter(|it| !it.is_empty())?
                .into_iter()
                .map(|at| Edit::replace(file.at(at..at), &inserted)),
        );
    }
    Some(edits)
}

/// Lines of scripts, policies and the like that read a composition's templates.
pub struct Mentions(Vec<(Rc<File>, Range<usize>, Vec<String>)>);

impl Mentions {
    pub fn search(repository: &Repository) -> Self {
        let spellings = [
            "spec.resources",
            "spec/resources",
            "spec.patchSets",
            "spec/patchSets",
        ];
        let handled = |file: &File| {
            let overlays = || repository.kustomizations.iter().flat_map(|it| &it.overlays);
            repository
                .kustomizations
                .iter()
                .any(|it| it.object.file.path == file.path)
                || overlays().any(|it| it.file.as_ref() == Some(&file.path))
                || file.holds("compositeTypeRef:")
                || file.holds("\"compositeTypeRef\"")
        };
        let mut found = Vec::new();
        for file in repository
            .mentioning(&spellings)
            .into_iter()
            .filter(|file| !handled(file))
        {
            let words: Vec<&str> = file
                .text
                .split(|it: char| !it.is_alphanumeric() && !"-_.".contains(it))
                .collect();
            let names_kind = words.iter().any(|word| {
                ["composition", "compositions"]
                    .contains(&word.to_lowercase().split('.').next().unwrap_or_default())
            });
            let named = composition::all(repository).filter(|it| {
                words.contains(&it.name().as_str()) || words.contains(&path::name(&it.file.path))
            });
            let named: Vec<String> = named.map(Object::name).collect();
            // A container's `resources` go on with `limits` or `requests`.
            let is_ours = |line: &str| {
                let mut rests = spellings.iter().flat_map(|it| line.split(it).skip(1));
                !line.starts_with('#')
                    && rests.any(|rest| {
                        !rest
                            .trim_start_matches(['.', '/'])
                            .starts_with(char::is_alphabetic)
                    })
            };
            let first = file
                .lines()
                .find(|(_, line)| is_ours(line))
                .filter(|_| names_kind || !named.is_empty());
            found.extend(first.map(|(range, _)| (file.clone(), range, named)));
        }
        Self(found)
    }

    /// A file that names no composition may mean any.
    pub fn spare(&self, object: &Object) -> Refusable<()> {
        match self.0.iter().find(|(.., named)| {
            composition::is_native(object) && (named.is_empty() || named.contains(&object.name()))
        }) {
            Some((file, range, _)) => Err(format!(
                "{}:{} addresses a composition's templates, which move to `spec.pipeline[].input`. Change that line first.",
                file.path,
                file.line_of(range.start)
            )),
            None => Ok(()),
        }
    }
}
