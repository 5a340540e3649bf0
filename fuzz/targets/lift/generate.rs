//! Writes expressions that have a type and never fail.

use super::Choices;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    String,
    Bool,
    List,
    Map,
}

impl Type {
    pub fn spelt(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Bool => "bool",
            Self::List => "list(string)",
            Self::Map => "map(string)",
        }
    }

    fn literals(self) -> &'static [&'static str] {
        match self {
            Self::String => &[
                r#""a""#,
                r#""""#,
                r#""B-c""#,
                r#""$""#,
                r#""{é\"""#,
                r#""%s""#,
                r#""k1""#,
            ],
            Self::Bool => &["true", "false"],
            Self::List => &[r#"["a", "b"]"#, "[]"],
            Self::Map => &[r#"{ k1 = "a", k3 = "b" }"#, "{}"],
        }
    }

    /// `@S`, `@B`, `@L` and `@M` stand for an expression of a type. `@x` is a string that may read the loop's `x`.
    fn forms(self) -> &'static [&'static str] {
        match self {
            Self::String => &[
                r#""${@S}-${@S}""#,
                r#""${@S}${@S}""#,
                "(@B ? @S : @S)",
                "lower(@S)",
                "upper(@S)",
                r#"replace(@S, "a", @S)"#,
                r#"join("+", @L)"#,
                r#"format("%s.%s", @S, @S)"#,
                r#"coalesce(@S, "none")"#,
                "lookup(@M, @S, @S)",
                "[@S, @S][1]",
                "{ a = @S, b = @S }.a",
                "tostring(length(@L))",
            ],
            Self::Bool => &[
                "(@S == @S)",
                "(!@B)",
                "(@B && @B)",
                "(@B || @B)",
                "(length(@M) > 1)",
                "contains(@L, @S)",
            ],
            Self::List => &[
                "[@S, @S]",
                "concat(@L, @L)",
                "(@B ? @L : @L)",
                "keys(@M)",
                "values(@M)",
                "flatten([@L, [@S]])",
                "[for x in @L : @x]",
                "[for x in @M : @x if x != \"a\"]",
            ],
            Self::Map => &[
                "{ k1 = @S, k2 = @S }",
                "merge(@M, @M)",
                "(@B ? @M : @M)",
                "{ for k, x in @M : k => @x }",
            ],
        }
    }
}

pub struct Generator<'d> {
    pub choices: Choices<'d>,
    /// What may be read, and its type.
    pub names: Vec<(String, Type)>,
}

impl Generator<'_> {
    pub fn expr(&mut self, kind: Type, depth: usize) -> String {
        match self.choices.below(if depth == 0 { 3 } else { 8 }) {
            0 | 1 => {
                let fitting: Vec<_> = self
                    .names
                    .iter()
                    .rev()
                    .filter(|(_, it)| *it == kind)
                    .collect();
                self.choices.one_of(&fitting).0.clone()
            }
            2 => (*self.choices.one_of(kind.literals())).to_owned(),
            _ => {
                let mut pieces = self.choices.one_of(kind.forms()).split('@');
                let start = pieces.next().unwrap().to_owned();
                pieces.fold(start, |text, piece| {
                    text + &self.hole(&piece[..1], depth - 1) + &piece[1..]
                })
            }
        }
    }

    fn hole(&mut self, letter: &str, depth: usize) -> String {
        match letter {
            "S" => self.expr(Type::String, depth),
            "B" => self.expr(Type::Bool, depth),
            "L" => self.expr(Type::List, depth),
            "M" => self.expr(Type::Map, depth),
            _ => {
                self.names.push((letter.to_owned(), Type::String));
                let text = self.expr(Type::String, depth);
                self.names.pop();
                text
            }
        }
    }
}
