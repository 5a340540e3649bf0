//! Each old API, with its definition and compositions, and the names of its twin.

use std::collections::{BTreeMap, BTreeSet};

use regraft_crossplane_shared::kinds::namespaced_name;
use regraft_crossplane_shared::object::{Object, group_of};
use regraft_crossplane_shared::repository::Repository;
use regraft_crossplane_shared::{NEW_SUFFIX, Refusable, default_namespace};
use regraft_sdk::{Yaml, setting};

use super::definition::has_stage;
use crate::guards::scope;
use crate::{EXTENSIONS, XRD, composition};

/// A group and a kind.
type Key = (String, String);

pub struct Api<'r> {
    pub group: String,
    pub kind: String,
    /// Empty if it offers no claim.
    pub claim_kind: String,
    pub new_group: String,
    pub new_kind: String,
    /// A repository may hold several copies.
    pub definitions: Vec<&'r Object>,
    pub compositions: Vec<&'r Object>,
    pub has_twin: bool,
    /// Another API composes it, so its own name need not be the claim's.
    pub is_nested: bool,
    /// Some of its composites have no claim.
    pub has_unclaimed: bool,
    pub has_connection_secret: bool,
}

pub struct Apis<'r> {
    old: BTreeMap<Key, Api<'r>>,
    /// Every definition, by each kind that it serves.
    defined: BTreeMap<Key, &'r Object>,
    objects: BTreeMap<Key, Vec<&'r Object>>,
    /// The type and the name of each composition.
    compositions: BTreeSet<(Key, String)>,
}

impl Api<'_> {
    pub fn key(&self) -> Key {
        (self.group.clone(), self.kind.clone())
    }

    pub fn new_api_version(&self, old: &str) -> String {
        format!(
            "{}/{}",
            self.new_group,
            old.rsplit('/').next().unwrap_or_default()
        )
    }

    /// The name of the twin of one of its compositions.
    pub fn twin_of_composition(&self, name: &str) -> Refusable<String> {
        match self.compositions.iter().any(|it| it.name() == name) {
            true => Ok(format!("{name}{NEW_SUFFIX}")),
            false => Err(format!(
                "The composition `{name}` is not in this repository, so its resources cannot be orphaned. Bring it in first."
            )),
        }
    }
}

impl<'r> Apis<'r> {
    pub fn read(repository: &'r Repository) -> Self {
        let mut apis = Self {
            old: BTreeMap::new(),
            defined: BTreeMap::new(),
            objects: BTreeMap::new(),
            compositions: BTreeSet::new(),
        };
        repository.objects.iter().for_each(|it| {
            apis.objects
                .entry((it.group(), it.kind()))
                .or_default()
                .push(it)
        });
        let definitions: Vec<&Object> = repository
            .of_kind(EXTENSIONS, XRD)
            .filter(|it| it.get("spec.names").exists())
            .collect();
        for definition in &definitions {
            let kinds =
                ["spec.names.kind", "spec.claimNames.kind"].map(|keys| definition.text(keys));
            apis.defined
                .extend(kinds.map(|kind| ((definition.text("spec.group"), kind), *definition)));
        }
        for definition in definitions.iter().filter(|it| scope(it) == "LegacyCluster") {
            let (group, kind, claim_kind) = (
                definition.text("spec.group"),
                definition.text("spec.names.kind"),
                definition.text("spec.claimNames.kind"),
            );
            let new_kind = if claim_kind.is_empty() {
                kind.clone()
            } else {
                claim_kind.clone()
            };
            let wanted = setting("crossplane.group").unwrap_or_else(|| namespaced_name(&group));
            // An earlier run may have been given another group.
            let twins = || {
                definitions.iter().filter(|it| {
                    scope(it) == "Namespaced"
                        && it.text("spec.names.kind") == new_kind
                        && has_stage(it)
                })
            };
            let twin = twins()
                .find(|it| it.text("spec.group") == wanted)
                .or_else(|| twins().find(|_| has_stage(definition)));
            let api = Api {
                new_group: twin.map_or(wanted, |it| it.text("spec.group")),
                has_twin: twin.is_some(),
                has_unclaimed: claim_kind.is_empty()
                    || apis.objects.contains_key(&(group.clone(), kind.clone())),
                has_connection_secret: definition.get("spec.connectionSecretKeys").exists()
                    || [&kind, &claim_kind]
                        .iter()
                        .flat_map(|it| apis.objects.get(&(group.clone(), (*it).clone())))
                        .flatten()
                        .any(|it| it.get("spec.writeConnectionSecretToRef").exists()),
                group,
                kind,
                claim_kind,
                new_kind,
                definitions: Vec::new(),
                compositions: Vec::new(),
                is_nested: false,
            };
            apis.old
                .entry(api.key())
                .or_insert(api)
                .definitions
                .push(definition);
        }
        for object in composition::all(repository) {
            let own = composition::composite_type(object);
            apis.compositions.insert((own.clone(), object.name()));
            if let Some(api) = apis.old.get_mut(&own) {
                let data = object.get("spec").data();
                api.has_connection_secret |= [
                    "connectionDetails",
                    "ConnectionDetails",
                    "spec.writeConnectionSecretToRef",
                ]
                .iter()
                .any(|it| data.contains(it));
                api.compositions.push(object);
            }
            let code: String = composition::coded_steps(object)
                .iter()
                .map(Yaml::data)
                .collect();
            let in_code = apis
                .old
                .keys()
                .filter(|key| !code.is_empty() && **key != own && code.contains(&key.1))
                .cloned();
            let nested: Vec<Key> = composition::templates(object)
                .iter()
                .map(|it| (group_of(&it.base()), it.kind()))
                .chain(in_code)
                .collect();
            for key in nested {
                apis.old
                    .entry(key)
                    .and_modify(|api| (api.is_nested, api.has_connection_secret) = (true, true));
            }
        }
        apis
    }

