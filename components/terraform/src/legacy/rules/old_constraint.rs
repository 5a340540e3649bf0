//! Finds a `required_version` or a pin that is behind the release which `--to` asks for. The
//! upgraded code could not run with it.
//!
//! ```hcl
//! terraform {
//!   required_version = "~> 0.11.7"  # becomes "~> 1.13" for --to terraform@1.13
//! }
//! ```

use regraft_sdk::{Directory, DirectoryKind, Engine, Finding, Fix, Location, Severity, Version};

use crate::legacy::module::{Member, Module};
use crate::legacy::proposal::Proposal;
use crate::support::engine::version::short_version;

pub const ID: &str = "terraform/old-constraint";
pub const PAGE: &str = include_str!("old_constraint.md");

/// One of the comma-separated parts of a constraint, such as `>= 0.11`.
struct Term<'t> {
    text: &'t str,
    operator: &'t str,
    version: Version,
    /// How many numbers of the version are written.
    precision: usize,
}

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<Proposal<'a>>) {
    let Some(target) = module.target else { return };
    // A child module that merely allows older releases holds no root back. Its minimum version is
    // raised only if its code is about to stop working on them.
    let raises_minimum = module.is_legacy || module.directory.kind() != DirectoryKind::Child;

    for member in module.members_at(&["terraform"], "required_version") {
        // In a `.tofu` file, the constraint is about the releases of OpenTofu.
        if member.source.path.ends_with(".tofu") {
            continue;
        }
        let Some(terms) = member.entry.value.text().and_then(parse_constraint) else {
            continue;
        };
        if terms
            .iter()
            .any(|term| term.sets_minimum() && term.version >= target)
        {
            continue;
        }

        if raises_minimum || terms.iter().any(|term| term.excludes(target)) {
            proposals.push(raise_constraint(member, &terms, target));
        }
    }
}

/// Reports the pins of a root that are behind `target`. They are no part of the patch, since a pin
/// often governs other directories too.
pub fn check_pins(directory: &Directory, target: Version, findings: &mut Vec<Finding>) {
    if directory.kind() != DirectoryKind::Root {
        return;
    }
    for bound in directory.engines() {
        if bound.pin
            && bound.engine == Some(Engine::Terraform)
            && !bound.versions.reaches(target)
            && let Some(location) = bound.location
        {
            findings.push(old_pin(location, target));
        }
    }
}

fn parse_constraint(text: &str) -> Option<Vec<Term<'_>>> {
    text.split(',').map(Term::parse).collect()
}

impl<'t> Term<'t> {
    fn parse(text: &'t str) -> Option<Self> {
        let text = text.trim();
        let (operator, version) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
        let numbers = Version::numbers_in(version);

        Some(Self {
            text,
            operator: operator.trim_end_matches(['v', ' ']),
            version: Version::parse(numbers)?,
            precision: numbers.split('.').count(),
        })
    }

    fn sets_minimum(&self) -> bool {
        !self.operator.starts_with(['<', '!'])
    }

    /// Returns whether the term allows neither `target` nor anything later.
    fn excludes(&self, target: Version) -> bool {
        let Version { major, minor, .. } = self.version;
        match self.operator {
            "" | "=" | "<=" => self.version < target,
            "<" => self.version <= target,
            "~>" if self.precision > 2 => (major, minor) < (target.major, target.minor),
            "~>" => major < target.major,
            _ => false,
        }
    }
}

/// Writes a constraint that starts at `target`. It is bounded above if the old one was, and it
/// keeps the old limits that lie beyond `target`.
fn raise_constraint<'a>(member: &Member<'a>, terms: &[Term], target: Version) -> Proposal<'a> {
    let minimum = short_version(target);
    let was_bounded = terms
        .iter()
        .any(|term| term.operator == "~>" || term.excludes(target));
    let operator = if was_bounded { "~>" } else { ">=" };

    let mut constraint = format!("{operator} {minimum}");
    for term in terms {
        if !term.sets_minimum() && term.version > target {
            constraint += &format!(", {}", term.text);
        }
    }

    let at = member.entry.value.span;
    let message = format!("This constraint is behind Terraform {minimum}");
    member
        .warning(ID, at, message)
        .replacing(at, format!("\"{constraint}\""))
}

fn old_pin(location: Location, target: Version) -> Finding {
    let message = format!("This pin is behind Terraform {target}");
    let fix = Fix::Manual("Raise it once all the code that it governs is upgraded.".to_owned());
    Finding::new(ID, Severity::Warning, location, message, fix)
}
