//! Finds a `required_version` or a *pin* (an exact version in a file such as `.terraform-version`)
//! that is older than the release requested with `--to`. The upgraded code could not run on that
//! version.
//!
//! ```hcl
//! terraform {
//!   required_version = "~> 0.11.7"  # becomes "~> 1.13" for --to terraform@1.13
//! }
//! ```

use regraft_sdk::{Directory, DirectoryKind, Engine, Finding, Fix, Location, Severity, Version};

use crate::legacy::detect::Dialect;
use crate::legacy::module::{Member, Module};
use crate::legacy::proposal::UpgradeProposal;
use crate::support::engine::version::short_version;

pub const ID: &str = "terraform/old-constraint";
pub const PAGE: &str = include_str!("old_constraint.md");

/// One of the comma-separated parts of a constraint, such as `>= 0.11`.
struct Term<'t> {
    text: &'t str,
    operator: &'t str,
    version: Version,
    /// The number of version components that are specified: 2 for `0.11`, and 3 for `0.11.7`.
    precision: usize,
}

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    let Some(target) = module.target else { return };
    // A child module that merely allows older releases does not block the upgrade of its callers.
    // Raise its minimum only if the upgrade will make its code fail on those releases.
    let raises_minimum =
        module.dialect == Dialect::Legacy || module.directory.kind() != DirectoryKind::Child;

    for member in module.members_at(&["terraform"], "required_version") {
        // In a `.tofu` file, the constraint is about the releases of OpenTofu.
        if member.source.path.ends_with(".tofu") {
            continue;
        }
        let Some(terms) = member.entry.value.text().and_then(parse_constraint) else {
            continue;
        };
        // The constraint already requires the target or a later release.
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

/// Reports the pins of a root module that are older than `target`.
///
/// Pins are not patched, since one pin often applies to other directories too.
pub fn report_pins(directory: &Directory, target: Version, findings: &mut Vec<Finding>) {
    if directory.kind() != DirectoryKind::Root {
        return;
    }
    for bound in directory.engines() {
        if bound.pin
            && bound.engine == Some(Engine::Terraform)
            && !bound.versions.reaches(target)
            && let Some(location) = bound.location
        {
            findings.push(report_old_pin(location, target));
        }
    }
}

fn parse_constraint(text: &str) -> Option<Vec<Term<'_>>> {
    text.split(',').map(Term::parse).collect()
}

impl<'t> Term<'t> {
    fn parse(text: &'t str) -> Option<Self> {
        let text = text.trim();
        // Split at the first digit: `>= v0.11` gives `>= v` and `0.11`.
        let (operator, version) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
        let numbers = Version::numbers_in(version);

        Some(Self {
            text,
            operator: operator.trim_end_matches(['v', ' ']),
            version: Version::parse(numbers)?,
            precision: numbers.split('.').count(),
        })
    }

    /// Returns whether the term has a lower bound, as all operators but `<`, `<=` and `!=` do.
    fn sets_minimum(&self) -> bool {
        !self.operator.starts_with(['<', '!'])
    }

    /// Returns whether the term allows neither `target` nor anything later.
    fn excludes(&self, target: Version) -> bool {
        let Version { major, minor, .. } = self.version;
        match self.operator {
            // A version without an operator means `=`.
            "" | "=" | "<=" => self.version < target,
            "<" => self.version <= target,
            // `~> 1.2.3` fixes the minor version, whereas `~> 1.2` fixes only the major version.
            "~>" if self.precision > 2 => (major, minor) < (target.major, target.minor),
            "~>" => major < target.major,
            // `>`, `>=` and `!=` have no upper limit.
            _ => false,
        }
    }
}

/// Replaces a constraint with one whose minimum is `target`.
///
/// The result uses `~>` if the old constraint used it or excluded `target`. Upper bounds and
/// exclusions above `target` are kept. For the target 1.13:
///
/// ```text
/// ~> 0.11.7       ->  ~> 1.13
/// >= 0.11, < 2.0  ->  >= 1.13, < 2.0
/// ```
fn raise_constraint<'a>(
    member: &Member<'a>,
    terms: &[Term],
    target: Version,
) -> UpgradeProposal<'a> {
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
        .with_replacement(at, format!("\"{constraint}\""))
}

fn report_old_pin(location: Location, target: Version) -> Finding {
    let message = format!("This pin is behind Terraform {target}");
    let fix = Fix::Manual("Raise it once all the code that it governs is upgraded.".to_owned());
    Finding::new(ID, Severity::Warning, location, message, fix)
}