    pub fn iter(&self) -> impl Iterator<Item = &Api<'r>> {
        self.old.values()
    }

    /// The old API that an object, or a template's base, is a composite of.
    pub fn of(&self, object: &Yaml) -> Option<&Api<'r>> {
        self.old
            .get(&(group_of(object), object.key("kind").text().to_owned()))
    }

    pub fn definition_is_absent(&self, composition: &Object) -> bool {
        !self
            .defined
            .contains_key(&composition::composite_type(composition))
    }

    pub fn has_twin_of(&self, api: &Api, composition: &Object) -> bool {
        self.compositions.contains(&(
            (api.new_group.clone(), api.new_kind.clone()),
            composition.name() + NEW_SUFFIX,
        ))
    }

    /// Its claims, and its composites that have none.
    pub fn claims_without_twin(&self, api: &Api) -> Vec<&'r Object> {
        let of_kind = |group: &String, kind: &String| {
            self.objects
                .get(&(group.clone(), kind.clone()))
                .into_iter()
                .flatten()
                .copied()
        };
        let namespace = |it: &Object| it.text("metadata.namespace");
        let mut twins: BTreeMap<String, Vec<&Object>> = BTreeMap::new();
        of_kind(&api.new_group, &api.new_kind)
            .for_each(|twin| twins.entry(twin.name()).or_default().push(twin));
        let has_twin = |old: &Object| {
            twins
                .get(&old.name())
                .into_iter()
                .flatten()
                .any(|it| old.kind() == api.kind || namespace(it) == namespace(old))
        };
        of_kind(&api.group, &api.claim_kind)
            .chain(of_kind(&api.group, &api.kind))
            .filter(|old| !has_twin(old))
            .collect()
    }

    /// Whether a composite with no claim would get the name of a claim's twin.
    pub fn would_clash(&self, api: &Api, old: &Object) -> bool {
        let mut claims = self
            .objects
            .get(&(api.group.clone(), api.claim_kind.clone()))
            .into_iter()
            .flatten();
        old.kind() == api.kind
            && claims.any(|it| {
                it.name() == old.name()
                    && [String::new(), default_namespace()].contains(&it.text("metadata.namespace"))
            })
    }

    pub fn can_move(&self, api: &Api) -> Refusable<()> {
        let (definition, new_key) = (
            api.definitions[0],
            (api.new_group.clone(), api.new_kind.clone()),
        );
        let is_label = |part: &str| {
            !part.is_empty()
                && !part.starts_with('-')
                && !part.ends_with('-')
                && part
                    .chars()
                    .all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '-')
        };
        let rival = self.iter().find(|other| {
            other.key() != api.key()
                && (&other.new_group, &other.new_kind) == (&new_key.0, &new_key.1)
        });
        let names = ["spec.group", "spec.names", "spec.claimNames"]
            .map(|keys| (definition, definition.get(keys)));
        let mut names = names.into_iter().chain(
            api.compositions
                .iter()
                .map(|it| (*it, it.get("metadata.name"))),
        );
        let is_taken = |name: &String| {
            self.compositions
                .iter()
                .any(|(key, other)| other == name && *key != new_key)
        };
        Err(
            if let Some((object, node)) = names.find(|(object, node)| object.is_templated(node)) {
                format!(
                    "A template decides the name at {}. Write it out first.",
                    object.cite(&node)
                )
            } else if !api.new_group.contains('.') || !api.new_group.split('.').all(is_label) {
                format!(
                    "`{}` is no API group. Give `--set crossplane.group=` a lowercase domain name.",
                    api.new_group
                )
            } else if api.new_group == api.group
                || rival.is_some()
                || (!api.has_twin && self.defined.contains_key(&new_key))
            {
                format!(
                    "{} of `{}` is taken, or would be served twice. Name another group with `--set crossplane.group=NAME`.",
                    api.new_kind, api.new_group
                )
            } else if let Some(name) = api
                .compositions
                .iter()
                .map(|it| it.name() + NEW_SUFFIX)
                .find(is_taken)
            {
                format!(
                    "A new composition would be named `{name}`, as a live one is. Rename that one first, or write the twin by hand."
                )
            } else if api.compositions.is_empty() {
                "None of its compositions is in this repository, so its resources cannot be orphaned. Bring them in first."
                .to_owned()
            } else {
                return Ok(());
            },
        )
    }
}
