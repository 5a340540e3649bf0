//! The first release of each engine (Terraform or OpenTofu) that supports a language feature, and
//! the releases with known bugs.
//!
//! regraft uses this table to check that code, including its own patches, works on the versions
//! that a module allows. The host and the `terraform` component both compile this file, each with
//! its own `Version` type.

#![allow(dead_code, reason = "the host and the component each use a part")]

use std::ops::Range;

use super::Version;

/// A language feature, and the releases that support it.
#[derive(Clone, PartialEq)]
pub struct Feature {
    /// The name in messages, where it is the subject of a sentence.
    pub name: &'static str,
    /// The first release of Terraform that has the feature, if any has.
    pub terraform: Option<Version>,
    /// The first release of OpenTofu that has the feature, if any has.
    pub opentofu: Option<Version>,
    /// The releases of Terraform that accept the feature and then do nothing.
    pub silently_ignored: Option<Range<Version>>,
}

/// Builds a row of the table below: a name, then the first release of Terraform and of OpenTofu.
pub const fn feature(
    name: &'static str,
    terraform: Option<Version>,
    opentofu: Option<Version>,
) -> Feature {
    Feature {
        name,
        terraform,
        opentofu,
        silently_ignored: None,
    }
}

const fn v(major: u32, minor: u32) -> Option<Version> {
    Some(Version::new(major, minor, 0))
}

const NEVER: Option<Version> = None;

/// The Terraform release that rejects an import with `for_each` if the resource has neither
/// `for_each` nor `count`.
pub const REJECTS_CONDITIONAL_IMPORT: Version = Version::new(1, 10, 0);

/// The first Terraform release that ignores an import in a child module instead of failing.
const IGNORES_CHILD_IMPORT: Version = Version::new(1, 15, 5);

/// The Terraform release that honours only the first of several imports to one resource.
pub const IGNORES_SECOND_IMPORT: Version = Version::new(1, 16, 0);

/// The Terraform releases that regraft skips when it raises a pinned version.
pub const FAULTY_RELEASES: [Version; 3] = [
    REJECTS_CONDITIONAL_IMPORT,
    IGNORES_CHILD_IMPORT,
    IGNORES_SECOND_IMPORT,
];

pub const CURRENT_SYNTAX: Feature = feature("The syntax since 0.12", v(0, 12), v(1, 6));

// Refactoring blocks.

pub const MOVED: Feature = feature("A `moved` block", v(1, 1), v(1, 6));
pub const MOVED_ACROSS_TYPES: Feature = feature("A move between resource types", v(1, 8), v(1, 10));
pub const MOVED_NULL_RESOURCE: Feature = feature(
    "A move from `null_resource` to `terraform_data`",
    v(1, 9),
    v(1, 10),
);
pub const MOVED_ACROSS_PACKAGES: Feature =
    feature("A move into or out of a remote module", v(1, 3), v(1, 6));
pub const IMPORT: Feature = feature("An `import` block", v(1, 5), v(1, 6));
pub const IMPORT_ID_EXPRESSION: Feature =
    feature("An expression as an import's id", v(1, 6), v(1, 6));
pub const IMPORT_FOR_EACH: Feature = feature("An import with `for_each`", v(1, 7), v(1, 7));
pub const IMPORT_VARIABLE_KEY: Feature = feature(
    "A computed key in an import without `for_each`",
    NEVER,
    v(1, 7),
);
pub const IMPORT_IDENTITY: Feature = feature("An import by `identity`", v(1, 12), v(1, 12));
pub const IMPORT_IN_CHILD: Feature = Feature {
    silently_ignored: Some(IGNORES_CHILD_IMPORT..Version::new(1, 15, 9)),
    ..feature("An import in a child module", v(1, 16), NEVER)
};
pub const REMOVED: Feature = feature("A `removed` block", v(1, 7), v(1, 7));
pub const REMOVED_LIFECYCLE: Feature =
    feature("`lifecycle` in a `removed` block", v(1, 7), v(1, 10));
pub const REMOVED_PROVISIONER: Feature =
    feature("A provisioner in a `removed` block", v(1, 9), v(1, 10));

// Other blocks, arguments and expressions.

pub const RESOURCE_DESTROY: Feature =
    feature("`destroy` in a resource's `lifecycle`", v(1, 16), v(1, 12));
pub const COMPUTED_PREVENT_DESTROY: Feature =
    feature("A variable in `prevent_destroy`", NEVER, v(1, 12));
