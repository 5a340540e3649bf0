//! Determines which versions of a provider a root may use.
//!
//! [`Model::provider_versions`] combines the `version` constraints of the root and its modules, the
//! constraints that Terragrunt generates, the lock file, and the `--to` flag.

use super::{Range, Version};
use crate::model::{Directory, Model, Module, ModuleFile, Place, Role, TopLevelBlock};
use crate::model::{provider_name, terragrunt};
use crate::syntax::{Expr, ExprKind, Span, json_strings_at};
use crate::workspace::{Obstacle, path};

/// One constraint on a provider's version.
#[derive(Clone)]
pub struct Constraint {
    pub text: String,
    pub range: Range,
    /// The place of the string, with its quotes.
    pub place: Place,
}

/// The version that a lock file has for a provider.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct LockedVersion {
    pub version: Version,
    pub place: Place,
}

/// A constraint or an entry of a lock file that cannot be read.
pub struct UnreadablePin {
    pub place: Place,
    pub cause: Obstacle,
}

/// All the information about which version of one provider a root uses.
pub struct ProviderVersions {
    /// The intersection of the constraints of the root, its modules and its Terragrunt units.
    pub allowed: Range,
    /// The constraints that are written in the root and its modules.
    pub constraints: Vec<Constraint>,
    pub lock: Option<LockedVersion>,
    /// The releases given with `--to`.
    pub target: Option<Range>,
}

impl ProviderVersions {
    /// Returns the entry of the lock file, if the constraints allow it. Any other entry is stale,
    /// and `init -upgrade` will replace it.
    pub fn valid_lock(&self) -> Option<&LockedVersion> {
        self.lock
            .as_ref()
            .filter(|locked| self.allowed.contains(locked.version))
    }

    /// Returns the versions that may currently be installed. If the lock file's entry is stale, the
    /// range is extended down to that entry.
    pub fn installed(&self) -> Range {
        let Some(LockedVersion {
            version: locked, ..
        }) = self.lock
        else {
            return self.allowed;
        };
        if self.allowed.contains(locked) {
            return Range::exactly(locked);
        }

        Range {
            // `None` (unbounded) sorts below any `Some`, so an open lower end stays open.
            lowest: self.allowed.lowest.min(Some(locked)),
            below: self.allowed.below,
        }
    }

    /// Returns the releases that the code must work with: those of `--to`, or else the locked one,
    /// or else all that are allowed.
    pub fn in_use(&self) -> Range {
        if let Some(target) = self.target {
            return target;
        }

        match self.valid_lock() {
            Some(locked) => Range::exactly(locked.version),
            None => self.allowed,
        }
    }
}

impl Model {
    /// Collects the constraints, the locked version and the `--to` target of a provider for a root.
    pub fn provider_versions(&self, root: &Directory, provider: &str) -> ProviderVersions {
        let mut constraints = Vec::new();
        for directory in self.with_callees(root) {
            constraints.extend(directory.module.constraints(provider));
        }

        let generated = terragrunt::generated_provider_range(self, root, provider);
        let mut allowed = generated;
        for constraint in &constraints {
            allowed = allowed.intersection(constraint.range);
        }

        // If the generated and written constraints conflict, assume that the generated file
        // replaces or overrides the written one.
        if generated != Range::default() && allowed.is_empty() {
            allowed = generated;
        }

        ProviderVersions {
            allowed,
            constraints,
            lock: find_locked_version(root, provider),
            target: self.upgrade_target_of(provider),
        }
    }

    /// Returns the versions that `--to` specifies for a provider.
    pub fn upgrade_target_of(&self, provider: &str) -> Option<Range> {
        // `--to` is keyed by the short name: `aws` for `hashicorp/aws`.
        self.facts.targets.get(path::name(provider)).copied()
    }

    /// Finds a file that may set a root's version of a provider, but cannot be read.
    pub fn unreadable_pin(&self, root: &Directory, provider: &str) -> Option<UnreadablePin> {
        for lock_file in root.module.with_role(Role::Lock) {
            if let Some(cause) = lock_file.first_error() {
                let place = lock_file.place(Span::default());
                return Some(UnreadablePin { place, cause });
            }

            let mut entries = lock_entries(lock_file, provider);
            if let Some(entry) = entries.find(|entry| read_lock_entry(*entry).is_none()) {
                let cause = Obstacle::new("that entry holds no version", "mend it");
                let place = entry.place();
                return Some(UnreadablePin { place, cause });
            }
        }

        for directory in self.with_callees(root) {
            if directory.is_installed() {
                continue;
            }
            let module = &directory.module;

            if let Some(place) = module.unreadable_constraints(provider).into_iter().next() {
                let cause = Obstacle::new(
                    "it is not a constraint that regraft can read",
                    "write one such as `\"~> 1.2\"`",
                );
                return Some(UnreadablePin { place, cause });
            }

            for source in module.code() {
                if let Some(cause) = source.first_error()
                    && may_constrain(source, provider)
                {
                    let place = source.place(Span::default());
                    return Some(UnreadablePin { place, cause });
                }
            }
        }
        None
    }
}

