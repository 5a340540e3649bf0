//! Predicts the side effects of importing a resource under its new type.
//!
//! The provider reads an imported object differently from one that it created, so the first plan
//! after an import may update or even damage the object. The prediction is passed to the host as an
//! [`ImportNote`]. A *refusal* prevents the import, and a *concern* marks its patch unsafe. The
//! alternative to an import is the *state route*, which rewrites the state directly.

mod first_plan;
mod hazards;
mod hidden_keys;
mod ignore_changes;
mod overwrites;
mod provider_ignores;
mod secret;

use std::cell::OnceCell;
use std::collections::BTreeSet;

use regraft_sdk::{Block, Directory, Expr, ImportNote};

use crate::types;
use first_plan::Update;
use hidden_keys::MetadataMap;
use ignore_changes::IgnoreChanges;
use provider_ignores::ProviderIgnores;

/// The next step for a resource that must not be imported.
const TAKE_STATE_ROUTE: &str =
    "Take the state route for it: `regraft fix --unsafe --set terraform.route=state`.";

/// The alternative that is suggested when an import needs review.
const OR_TAKE_STATE_ROUTE: &str =
    "Or take the state route for it, with `--set terraform.route=state`.";

/// The attribute that the API server changes on every write.
const RESOURCE_VERSION: &str = "metadata.resource_version";

/// Checks the resources of one directory, and caches the data that they share.
pub(crate) struct ImportChecker<'d> {
    directory: &'d Directory,
    provider_ignores: ProviderIgnores<'d>,
    /// The addresses of resources whose [`RESOURCE_VERSION`] other code reads. Computed lazily.
    resources_with_version_read: OnceCell<BTreeSet<String>>,
}

impl<'d> ImportChecker<'d> {
    pub fn new(directory: &'d Directory) -> Self {
        Self {
            directory,
            provider_ignores: ProviderIgnores::new(directory),
            resources_with_version_read: OnceCell::new(),
        }
    }

    /// Describes the import of a resource that has an unversioned type or a successor of one.
    ///
    /// Returns `None` for any other block.
    pub fn check(&self, block: &Block) -> Option<ImportNote> {
        if block.kind != "resource" {
            return None;
        }
        let family = types::find_by_either_name(block.resource_type())?.family;
        let resource = Resource::new(self.directory, block, family);

        let maps = MetadataMap::read_all(&resource, &self.provider_ignores);
        let updates = first_plan::find_updates(&resource, &maps);
        let concern = describe_concerns(&resource, &maps, &updates);

        let mut altered_attributes = first_plan::find_altered_attributes(&resource, &maps);
        // Any update is a write, after which the API server assigns a new resource version.
        if !updates.is_empty() && self.is_version_read(block) {
            altered_attributes.push(RESOURCE_VERSION.to_owned());
        }

        Some(ImportNote {
            resource: block.address(),
            refusal: hazards::find_refusal(&resource),
            id_in_state: hazards::explain_unknown_name(&resource),
            doubt: concern,
            updates: paths_with(&updates, Certainty::Yes),
            possible_updates: paths_with(&updates, Certainty::Maybe),
            altered: altered_attributes,
        })
    }

    /// Returns whether any code in the directory reads the block's [`RESOURCE_VERSION`].
    fn is_version_read(&self, block: &Block) -> bool {
        self.resources_with_version_read
            .get_or_init(|| find_resources_with_version_read(self.directory))
            .contains(&block.address())
    }
}

/// A three-valued boolean, for facts that are not always statically known.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    #[default]
    No,
    Maybe,
    Yes,
}

/// A resource that may be imported.
struct Resource<'a> {
    directory: &'a Directory,
    block: &'a Block,
    /// The unversioned type without its prefix, such as `config_map`. See [`types`].
    family: &'static str,
    ignored: IgnoreChanges,
}

impl<'a> Resource<'a> {
    fn new(directory: &'a Directory, block: &'a Block, family: &'static str) -> Self {
        Self {
            directory,
            block,
            family,
            ignored: IgnoreChanges::read(directory, block),
        }
    }

    /// Returns every possible value of a top-level argument.
    fn values(&self, argument: &str) -> Vec<Expr> {
        self.directory.values(self.block, argument)
    }

    /// Returns whether a top-level argument may have a value that is neither null nor empty.
    fn may_set(&self, argument: &str) -> bool {
        self.may_set_in(self.block, argument)
    }

    /// Returns whether an argument of a nested block may be neither null nor empty.
    fn may_set_in(&self, block: &Block, argument: &str) -> bool {
        let values = self.directory.values(block, argument);
        !values.iter().all(Expr::is_empty)
    }

    /// Returns whether the resource has a block at a dotted path.
    fn has_block(&self, path: &str) -> bool {
        !self.block.nested(path).is_empty()
    }
}

/// Joins all the reasons why the import needs review. Returns `None` if there are none.
fn describe_concerns(
    resource: &Resource,
    maps: &[MetadataMap],
    updates: &[Update],
) -> Option<String> {
    let overwrite = overwrites::find_concern(resource, maps, updates);
    match (hazards::find_concern(resource), overwrite) {
        (Some(hazard), Some(overwrite)) => Some(format!("{hazard} {overwrite}")),
        (hazard, overwrite) => hazard.or(overwrite),
    }
}

/// Returns the paths of the updates that have exactly this certainty.
fn paths_with(updates: &[Update], certainty: Certainty) -> Vec<String> {
    updates
        .iter()
        .filter(|update| update.certainty == certainty)
        .map(|update| update.path.clone())
        .collect()
}

/// Returns the addresses of the resources whose [`RESOURCE_VERSION`] the directory's code reads.
fn find_resources_with_version_read(directory: &Directory) -> BTreeSet<String> {
    let mut addresses = BTreeSet::new();
    // Search the text first, which is cheaper than listing all references.
    let files = directory.files_with(&["resource_version".to_owned()]);
    if files.is_empty() {
        return addresses;
    }

    for reference in directory.references() {
        if reference.members.join(".") == RESOURCE_VERSION {
            addresses.insert(reference.target);
        }
    }
    addresses
}