pub const CHECK: Feature = feature("A `check` block", v(1, 5), v(1, 6));
pub const OPTIONAL: Feature = feature("`optional()` in a type", v(1, 3), v(1, 6));
pub const NULLABLE: Feature = feature("`nullable` on a variable", v(1, 1), v(1, 6));
pub const CONDITION: Feature = feature("A precondition or postcondition", v(1, 2), v(1, 6));
pub const REPLACE_TRIGGERED_BY: Feature = feature("`replace_triggered_by`", v(1, 2), v(1, 6));
pub const TERRAFORM_DATA: Feature = feature("`terraform_data`", v(1, 4), v(1, 6));
pub const PROVIDER_FUNCTION: Feature = feature("A provider's function", v(1, 8), v(1, 7));
pub const BUILT_IN_PROVIDER_FUNCTION: Feature =
    feature("A `provider::terraform::` function", v(1, 8), v(1, 10));
pub const EPHEMERAL_RESOURCE: Feature = feature("An ephemeral resource", v(1, 10), v(1, 11));
pub const EPHEMERAL_VALUE: Feature = feature("An ephemeral variable or output", v(1, 10), v(1, 11));
pub const WRITE_ONLY: Feature = feature("A write-only argument", v(1, 11), v(1, 11));
pub const WIDE_VALIDATION: Feature = feature(
    "A validation that refers to other objects",
    v(1, 9),
    v(1, 9),
);
pub const NEGATIVE_ELEMENT: Feature =
    feature("`element()` with a negative index", v(1, 10), v(1, 10));
pub const SHORT_CIRCUIT: Feature = feature(
    "A null check that relies on `||` or `&&` to stop early",
    v(1, 12),
    v(1, 10),
);
pub const PROVIDER_FOR_EACH: Feature = feature("`for_each` on a provider", NEVER, v(1, 9));
pub const VARIABLE_SOURCE: Feature = feature(
    "A variable without `const` in a module's source or version",
    NEVER,
    v(1, 8),
);
pub const COMPUTED_SOURCE: Feature = feature(
    "An expression as a module's source or version",
    v(1, 15),
    v(1, 8),
);
pub const CONST_VARIABLE: Feature = feature("`const` on a variable", v(1, 15), v(1, 12));
pub const VARIABLE_BACKEND: Feature = feature("A variable in a backend block", NEVER, v(1, 8));
pub const ENCRYPTION: Feature = feature("State encryption", NEVER, v(1, 7));
pub const TOFU_FILE: Feature = feature("A `.tofu` file", NEVER, v(1, 8));
pub const ENABLED: Feature = feature("`enabled` in `lifecycle`", NEVER, v(1, 11));
pub const ACTION: Feature = Feature {
    silently_ignored: Some(Version::new(1, 13, 0)..Version::new(1, 14, 0)),
    ..feature("An action or its trigger", v(1, 14), NEVER)
};
pub const S3_LOCKFILE: Feature = feature("`use_lockfile` in the S3 backend", v(1, 10), v(1, 10));
pub const DEPRECATED: Feature = feature("`deprecated` on a variable or output", v(1, 15), v(1, 10));
pub const OUTPUT_TYPE: Feature = feature("`type` on an output", v(1, 15), NEVER);
pub const LANGUAGE: Feature = feature("A `language` block", NEVER, v(1, 12));

/// The built-in functions that some engines lack. Each feature is named after its function.
pub static FUNCTIONS: [Feature; 20] = [
    feature("`sum()`", v(0, 13), v(1, 6)),
    feature("`alltrue()`", v(0, 14), v(1, 6)),
    feature("`anytrue()`", v(0, 14), v(1, 6)),
    feature("`textencodebase64()`", v(0, 14), v(1, 6)),
    feature("`textdecodebase64()`", v(0, 14), v(1, 6)),
    feature("`one()`", v(0, 15), v(1, 6)),
    feature("`sensitive()`", v(0, 15), v(1, 6)),
    feature("`nonsensitive()`", v(0, 15), v(1, 6)),
    feature("`startswith()`", v(1, 3), v(1, 6)),
    feature("`endswith()`", v(1, 3), v(1, 6)),
    feature("`timecmp()`", v(1, 3), v(1, 6)),
    feature("`strcontains()`", v(1, 5), v(1, 6)),
    feature("`plantimestamp()`", v(1, 5), v(1, 6)),
    feature("`issensitive()`", v(1, 8), v(1, 7)),
    feature("`templatestring()`", v(1, 9), v(1, 7)),
    feature("`ephemeralasnull()`", v(1, 10), v(1, 11)),
    feature("`convert()`", v(1, 15), v(1, 13)),
    feature("`cidrcontains()`", NEVER, v(1, 7)),
    feature("`urldecode()`", NEVER, v(1, 7)),
    feature("`base64gunzip()`", NEVER, v(1, 7)),
];
