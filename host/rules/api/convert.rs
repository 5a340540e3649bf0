//! Converts between the host's types and their equivalents in the rule interface, `wit/rule.wit`.
//!
//! The generated interface types are imported as `wire` and `syntax`. The other `api` modules use
//! these conversions for arguments and results.

use crate::model::{Address, CallStep, Engine, Place, Range, ResourceStep, Version};
use crate::rules::wit::{model as wire, syntax};
use crate::syntax::{Expr, ExprKind, Label, Span, yaml};

impl From<Span> for syntax::Span {
    fn from(span: Span) -> Self {
        Self {
            start: span.start as u32,
            end: span.end as u32,
        }
    }
}

impl From<&Label> for syntax::Label {
    fn from(label: &Label) -> Self {
        Self {
            text: label.text.clone(),
            span: label.span.into(),
        }
    }
}

impl From<&Place> for syntax::Location {
    fn from(place: &Place) -> Self {
        Self {
            path: place.path.clone(),
            span: place.span.into(),
        }
    }
}

impl From<&syntax::Location> for Place {
    fn from(location: &syntax::Location) -> Self {
        Self {
            path: location.path.clone(),
            span: Span::new(location.span.start as usize, location.span.end as usize),
        }
    }
}

impl From<Version> for wire::Version {
    fn from(Version(major, minor, patch): Version) -> Self {
        Self {
            major,
            minor,
            patch,
        }
    }
}

impl From<Engine> for wire::Engine {
    fn from(engine: Engine) -> Self {
        if engine == Engine::Terraform {
            Self::Terraform
        } else {
            Self::Opentofu
        }
    }
}

impl From<Range> for wire::VersionRange {
    fn from(range: Range) -> Self {
        Self {
            lowest: range.lowest.map(Into::into),
            below: range.below.map(Into::into),
        }
    }
}

impl From<&Expr> for wire::InstanceKey {
    fn from(key: &Expr) -> Self {
        if let Some(text) = key.as_str() {
            return Self::Text(text.to_owned());
        }
        key.as_integer().map_or(Self::Computed, Self::Number)
    }
}

impl From<&wire::InstanceKey> for Expr {
    fn from(key: &wire::InstanceKey) -> Self {
        match key {
            wire::InstanceKey::Text(text) => Self::string(text),
            wire::InstanceKey::Number(number) => Self::number(*number),
            wire::InstanceKey::Computed => unknown(),
        }
    }
}

impl From<&Address> for wire::Address {
    fn from(address: &Address) -> Self {
        let mut modules = Vec::new();
        for CallStep { name, key } in &address.modules {
            modules.push(wire::ModuleStep {
                name: name.clone(),
                key: key.as_ref().map(Into::into),
            });
        }
        let resource = address.resource.as_ref().map(Into::into);
        Self { modules, resource }
    }
}

impl From<&wire::Address> for Address {
    fn from(address: &wire::Address) -> Self {
        let mut modules = Vec::new();
        for step in &address.modules {
            modules.push(CallStep {
                name: step.name.clone(),
                key: step.key.as_ref().map(Into::into),
            });
        }
        let resource = address.resource.as_ref().map(Into::into);
        Self { modules, resource }
    }
}

impl From<&ResourceStep> for wire::ResourceStep {
    fn from(step: &ResourceStep) -> Self {
        Self {
            data: step.data,
            type_: step.kind.clone(),
            name: step.name.clone(),
            key: step.key.as_ref().map(Into::into),
        }
    }
}

impl From<&wire::ResourceStep> for ResourceStep {
    fn from(step: &wire::ResourceStep) -> Self {
        Self {
            data: step.data,
            kind: step.type_.clone(),
            name: step.name.clone(),
            key: step.key.as_ref().map(Into::into),
            kind_span: Span::default(),
        }
    }
}

impl From<yaml::Node> for syntax::YamlNode {
    fn from(node: yaml::Node) -> Self {
        let kind = match node.kind {
            yaml::NodeKind::Mapping => syntax::YamlKind::Mapping,
            yaml::NodeKind::Sequence => syntax::YamlKind::Sequence,
            yaml::NodeKind::Scalar(text) => syntax::YamlKind::Scalar(text),
            yaml::NodeKind::Alias(index) => syntax::YamlKind::Alias(index as u32),
        };
        Self {
            parent: node.parent.map(|parent| parent as u32),
            kind,
            span: node.span.into(),
            bare: node.bare,
        }
    }
}

impl From<syntax::YamlStep> for yaml::YamlStep {
    fn from(step: syntax::YamlStep) -> Self {
        match step {
            syntax::YamlStep::Key(key) => Self::Key(key),
            syntax::YamlStep::Index(index) => Self::Index(index as usize),
        }
    }
}

impl From<syntax::YamlEdit> for yaml::YamlEdit {
    fn from(edit: syntax::YamlEdit) -> Self {
        let change = match edit.change {
            syntax::YamlChange::Set(value) => yaml::YamlChange::Set(value),
            syntax::YamlChange::Append(value) => yaml::YamlChange::Append(value),
            syntax::YamlChange::Prepend(value) => yaml::YamlChange::Prepend(value),
            syntax::YamlChange::Remove => yaml::YamlChange::Remove,
            syntax::YamlChange::MoveTo(path) => yaml::YamlChange::MoveTo(convert_all(path)),
            syntax::YamlChange::Unwrap => yaml::YamlChange::Unwrap,
        };
        let path = convert_all(edit.path);
        Self { path, change }
    }
}

pub(super) fn convert_all<T, U: From<T>>(items: impl IntoIterator<Item = T>) -> Vec<U> {
    items.into_iter().map(Into::into).collect()
}

/// Returns the value that a rule sees as `unknown`.
pub(super) fn unknown() -> Expr {
    ExprKind::Opaque(Vec::new()).into()
}
