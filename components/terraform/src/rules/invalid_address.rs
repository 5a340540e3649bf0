//! Finds an address in a `moved`, `removed` or `import` block that the engines reject as they load
//! the code, so that not even `validate` passes.
//!
//! ```hcl
//! moved {
//!   from = "aws_instance.old"  # an address takes no quotes
//!   to   = aws_instance.new
//! }
//! ```

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Block, Finding, Fix, ParsedExpr, Severity};

use crate::support::context::Context;
use crate::support::hcl::{argument_source, strip_quotes, value_location};
use crate::support::refactoring::{read_address, replace_address};

pub const ID: &str = "terraform/invalid-address";
pub const PAGE: &str = include_str!("invalid_address.md");

/// What is wrong with an argument that should hold an address.
enum Problem {
    Missing,
    /// The argument is a string. This is the constant address inside it, if there is one.
    Quoted(Option<AddressPattern>),
    ComputedKeyInMove(AddressPattern),
    MoveBetweenResourceAndCall,
    KeyInRemoval(AddressPattern),
    DataSource(AddressPattern),
    ImportOfCall(AddressPattern),
}

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    for block in &context.tree().blocks().all {
        let arguments: &[&str] = match block.kind.as_str() {
            "moved" => &["from", "to"],
            "removed" => &["from"],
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

fn find_problem(block: &Block, name: &str) -> Option<Problem> {
    let Some(source) = argument_source(block, name) else {
        return Some(Problem::Missing);
    };
    let Some(address) = AddressPattern::parse(source) else {
        let is_string = strip_quotes(source).is_some();
        return is_string.then(|| Problem::Quoted(parse_string(source)));
    };

    match block.kind.as_str() {
        "moved" if !address.is_exact() => Some(Problem::ComputedKeyInMove(address)),
        "moved" if name == "to" && read_address(block, "from")?.is_call() != address.is_call() => {
            Some(Problem::MoveBetweenResourceAndCall)
        }
        "removed" if address.has_keys() => Some(Problem::KeyInRemoval(address)),
        "removed" | "import" if address.is_data() => Some(Problem::DataSource(address)),
        "import" if address.is_call() => Some(Problem::ImportOfCall(address)),
        _ => None,
    }
}

/// Parses the constant address between the quotes of `"a.b"` or `"${a.b}"`.
fn parse_string(source: &str) -> Option<AddressPattern> {
    let string = ParsedExpr::parse(source)?;
    // The tree of a string that is one interpolation is that of what it holds.
    let inner = string.tree.text().unwrap_or(string.source_of(&string.tree));
    AddressPattern::parse(inner).filter(AddressPattern::is_exact)
}

fn message(problem: &Problem, kind: &str, name: &str) -> String {
    match problem {
        Problem::Missing => format!("This `{kind}` block has no `{name}`"),
        Problem::Quoted(_) => {
            format!("The `{name}` of this `{kind}` block is a string, and must be a bare address")
        }
        Problem::ComputedKeyInMove(address) => {
            format!("`{address}` has a computed key, and a `moved` block takes only constants")
        }
        Problem::MoveBetweenResourceAndCall => {
            "This block moves between a resource and a module call, and both ends must be of one \
             kind"
                .to_owned()
        }
        Problem::KeyInRemoval(address) => {
            format!("`{address}` has an instance key, and a `removed` block takes none")
        }
        Problem::DataSource(address) => {
            format!("`{address}` is a data source, and `{kind}` is only for managed resources")
        }
        Problem::ImportOfCall(address) => {
            format!("`{address}` is a module call, and an import needs a resource")
        }
    }
}

fn build_fix(problem: &Problem, block: &Block, name: &str) -> Fix {
    let advice = match problem {
        Problem::Quoted(Some(address)) => {
            return replace_address(value_location(block, name), address);
        }
        Problem::Quoted(None) => "Write the address without quotes.",
        Problem::Missing => "Give it an address, or delete the block.",
        Problem::ComputedKeyInMove(_) => "Write one `moved` block for each key.",
        Problem::MoveBetweenResourceAndCall => {
            "To move a resource into or out of a module, name it in full, as in \
             `module.NAME.TYPE.NAME`."
        }
        Problem::KeyInRemoval(_) => {
            "Drop the key to remove every instance. To remove one, give it a name of its own with \
             `moved`, and remove that."
        }
        Problem::DataSource(_) => "Delete the block.",
        Problem::ImportOfCall(_) => "Write one `import` for each resource in the module.",
    };
    Fix::Manual(advice.to_owned())
}
