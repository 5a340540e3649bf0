//! Secrets that an import would harm.
//!
//! An import reads every key into `data`, as text. An update of `data` or `binary_data` then writes the whole secret
//! anew from those two, so a secret with `binary_data` keeps only what the code and that text can give.

use base64::Engine;
use regraft_sdk::{Block, Directory, Expr, ExpressionKind};

use crate::ignored::Ignored;
use crate::traps::{BY_STATE, OR_BY_STATE, may_be_set};

/// Why it must not be imported, and the next step.
pub fn refusal(directory: &Directory, block: &Block, ignored: &Ignored) -> Option<String> {
    let is_given = |name: &&str| !directory.values(block, name).iter().all(Expr::is_null);
    if let Some(name) = ["data_wo", "binary_data_wo"].into_iter().find(is_given) {
        return Some(format!(
            "An import would copy the write-only `{name}` into the plan and the state, in clear. {BY_STATE}"
        ));
    }
    if !may_be_set(directory, block, "binary_data") {
        return None;
    }
    let is_mutable = |value: &Expr| value.is_null() || value.boolean() == Some(false);
    let cause = if !directory.values(block, "immutable").iter().all(is_mutable) {
        "A secret with both `immutable` and `binary_data` is replaced after an import."
    } else if !directory
        .values(block, "binary_data")
        .iter()
        .all(holds_only_text)
    {
        "Its `binary_data` is not known to be UTF-8, and other bytes fail the apply after an import."
    } else if is_never_written(ignored) {
        return None;
    } else if ignored.touches("binary_data") {
        "It ignores changes to `binary_data`, which an import leaves empty, so an update would delete those keys from the secret."
    } else if ignored.touches("data") {
        "It has `binary_data` and ignores changes to `data`, so the apply after an import would write the ignored keys \
         back as text, which can change their bytes."
    } else if ignored.covers("immutable") {
        "It has `binary_data` and ignores changes to `immutable`. If it was made immutable, an import replaces it."
    } else {
        return None;
    };
    Some(format!("{cause} {BY_STATE}"))
}

/// Without `data`, the provider keeps the keys that something else has added, just as `ignore_changes` does.
pub fn doubt(directory: &Directory, block: &Block, ignored: &Ignored) -> Option<String> {
    let is_rewritten = may_be_set(directory, block, "binary_data") && !is_never_written(ignored);
    (is_rewritten && !directory.values(block, "data").iter().all(has_a_key)).then(|| {
        format!(
            "It has `binary_data`, and may have no `data`. The first apply writes any key that something else has added \
             back as text, which can change its bytes. Check that the secret has no such key. {OR_BY_STATE}"
        )
    })
}

fn is_never_written(ignored: &Ignored) -> bool {
    ignored.covers("data") && ignored.covers("binary_data")
}

fn has_a_key(map: &Expr) -> bool {
    match (&map.kind, &map.children[..]) {
        (ExpressionKind::Conditional, [_, yes, no]) => has_a_key(yes) && has_a_key(no),
        (_, parts) if map.calls("merge") => parts.iter().any(has_a_key),
        _ => map
            .entries()
            .is_some_and(|mut entries| entries.any(|(_, value)| !value.is_null())),
    }
}

fn holds_only_text(map: &Expr) -> bool {
    match (&map.kind, &map.children[..]) {
        (ExpressionKind::Conditional, [_, yes, no]) => holds_only_text(yes) && holds_only_text(no),
        (ExpressionKind::Comprehension, [_, _, value, ..]) => encodes_text(value),
        _ if map.calls("merge") => map.children.iter().all(holds_only_text),
        _ => {
            map.is_null()
                || map
                    .entries()
                    .is_some_and(|mut entries| entries.all(|(_, value)| encodes_text(value)))
        }
    }
}

/// `base64encode` takes a string, and every string is UTF-8.
fn encodes_text(value: &Expr) -> bool {
    let decoded = value
        .text()
        .and_then(|text| base64::engine::general_purpose::STANDARD.decode(text).ok());
    value.calls("base64encode") || decoded.is_some_and(|bytes| std::str::from_utf8(&bytes).is_ok())
}
