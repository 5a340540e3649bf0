//! Indexes the cluster-scoped APIs of a repository.
//!
//! The index also records which parts of each API's twin (its namespaced replacement) already
//! exist. The migration rules use this to generate only the missing parts.

use std::collections::{BTreeMap, BTreeSet};

use crate::manifests::NEW_SUFFIX;
use crate::manifests::groups::{GroupKind, namespaced_group};
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::reshape::CONNECTION_SECRET;
use regraft_sdk::{Yaml, setting};

use super::api::LegacyApi;
use super::stage_field::has_stage_field;
use crate::composition::{self, Template};
use crate::source_lines::has_word;
use crate::xrd;

/// Substrings of a composition that indicate that its composites have connection details.
const CONNECTION_MARKERS: [&str; 3] = ["connectionDetails", "ConnectionDetails", CONNECTION_SECRET];

/// The cluster-scoped APIs of a repository, with lookup tables for related objects.
#[derive(Default)]
pub(super) struct ApiIndex<'r> {
    /// The cluster-scoped APIs, keyed by composite type.
    legacy_apis: BTreeMap<GroupKind, LegacyApi<'r>>,
    /// The types of composites and claims that any definition serves, whatever its scope.
    defined_types: BTreeSet<GroupKind>,
    objects_by_type: BTreeMap<GroupKind, Vec<&'r Object>>,
    /// For the name of each composition, the types of composite that it serves.
    served_types_by_name: BTreeMap<String, BTreeSet<GroupKind>>,
}

/// Methods that build the index.
impl<'r> ApiIndex<'r> {
    pub fn read(repository: &'r Repository) -> Self {
        let mut index = Self::default();
        for object in &repository.objects {
            let object_type = GroupKind::read(&object.root);
            index
                .objects_by_type
                .entry(object_type)
                .or_default()
                .push(object);
        }

        let definitions: Vec<&Object> = xrd::all(repository)
            .filter(|object| xrd::is_definition(object))
            .collect();
        for definition in &definitions {
            index.add_definition(definition, &definitions);
        }
        for object in composition::all(repository) {
            index.add_composition(object);
        }
        index
    }

    fn add_definition(&mut self, definition: &'r Object, all_definitions: &[&Object]) {
        let group = definition.text("spec.group");
        let composite_type = GroupKind::new(&group, &xrd::composite_kind(definition));
        let claim_type = GroupKind::new(&group, &xrd::claim_kind(definition));

        if xrd::scope(definition) == "LegacyCluster" {
            if let Some(api) = self.legacy_apis.get_mut(&composite_type) {
                api.definitions.push(definition);
            } else {
                let api = self.read_api(definition, all_definitions);
                self.legacy_apis.insert(api.composite_type(), api);
            }
        }
        self.defined_types.extend([composite_type, claim_type]);
    }

    /// Reads an API from its first definition. Its compositions are added later.
    fn read_api(&self, definition: &'r Object, all_definitions: &[&Object]) -> LegacyApi<'r> {
        let group = definition.text("spec.group");
        let kind = xrd::composite_kind(definition);
        let claim_kind = xrd::claim_kind(definition);
        let new_kind = if claim_kind.is_empty() {
            kind.clone()
        } else {
            claim_kind.clone()
        };

        let wanted_group = setting("crossplane.group").unwrap_or_else(|| namespaced_group(&group));
        let twin = find_twin_definition(
            definition,
            &GroupKind::new(&wanted_group, &new_kind),
            all_definitions,
        );
        let new_group = match twin {
            Some(twin) => twin.text("spec.group"),
            None => wanted_group,
        };

        let composites = self.objects_of_type(&GroupKind::new(&group, &kind));
        let claims = self.objects_of_type(&GroupKind::new(&group, &claim_kind));
        let has_connection_secret = definition.get("spec.connectionSecretKeys").exists()
            || composites
                .iter()
                .chain(claims)
                .any(|object| object.get(CONNECTION_SECRET).exists());

        LegacyApi {
            has_twin: twin.is_some(),
            // A composite that has its own manifest was not created by a claim.
            has_unclaimed_composites: claim_kind.is_empty() || !composites.is_empty(),
            has_connection_secret,
            is_nested: false,
            definitions: vec![definition],
            compositions: Vec::new(),
            group,
            kind,
            claim_kind,
            new_group,
            new_kind,
        }
    }

    fn add_composition(&mut self, object: &'r Object) {
        let served_type = composition::composite_type(object);

        if let Some(api) = self.legacy_apis.get_mut(&served_type) {
            let spec = object.get("spec").data();
            api.has_connection_secret |= CONNECTION_MARKERS
                .iter()
                .any(|marker| spec.contains(marker));
            api.compositions.push(object);
        }

        // Mark the APIs that this composition composes as nested. A template composes the type of
        // its base. Code is not evaluated, so assume that it composes every other API whose kind it
        // mentions.
        let template_types: Vec<GroupKind> = composition::templates(object)
            .iter()
            .map(Template::base_type)
            .collect();
        let code = collect_code_text(object);
        for (api_type, api) in &mut self.legacy_apis {
            let is_in_code = *api_type != served_type && has_word(&code, &api.kind);
            if is_in_code || template_types.contains(api_type) {
                api.is_nested = true;
                api.has_connection_secret = true;
            }
        }

        self.served_types_by_name
            .entry(object.name())
            .or_default()
            .insert(served_type);
    }
}

/// Methods that query the index.
impl<'r> ApiIndex<'r> {
    /// Yields the cluster-scoped APIs, in the order of their groups and kinds.
    pub fn iter(&self) -> impl Iterator<Item = &LegacyApi<'r>> {
        self.legacy_apis.values()
    }

