//! Finds declarations that 0.11 accepted, and later releases reject or read differently.
//!
//! ```hcl
//! variable "count" {}  # the name is now reserved
//!
//! module "app" {
//!   source = "modules/app"  # becomes "./modules/app"
//! }
//! ```

use regraft_sdk::{Directory, Span};

use crate::legacy::detect::Dialect;
use crate::legacy::module::{Member, Module, traversal_names};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::is_identifier;
use crate::support::hcl::span_contains;

pub const ID: &str = "terraform/legacy-declaration";
pub const PAGE: &str = include_str!("legacy_declaration.md");

/// The names that a variable can no longer have.
const RESERVED_NAMES: [&str; 9] = [
    "count",
    "depends_on",
    "for_each",
    "lifecycle",
    "locals",
    "provider",
    "providers",
    "source",
    "version",
];

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    for member in &module.members {
        // Select a check by the kinds of the enclosing blocks and the member's name.
        let candidate = match (&member.path[..], member.entry.name) {
            ([], "resource" | "data" | "module" | "variable" | "output") => check_name(member),
            (["provider"], "alias") | (["resource" | "data"], "provider") => check_alias(member),
            (["module"], "count") => check_module_count(module, member),
            (["module"], "source") => check_module_source(member),
            (["resource"], "provisioner") => check_destroy_provisioner(module, member),
            (["resource"] | ["resource", "provisioner"], "connection") => check_connection(member),
            _ => None,
        };
        if let Some(proposal) = candidate {
            proposals.push(proposal);
        }
    }
}

/// Reports a block whose name is now reserved, or is not a valid identifier.
fn check_name<'a>(block: &Member<'a>) -> Option<UpgradeProposal<'a>> {
    // The name is the last label, in both `resource "type" "name"` and `variable "name"`.
    let label = block.entry.labels().last()?;
    let name = label.text()?;

    if block.entry.name == "variable" && RESERVED_NAMES.contains(&name) {
        let message = format!("A variable can no longer be named `{name}`");
        let advice = "Rename it here, in its uses, and wherever it is set: in calls, tfvars files \
                      and the environment.";
        return Some(block.error(ID, label.span, message).manual(advice));
    }
    if is_identifier(name) {
        return None;
    }

    let message = format!("`{name}` is no longer a valid name");
    let advice = match block.entry.name {
        "resource" | "module" => {
            "No `moved` block can name it. While still on 0.11, rename it and run \
             `terraform state mv`."
        }
        _ => "Rename it, with all its uses.",
    };
    Some(block.error(ID, label.span, message).manual(advice))
}

/// Reports a provider alias that contains an interpolation.
fn check_alias<'a>(alias: &Member<'a>) -> Option<UpgradeProposal<'a>> {
    let value = alias.entry.value;
    // `text()` is `Some` only for a string without interpolations.
    if !alias.source.is_string(value.span) || value.text().is_some() {
        return None;
    }

    let message = "A provider's alias cannot be interpolated";
    let advice = "0.11 took this text as it stands. Choose a fixed alias, and use it in the \
                  provider block and in each `provider` argument. If the state holds the old one, \
                  make that change while still on 0.11.";
    Some(alias.error(ID, value.span, message).manual(advice))
}

/// Reports `count` in a module call, if it may have been intended as an input variable.
///
/// 0.11 passed `count` to the module like any other argument. Later releases repeat the module.
fn check_module_count<'a>(module: &Module<'a>, count: &Member<'a>) -> Option<UpgradeProposal<'a>> {
    let value = count.entry.value.span;
    // The label is the call's name. If the module's code is not available, take the 0.11 spelling
    // `"${...}"` as the evidence.
    let looks_like_input = match module.directory.called(count.top_level.label(0)) {
        Some(called_module) => declares_variable(&called_module, "count"),
        None => count.source.sole_interpolation(value).is_some(),
    };
    if module.dialect != Dialect::Legacy && !looks_like_input {
        return None;
    }

    let message = "In 0.11 `count` was an input of the module, and now it repeats the whole module";
    let advice = "If this was last applied with 0.11, use a module whose variable has another \
                  name, and set that.";
    Some(count.warning(ID, value, message).manual(advice))
}

