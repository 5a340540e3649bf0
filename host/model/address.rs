//! Addresses, as `moved`, `removed` and `import` blocks write them.

use std::fmt;

use crate::syntax::{Expr, Kind, Span, Step, parse_expr, print};

#[derive(Clone, Debug, Default)]
pub struct Address {
    /// Each call's name and instance key.
    pub modules: Vec<(String, Option<Expr>)>,
    pub resource: Option<ResourceStep>,
}

#[derive(Clone, Debug)]
pub struct ResourceStep {
    pub data: bool,
    pub kind: String,
    pub name: String,
    pub key: Option<Expr>,
    /// Where the type is written.
    pub kind_span: Span,
}

impl ResourceStep {
    /// `type.name` or `data.type.name`.
    pub fn local(&self) -> String {
        format!(
            "{}{}.{}",
            if self.data { "data." } else { "" },
            self.kind,
            self.name
        )
    }
}

impl Address {
    pub fn parse(text: &str) -> Option<Self> {
        Self::of(&parse_expr(text, 0)?)
    }

    pub fn of(expr: &Expr) -> Option<Self> {
        let Kind::Traversal(base, steps) = expr.kind() else {
            return None;
        };
        let Kind::Name(first, first_span) = base.kind() else {
            return None;
        };
        // Each word, where it is, and the key that follows it.
        let mut words = vec![(first.as_str(), first_span.0, None)];
        for step in steps {
            match step {
                Step::Attr(name, span) => words.push((name, span.0, None)),
                Step::Index(key) => words.last_mut()?.2 = Some(key.clone()),
                Step::Splat => return None,
            }
        }
        let mut address = Self::default();
        let mut rest = &words[..];
        while let [("module", _, None), (name, _, key), after @ ..] = rest {
            address.modules.push(((*name).to_owned(), key.clone()));
            rest = after;
        }
        address.resource = match rest {
            [] => None,
            [("data", _, None), (kind, span, None), (name, _, key)]
            | [(kind, span, None), (name, _, key)] => Some(ResourceStep {
                data: rest.len() == 3,
                kind: (*kind).to_owned(),
                name: (*name).to_owned(),
                key: key.clone(),
                kind_span: *span,
            }),
            _ => return None,
        };
        Some(address)
    }

    /// The same address, seen from above these calls.
    pub fn under<'a>(&self, calls: impl IntoIterator<Item = &'a str>) -> Self {
        let modules = calls
            .into_iter()
            .map(|name| (name.to_owned(), None))
            .chain(self.modules.iter().cloned())
            .collect();
        Self {
            modules,
            resource: self.resource.clone(),
        }
    }

    pub fn with_type(&self, kind: &str) -> Self {
        let resource = self.resource.clone().map(|step| ResourceStep {
            kind: kind.to_owned(),
            ..step
        });
        Self {
            modules: self.modules.clone(),
            resource,
        }
    }

    /// The resource alone, as its own module names it.
    pub fn local(&self) -> Self {
        Self {
            modules: Vec::new(),
            resource: self.resource.clone(),
        }
    }

    /// Steps count as in [`Address::keys`].
    pub fn set_key(&mut self, step: usize, key: Expr) {
        match (self.modules.get_mut(step), &mut self.resource) {
            (Some((_, slot)), _) | (None, Some(ResourceStep { key: slot, .. })) => {
                *slot = Some(key)
            }
            (None, None) => {}
        }
    }

    pub fn calls(&self) -> impl Iterator<Item = &str> {
        self.modules.iter().map(|(name, _)| name.as_str())
    }

    /// One for each call, and one for the resource.
    pub fn keys(&self) -> impl Iterator<Item = Option<&Expr>> {
        self.modules
            .iter()
            .map(|(_, key)| key.as_ref())
            .chain(self.resource.iter().map(|step| step.key.as_ref()))
    }

    pub fn keyless(&self) -> String {
        let modules = self.calls().map(|name| format!("module.{name}"));
        modules
            .chain(self.resource.iter().map(ResourceStep::local))
            .collect::<Vec<_>>()
            .join(".")
    }

    /// Whether this is `other`, or a call that holds it. Keys do not count.
    pub fn covers(&self, other: &Self) -> bool {
        other
            .keyless()
            .strip_prefix(&self.keyless())
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = |key: &Option<Expr>| {
            key.as_ref()
                .map(|key| format!("[{}]", print::flat(key)))
                .unwrap_or_default()
        };
        let modules = self
            .modules
            .iter()
            .map(|(name, instance)| format!("module.{name}{}", key(instance)));
        let resource = self
            .resource
            .iter()
            .map(|step| step.local() + &key(&step.key));
        out.write_str(&modules.chain(resource).collect::<Vec<_>>().join("."))
    }
}
