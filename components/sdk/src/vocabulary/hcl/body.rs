//! The arguments and blocks in one block's text.

use super::Range;
use super::tokens::{Kind, Token, tokens};

/// An argument or a block.
#[derive(Debug, Default)]
pub struct Item {
    /// For a `dynamic` block, its label.
    pub name: String,
    pub name_span: Range,
    pub span: Range,
    /// An argument's value, or what lies between a block's braces.
    pub inside: Range,
    pub is_block: bool,
    pub is_dynamic: bool,
    pub items: Vec<Item>,
}

impl Item {
    /// The first block of a text.
    pub fn parse(text: &str) -> Self {
        Self::parse_all(text).into_iter().next().unwrap_or_default()
    }

    pub fn parse_all(text: &str) -> Vec<Self> {
        items(text, &tokens(text).collect::<Vec<_>>())
    }

    /// The block that holds the arguments: the `content` of a `dynamic` block, and else this one.
    pub fn content(&self) -> &Item {
        self.items
            .iter()
            .find(|item| self.is_dynamic && item.name == "content")
            .unwrap_or(self)
    }

    pub fn named(&self, name: &str) -> Vec<&Item> {
        self.items.iter().filter(|item| item.name == name).collect()
    }

    pub fn argument(&self, name: &str) -> Option<&Item> {
        self.items
            .iter()
            .find(|item| item.name == name && !item.is_block)
    }

    /// The bodies at a path of block names.
    pub fn bodies(&self, path: &[&str]) -> Vec<&Item> {
        path.iter().fold(vec![self], |bodies, name| {
            bodies
                .iter()
                .flat_map(|body| body.named(name))
                .filter(|item| item.is_block)
                .map(Item::content)
                .collect()
        })
    }

    /// The arguments or blocks at a path.
    pub fn at(&self, path: &[&str]) -> Vec<&Item> {
        let Some((name, above)) = path.split_last() else {
            return vec![self];
        };
        self.bodies(above)
            .iter()
            .flat_map(|body| body.named(name))
            .collect()
    }

    /// The block that starts at an offset. Edits inside a block leave that offset as it is.
    pub fn starting_at(&self, start: usize) -> &Item {
        let holder = self
            .items
            .iter()
            .find(|item| item.is_block && item.span.contains(&start));
        holder
            .filter(|_| self.span.start != start)
            .map_or(self, |item| item.starting_at(start))
    }
}

fn items(text: &str, mut rest: &[Token]) -> Vec<Item> {
    let is_code = |token: &&Token| !matches!(token.kind, Kind::Comment | Kind::Newline);
    let mut found = Vec::new();
    while let Some(start) = rest.iter().position(|token| token.kind == Kind::Word) {
        let mut depth = 0;
        let ends_item = |token: &Token| {
            depth += i32::from(token.kind == Kind::Open) - i32::from(token.kind == Kind::Close);
            depth == 0 && token.kind == Kind::Newline
        };
        let own;
        (own, rest) = rest[start..].split_at(
            rest[start..]
                .iter()
                .position(ends_item)
                .unwrap_or(rest.len() - start),
        );
        let mut code = own.iter().filter(is_code);
        let (Some(name), Some(second), Some(last)) =
            (code.next(), code.next(), own.iter().rfind(is_code))
        else {
            continue;
        };
        let mut item = Item {
            name_span: name.span.clone(),
            span: name.span.start..last.span.end,
            ..Item::default()
        };
        if &text[second.span.clone()] == "=" {
            item.inside = code.next().unwrap_or(last).span.start..last.span.end;
        } else {
            let open = own.iter().position(|token| token.kind == Kind::Open);
            let close = own.iter().rposition(|token| token.kind == Kind::Close);
            let Some((open, close)) = open.zip(close).filter(|(open, close)| open < close) else {
                continue;
            };
            item.inside = own[open].span.end..own[close].span.start;
            item.items = items(text, &own[open + 1..close]);
            item.is_block = true;
            item.is_dynamic = &text[name.span.clone()] == "dynamic" && second.kind != Kind::Open;
        }
        if item.is_dynamic {
            let quote = usize::from(second.kind == Kind::Text);
            item.name_span = second.span.start + quote..second.span.end - quote;
        }
        item.name = text[item.name_span.clone()].to_owned();
        found.push(item);
    }
    found
}
