//! A `required_version` or a pin that is behind the release which `--to` asks for.

use regraft_sdk::{Directory, DirectoryKind, Engine, Finding, Fix, Location, Severity, Version};

use super::change::Change;
use super::module::Module;

pub const ID: &str = "terraform/old-constraint";

pub fn check<'a>(module: &Module<'a>, target: Version, changes: &mut Vec<Change<'a>>) {
    // A module that merely allows older releases holds no root back, unless its code is about to leave them behind.
    let sets_floor = module.old || module.directory.kind() != DirectoryKind::Child;
    let floor = if target.patch == 0 {
        format!("{}.{}", target.major, target.minor)
    } else {
        target.to_string()
    };
    for member in module
        .members
        .iter()
        .filter(|member| member.is(&["terraform"], "required_version"))
    {
        let value = member.entry.value;
        let terms = value
            .text()
            .into_iter()
            .flat_map(|text| text.split(','))
            .map(Term::parse);
        let Some(terms) = terms
            .collect::<Option<Vec<_>>>()
            .filter(|it| !it.is_empty())
        else {
            continue;
        };
        let excludes = terms.iter().any(|term| term.excludes(target));
        let starts_there = terms
            .iter()
            .any(|term| !term.operator.starts_with(['<', '!']) && term.version >= target);
        // In a `.tofu` file it speaks of OpenTofu's releases.
        if starts_there || !(excludes || sets_floor) || member.place.source.path.ends_with(".tofu")
        {
            continue;
        }
        let bounded = excludes || terms.iter().any(|term| term.operator == "~>");
        let kept = terms
            .iter()
            .filter(|term| term.operator.starts_with(['<', '!']) && term.version > target);
        let kept: String = kept.map(|term| format!(", {}", term.text)).collect();
        let text = format!("\"{} {floor}{kept}\"", if bounded { "~>" } else { ">=" });
        let change = member.place.warning(
            ID,
            value.span,
            format!("This constraint is behind Terraform {floor}"),
        );
        changes.push(change.replacing(value.span, text));
    }
}

/// A pin is no part of the patch: it often governs other directories too.
pub fn pins(directory: &Directory, target: Version) -> Vec<Finding> {
    let bounds = if directory.kind() == DirectoryKind::Root {
        directory.engines()
    } else {
        Vec::new()
    };
    let behind = bounds.into_iter().filter(|it| {
        it.pin && it.engine == Some(Engine::Terraform) && !it.versions.reaches(target)
    });
    let finding = |at: Location| {
        let fix = Fix::Manual("Raise it once all the code that it governs is upgraded.".to_owned());
        let message = format!("This pin is behind Terraform {target}");
        Finding::new(ID, Severity::Warning, at, message, fix)
    };
    behind
        .filter_map(|bound| bound.location)
        .map(finding)
        .collect()
}

struct Term<'t> {
    text: &'t str,
    operator: &'t str,
    version: Version,
    /// How many parts of the version are written.
    parts: usize,
}

impl<'t> Term<'t> {
    fn parse(text: &'t str) -> Option<Self> {
        let text = text.trim();
        let (operator, number) = text.split_at(text.find(|it: char| it.is_ascii_digit())?);
        let parts = number
            .split(['-', '+'])
            .next()?
            .split('.')
            .map(|it| it.parse().ok())
            .collect::<Option<Vec<u32>>>()?;
        let part = |index: usize| parts.get(index).copied().unwrap_or_default();
        let version = Version::new(part(0), part(1), part(2));
        Some(Self {
            text,
            operator: operator.trim_end_matches(['v', ' ']),
            version,
            parts: parts.len(),
        })
    }

    /// Whether it allows neither `target` nor anything later.
    fn excludes(&self, target: Version) -> bool {
        let Version { major, minor, .. } = self.version;
        match self.operator {
            "" | "=" | "<=" => self.version < target,
            "<" => self.version <= target,
            "~>" if self.parts > 2 => (major, minor) < (target.major, target.minor),
            "~>" => major < target.major,
            _ => false,
        }
    }
}
