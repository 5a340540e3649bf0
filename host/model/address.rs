//! Parses and formats the addresses used in `moved`, `removed` and `import` blocks.
//!
//! An address consists of *steps*: any number of module calls, optionally followed by a resource.
//! Each step may have an instance key, such as `["a"]` or `[0]`. A *keyless* address omits them.

use std::fmt;

use crate::syntax::{Expr, ExprKind, Span, TraversalStep, parse_expr, print};

const CALL_PREFIX: &str = "module.";

/// An address such as `module.app["a"].aws_s3_bucket.logs[0]`.
#[derive(Clone, Debug, Default)]
pub struct Address {
    /// The module calls, outermost first.
    pub modules: Vec<CallStep>,
    /// The resource, or `None` if this is the address of a call.
    pub resource: Option<ResourceStep>,
}

/// A part of an address that names a call, such as `module.app["a"]`.
#[derive(Clone, Debug)]
pub struct CallStep {
    pub name: String,
    pub key: Option<Expr>,
}

impl CallStep {
    pub fn without_key(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            key: None,
        }
    }
}

/// Returns the address of a module call: `module.app` for `app`.
pub fn call_address(name: &str) -> String {
    format!("{CALL_PREFIX}{name}")
}

/// Returns `app` for `module.app`, and `None` for the address of anything else in a module.
pub fn call_name(address: &str) -> Option<&str> {
    address.strip_prefix(CALL_PREFIX)
}

/// The last part of an address, which names a resource or a data source.
#[derive(Clone, Debug)]
pub struct ResourceStep {
    /// Whether this is a data source.
    pub data: bool,
    /// The resource type, such as `aws_s3_bucket`.
    pub kind: String,
    pub name: String,
    pub key: Option<Expr>,
    /// The span of the resource type.
    pub kind_span: Span,
}

impl ResourceStep {
    /// Formats the step as `type.name` or `data.type.name`.
    pub fn local(&self) -> String {
        let prefix = if self.data { "data." } else { "" };
        format!("{prefix}{}.{}", self.kind, self.name)
    }
}

impl Address {
    /// Parses an address from its text.
    pub fn parse(text: &str) -> Option<Self> {
        Self::from_expr(&parse_expr(text, 0)?)
    }

    /// Converts an expression to an address. Returns `None` if it is not a valid address.
    pub fn from_expr(expr: &Expr) -> Option<Self> {
        let segments = split_into_segments(expr)?;

        let mut modules = Vec::new();
        let mut rest = &segments[..];
        // Consume the leading `module.NAME` pairs. Whatever remains is the resource.
        while let [keyword, call, after @ ..] = rest
            && keyword.is_keyword("module")
        {
            modules.push(CallStep {
                name: call.name.to_owned(),
                key: call.key.cloned(),
            });
            rest = after;
        }

        let resource = match rest {
            [] => None,
            segments => Some(read_resource(segments)?),
        };
        Some(Self { modules, resource })
    }

    /// Prefixes the address with module calls: `a.b` under `["app"]` becomes `module.app.a.b`.
    pub fn prefixed_with_calls<'a>(&self, calls: impl IntoIterator<Item = &'a str>) -> Self {
        let mut modules = Vec::new();
        for name in calls {
            modules.push(CallStep::without_key(name));
        }
        modules.extend_from_slice(&self.modules);

        Self {
            modules,
            resource: self.resource.clone(),
        }
    }

    /// Returns the same address with another resource type.
    pub fn with_type(&self, kind: &str) -> Self {
        let mut address = self.clone();
        if let Some(resource) = &mut address.resource {
            resource.kind = kind.to_owned();
        }
        address
    }

    /// Returns the address relative to the resource's own module, by removing the module calls.
    pub fn local(&self) -> Self {
        Self {
            modules: Vec::new(),
            resource: self.resource.clone(),
        }
    }

    /// Sets the instance key of one step. Steps are counted as in [`Address::keys`].
    pub fn set_key(&mut self, step: usize, key: Expr) {
        if let Some(call) = self.modules.get_mut(step) {
            call.key = Some(key);
        } else if let Some(resource) = &mut self.resource {
            resource.key = Some(key);
        }
    }

    /// Returns the names of the module calls, outermost first.
    pub fn calls(&self) -> impl Iterator<Item = &str> {
        self.modules.iter().map(|call| call.name.as_str())
    }

    /// Returns the instance key of each call, and then that of the resource.
    pub fn keys(&self) -> impl Iterator<Item = Option<&Expr>> {
        let call_keys = self.modules.iter().map(|call| call.key.as_ref());
        let resource_key = self.resource.as_ref().map(|resource| resource.key.as_ref());
        call_keys.chain(resource_key)
    }

    /// Formats the address without its instance keys.
    pub fn keyless(&self) -> String {
        let mut steps = Vec::new();
        for name in self.calls() {
            steps.push(call_address(name));
        }
        if let Some(resource) = &self.resource {
            steps.push(resource.local());
        }
        steps.join(".")
    }

    /// Returns whether this address equals `other`, or is a module call that contains `other`.
    /// Instance keys are ignored.
    pub fn covers(&self, other: &Self) -> bool {
        strip_steps(&other.keyless(), &self.keyless()).is_some()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut steps = Vec::new();
        for CallStep { name, key } in &self.modules {
            steps.push(call_address(name) + &format_key(key.as_ref()));
        }
        if let Some(resource) = &self.resource {
            steps.push(resource.local() + &format_key(resource.key.as_ref()));
        }
        out.write_str(&steps.join("."))
    }
}