fn declares_variable(directory: &Directory, name: &str) -> bool {
    let variables = directory.find(&["variable"], None);
    variables.iter().any(|variable| variable.name() == name)
}

/// Puts `./` before the path of a local module.
fn check_module_source<'a>(argument: &Member<'a>) -> Option<UpgradeProposal<'a>> {
    let value = argument.entry.value;
    if !argument.source.is_quoted(value.span) || !is_bare_path(value.text()?) {
        return None;
    }

    let message = "The path of a local module must start with `./` or `../`";
    let proposal = argument.error(ID, value.span, message);
    // Insert after the opening quote.
    Some(proposal.with_insertion(value.span.start + 1, "./"))
}

/// Returns whether a module source is a local path without `./`, such as `modules/app`.
///
/// 0.11 treated any source as a path unless it was a URL or a registry address.
fn is_bare_path(source: &str) -> bool {
    // `//` separates a package from a subdirectory, as in `ns/name/aws//modules/a`.
    let package = source.split("//").next().unwrap_or_default();
    let parts: Vec<&str> = package.split('/').collect();

    // These characters indicate a URL, an SSH address (`git@host:repo`) or a Windows path.
    let is_url = source.contains([':', '@', '\\']);
    // An empty first part is an absolute path. A dot indicates `.`, `..` or a host name.
    let starts_with_plain_name = !parts[0].is_empty() && !parts[0].contains('.');
    // A registry address has the form `namespace/name/provider`.
    let is_registry_address = parts.len() == 3;
    starts_with_plain_name && !is_url && !is_registry_address
}

/// Reports the first reference to another object in a destroy provisioner, or in the `connection`
/// of its resource.
fn check_destroy_provisioner<'a>(
    module: &Module<'a>,
    provisioner: &Member<'a>,
) -> Option<UpgradeProposal<'a>> {
    let source = provisioner.source;
    let when = source.slice(provisioner.get("when")?.value.span);
    if when.trim_matches('"') != "destroy" {
        return None;
    }

    let mut regions = vec![provisioner.entry.span()];
    if let Some(connection) = provisioner.top_level.get(source, "connection") {
        regions.push(connection.span());
    }

    for node in &module.nodes {
        let at = node.expr.span;
        if std::ptr::eq(node.source(), source)
            && regions.iter().any(|region| span_contains(*region, at))
            // Only declared objects resolve, so `self` and `count.index` are not reported.
            && module.resolve(node.expr).is_some()
        {
            let address = traversal_names(node.expr)?.join(".");
            return Some(report_reference_on_destroy(provisioner, at, &address));
        }
    }
    None
}

fn report_reference_on_destroy<'a>(
    provisioner: &Member<'a>,
    at: Span,
    address: &str,
) -> UpgradeProposal<'a> {
    let message = format!("A destroy provisioner can no longer use `{address}`");
    let advice = "It may use only `self`, `count.index` and `each.key`. Keep the value in an \
                  attribute and read it from `self`. Adding it to `triggers` replaces the \
                  resource, and so runs this provisioner.";
    provisioner.error(ID, at, message).manual(advice)
}

/// Reports a `connection` that has no `host`, and inherits none from its resource.
fn check_connection<'a>(connection: &Member<'a>) -> Option<UpgradeProposal<'a>> {
    let source = connection.source;
    let resource_connection = connection.top_level.get(source, "connection");
    let inherits_host = resource_connection
        .is_some_and(|resource_connection| resource_connection.get(source, "host").is_some());
    if inherits_host || connection.get("host").is_some() {
        return None;
    }

    let message = "A connection needs a `host`";
    let advice = "0.11 let the provider choose the address. Set `host`, for example to an \
                  attribute of `self`.";
    Some(
        connection
            .warning(ID, connection.entry.key.span, message)
            .manual(advice),
    )
}
