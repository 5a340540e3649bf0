//! The address of a resource or a module call, with instance keys that may be only partly known.
//!
//! Rules use an [`AddressPattern`] to reason about all instances of a block with `count` or
//! `for_each` at once. The pattern is a list of *segments*: one for each module call, then at most
//! one for a resource.

use std::fmt;

use super::Key;
use crate::bindings::regraft::rule::host::parse_address;
use crate::{Address, InstanceKey, ModuleStep, ResourceStep};

/// An address such as `module.app["a"].aws_instance.web[0]`.
///
/// Unlike an [`Address`], a pattern can match many instances, through keys such as
/// [`Key::AnyNumber`]. A pattern with no segments is the root module.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AddressPattern {
    pub segments: Vec<Segment>,
}

/// One module call or resource in an address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Segment {
    /// `module.name`, `type.name` or `data.type.name`.
    pub name: String,
    pub key: Key,
}

impl AddressPattern {
    /// Parses the address of a module call or a resource. Returns `None` for any other text.
    pub fn parse(source: &str) -> Option<Self> {
        let parsed = parse_address(source)?;
        let mut pattern = Self::from_address(&parsed.address);

        let Address { modules, resource } = parsed.address;
        let call_keys = modules.into_iter().map(|call| call.key);
        let keys = call_keys.chain(resource.map(|resource| resource.key));

        // The host lists the span of each computed key, such as `each.key`, in source order.
        let mut computed_keys = parsed.computed_keys.iter();
        for (segment, key) in pattern.segments.iter_mut().zip(keys) {
            segment.key = match key {
                None => Key::None,
                Some(InstanceKey::Computed) => {
                    Key::Computed(source.get(computed_keys.next()?.range())?.to_owned())
                }
                Some(constant) => Key::from_instance_key(constant),
            };
        }
        Some(pattern)
    }

    /// Converts an [`Address`], dropping its keys.
    pub fn from_address(address: &Address) -> Self {
        let mut segments = Vec::new();
        for call in &address.modules {
            segments.push(Segment::keyless(["module.", &call.name].concat()));
        }
        if let Some(resource) = &address.resource {
            let mode = if resource.data { "data." } else { "" };
            let name = format!("{mode}{}.{}", resource.type_, resource.name);
            segments.push(Segment::keyless(name));
        }
        Self { segments }
    }

    /// Builds the address of `inner` inside the module that `calls` lead to.
    pub fn join(calls: &[Segment], inner: &[Segment]) -> Self {
        Self {
            segments: [calls, inner].concat(),
        }
    }

    /// Converts the pattern to an [`Address`]. Only constant keys are kept.
    pub fn to_address(&self) -> Address {
        let mut modules = Vec::new();
        let mut resource = None;
        for segment in &self.segments {
            if let Some(name) = segment.call_name() {
                modules.push(ModuleStep {
                    name: name.to_owned(),
                    key: segment.key.to_instance_key(),
                });
            } else if let Some(step) = segment.to_resource_step() {
                resource = Some(step);
            }
        }
        Address { modules, resource }
    }

    pub fn len(&self) -> usize {
        self.segments.len()
    }

    /// Returns whether this is the address of the root module.
    pub fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    /// Returns the module calls that lead to the last segment.
    pub fn calls(&self) -> &[Segment] {
        &self.segments[..self.len().saturating_sub(1)]
    }

    /// Returns the address made of the first `length` segments.
    pub fn prefix(&self, length: usize) -> Self {
        Self {
            segments: self.segments.iter().take(length).cloned().collect(),
        }
    }

    /// Returns the address that ends with the segment at `index`.
    pub fn through(&self, index: usize) -> Self {
        self.prefix(index + 1)
    }

    /// Returns the address of the module that contains the last segment.
    pub fn parent(&self) -> Self {
        self.prefix(self.calls().len())
    }

    /// Writes the address without its keys.
    pub fn keyless(&self) -> String {
        join_names(&self.segments)
    }

    /// Formats the address of the module that contains the last segment, without keys.
    pub fn keyless_parent(&self) -> String {
        join_names(self.calls())
    }

