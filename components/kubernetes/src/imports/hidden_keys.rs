//! The labels and annotations that an import hides.
//!
//! The provider reads a key under `kubernetes.io`, or one that it is set to ignore, only if the state has it already.
//! After an import the state has none, so the first plan adds those that the code sets. If the import showed no other
//! key, the provider sends the whole map, and so deletes every hidden key that something else has set.

use std::collections::BTreeSet;

use regraft_sdk::{Block, Expr, ExpressionKind};

use crate::ignored::Ignored;
use crate::provider::Providers;

const INTERNAL_DOMAIN: &str = "kubernetes.io";
const SHOWN_HOSTS: [&str; 2] = ["app.kubernetes.io", "service.beta.kubernetes.io"];
/// What a job's controller would add. The provider hides them unless the state has `manual_selector`.
pub const JOB_LABELS: [&str; 4] = [
    "job-name",
    "controller-uid",
    "batch.kubernetes.io/job-name",
    "batch.kubernetes.io/controller-uid",
];

/// Whether the code sets a key that an import hides.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Hidden {
    #[default]
    No,
    Maybe,
    Yes,
}

/// One value that a map may have.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Keys {
    /// Apart from the keys in `ignore_changes`.
    hidden: Hidden,
    /// Whether it sets a key that the import is sure to show.
    has_shown: bool,
    /// Whether it sets a hidden key that `ignore_changes` then keeps out of the state.
    loses_hidden: bool,
}

/// The `labels` or the `annotations` of a `metadata` block.
pub struct Map {
    /// Dotted, from the resource.
    pub path: String,
    values: BTreeSet<Keys>,
}

impl Map {
    /// `metadata` is the dotted path of the block.
    pub fn read(
        providers: &Providers,
        resource: &Block,
        ignored: &Ignored,
        metadata: &str,
        name: &str,
    ) -> Self {
        let reader = Reader {
            providers,
            resource,
            ignored,
            name,
            path: format!("{metadata}.{name}"),
        };
        let blocks = resource.nested(metadata);
        let values = blocks
            .iter()
            .flat_map(|block| providers.directory.values(block, name));
        Self {
            values: values.flat_map(|value| reader.map(&value)).collect(),
            path: reader.path,
        }
    }

    /// Whether the first plan updates it. `None` is maybe.
    pub fn is_updated(&self) -> Option<bool> {
        let always = |hidden: Hidden| self.values.iter().all(|keys| keys.hidden == hidden);
        if always(Hidden::No) {
            Some(false)
        } else {
            always(Hidden::Yes).then_some(true)
        }
    }

    /// Whether that update may take the place of the whole live map.
    pub fn is_overwritten(&self) -> bool {
        self.values
            .iter()
            .any(|keys| keys.hidden != Hidden::No && !keys.has_shown)
    }

    /// Whether other code will miss a key in it.
    pub fn is_altered(&self) -> bool {
        self.values.iter().any(|keys| keys.loses_hidden)
    }
}

struct Reader<'a> {
    providers: &'a Providers<'a>,
    resource: &'a Block,
    ignored: &'a Ignored,
    name: &'a str,
    path: String,
}

impl Reader<'_> {
    fn map(&self, map: &Expr) -> BTreeSet<Keys> {
        if let Some(entries) = map.entries() {
            return [entries
                .map(|(key, value)| self.entry(key, value))
                .fold(Keys::default(), Keys::and)]
            .into();
        }
        match (&map.kind, &map.children[..]) {
            (ExpressionKind::Null, _) => [Keys::default()].into(),
            (ExpressionKind::Conditional, [_, yes, no]) => &self.map(yes) | &self.map(no),
            (_, [inner]) if map.calls("tomap") => self.map(inner),
            (_, parts) if map.calls("merge") => {
                let mut merged = BTreeSet::from([Keys::default()]);
                for part in parts {
                    merged = self
                        .map(part)
                        .iter()
                        .flat_map(|new| merged.iter().map(|old| old.and(*new)))
                        .collect();
                }
                merged
            }
            _ => [self.unknown()].into(),
        }
    }

    fn entry(&self, key: &Expr, value: &Expr) -> Keys {
        if value.is_null() {
            return Keys::default();
        }
        let Some(text) = known_host(key) else {
            return self.unknown();
        };
        let is_hidden = self.is_hidden(text);
        if self.ignored.covers_key(&self.path, text) {
            // An ignored key may be gone from the live object, so it does not count as shown.
            return Keys {
                loses_hidden: is_hidden == Some(true),
                ..Keys::default()
            };
        }
        match is_hidden {
            Some(false) => Keys {
                has_shown: !may_be_null(value),
                ..Keys::default()
            },
            Some(true) if !may_be_null(value) => Keys {
                hidden: Hidden::Yes,
                ..Keys::default()
            },
            _ => self.unknown(),
        }
    }

    /// `None` is maybe.
    fn is_hidden(&self, key: &str) -> Option<bool> {
        let host = key.split('/').next().unwrap_or_default();
        let is_internal = host.ends_with(INTERNAL_DOMAIN) && !SHOWN_HOSTS.contains(&host);
        let is_job_label = self.name == "labels"
            && self.resource.label(0).contains("_job")
            && JOB_LABELS.contains(&key);
        if is_internal || is_job_label || key.contains("deprecated.daemonset.template.generation") {
            return Some(true);
        }
        self.providers.ignore(self.name, key)
    }

    /// A part of the map that cannot be worked out.
    fn unknown(&self) -> Keys {
        Keys {
            hidden: if self.ignored.covers(&self.path) {
                Hidden::No
            } else {
                Hidden::Maybe
            },
            ..Keys::default()
        }
    }
}

impl Keys {
    fn and(self, other: Self) -> Self {
        Self {
            hidden: self.hidden.max(other.hidden),
            has_shown: self.has_shown || other.has_shown,
            loses_hidden: self.loses_hidden || other.loses_hidden,
        }
    }
}

/// A key, or the start of one if that holds all of its host.
fn known_host(key: &Expr) -> Option<&str> {
    match key.kind {
        ExpressionKind::Template => key
            .children
            .first()?
            .text()
            .filter(|start| start.contains('/')),
        _ => key.text(),
    }
}

/// Whether the code itself leaves the value out under some condition.
fn may_be_null(value: &Expr) -> bool {
    let has_fallback =
        value.kind == ExpressionKind::Conditional || value.calls("try") || value.calls("lookup");
    value.is_null() || (has_fallback && value.children.iter().skip(1).any(may_be_null))
}
