//! The host's trees as the flat lists that the world carries.

use super::selection::Selection;
use super::wit::{model as wire, syntax};
use crate::model::{Address, Engine, Place, Range, Source, Version};
use crate::syntax::{Block, Expr, Kind, Span, Step, print, yaml};

impl From<Span> for syntax::Span {
    fn from(span: Span) -> Self {
        Self {
            start: span.start as u32,
            end: span.end as u32,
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

impl From<&Address> for wire::Address {
    fn from(address: &Address) -> Self {
        let key = |key: &Option<Expr>| {
            key.as_ref()
                .map(|key| match (key.as_str(), key.as_integer()) {
                    (Some(text), _) => wire::InstanceKey::Text(text.to_owned()),
                    (_, Some(number)) => wire::InstanceKey::Number(number),
                    _ => wire::InstanceKey::Computed,
                })
        };
        Self {
            modules: address
                .modules
                .iter()
                .map(|(name, it)| wire::ModuleStep {
                    name: name.clone(),
                    key: key(it),
                })
                .collect(),
            resource: address.resource.as_ref().map(|it| wire::ResourceStep {
                data: it.data,
                type_: it.kind.clone(),
                name: it.name.clone(),
                key: key(&it.key),
            }),
        }
    }
}

impl From<&wire::Address> for Address {
    fn from(address: &wire::Address) -> Self {
        let key = |key: &Option<wire::InstanceKey>| {
            key.as_ref().map(|key| match key {
                wire::InstanceKey::Text(text) => Expr::string(text),
                wire::InstanceKey::Number(number) => Expr::number(*number),
                wire::InstanceKey::Computed => Kind::Opaque(Vec::new()).into(),
            })
        };
        let step = |it: &wire::ResourceStep| crate::model::ResourceStep {
            data: it.data,
            kind: it.type_.clone(),
            name: it.name.clone(),
            key: key(&it.key),
            kind_span: Span::default(),
        };
        Self {
            modules: address
                .modules
                .iter()
                .map(|it| (it.name.clone(), key(&it.key)))
                .collect(),
            resource: address.resource.as_ref().map(step),
        }
    }
}

pub fn block(
    source: &Source,
    block: &Block,
    part: &Selection,
    parent: Option<u32>,
    nodes: &mut Vec<syntax::BlockNode>,
) {
    let attributes = block
        .body
        .attributes
        .iter()
        .filter(|it| part.takes(&it.name))
        .map(|attribute| syntax::Attribute {
            name: attribute.name.clone(),
            span: attribute.span.into(),
            value_span: attribute.value.span.into(),
            source: if source.is_json() {
                print::flat(&attribute.value)
            } else {
                source.excerpt(attribute.value.span).to_owned()
            },
        });
    let index = nodes.len() as u32;
    nodes.push(syntax::BlockNode {
        parent,
        kind: block.kind.clone(),
        labels: block
            .labels
            .iter()
            .map(|label| syntax::Label {
                text: label.text.clone(),
                span: label.span.into(),
            })
            .collect(),
        span: block.span.into(),
        header: block.header.into(),
        attributes: attributes.collect(),
    });
    for (child, part) in block
        .body
        .blocks
        .iter()
        .filter_map(|child| Some((child, part.within(child)?)))
    {
        self::block(source, child, part, Some(index), nodes);
    }
}

pub fn expression(expr: &Expr) -> Vec<syntax::ExpressionNode> {
    let mut nodes = Vec::new();
    add(expr, None, &mut nodes);
    nodes
}

fn push(
    kind: syntax::ExpressionKind,
    span: Span,
    parent: Option<u32>,
    nodes: &mut Vec<syntax::ExpressionNode>,
) -> Option<u32> {
    nodes.push(syntax::ExpressionNode {
        parent,
        kind,
        span: span.into(),
    });
    Some(nodes.len() as u32 - 1)
}

fn add(expr: &Expr, parent: Option<u32>, nodes: &mut Vec<syntax::ExpressionNode>) {
    use syntax::ExpressionKind as Wire;
    let kind = match expr.kind() {
        Kind::Traversal(base, steps) => return add_steps(base, steps, expr.span, parent, nodes),
        Kind::Opaque(parts) if parts.is_empty() => Wire::Unknown,
        Kind::Null => Wire::Null,
        Kind::Bool(value) => Wire::Boolean(*value),
        Kind::Number(number) => number.as_f64().map_or(Wire::Unknown, Wire::Number),
        Kind::String(text) => Wire::Text(text.clone()),
        Kind::Template(_) | Kind::Opaque(_) => Wire::Template,
        Kind::Tuple(_) => Wire::Sequence,
        Kind::Object(_) => Wire::Object,
        Kind::Name(name, _) => Wire::Name(name.clone()),
        Kind::Call { name, .. } => Wire::Call(name.clone()),
        Kind::Unary(operator, _) => Wire::Operation(operator.as_str().to_owned()),
        Kind::Binary(operator, ..) => Wire::Operation(operator.as_str().to_owned()),
        Kind::Conditional(..) => Wire::Conditional,
        Kind::For(_) => Wire::Comprehension,
    };
    let own = push(kind, expr.span, parent, nodes);
    expr.kind().each_child(&mut |child| add(child, own, nodes));
}

/// The last step is the outermost node.
fn add_steps(
    base: &Expr,
    steps: &[Step],
    span: Span,
    parent: Option<u32>,
    nodes: &mut Vec<syntax::ExpressionNode>,
) {
    use syntax::ExpressionKind as Wire;
    let Some((last, before)) = steps.split_last() else {
        return add(base, parent, nodes);
    };
    let (kind, start) = match last {
        Step::Attr(name, place) => (Wire::Member(name.clone()), place.0.start.saturating_sub(1)),
        Step::Index(key) => (Wire::Index, key.span.start.saturating_sub(1)),
        Step::Splat => (Wire::Splat, span.end),
    };
    let own = push(kind, span, parent, nodes);
    add_steps(
        base,
        before,
        Span::new(base.span.start, start.max(base.span.start)),
        own,
        nodes,
    );
    if let Step::Index(key) = last {
        add(key, own, nodes);
    }
}

pub fn yaml_node(node: yaml::Node) -> syntax::YamlNode {
    let kind = match node.kind {
        yaml::Kind::Mapping => syntax::YamlKind::Mapping,
        yaml::Kind::Sequence => syntax::YamlKind::Sequence,
        yaml::Kind::Scalar(text) => syntax::YamlKind::Scalar(text),
        yaml::Kind::Alias(index) => syntax::YamlKind::Alias(index as u32),
    };
    syntax::YamlNode {
        parent: node.parent.map(|parent| parent as u32),
        kind,
        span: node.span.into(),
        bare: node.bare,
    }
}

pub fn yaml_edit(edit: syntax::YamlEdit) -> yaml::Edit {
    let step = |step| match step {
        syntax::YamlStep::Key(key) => yaml::Step::Key(key),
        syntax::YamlStep::Index(index) => yaml::Step::Index(index as usize),
    };
    let change = match edit.change {
        syntax::YamlChange::Set(value) => yaml::Change::Set(value),
        syntax::YamlChange::Append(value) => yaml::Change::Append(value),
        syntax::YamlChange::Prepend(value) => yaml::Change::Prepend(value),
        syntax::YamlChange::Remove => yaml::Change::Remove,
        syntax::YamlChange::MoveTo(path) => {
            yaml::Change::MoveTo(path.into_iter().map(step).collect())
        }
        syntax::YamlChange::Unwrap => yaml::Change::Unwrap,
    };
    yaml::Edit {
        path: edit.path.into_iter().map(step).collect(),
        change,
    }
}