    /// Formats every prefix of the address without keys: `module.a[0].t.x` yields `module.a` and
    /// `module.a.t.x`.
    pub fn keyless_prefixes(&self) -> impl Iterator<Item = String> {
        (1..=self.len()).map(|length| join_names(&self.segments[..length]))
    }

    /// Returns the key of the last segment.
    pub fn key(&self) -> &Key {
        match self.segments.last() {
            Some(segment) => &segment.key,
            None => &Key::None,
        }
    }

    /// Returns the key of the segment at `index`.
    pub fn key_at(&self, index: usize) -> &Key {
        &self.segments[index].key
    }

    /// Returns a copy with another key on the last segment.
    pub fn with_key(&self, key: Key) -> Self {
        self.with_key_at(self.len().saturating_sub(1), key)
    }

    /// Returns a copy with another key on the segment at `index`.
    pub fn with_key_at(&self, index: usize, key: Key) -> Self {
        let mut copy = self.clone();
        if let Some(segment) = copy.segments.get_mut(index) {
            segment.key = key;
        }
        copy
    }

    /// Returns a copy with the same key on every segment.
    pub fn with_all_keys(&self, key: &Key) -> Self {
        let mut copy = self.clone();
        for segment in &mut copy.segments {
            segment.key = key.clone();
        }
        copy
    }

    /// Returns whether any segment has a key.
    pub fn has_keys(&self) -> bool {
        self.segments.iter().any(Segment::has_key)
    }

    /// Returns whether the address identifies exactly one statically known instance.
    pub fn is_exact(&self) -> bool {
        self.segments.iter().all(Segment::is_exact)
    }

    pub fn is_call(&self) -> bool {
        self.segments.last().is_some_and(Segment::is_call)
    }

    pub fn is_data(&self) -> bool {
        self.segments.last().is_some_and(Segment::is_data)
    }

    /// Returns the type of a resource, or `module` for a call.
    pub fn kind(&self) -> &str {
        // The word before the name: `t` in both `t.x` and `data.t.x`.
        self.last_segment_words_reversed()
            .nth(1)
            .unwrap_or_default()
    }

    /// Returns the name of the resource or the call: the `web` of `aws_instance.web`.
    pub fn label(&self) -> &str {
        self.last_segment_words_reversed()
            .next()
            .unwrap_or_default()
    }

    /// Returns the words of the last segment's name, from the last to the first.
    fn last_segment_words_reversed(&self) -> impl Iterator<Item = &str> {
        let name = self.segments.last().map_or("", |segment| &segment.name);
        name.rsplit('.')
    }
}

impl fmt::Display for AddressPattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, segment) in self.segments.iter().enumerate() {
            let separator = if index == 0 { "" } else { "." };
            write!(out, "{separator}{}{}", segment.name, segment.key)?;
        }
        Ok(())
    }
}

impl Segment {
    pub fn keyless(name: String) -> Self {
        Self {
            name,
            key: Key::None,
        }
    }

    /// Returns the `name` of `module.name`. Returns `None` for a resource.
    pub fn call_name(&self) -> Option<&str> {
        self.name.strip_prefix("module.")
    }

    pub fn has_key(&self) -> bool {
        self.key != Key::None
    }

    pub fn is_exact(&self) -> bool {
        self.key.is_exact()
    }

    fn is_call(&self) -> bool {
        self.call_name().is_some()
    }

    fn is_data(&self) -> bool {
        self.name.starts_with("data.")
    }

    fn to_resource_step(&self) -> Option<ResourceStep> {
        let type_and_name = self.name.strip_prefix("data.").unwrap_or(&self.name);
        let (resource_type, name) = type_and_name.split_once('.')?;
        Some(ResourceStep {
            data: self.is_data(),
            type_: resource_type.to_owned(),
            name: name.to_owned(),
            key: self.key.to_instance_key(),
        })
    }
}

/// Writes segments as an address without keys.
pub fn join_names(segments: &[Segment]) -> String {
    let names: Vec<&str> = segments.iter().map(|segment| &*segment.name).collect();
    names.join(".")
}
