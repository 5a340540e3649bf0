//! The `moved`, `removed` and `import` blocks of one directory.

use std::rc::Rc;

use regraft_sdk::{Block, Directory, Edit, Location};

use super::target::{Key, Step, Target};

pub struct Move {
    pub block: Block,
    pub from: Target,
    pub to: Target,
}

pub struct Removal {
    pub block: Block,
    pub from: Target,
    /// As it is written, if it is.
    pub destroy: Option<String>,
}

#[derive(Default)]
pub struct Blocks {
    /// Every block of the three kinds, whether or not its addresses can be read.
    pub all: Vec<Block>,
    pub moves: Vec<Rc<Move>>,
    pub removals: Vec<Removal>,
}

impl Blocks {
    pub fn of(directory: &Directory) -> Self {
        let mut all = directory.find(&["moved", "removed", "import"], None);
        // An engine loads `x.tofu` or `x.tf`, never both. Where both have such blocks, those of `x.tf` are judged.
        let paths: Vec<String> = all
            .iter()
            .map(|block| block.path.clone())
            .filter(|it| it.ends_with(".tf"))
            .collect();
        all.retain(|block| {
            block
                .path
                .strip_suffix(".tofu")
                .is_none_or(|stem| !paths.contains(&format!("{stem}.tf")))
        });
        let constant =
            |block: &Block, name: &str| Self::address(block, name).filter(Target::is_exact);
        let of_kind = |kind: &'static str| all.iter().filter(move |block| block.kind == kind);
        let moves = of_kind("moved").filter_map(|block| {
            let (from, to) = (constant(block, "from")?, constant(block, "to")?);
            (from.is_call() == to.is_call()).then(|| {
                Rc::new(Move {
                    block: block.clone(),
                    from,
                    to,
                })
            })
        });
        let removals = of_kind("removed").filter_map(|block| {
            let destroy = block
                .child("lifecycle")
                .and_then(|lifecycle| lifecycle.attribute("destroy"));
            let destroy = destroy.map(|it| it.source.trim_matches(['"', '(', ')', ' ']).to_owned());
            Some(Removal {
                block: block.clone(),
                from: constant(block, "from")?,
                destroy,
            })
        });
        Self {
            moves: moves.collect(),
            removals: removals.collect(),
            all,
        }
    }

    pub fn address(block: &Block, name: &str) -> Option<Target> {
        Target::parse(&block.attribute(name)?.source)
    }

    /// Where an argument's value is, or else the block's header.
    pub fn value(block: &Block, name: &str) -> Location {
        block.at(block
            .attribute(name)
            .map_or(block.header, |attribute| attribute.value_span))
    }

    /// Gives an argument another address.
    pub fn readdress(block: &Block, name: &str, target: &Target) -> Edit {
        Edit::replace(Self::value(block, name), target.to_string())
    }
}

impl Move {
    pub fn location(&self) -> Location {
        self.block.at(self.block.header)
    }

    /// Whether it takes every instance along with its key. A key at either end makes it a move of one instance.
    pub fn is_whole(&self) -> bool {
        *self.from.key() == Key::None && *self.to.key() == Key::None
    }

    /// What one end stands for.
    pub fn end(&self, end: &Target) -> Target {
        if self.is_whole() {
            end.with_key(Key::Any)
        } else {
            end.clone()
        }
    }

    /// Where it takes an address that starts with the names of `from`, and whether it is sure to apply.
    pub(super) fn apply(&self, steps: &[Step]) -> Option<(Target, bool)> {
        let compared = self.from.len() - usize::from(self.is_whole());
        let mut sure = true;
        for (step, wanted) in steps.iter().zip(&self.from.0).take(compared) {
            match step.key.is(&wanted.key) {
                Some(false) => return None,
                known => sure &= known.is_some(),
            }
        }
        let (moved, inside) = steps.split_at_checked(self.from.len())?;
        let mut to = if self.is_whole() {
            self.to.with_key(moved.last()?.key.clone())
        } else {
            self.to.clone()
        };
        to.0.extend_from_slice(inside);
        Some((to, sure))
    }
}

impl Removal {
    pub fn location(&self) -> Location {
        self.block.at(self.block.header)
    }

    pub fn forgets(&self) -> bool {
        self.destroy.as_deref() == Some("false")
    }
}
