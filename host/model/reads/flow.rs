//! What an expression stands for, as a resource is passed from one expression to the next.

use super::{ReadStep, ReadStepKind};
use crate::syntax::Block;

/// A resource, or an attribute of it, inside some collections.
///
/// With `for_each` on the resource, `{ all = acme_pool.a }` is the resource inside a map inside the
/// key `all`. So in `.all["x"].size`, the first two steps only lead to the resource, and the third
/// reads it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Flow {
    /// The attributes that were read on the way.
    pub through: Vec<String>,
    /// The outermost is last. A list right around the value is left out, since no index can be
    /// taken for an attribute.
    layers: Vec<Layer>,
    /// Whether the expression may stand for something else too.
    pub is_mixed: bool,
    /// Whether an attribute went through a loop or a call, and so may have another type by now.
    pub is_converted: bool,
    /// The index of the read that it comes from.
    pub origin: Option<usize>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Layer {
    List,
    Map,
    /// An object, under this key.
    Key(String),
}

impl Flow {
    /// Returns it as the instances of a resource or a module call.
    pub fn repeated_by(self, block: &Block) -> Self {
        if block.body.value("for_each").is_some() {
            self.inside(Layer::Map)
        } else if block.body.value("count").is_some() {
            self.inside(Layer::List)
        } else {
            self
        }
    }

    pub fn inside(mut self, layer: Layer) -> Self {
        if layer != Layer::List || !self.layers.is_empty() {
            self.layers.push(layer);
        }
        self
    }

    /// Returns any one element. An object's other keys hold other values.
    pub fn element(mut self) -> Self {
        self.is_mixed |= matches!(self.layers.pop(), Some(Layer::Key(_)));
        self.is_converted |= !self.through.is_empty();
        self
    }

    /// Returns what lies under a key of its outermost layer, or `None` if that is something else.
    pub fn under_key(mut self, name: &str) -> Option<Self> {
        match self.layers.pop()? {
            Layer::Key(key) if key != name => None,
            _ => Some(self),
        }
    }

    /// Returns it as `flatten` does.
    pub fn flattened(mut self) -> Self {
        while self.layers.ends_with(&[Layer::List, Layer::List]) {
            self.layers.pop();
        }
        self
    }

    /// Returns it as a call or a new collection passes it on.
    pub fn converted(mut self) -> Self {
        if !self.through.is_empty() {
            self.is_converted = true;
            self.origin = None;
        }
        self
    }

    pub fn mixed(mut self, is_mixed: bool) -> Self {
        self.is_mixed |= is_mixed;
        self
    }

    pub fn without_origin(mut self) -> Self {
        self.origin = None;
        self
    }

    /// Tells whether it is the value itself, or a list of such values.
    pub fn is_bare(&self) -> bool {
        self.layers.is_empty()
    }

    /// Takes the steps that lead through the layers. Returns what is left, and how many of the steps
    /// are no read of the value itself. Returns `None` if they lead to something else.
    pub fn enter(mut self, steps: &[ReadStep]) -> Option<(Self, usize)> {
        let mut taken = 0;
        let mut has_splat = false;
        for (index, step) in steps.iter().enumerate() {
            match (self.layers.pop(), step.name()) {
                (None, _) => break,
                (Some(Layer::Key(key)), Some(name)) if key != name => return None,
                (Some(_), Some(_)) => {
                    taken = index + 1;
                    // The read then lacks the splat, so a change could take a list for one value.
                    self.is_mixed |= has_splat;
                }
                (Some(layer), None) => self.is_mixed |= matches!(layer, Layer::Key(_)),
            }
            has_splat |= step.kind == ReadStepKind::Splat;
        }

        if self.is_converted {
            // An index on the result of a call says nothing of the attribute's own type.
            let rest = steps[taken..].iter();
            taken += rest.take_while(|step| step.name().is_none()).count();
        }
        Some((
            if has_splat {
                self.inside(Layer::List)
            } else {
                self
            },
            taken,
        ))
    }
}