impl Module {
    /// Returns the module's valid constraints on a provider's version.
    pub fn constraints(&self, provider: &str) -> Vec<Constraint> {
        let mut constraints = Vec::new();
        for constraint in find_written_constraints(self, provider) {
            if let Some(text) = constraint.value.as_str()
                && let Some(range) = Range::parse_constraint(text)
            {
                constraints.push(Constraint {
                    text: text.to_owned(),
                    range,
                    place: constraint.place,
                });
            }
        }
        constraints
    }

    /// Returns the locations of the module's constraints on a provider that are not literal
    /// strings, or cannot be parsed.
    pub fn unreadable_constraints(&self, provider: &str) -> Vec<Place> {
        let mut places = Vec::new();
        for constraint in find_written_constraints(self, provider) {
            // `version = ""` and `version = null` constrain nothing, so they are not reported.
            let is_readable = match constraint.value.as_str() {
                Some(text) => text.trim().is_empty() || Range::parse_constraint(text).is_some(),
                None => constraint.value.is_null(),
            };
            if !is_readable {
                places.push(constraint.place);
            }
        }
        places
    }
}

/// An expression in the position of a version constraint, which may not be a valid one.
struct WrittenConstraint<'m> {
    value: &'m Expr,
    place: Place,
}

/// Finds the constraints on a provider in `required_providers`, and then in `provider` blocks.
fn find_written_constraints<'m>(module: &'m Module, provider: &str) -> Vec<WrittenConstraint<'m>> {
    let mut declared_constraints = Vec::new();

    for (source, entry) in module.required_providers() {
        if module.provider_named(&entry.name) != provider {
            continue;
        }

        // An entry is `aws = { version = "..." }`, or in the older form just `aws = "..."`.
        if !matches!(entry.value.kind(), ExprKind::Object(_)) {
            let keys = ["terraform", "required_providers", &entry.name];
            declared_constraints.extend(locate_constraint(&entry.value, source, &keys));
        } else if let Some(value) = entry.value.field("version") {
            let keys = ["terraform", "required_providers", &entry.name, "version"];
            declared_constraints.extend(locate_constraint(value, source, &keys));
        }
    }

    for item in module.blocks("provider") {
        let local_name = item.name();
        if module.provider_named(local_name) == provider
            && let Some(value) = item.value("version")
        {
            let keys = ["provider", local_name, "version"];
            declared_constraints.extend(locate_constraint(value, item.source, &keys));
        }
    }
    declared_constraints
}

/// Pairs a constraint value with each of its locations.
///
/// A value from a JSON file has no span of its own, so its string is looked up under the path
/// `keys`, where it may occur more than once.
fn locate_constraint<'m>(
    value: &'m Expr,
    source: &ModuleFile,
    keys: &[&str],
) -> Vec<WrittenConstraint<'m>> {
    let spans = match value.as_str() {
        Some(text) if source.is_json() => find_json_spans(source, keys, text, value.span),
        _ => vec![value.span],
    };

    let mut declared_constraints = Vec::new();
    for span in spans {
        let place = source.place(span);
        declared_constraints.push(WrittenConstraint { value, place });
    }
    declared_constraints
}

/// Returns the span of each string `wanted` under `keys`, or else the start of `fallback`.
fn find_json_spans(source: &ModuleFile, keys: &[&str], wanted: &str, fallback: Span) -> Vec<Span> {
    let json = source.file.text().unwrap_or_default();

    let mut spans = Vec::new();
    for string in json_strings_at(json, keys) {
        if string.text == wanted {
            spans.push(string.span);
        }
    }

    if spans.is_empty() {
        spans.push(Span::empty_at(fallback.start));
    }
    spans
}

/// Returns the lowest version that the root's lock files have for a provider, and its place.
fn find_locked_version(root: &Directory, provider: &str) -> Option<LockedVersion> {
    let lock_files = root.module.with_role(Role::Lock);
    let entries = lock_files.flat_map(|lock_file| lock_entries(lock_file, provider));
    // `LockedVersion` is ordered by its first field, the version.
    entries.filter_map(read_lock_entry).min()
}

/// Returns the entries for a provider in a lock file. There may be one for each registry.
fn lock_entries<'m>(
    lock_file: &'m ModuleFile,
    provider: &str,
) -> impl Iterator<Item = TopLevelBlock<'m>> {
    let entries = lock_file.blocks();
    // An entry's label includes the registry host, as in `registry.terraform.io/hashicorp/aws`.
    // `provider_name` drops it.
    entries.filter(move |entry| provider_name(entry.name()) == provider)
}

fn read_lock_entry(entry: TopLevelBlock) -> Option<LockedVersion> {
    let value = entry.value("version")?;
    let version = Version::parse(value.as_str()?)?;
    let place = entry.source.place(value.span);
    Some(LockedVersion { version, place })
}

/// Returns whether a file that does not parse may hold a constraint on the provider.
fn may_constrain(source: &ModuleFile, provider: &str) -> bool {
    match source.file.text() {
        Ok(text) => text.contains(path::name(provider)) && text.contains("version"),
        Err(_) => true,
    }
}
