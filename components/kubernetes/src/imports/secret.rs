//! Detects Kubernetes secrets that an import would damage or expose.
//!
//! An import reads every key into `data` as text, including those that were set through
//! `binary_data`. An update of either argument then rewrites the whole secret from the two. Bytes
//! that are neither in the code nor valid text are lost. `hazards` calls this module for each
//! secret.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regraft_sdk::{Expr, ExpressionKind};

use super::{OR_TAKE_STATE_ROUTE, Resource, TAKE_STATE_ROUTE};

/// The arguments whose values the provider keeps out of the plan and the state.
const WRITE_ONLY_ARGUMENTS: [&str; 2] = ["data_wo", "binary_data_wo"];

/// Returns why a secret must not be imported, and the next step.
pub(super) fn find_refusal(secret: &Resource) -> Option<String> {
    for name in WRITE_ONLY_ARGUMENTS {
        if !secret.values(name).iter().all(Expr::is_null) {
            return Some(format!(
                "An import would copy the write-only `{name}` into the plan and the state, in \
                 clear. {TAKE_STATE_ROUTE}"
            ));
        }
    }

    if !secret.may_set("binary_data") {
        return None;
    }
    let cause = find_binary_data_hazard(secret)?;
    Some(format!("{cause} {TAKE_STATE_ROUTE}"))
}

/// Returns the reason why a secret's import needs review, if any.
///
/// If `data` is not set, the provider keeps keys that were added outside Terraform, as it does with
/// `ignore_changes`. The first apply would write those back as text.
pub(super) fn find_concern(secret: &Resource) -> Option<String> {
    if !secret.may_set("binary_data") || is_never_rewritten(secret) {
        return None;
    }
    if secret.values("data").iter().all(always_has_key) {
        return None;
    }

    Some(format!(
        "It has `binary_data`, and may have no `data`. The first apply writes any key that \
         something else has added back as text, which can change its bytes. Check that the secret \
         has no such key. {OR_TAKE_STATE_ROUTE}"
    ))
}

/// Returns how an import would harm a secret that has `binary_data`.
fn find_binary_data_hazard(secret: &Resource) -> Option<&'static str> {
    if !secret.values("immutable").iter().all(is_false_or_null) {
        return Some(
            "A secret with both `immutable` and `binary_data` is replaced after an import.",
        );
    }
    if !secret.values("binary_data").iter().all(contains_only_utf8) {
        return Some(
            "Its `binary_data` is not known to be UTF-8, and other bytes fail the apply after an \
             import.",
        );
    }
    if is_never_rewritten(secret) {
        return None;
    }

    if secret.ignored.overlaps("binary_data") {
        return Some(
            "It ignores changes to `binary_data`, which an import leaves empty, so an update would \
             delete those keys from the secret.",
        );
    }
    if secret.ignored.overlaps("data") {
        return Some(
            "It has `binary_data` and ignores changes to `data`, so the apply after an import \
             would write the ignored keys back as text, which can change their bytes.",
        );
    }
    if secret.ignored.covers("immutable") {
        return Some(
            "It has `binary_data` and ignores changes to `immutable`. If it was made immutable, an \
             import replaces it.",
        );
    }
    None
}

/// Returns whether `ignore_changes` covers all of the secret's contents.
fn is_never_rewritten(secret: &Resource) -> bool {
    secret.ignored.covers("data") && secret.ignored.covers("binary_data")
}

fn is_false_or_null(value: &Expr) -> bool {
    value.is_null() || value.boolean() == Some(false)
}

/// Returns whether a map expression always has an entry whose value is not a literal `null`.
///
/// ```text
/// merge(var.extra, { a = "x" })  ->  true
/// var.on ? { a = "x" } : {}      ->  false
/// ```
fn always_has_key(map: &Expr) -> bool {
    if let Some(mut entries) = map.entries() {
        return entries.any(|(_, value)| !value.is_null());
    }
    match (&map.kind, &map.children[..]) {
        (ExpressionKind::Conditional, [_, if_true, if_false]) => {
            always_has_key(if_true) && always_has_key(if_false)
        }
        (_, parts) if map.calls("merge") => parts.iter().any(always_has_key),
        _ => false,
    }
}

/// Returns whether every value of a `binary_data` map is statically known to decode to UTF-8.
fn contains_only_utf8(map: &Expr) -> bool {
    if let Some(mut entries) = map.entries() {
        return entries.all(|(_, value)| decodes_to_utf8(value));
    }
    match (&map.kind, &map.children[..]) {
        (ExpressionKind::Null, _) => true,
        (ExpressionKind::Conditional, [_, if_true, if_false]) => {
            contains_only_utf8(if_true) && contains_only_utf8(if_false)
        }
        // In `{ for k, v in m : k => v }`, the children are `m`, `k`, `v` and any condition.
        (ExpressionKind::Comprehension, [_collection, _key, value, ..]) => decodes_to_utf8(value),
        (_, parts) if map.calls("merge") => parts.iter().all(contains_only_utf8),
        _ => false,
    }
}

/// Returns whether a value is known to be the Base64 form of UTF-8 text.
fn decodes_to_utf8(value: &Expr) -> bool {
    // `base64encode` takes a Terraform string, which is always UTF-8.
    if value.calls("base64encode") {
        return true;
    }

    let Some(text) = value.text() else {
        return false;
    };
    STANDARD
        .decode(text)
        .is_ok_and(|bytes| std::str::from_utf8(&bytes).is_ok())
}
