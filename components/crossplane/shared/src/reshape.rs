//! Gives a managed resource, or a path into one, the shape of its namespaced twin.

use regraft_sdk::{Yaml, YamlEdit};

use crate::field_path::{FieldPath, Segment};
use crate::kinds::{Kinds, Twin};
use crate::policy::Policies;
use crate::{PAUSED, Refusable};

pub const SECRET: &str = "spec.writeConnectionSecretToRef";
pub const COPY_SECRETS: &str = "A namespaced resource reads Secrets and ConfigMaps only in its own namespace. Copy them there first: without its Secret, a resource that generates a password makes a new one.";

/// Fields that no twin has, and that do no harm by going.
const DROPPED: [&str; 3] = [
    "metadata.namespace",
    "spec.providerConfigRef.policy",
    "spec.writeConnectionSecretToRef.namespace",
];
const UNSUPPORTED: [&str; 2] = ["spec.publishConnectionDetailsTo", "spec.providerRef"];

/// What becomes of a path.
pub enum Moved {
    To(FieldPath),
    /// It named a list of one item, and now names that item.
    ToItem(FieldPath),
    Dropped,
}

impl Twin {
    fn dropped(&self) -> impl Iterator<Item = FieldPath> {
        let secrets = self
            .secrets
            .iter()
            .map(|it| FieldPath([&it.0[..], &[Segment::Key("namespace".into())]].concat()));
        DROPPED.map(FieldPath::parse).into_iter().chain(secrets)
    }

    fn unsupported(&self) -> impl Iterator<Item = FieldPath> {
        let own = self
            .removed
            .iter()
            .filter(|path| !path.is("spec.managementPolicy"));
        UNSUPPORTED
            .map(FieldPath::parse)
            .into_iter()
            .chain(own.cloned())
    }

    fn lacks(&self, path: &FieldPath) -> String {
        format!(
            "`{}` has no `{path}` of the old kind. Move the old resource to its newest version, or stop using that field, first.",
            self.api_version
        )
    }

    /// Whether a resource has the single `managementPolicy` in place of a list.
    pub fn has_single_policy(&self) -> bool {
        self.removed
            .iter()
            .any(|path| path.is("spec.managementPolicy"))
    }

    pub fn reads_secrets(&self, resource: &Yaml) -> bool {
        self.secrets
            .iter()
            .any(|path| !path.select(resource).is_empty())
    }

    pub fn path(&self, path: &FieldPath) -> Refusable<Moved> {
        if self.dropped().any(|dropped| path.is_within(&dropped)) {
            return Ok(Moved::Dropped);
        }
        if let Some(gone) = self.unsupported().find(|gone| path.is_within(gone)) {
            return Err(self.lacks(&gone));
        }
        let inner = self
            .lists
            .iter()
            .chain(&self.secrets)
            .find(|it| it.is_within(path) && it.0.len() > path.0.len());
        if let Some(inner) = inner.or(self.secrets.iter().find(|it| it.is_within(path))) {
            return Err(format!(
                "It copies `{path}` as a whole, but `{inner}` has another shape in `{}`. Patch its fields one by one first.",
                self.api_version
            ));
        }
        let lists: Vec<usize> = self
            .lists
            .iter()
            .filter(|list| path.is_within(list))
            .map(|list| list.0.len())
            .collect();
        if lists
            .iter()
            .any(|at| matches!(path.0.get(*at), Some(Segment::Index(1..))))
        {
            return Err(format!(
                "`{path}` names a second item of what is one object in `{}`. Remove that patch first.",
                self.api_version
            ));
        }
        let kept = path
            .0
            .iter()
            .enumerate()
            .filter(|(at, it)| !lists.contains(at) || matches!(it, Segment::Key(_)));
        let moved = FieldPath(kept.map(|(_, segment)| segment.clone()).collect());
        Ok(if lists.contains(&path.0.len()) {
            Moved::ToItem(moved)
        } else {
            Moved::To(moved)
        })
    }