/// Removes `prefix` from a keyless address, if it ends at the end of a step. So `module.a` is
/// removed from `module.a.x.y`, which leaves `.x.y`, but not from `module.ab`.
pub(super) fn strip_steps<'a>(address: &'a str, prefix: &str) -> Option<&'a str> {
    let rest = address.strip_prefix(prefix)?;
    (rest.is_empty() || rest.starts_with('.')).then_some(rest)
}

/// One name between the dots of an address, with the key that follows it.
struct Segment<'e> {
    name: &'e str,
    span: Span,
    key: Option<&'e Expr>,
}

impl<'e> Segment<'e> {
    fn new(name: &'e str, span: Span) -> Self {
        Self {
            name,
            span,
            key: None,
        }
    }

    fn is_keyword(&self, keyword: &str) -> bool {
        self.name == keyword && self.key.is_none()
    }
}

/// Splits `module.app["a"].x` into `module`, `app["a"]` and `x`. Returns `None` if the expression
/// is not a traversal, or has a splat or two consecutive keys.
fn split_into_segments(expr: &Expr) -> Option<Vec<Segment<'_>>> {
    let ExprKind::Traversal(base, steps) = expr.kind() else {
        return None;
    };
    let ExprKind::Name(first, first_span) = base.kind() else {
        return None;
    };

    let mut segments = vec![Segment::new(first, first_span.0)];
    for step in steps {
        match step {
            TraversalStep::Attr(name, span) => segments.push(Segment::new(name, span.0)),
            TraversalStep::Index(key) => {
                let earlier_key = segments.last_mut()?.key.replace(key);
                if earlier_key.is_some() {
                    return None;
                }
            }
            TraversalStep::Splat => return None,
        }
    }
    Some(segments)
}

/// Reads `type.name`, `resource.type.name` or `data.type.name`, where only the name may have a key.
fn read_resource(segments: &[Segment]) -> Option<ResourceStep> {
    let (keyword, kind, name) = match segments {
        [keyword, kind, name] if keyword.is_keyword("data") || keyword.is_keyword("resource") => {
            (Some(keyword), kind, name)
        }
        // `data.x` and `resource.x` are incomplete addresses, not resources of a type named `data`
        // or `resource`.
        [kind, name] if !matches!(kind.name, "data" | "resource") => (None, kind, name),
        _ => return None,
    };
    let data = keyword.is_some_and(|keyword| keyword.is_keyword("data"));
    if kind.key.is_some() {
        return None;
    }

    Some(ResourceStep {
        data,
        kind: kind.name.to_owned(),
        name: name.name.to_owned(),
        key: name.key.cloned(),
        kind_span: kind.span,
    })
}

fn format_key(key: Option<&Expr>) -> String {
    match key {
        Some(key) => format!("[{}]", print::flat(key)),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reprint(source: &str) -> String {
        Address::parse(source).unwrap().to_string()
    }

    #[test]
    fn addresses_are_read_and_printed_back() {
        for source in [
            r#"module.a["x].y"].module.b[0].t.r"#,
            r#"t.r["${each.value["k"]}-é"]"#,
            r#"data.t.r["a\"$${b}"]"#,
        ] {
            assert_eq!(reprint(source), source);
        }

        assert_eq!(reprint("resource.t.r.1"), "t.r[1]");
        assert_eq!(reprint(r#"t.r["\u00e9"]"#), r#"t.r["é"]"#);
    }

    #[test]
    fn other_expressions_are_no_addresses() {
        for source in [
            "",
            "t",
            "t.r.id",
            "\"t.r\"",
            "t.r[0",
            "t.r[0][1]",
            "t.r.t.r",
            "data.t",
            "module.a.",
            "f(t.r)",
            "t[0].r",
        ] {
            assert!(Address::parse(source).is_none(), "{source}");
        }
    }
}