    /// Returns the cluster-scoped API whose composite type matches `object`, which is a manifest or
    /// the base of a template.
    pub fn find(&self, object: &Yaml) -> Option<&LegacyApi<'r>> {
        self.legacy_apis.get(&GroupKind::read(object))
    }

    /// Returns whether any definition of the repository serves a type.
    pub fn is_defined(&self, object_type: &GroupKind) -> bool {
        self.defined_types.contains(object_type)
    }

    pub fn objects_of_type(&self, object_type: &GroupKind) -> &[&'r Object] {
        self.objects_by_type
            .get(object_type)
            .map(Vec::as_slice)
            .unwrap_or_default()
    }

    /// Returns whether the repository has the twin of one of an API's compositions.
    pub fn has_twin_composition(&self, api: &LegacyApi, composition: &Object) -> bool {
        let name = composition.name() + NEW_SUFFIX;
        self.served_types_by_name
            .get(&name)
            .is_some_and(|types| types.contains(&api.new_type()))
    }

    /// Returns whether a composition of this name serves anything but `own_type`.
    pub fn is_composition_name_taken(&self, name: &str, own_type: &GroupKind) -> bool {
        let Some(served_types) = self.served_types_by_name.get(name) else {
            return false;
        };
        served_types
            .iter()
            .any(|served_type| served_type != own_type)
    }

    /// Returns the claims and standalone composites of an API that have no twin yet, claims first.
    pub fn claims_without_twin(&self, api: &LegacyApi) -> Vec<&'r Object> {
        let mut twin_namespaces: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for twin in self.objects_of_type(&api.new_type()) {
            let namespaces = twin_namespaces.entry(twin.name()).or_default();
            namespaces.insert(twin.text("metadata.namespace"));
        }

        let claims = self.objects_of_type(&api.claim_type());
        let composites = self.objects_of_type(&api.composite_type());

        let mut unmigrated_objects = Vec::new();
        for &old in claims.iter().chain(composites) {
            // A claim's twin must be in the same namespace. A composite has no namespace, so a twin
            // in any namespace counts.
            let has_twin = match twin_namespaces.get(&old.name()) {
                Some(namespaces) => {
                    old.kind() == api.kind || namespaces.contains(&old.text("metadata.namespace"))
                }
                None => false,
            };
            if !has_twin {
                unmigrated_objects.push(old);
            }
        }
        unmigrated_objects
    }
}

/// Returns all keys and scalar values in a composition's code steps, one per line, so that they can
/// be searched for kind names.
fn collect_code_text(composition: &Object) -> String {
    let mut code = String::new();
    for step in composition::code_steps(composition) {
        for node in step.descendants() {
            code += &format!("{}\n{}\n", node.name(), node.text());
        }
    }
    code
}

/// Returns the namespaced definition that an earlier run wrote for `old`.
fn find_twin_definition<'r>(
    old: &Object,
    wanted_type: &GroupKind,
    all_definitions: &[&'r Object],
) -> Option<&'r Object> {
    let mut candidates = Vec::new();
    for &definition in all_definitions {
        if xrd::scope(definition) == "Namespaced"
            && xrd::composite_kind(definition) == wanted_type.kind
            && has_stage_field(definition)
        {
            candidates.push(definition);
        }
    }

    if let Some(twin) = candidates
        .iter()
        .find(|twin| twin.text("spec.group") == wanted_type.group)
    {
        return Some(twin);
    }
    // The earlier run may have used a different `crossplane.group`. If `old` has the stage field,
    // it was already migrated, so accept a twin in any group.
    if has_stage_field(old) {
        return candidates.first().copied();
    }
    None
}