    /// The edits that make a resource its twin, paused and observing. `config_kind` is for its `providerConfigRef`.
    pub fn edits(
        &self,
        kinds: &Kinds,
        resource: &Yaml,
        config_kind: &str,
    ) -> Refusable<Vec<YamlEdit>> {
        if let Some(gone) = self
            .unsupported()
            .find(|gone| gone.select(resource).iter().any(Yaml::exists))
        {
            return Err(self.lacks(&gone));
        }
        let spec = resource.key("spec");
        let mut edits = vec![resource.key("apiVersion").set_text(&self.api_version)];
        edits.push(
            resource
                .get("metadata.annotations")
                .key(PAUSED)
                .set_text("true"),
        );
        edits.push(
            spec.key("managementPolicies")
                .set(Policies::OBSERVE.to_string()),
        );
        edits.extend(
            ["deletionPolicy", "managementPolicy"]
                .map(|key| spec.key(key))
                .iter()
                .filter(|it| it.is_written())
                .map(Yaml::remove),
        );
        for path in self.dropped() {
            for holder in FieldPath(path.0[..path.0.len() - 1].to_vec()).select(resource) {
                // A reference whose name comes from a patch has nothing left.
                let is_bare_reference = holder.values().len() == 1
                    && holder.key("namespace").is_written()
                    && holder.name().ends_with("Ref");
                let field = holder.key(path.last_key());
                edits.extend(field.is_written().then(|| {
                    if is_bare_reference {
                        holder.remove()
                    } else {
                        field.remove()
                    }
                }));
            }
        }
        if spec.key("providerConfigRef").exists() {
            edits.extend(
                (!spec.get("providerConfigRef.name").exists())
                    .then(|| spec.get("providerConfigRef.name").set("default")),
            );
            edits.push(spec.get("providerConfigRef.kind").set(config_kind));
        }
        // What lies under `forProvider` is the cloud's business. Beside it, a reference names another managed resource.
        let references = spec
            .values()
            .into_iter()
            .filter(|it| !it.name().ends_with("Provider"))
            .flat_map(|it| it.descendants());
        edits.extend(references.filter_map(|it| {
            Some(
                it.key("apiVersion")
                    .set_text(&kinds.twin_of(&it).ok()?.api_version),
            )
        }));
        let mut lists: Vec<Yaml> = self
            .lists
            .iter()
            .filter(|it| it.is_under("spec"))
            .flat_map(|it| it.select(resource))
            .collect();
        lists.sort_by_key(|list| std::cmp::Reverse(list.path.len()));
        for list in lists.iter().filter(|list| list.is_sequence()) {
            edits.push(match list.items().len() {
                0 => list.remove(),
                1 => list.unwrap_item(),
                count => {
                    let path = FieldPath::between(resource, list);
                    return Err(format!(
                        "`{path}` has {count} items, but is one object in `{}`. Merge them first.",
                        self.api_version
                    ));
                }
            });
        }
        Ok(edits)
    }
}

/// Takes out what the API server wrote, in an object that was exported from a cluster.
pub fn forget_identity(object: &Yaml) -> Vec<YamlEdit> {
    let metadata = [
        "uid",
        "resourceVersion",
        "generation",
        "creationTimestamp",
        "managedFields",
        "finalizers",
        "ownerReferences",
    ];
    let annotations = object
        .get("metadata.annotations")
        .values()
        .into_iter()
        .filter(|it| {
            it.name().ends_with("last-applied-configuration")
                || it.name().starts_with("crossplane.io/external-create-")
        });
    let all = metadata
        .iter()
        .map(|key| object.key("metadata").key(key))
        .chain(annotations)
        .chain([object.key("status")]);
    all.filter(Yaml::is_written).map(|it| it.remove()).collect()
}

/// The labels by which `regraft crossplane adopt` pairs an old resource, of `side` 1, with a new one, of `side` 2.
pub fn pairing_labels(
    side: u8,
    domain: &str,
    composition: &str,
    template: &str,
) -> [(String, String); 2] {
    [
        (format!("resource/v{side}"), crate::label_value(template)),
        (
            format!("{domain}/composition"),
            crate::label_value(composition),
        ),
    ]
}
