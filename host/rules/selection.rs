//! The parts of blocks that a rule asks for. Handing code over costs more than most rules' work on it.

use std::collections::BTreeMap;

use crate::syntax::Block;

/// Deeper than any real block. The rest of a longer path counts as one name.
const MOST_STEPS: usize = 32;

/// What is wanted of one body.
#[derive(Default)]
pub struct Selection<'p> {
    whole: bool,
    named: BTreeMap<&'p str, Self>,
}

impl<'p> Selection<'p> {
    /// Each path is a kind of top-level block, and may go on with dots to a nested block or an argument.
    pub fn of(paths: &'p [String]) -> Self {
        let mut top = Self::default();
        for path in paths {
            path.splitn(MOST_STEPS, '.')
                .fold(&mut top, |outer, name| outer.named.entry(name).or_default())
                .whole = true;
        }
        top
    }

    pub fn takes(&self, argument: &str) -> bool {
        self.whole || self.named.contains_key(argument)
    }

    /// What is wanted of a block in this body. Nothing if it holds none of that.
    pub fn within(&self, block: &Block) -> Option<&Self> {
        if self.whole {
            return Some(self);
        }
        let inner = self.named.get(block.kind.as_str())?;
        let holds_any = inner.whole
            || block.body.attributes.iter().any(|it| inner.takes(&it.name))
            || block
                .body
                .blocks
                .iter()
                .any(|it| inner.within(it).is_some());
        holds_any.then_some(inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_selects_only_the_blocks_that_hold_its_end() {
        let body =
            crate::syntax::parse_body("a {\n b {\n  c = 1\n }\n d = 2\n}\na {\n b {}\n}\ne {}\n")
                .unwrap();
        let paths = ["a.b.c".to_owned(), "e".to_owned()];
        let asked = Selection::of(&paths);
        let parts: Vec<_> = body
            .blocks
            .iter()
            .map(|block| asked.within(block))
            .collect();
        assert_eq!(
            parts.iter().map(Option::is_some).collect::<Vec<_>>(),
            [true, false, true]
        );
        assert!(!parts[0].unwrap().takes("d") && parts[2].unwrap().takes("d"));
    }
}
