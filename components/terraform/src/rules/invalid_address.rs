//! Finds an invalid address in a `moved`, `removed` or `import` block. Terraform and OpenTofu
//! reject such an address while loading the code, so even `validate` fails.
//!
//! ```hcl
//! moved {
//!   from = "aws_instance.old"  # an address takes no quotes
//!   to   = aws_instance.new
//! }
//! ```

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Block, Finding, Fix, ParsedExpr, Severity};

use crate::support::context::RuleContext;
use crate::support::hcl::{argument_source, strip_quotes, value_location};
use crate::support::refactoring::{read_address, replace_address};

pub const ID: &str = "terraform/invalid-address";
pub const PAGE: &str = include_str!("invalid_address.md");

/// The reason why a `from` or `to` argument is invalid.
enum AddressProblem {
    Missing,
    /// The argument is a quoted string. Contains the address inside the quotes, if it is constant.
    Quoted(Option<AddressPattern>),
    ComputedKeyInMove(AddressPattern),
    MoveBetweenResourceAndCall,
    KeyInRemoval(AddressPattern),
    DataSource(AddressPattern),
    ImportOfCall(AddressPattern),
}

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    for block in &context.tree().blocks().all {
        let arguments: &[&str] = match block.kind.as_str() {
            "moved" => &["from", "to"],
            "removed" => &["from"],
            // The only remaining kind is `import`.
            _ => &["to"],
        };

        for name in arguments {
            let Some(problem) = find_problem(block, name) else {
                continue;
            };
            let location = value_location(block, name);
            let message = message(&problem, &block.kind, name);
            let fix = build_fix(&problem, block, name);
            findings.push(Finding::new(ID, Severity::Error, location, message, fix));
        }
    }
}

/// Validates the address in the argument `name` of a block, and returns the first problem.
fn find_problem(block: &Block, name: &str) -> Option<AddressProblem> {
    let Some(source) = argument_source(block, name) else {
        return Some(AddressProblem::Missing);
    };
    let Some(address) = AddressPattern::parse(source) else {
        // Of the values that do not parse as an address, only a quoted string is reported.
        let is_string = strip_quotes(source).is_some();
        return is_string.then(|| AddressProblem::Quoted(parse_quoted_address(source)));
    };

    match block.kind.as_str() {
        "moved" if !address.is_exact() => Some(AddressProblem::ComputedKeyInMove(address)),
        // Both ends must be resources, or both module calls. Report this once, on `to`.
        "moved" if name == "to" && read_address(block, "from")?.is_call() != address.is_call() => {
            Some(AddressProblem::MoveBetweenResourceAndCall)
        }
        "removed" if address.has_keys() => Some(AddressProblem::KeyInRemoval(address)),
        "removed" | "import" if address.is_data() => Some(AddressProblem::DataSource(address)),
        "import" if address.is_call() => Some(AddressProblem::ImportOfCall(address)),
        _ => None,
    }
}

/// Parses the constant address between the quotes of `"a.b"` or `"${a.b}"`.
fn parse_quoted_address(source: &str) -> Option<AddressPattern> {
    let string = ParsedExpr::parse(source)?;
    // `"a.b"` parses as literal text. `"${a.b}"` parses as the inner expression, so use the source
    // of that expression.
    let unquoted_source = string.tree.text().unwrap_or(string.source_of(&string.tree));
    AddressPattern::parse(unquoted_source).filter(AddressPattern::is_exact)
}

fn message(problem: &AddressProblem, kind: &str, name: &str) -> String {
    match problem {
        AddressProblem::Missing => format!("This `{kind}` block has no `{name}`"),
        AddressProblem::Quoted(_) => {
            format!("The `{name}` of this `{kind}` block is a string, and must be a bare address")
        }
        AddressProblem::ComputedKeyInMove(address) => {
            format!("`{address}` has a computed key, and a `moved` block takes only constants")
        }
        AddressProblem::MoveBetweenResourceAndCall => {
            "This block moves between a resource and a module call, and both ends must be of one \
             kind"
                .to_owned()
        }
        AddressProblem::KeyInRemoval(address) => {
            format!("`{address}` has an instance key, and a `removed` block takes none")
        }
        AddressProblem::DataSource(address) => {
            format!("`{address}` is a data source, and `{kind}` is only for managed resources")
        }
        AddressProblem::ImportOfCall(address) => {
            format!("`{address}` is a module call, and an import needs a resource")
        }
    }
}

/// Builds a patch that unquotes a quoted address. Returns advice for every other problem.
fn build_fix(problem: &AddressProblem, block: &Block, name: &str) -> Fix {
    let advice = match problem {
        AddressProblem::Quoted(Some(address)) => {
            return replace_address(value_location(block, name), address);
        }
        AddressProblem::Quoted(None) => "Write the address without quotes.",
        AddressProblem::Missing => "Give it an address, or delete the block.",
        AddressProblem::ComputedKeyInMove(_) => "Write one `moved` block for each key.",
        AddressProblem::MoveBetweenResourceAndCall => {
            "To move a resource into or out of a module, name it in full, as in \
             `module.NAME.TYPE.NAME`."
        }
        AddressProblem::KeyInRemoval(_) => {
            "Drop the key to remove every instance. To remove one, give it a name of its own with \
             `moved`, and remove that."
        }
        AddressProblem::DataSource(_) => "Delete the block.",
        AddressProblem::ImportOfCall(_) => "Write one `import` for each resource in the module.",
    };
    Fix::Manual(advice.to_owned())
}
