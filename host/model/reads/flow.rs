//! Tracks where a resource is inside a value, as it is passed from one expression to the next.
//!
//! Terraform code often wraps a resource in lists, maps and objects before reading from it. A
//! [`Flow`] records those wrappers, called *layers*, so that the walker can distinguish a step that
//! only unwraps a collection from a step that reads an attribute.

use super::{ReadStep, ReadStepKind};
use crate::syntax::Block;

/// The position of a resource, or of one of its attributes, inside the value of an expression.
///
/// For example, if `acme_pool.a` has `for_each`:
///
/// ```text
/// expression                         layers, innermost first
/// acme_pool.a                        Map
/// { all = acme_pool.a }              Map, Key("all")
/// { all = acme_pool.a }.all["x"]     none, so a following `.size` reads an attribute
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Flow {
    /// The attribute path selected from the resource so far. Empty for the resource itself.
    pub through: Vec<String>,
    /// The collections around the value, innermost first. A list directly around the value is
    /// omitted, because a list index cannot be mistaken for an attribute name.
    layers: Vec<Layer>,
    /// Whether the expression may also evaluate to values unrelated to the resource.
    pub is_mixed: bool,
    /// Whether the attribute passed through a loop or a function, which may have changed its type.
    pub is_converted: bool,
    /// The index in `Search::reads` of the read that produced this value.
    pub origin: Option<usize>,
}

/// One collection that wraps the tracked value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Layer {
    List,
    Map,
    /// An object that has the value under this key.
    Key(String),
}

impl Flow {
    /// Wraps the value as Terraform wraps the instances of `block`: in a map for `for_each`, and in
    /// a list for `count`.
    pub fn wrapped_as_instances(self, block: &Block) -> Self {
        if block.body.value("for_each").is_some() {
            self.wrapped_in(Layer::Map)
        } else if block.body.value("count").is_some() {
            self.wrapped_in(Layer::List)
        } else {
            self
        }
    }

    /// Adds `layer` as the outermost layer, unless it is a list directly around the value.
    pub fn wrapped_in(mut self, layer: Layer) -> Self {
        if layer != Layer::List || !self.layers.is_empty() {
            self.layers.push(layer);
        }
        self
    }

    /// Returns the flow of an arbitrary element of the outermost collection.
    ///
    /// If that is an object, the result is mixed, because its other keys contain other values.
    pub fn element(mut self) -> Self {
        self.is_mixed |= matches!(self.layers.pop(), Some(Layer::Key(_)));
        self.is_converted |= !self.through.is_empty();
        self
    }

    /// Returns the flow of the element at key `name`, or `None` if that key does not lead to the
    /// tracked value.
    pub fn select_key(mut self, name: &str) -> Option<Self> {
        match self.layers.pop()? {
            Layer::Key(key) if key != name => None,
            _ => Some(self),
        }
    }

    /// Collapses the outer nested lists into one, as Terraform's `flatten` does.
    pub fn flattened(mut self) -> Self {
        while self.layers.ends_with(&[Layer::List, Layer::List]) {
            self.layers.pop();
        }
        self
    }

    /// Records that the value passed through a function or into a new collection. This affects only
    /// attributes, not the resource itself.
    pub fn mark_converted(mut self) -> Self {
        if !self.through.is_empty() {
            self.is_converted = true;
            self.origin = None;
        }
        self
    }

    pub fn mark_mixed(self) -> Self {
        self.mixed_if(true)
    }

    /// Marks the flow as mixed if `is_mixed` is true. A mixed flow always remains mixed.
    pub fn mixed_if(mut self, is_mixed: bool) -> Self {
        self.is_mixed |= is_mixed;
        self
    }

    pub fn without_origin(mut self) -> Self {
        self.origin = None;
        self
    }

    /// Returns whether the flow has no layers, so that it is the value itself or a list of it.
    pub fn is_unwrapped(&self) -> bool {
        self.layers.is_empty()
    }

    /// Removes one layer for each leading step of a traversal.
    ///
    /// Returns the remaining flow, and the number of leading steps that are not part of the read.
    /// Returns `None` if a step selects a key that does not contain the value. With the layers
    /// `Map, Key("all")`:
    ///
    /// ```text
    /// .all["x"].size   no layers remain; 2 steps are skipped, and `.size` is the read
    /// .other.size      None
    /// ```
    pub fn unwrap_layers(mut self, steps: &[ReadStep]) -> Option<(Self, usize)> {
        let mut skipped_steps = 0;
        let mut has_splat = false;
        for (index, step) in steps.iter().enumerate() {
            match (self.layers.pop(), step.name()) {
                // The value is fully unwrapped, so the remaining steps read from it.
                (None, _) => break,
                (Some(Layer::Key(key)), Some(name)) if key != name => return None,
                (Some(_), Some(_)) => {
                    skipped_steps = index + 1;
                    // Skipping this step also drops any earlier splat from the read, so a rewrite
                    // could mistake a list for a single value.
                    self.is_mixed |= has_splat;
                }
                // A computed index or a splat may also select an object's other keys.
                (Some(layer), None) => self.is_mixed |= matches!(layer, Layer::Key(_)),
            }
            has_splat |= step.kind == ReadStepKind::Splat;
        }

        if self.is_converted {
            // Skip the indexes applied to a converted value, since they reveal nothing about the
            // attribute's own type.
            skipped_steps += steps[skipped_steps..]
                .iter()
                .take_while(|step| step.name().is_none())
                .count();
        }
        // A splat maps the remaining steps over a collection, so its result is a list.
        Some((
            if has_splat {
                self.wrapped_in(Layer::List)
            } else {
                self
            },
            skipped_steps,
        ))
    }
}
