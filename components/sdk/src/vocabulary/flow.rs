//! What a name stands for, as a resource is passed from one expression to the next.

use super::hcl::{Carrier, Layer, Step, StepKind, Wrapping};
use crate::Block;

#[derive(Clone, Default)]
pub struct Flow {
    /// The attributes that were read on the way.
    pub through: Vec<String>,
    /// What the resource lies in, the outermost last. A list right around it is left out, as no index looks like an
    /// attribute.
    layers: Vec<Layer>,
    /// The name may stand for something else too.
    pub is_mixed: bool,
    pub depth: usize,
}

impl Flow {
    /// As the instances of a resource or a module call.
    pub fn repeated_by(self, block: &Block) -> Self {
        match (block.attribute("for_each"), block.attribute("count")) {
            (Some(_), _) => self.inside(Layer::Map),
            (_, Some(_)) => self.inside(Layer::List),
            _ => self,
        }
    }

    pub fn inside(mut self, layer: Layer) -> Self {
        if layer != Layer::List || !self.layers.is_empty() {
            self.layers.push(layer);
        }
        self
    }

    /// Any one element.
    pub fn element(mut self) -> Self {
        self.is_mixed |= matches!(self.layers.pop(), Some(Layer::Key(_)));
        self
    }

    /// Whether it is one instance, or a list of them.
    pub fn is_bare(&self) -> bool {
        self.layers.is_empty()
    }

    /// Nothing if what comes out is something else.
    pub fn carried(mut self, carrier: Carrier) -> Option<Self> {
        self.is_mixed |= carrier.is_mixed;
        Some(match carrier.wrapping {
            Wrapping::Keep | Wrapping::Choose => self,
            Wrapping::Add(layer) => self.inside(layer),
            Wrapping::Pick => self.element(),
            Wrapping::Lookup(name) => match self.layers.pop()? {
                Layer::Key(key) if key != name => return None,
                _ => self,
            },
            Wrapping::Values => self.element().inside(Layer::List),
            Wrapping::Flatten => {
                while self.layers.ends_with(&[Layer::List, Layer::List]) {
                    self.layers.pop();
                }
                self
            }
        })
    }

    /// Takes the steps that lead through the layers, and says where the last key among them ends. Nothing if they
    /// lead to something else.
    pub fn entered(mut self, steps: &[Step]) -> Option<(Self, usize)> {
        let (mut end, mut is_splat) = (0, false);
        for step in steps {
            match (self.layers.pop(), step.name()) {
                (None, _) => break,
                (Some(Layer::Key(key)), Some(name)) if key != name => return None,
                // The splat is then no part of the tail, so a change to that could take a list for one value.
                (_, Some(_)) => (end, self.is_mixed) = (step.span.end, self.is_mixed || is_splat),
                (Some(layer), None) => self.is_mixed |= matches!(layer, Layer::Key(_)),
            }
            is_splat |= step.kind == StepKind::Splat;
        }
        Some((
            if is_splat {
                self.inside(Layer::List)
            } else {
                self
            },
            end,
        ))
    }
}
