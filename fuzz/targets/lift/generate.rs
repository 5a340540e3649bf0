//! Generates expressions that have a given type, and whose evaluation never fails.

use super::Choices;

/// The type of an expression. Lists and maps hold strings.
#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    String,
    Bool,
    List,
    Map,
}

impl Type {
    /// Returns the type as a `variable` block writes it.
    pub fn constraint(self) -> &'static str {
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

    /// Returns the patterns of the compound expressions that have this type.
    ///
    /// `@S`, `@B`, `@L` and `@M` are holes for a string, a bool, a list and a map. `@x` is a hole
    /// for a string that may read the loop's `x`.
    fn patterns(self) -> &'static [&'static str] {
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

/// A name that a generated expression may read, such as `var.s`.
struct Reference {
    text: String,
    value_type: Type,
}

/// Writes expressions by the decisions in a fuzzer's input.
pub struct Generator<'d> {
    choices: Choices<'d>,
    in_scope: Vec<Reference>,
}

impl<'d> Generator<'d> {
    pub(super) fn new(choices: Choices<'d>) -> Self {
        Self {
            choices,
            in_scope: Vec::new(),
        }
    }

    /// Lets later expressions read a reference.
    pub fn declare(&mut self, reference: &str, value_type: Type) {
        self.in_scope.push(Reference {
            text: reference.to_owned(),
            value_type,
        });
    }

    /// Forgets all references, as at the start of another module.
    pub fn clear_scope(&mut self) {
        self.in_scope.clear();
    }

    /// Generates an expression with at most `depth` levels of patterns.
    ///
    /// At least one reference of each type must be in scope.
    pub fn generate(&mut self, value_type: Type, depth: usize) -> String {
        let options = if depth == 0 { 3 } else { 8 };
        match self.choices.below(options) {
            0 | 1 => self.choose_reference(value_type),
            2 => (*self.choices.one_of(value_type.literals())).to_owned(),
            _ => {
                let pattern = self.choices.one_of(value_type.patterns());
                self.fill_pattern(pattern, depth - 1)
            }
        }
    }

    /// Chooses among the references of a type. The first option is the latest one declared.
    fn choose_reference(&mut self, value_type: Type) -> String {
        let latest_first = self.in_scope.iter().rev();
        let candidates: Vec<&Reference> = latest_first
            .filter(|reference| reference.value_type == value_type)
            .collect();
        self.choices.one_of(&candidates).text.clone()
    }

    fn fill_pattern(&mut self, pattern: &str, depth: usize) -> String {
        let mut pieces = pattern.split('@');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let (hole, rest) = piece.split_at(1);
            text.push_str(&self.fill_hole(hole, depth));
            text.push_str(rest);
        }
        text
    }

    fn fill_hole(&mut self, hole: &str, depth: usize) -> String {
        match hole {
            "S" => self.generate(Type::String, depth),
            "B" => self.generate(Type::Bool, depth),
            "L" => self.generate(Type::List, depth),
            "M" => self.generate(Type::Map, depth),
            loop_variable => {
                self.declare(loop_variable, Type::String);
                let text = self.generate(Type::String, depth);
                self.in_scope.pop();
                text
            }
        }
    }
}
