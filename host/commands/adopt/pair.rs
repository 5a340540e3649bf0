//! Pairs each old managed resource with the new resource that replaces it.
//!
//! Resources are matched by *template path*: the name of the composition template that created the
//! resource, preceded by the templates of any nested XRs that contain it, as in `network/vpc`.
//! `Job::adopt` checks and patches the pairs. Any resource that cannot be paired is an error.

use std::collections::BTreeMap;
use std::fmt;

use super::outcome::Row;
use super::resource::Resource;

/// A side of the migration: the claim (old) or the namespaced XR (new).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Old,
    New,
}

/// A managed resource that was created by a composition.
pub(super) struct Composed {
    /// The templates of the enclosing nested XRs, followed by the resource's own template. `None`
    /// if the resource does not specify its template.
    pub template_path: Option<Vec<String>>,
    pub resource: Resource,
}

/// An old managed resource, and the new resource that replaces it.
pub(super) struct Pair {
    /// The new resource's template path, joined with `/`.
    pub template: String,
    pub old: Resource,
    pub new: Resource,
}

/// The result of [`pair_by_template`].
#[derive(Default)]
pub(super) struct Pairing {
    pub pairs: Vec<Pair>,
    /// A row with an error for each resource that could not be paired.
    pub unpaired: Vec<Row>,
}

/// The old and new resources that share a template path.
#[derive(Default)]
struct TemplateCandidates {
    old: Vec<Resource>,
    new: Vec<Resource>,
}

/// Groups the resources by template path, and pairs each group that has exactly one old and one new
/// resource. `renames` is applied to the old paths first.
pub(super) fn pair_by_template(
    old: Vec<Composed>,
    new: Vec<Composed>,
    renames: &BTreeMap<String, String>,
) -> Pairing {
    let mut pairing = Pairing::default();
    let mut by_path: BTreeMap<Vec<String>, TemplateCandidates> = BTreeMap::new();

    for composed in old {
        match composed.template_path {
            Some(path) => {
                let path = apply_renames(&path, renames);
                by_path.entry(path).or_default().old.push(composed.resource);
            }
            None => pairing.refuse_without_template(Side::Old, &composed.resource),
        }
    }
    for composed in new {
        match composed.template_path {
            Some(path) => by_path.entry(path).or_default().new.push(composed.resource),
            None => pairing.refuse_without_template(Side::New, &composed.resource),
        }
    }

    for (path, candidates) in by_path {
        pairing.add(path.join("/"), candidates);
    }
    pairing
}

impl Pairing {
    /// Pairs the resources of one template, or records an error for each if they do not match one
    /// to one.
    fn add(&mut self, template: String, mut candidates: TemplateCandidates) {
        match (candidates.old.len(), candidates.new.len()) {
            (1, 1) => self.pairs.push(Pair {
                template,
                old: candidates.old.remove(0),
                new: candidates.new.remove(0),
            }),
            (1, 0) => {
                let message = "No new resource has this template. \
                    Wait for the new XR, or pass --rename OLD=NEW.";
                self.refuse_all(&template, &candidates, "no-twin", message);
            }
            (0, 1) => {
                let message = "No old resource has this template, so this one would be created \
                    anew. Pass --rename OLD=NEW, or add the template after the migration.";
                self.refuse_all(&template, &candidates, "no-twin", message);
            }
            // At least one side has several resources.
            (old_count, new_count) => {
                let message = format!(
                    "{old_count} old and {new_count} new resources have this template. \
                     Correct the labels, or use --claim."
                );
                self.refuse_all(&template, &candidates, "ambiguous", &message);
            }
        }
    }

    /// Adds a row with the given error for every candidate.
    fn refuse_all(
        &mut self,
        template: &str,
        candidates: &TemplateCandidates,
        code: &'static str,
        message: &str,
    ) {
        for old in &candidates.old {
            self.refuse(Row::new(template, Some(old), None), code, message);
        }
        for new in &candidates.new {
            self.refuse(Row::new(template, None, Some(new)), code, message);
        }
    }

    fn refuse_without_template(&mut self, side: Side, resource: &Resource) {
        let row = match side {
            Side::Old => Row::new("", Some(resource), None),
            Side::New => Row::new("", None, Some(resource)),
        };
        let message = format!(
            "It does not name its template. \
             Name the template, and give the resource the label {}.",
            side.template_label()
        );
        self.refuse(row, "no-template", &message);
    }

    fn refuse(&mut self, mut row: Row, code: &'static str, message: &str) {
        row.notes.refuse(code, message);
        self.unpaired.push(row);
    }
}

/// Applies the `--rename` options to each segment of an old template path.
///
/// A rename is keyed by the old path up to and including that segment. With `x=y` and `x/a=c`:
///
/// ```text
/// x/a -> y/c
/// x/b -> y/b
/// ```
fn apply_renames(path: &[String], renames: &BTreeMap<String, String>) -> Vec<String> {
    let mut renamed = Vec::new();
    for (index, name) in path.iter().enumerate() {
        let key = path[..=index].join("/");
        renamed.push(renames.get(&key).unwrap_or(name).clone());
    }
    renamed
}

impl Pair {
    /// Returns the external name that the new resource must have, if it needs one.
    pub fn wanted_name(&self) -> Option<&str> {
        // The Kubernetes provider sets an unpaused `Object`'s external name to its own name. That
        // value identifies nothing, so it need not be replaced.
        if self.new.is_kubernetes_object() && self.new.external_name() == Some(self.new.name()) {
            return None;
        }
        self.old.external_name()
    }
}

impl Side {
    /// Returns `old` or `new`, depending on the side.
    pub fn pick<T>(self, old: T, new: T) -> T {
        match self {
            Self::Old => old,
            Self::New => new,
        }
    }

    /// Returns the key of the label that contains a resource's template name.
    pub fn template_label(self) -> &'static str {
        self.pick("resource/v1", "resource/v2")
    }

    /// Returns the flag that names this side's API group.
    pub fn domain_flag(self) -> &'static str {
        self.pick("--old-domain", "--new-domain")
    }
}

impl fmt::Display for Side {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.pick("old", "new"))
    }
}
