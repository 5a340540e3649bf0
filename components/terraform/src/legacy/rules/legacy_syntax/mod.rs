//! Finds syntax that 0.11 accepted and the current grammar rejects.
//!
//! ```hcl
//! variable "size" { type = "string", default = 0x10 }
//! ```
//!
//! Here each argument needs a line of its own, and the number must be decimal. `bodies` checks
//! blocks and their arguments, `maps` the entries of maps, and `literals` numbers and strings.

mod bodies;
mod literals;
mod maps;

use crate::legacy::module::Module;
use crate::legacy::proposal::UpgradeProposal;

pub const ID: &str = "terraform/legacy-syntax";
pub const PAGE: &str = include_str!("legacy_syntax.md");

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    for file in &module.files {
        if !file.source.parses {
            bodies::report_file(file, proposals);
        }
    }
    for member in &module.members {
        bodies::report_member(member, proposals);
    }

    for node in &module.nodes {
        // A block that becomes a map needs checking even in a file that parses.
        let may_be_malformed = !node.source().parses || node.member.entry.is_block();
        if node.enclosing_string.is_none() && may_be_malformed {
            maps::check(node, proposals);
        }
    }
    for node in &module.nodes {
        if !node.source().parses {
            literals::check(node, proposals);
        }
    }
    for node in &module.nodes {
        literals::report_heredoc(node, proposals);
    }
}
