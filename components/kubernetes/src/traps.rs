//! Resources that an import would harm, or cannot find.

use base64::Engine;
use regraft_sdk::{Block, Directory, Expr, ExpressionKind};

const BY_STATE: &str = "Take the state route for it: `regraft fix --unsafe --set terraform.route=state`.";

/// Why this resource must not be imported, and the next step.
pub fn refusal(directory: &Directory, block: &Block, family: &str) -> Option<String> {
    if family == "certificate_signing_request" {
        return Some(
            "The provider deletes a signing request once it is issued, so there is nothing to import, and `_v1` needs a \
             `signer_name`. Change the type by hand when you next want a new certificate."
                .to_owned(),
        );
    }
    match family {
        "secret" => secret(directory, block),
        "job" if block.nested("spec").iter().any(|spec| may_be_set(directory, spec, "ttl_seconds_after_finished")) => {
            Some(format!(
                "It has `ttl_seconds_after_finished`, so the job may be gone, and importing a missing object fails the plan. \
             {BY_STATE}"
            ))
        }
        _ => None,
    }
}

/// Why the code does not give this resource's name.
pub fn id_in_state(directory: &Directory, block: &Block) -> Option<String> {
    match block.child("metadata") {
        None => {
            Some("Its `metadata` is dynamic, or otherwise not a plain block, so its name cannot be read.".to_owned())
        }
        Some(metadata) => may_be_set(directory, metadata, "generate_name")
            .then(|| "It uses `generate_name`, so only the state knows its name.".to_owned()),
    }
}

fn may_be_set(directory: &Directory, block: &Block, name: &str) -> bool {
    !directory.values(block, name).iter().all(Expr::is_empty)
}

fn secret(directory: &Directory, block: &Block) -> Option<String> {
    if let Some(name) =
        ["data_wo", "binary_data_wo"].into_iter().find(|name| !directory.values(block, name).iter().all(Expr::is_null))
    {
        return Some(format!(
            "An import would copy the write-only `{name}` into the plan and the state, in clear. {BY_STATE}"
        ));
    }
    let binary = directory.values(block, "binary_data");
    if binary.iter().all(Expr::is_empty) {
        return None;
    }
    if !directory.values(block, "immutable").iter().all(|value| value.is_null() || value.boolean() == Some(false)) {
        return Some(format!(
            "A secret with both `immutable` and `binary_data` is replaced after an import. {BY_STATE}"
        ));
    }
    (!binary.iter().all(holds_only_text)).then(|| {
        format!(
            "Its `binary_data` is not known to be UTF-8, and other bytes fail the apply after an import. {BY_STATE}"
        )
    })
}

fn holds_only_text(map: &Expr) -> bool {
    match (&map.kind, &map.children[..]) {
        (ExpressionKind::Conditional, [_, yes, no]) => holds_only_text(yes) && holds_only_text(no),
        (ExpressionKind::Comprehension, [_, _, value, ..]) => encodes_text(value),
        _ if map.calls("merge") => map.children.iter().all(holds_only_text),
        _ => map.is_null() || map.entries().is_some_and(|mut entries| entries.all(|(_, value)| encodes_text(value))),
    }
}

/// `base64encode` takes a string, and every string is UTF-8.
fn encodes_text(value: &Expr) -> bool {
    let decoded = value.text().and_then(|text| base64::engine::general_purpose::STANDARD.decode(text).ok());
    value.calls("base64encode") || decoded.is_some_and(|bytes| std::str::from_utf8(&bytes).is_ok())
}
