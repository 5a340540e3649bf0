//! Random expressions that evaluate without an error, laid out in every way that is valid, and now
//! and then in one that is not.

use fastrand::Rng;

/// What the expressions refer to.
pub const LOCALS: &str = r#"locals {
  n    = 3
  yes  = true
  text = " t\n"
  list = [4, 5, 6]
  rows = [{ id = 1, cells = [{ v = 2 }, { v = 3 }] }, { id = 4, cells = [{ v = 5 }, { v = 6 }] }]
}
"#;

const NUMBERS: &[&str] = &[
    "0",
    "7",
    "12",
    "007",
    "1.5",
    "0.25",
    "1e3",
    "2.5E+1",
    "25e-2",
    "1.e2",
    "18446744073709551617",
];
const COMMENTS: &[&str] = &["/**/", "/* ) \" */", "/* a\n<<E\n*/", "/* # */"];
const LINE_ENDS: &[&str] = &[
    "\n",
    "\n",
    "\n",
    "\n\n",
    " # ( \"\n",
    "// <<E\n",
    " #\n\t",
    " # a\rb\n",
];
const MARKERS: &[&str] = &["E", "EOT", "_e-1", "é"];
const QUOTED: &[&str] = &[
    "a", " ", "é", "\\n", "\\t ", "\\\"", "\\\\", "\\u0041", "$${", "%%{", "$$${", "$ ", "% ",
    "$$ ", "#", "/*", "}", "~", "<<E",
];
const PLAIN: &[&str] = &[
    "a", " ", "é", "\\n", "\\", "\"", "$${", "%%{", "$ ", "% ", "# ", "/*", "}", "<<E ", "\t",
];
const INDENTS: &[&str] = &["", " ", "  ", "  ", "    ", "    ", "\t", "\u{a0}"];

struct Generator {
    random: Rng,
    text: String,
    /// Whether a line break means nothing here.
    in_brackets: bool,
    depth: usize,
}

/// A `locals` block that sets `name`.
pub fn file(seed: u64, name: &str) -> String {
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        text: String::new(),
        in_brackets: false,
        depth: 0,
    };
    generator.block(name);
    if generator.one_in(5) {
        generator.text.replace('\n', "\r\n")
    } else {
        generator.text
    }
}

impl Generator {
    fn block(&mut self, name: &str) {
        self.pick(&["", "", "\u{feff}", "\n# a\n"]);
        self.marks(&["locals", "{"]);
        let one_line = self.one_in(8);
        if !one_line {
            self.pick(LINE_ENDS);
        }
        self.marks(&[name, "="]);
        self.any();
        if !one_line {
            self.pick(LINE_ENDS);
        }
        self.marks(&["}"]);
        self.pick(&["\n", "\n", "", " # a"]);
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    fn pick(&mut self, choices: &[&str]) {
        self.text += choices[self.random.usize(..choices.len())];
    }

    /// One of `count` forms. Only the first `flat` hold no other expression.
    fn form(&mut self, flat: usize, count: usize) -> usize {
        let is_full = self.depth > 2 || self.text.len() > 500;
        self.random.usize(..if is_full { flat } else { count })
    }

    /// What may stand between two tokens.
    fn gap(&mut self) {
        match self.random.usize(..200) {
            0 => self.pick(LINE_ENDS),
            1..50 if self.in_brackets => self.pick(LINE_ENDS),
            50..60 => {
                // After a `/` or a `*`, a comment would be another token.
                self.text += " ";
                self.pick(COMMENTS);
            }
            _ => self.pick(&["", " ", " ", "\t"]),
        }
    }

    fn marks(&mut self, marks: &[&str]) {
        for mark in marks {
            self.gap();
            let is_part = |character: char| character.is_alphanumeric() || "_-".contains(character);
            if self.text.ends_with(is_part) && mark.starts_with(is_part) {
                self.text += " ";
            }
            self.text += mark;
        }
    }

    fn mark_from(&mut self, choices: &[&str]) {
        let mark = choices[self.random.usize(..choices.len())];
        self.marks(&[mark]);
    }

    fn nested(&mut self, in_brackets: bool, inside: impl FnOnce(&mut Self)) {
        let before = std::mem::replace(&mut self.in_brackets, in_brackets);
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.in_brackets = before;
    }

    fn enclosed(&mut self, open: &str, close: &str, inside: impl FnOnce(&mut Self)) {
        self.marks(&[open]);
        self.nested(true, |this| {
            inside(this);
            this.marks(&[close]);
        });
    }

    fn call(&mut self, name: &str, inside: impl FnOnce(&mut Self)) {
        if self.one_in(4) {
            self.marks(&["core", "::"]);
        }
        self.marks(&[name]);
        self.enclosed("(", ")", inside);
    }

    fn maybe_conditional(&mut self, value: fn(&mut Self)) {
        if self.form(4, 5) < 4 {
            return value(self);
        }
        self.nested(self.in_brackets, |this| {
            this.logic();
            this.marks(&["?"]);
            this.maybe_conditional(value);
            this.marks(&[":"]);
            this.maybe_conditional(value);
        });
    }

    fn any(&mut self) {
        match self.form(3, 8) {
            0 => self.number(),
            1 => self.boolean(),
            2 | 3 => self.maybe_conditional(Self::string),
            4 => self.list(),
            5 => self.splat(),
            _ => self.object(),
        }
    }

    fn number(&mut self) {
        self.maybe_conditional(Self::sum);
    }

    fn sum(&mut self) {
        self.number_term();
        while self.one_in(3) {
            if self.one_in(4) {
                self.mark_from(&["/ ", "% "]);
                self.mark_from(&["2", "4"]);
            } else {
                self.mark_from(&["+", "-", "*"]);
                self.number_term();
            }
        }
    }

    fn number_term(&mut self) {
        match self.form(5, 10) {
            0 | 1 => self.mark_from(NUMBERS),
            2 => self.marks(&["local", ".", "n"]),
            3 => {
                self.marks(&["local", ".", "list", "."]);
                self.mark_from(&["1", "01", "2e0"]);
            }
            4 => {
                self.marks(&["-"]);
                self.number_term();
            }
            5 => self.enclosed("(", ")", Self::number),
            6 => self.call("max", |this| {
                this.list();
                this.marks(&["..."]);
            }),
            7 => self.call("min", Self::numbers),
            _ => {
                self.list();
                self.enclosed("[", "]", |this| {
                    this.maybe_conditional(|this| this.marks(&["0"]))
                });
            }
        }
    }

    fn numbers(&mut self) {
        self.number();
        while self.one_in(2) {
            self.marks(&[","]);
            self.number();
        }
        self.mark_from(&["", ","]);
    }

    fn boolean(&mut self) {
        self.maybe_conditional(Self::logic);
    }

    fn logic(&mut self) {
        loop {
            if self.one_in(3) {
                self.sum();
                self.mark_from(&["< ", "<=", ">", ">=", "==", "!="]);
                self.sum();
            } else {
                self.boolean_term();
            }
            if !self.one_in(3) {
                return;
            }
            self.mark_from(&["&&", "||", "&&", "||", "==", "!="]);
        }
    }

    fn boolean_term(&mut self) {
        match self.form(3, 5) {
            0 => self.mark_from(&["true", "false"]),
            1 => self.marks(&["local", ".", "yes"]),
            2 => {
                self.marks(&["!"]);
                self.boolean_term();
            }
            3 => self.enclosed("(", ")", Self::boolean),
            _ => self.call("can", Self::any),
        }
    }

    /// Of numbers, and never empty.
    fn list(&mut self) {
        match self.form(1, 4) {
            0 => self.marks(&["local", ".", "list"]),
            1 => self.enclosed("[", "]", Self::numbers),
            _ => self.enclosed("[", "]", |this| {
                this.for_each();
                this.marks(&[":", "item", "+"]);
                this.sum();
                if this.one_in(2) {
                    this.marks(&["if", "true", "||"]);
                    this.logic();
                }
            }),
        }
    }

    fn for_each(&mut self) {
        let has_index = self.one_in(2);
        self.marks(if has_index {
            &["for", "index", ",", "item", "in"]
        } else {
            &["for", "item", "in"]
        });
        self.maybe_conditional(Self::list);
    }

    fn splat(&mut self) {
        self.marks(&["local", ".", "rows"]);
        let steps = [
            "[ * ] . id",
            ". * . id",
            ". *",
            ". * . cells [ 0 ]",
            "[ * ] . cells [ 0 ]",
            ". * . cells . 0",
        ];
        let nested = [
            "[ * ] . cells . * . v [ 0 ]",
            "[ * ] . cells [ * ] . v",
            ". * . cells . * . v",
            ". * . id [ * ]",
        ];
        let chosen = self
            .random
            .choice([&steps[..], &nested[..]].concat())
            .unwrap_or_default();
        self.marks(&chosen.split(' ').collect::<Vec<_>>());
    }

    fn object(&mut self) {
        if self.one_in(4) {
            return self.enclosed("{", "}", |this| {
                this.for_each();
                this.marks(&[":"]);
                this.number();
                this.marks(&["=>"]);
                this.any();
                this.marks(&[" ..."]);
                if this.one_in(2) {
                    this.marks(&["if"]);
                    this.boolean();
                }
            });
        }
        self.marks(&["{"]);
        self.nested(false, |this| {
            this.pick(&["", "\n"]);
            for left in (0..this.random.usize(..5)).rev() {
                this.key();
                this.mark_from(&["=", "=", ":"]);
                this.any();
                match this.random.usize(..4) {
                    0 if left == 0 => {}
                    0 | 1 => this.mark_from(&[",", ",\n"]),
                    _ => this.pick(LINE_ENDS),
                }
            }

            this.marks(&["}"]);
        });
    }

    fn key(&mut self) {
        match self.form(2, 5) {
            0 => self.mark_from(&[
                "a", "a", "b-c", "Z", "null", "true", "if", "for", "\"a\"", "\"x=y\"", "1", "-1",
                "1.0",
            ]),
            1 => self.enclosed("(", ")", |this| this.marks(&["local", ".", "text"])),
            2 => self.enclosed("(", ")", Self::string),
            3 => self.call("upper", Self::string),
            _ => self.quoted(),
        }
    }

    fn string(&mut self) {
        match self.form(3, 4) {
            0 => self.quoted(),
            1 | 2 => self.heredoc(),
            _ => self.call("upper", Self::string),
        }
    }

    fn quoted(&mut self) {
        self.marks(&["\""]);
        self.template(|this| this.pick(QUOTED));
        self.text += "\"";
    }

    fn heredoc(&mut self) {
        let marker = self.random.choice(MARKERS).unwrap_or(&"E");
        self.mark_from(&["<<", "<<-", "<<-"]);
        self.text += &format!("{marker}\n");
        let margin = self.random.choice(INDENTS).unwrap_or(&"");
        for _ in 0..self.random.usize(..4) {
            self.text += margin;
            self.pick(INDENTS);
            if self.one_in(4) {
                self.text += marker;
                self.pick(&["\"", " x", "x", ")", ",", "${1}", "$", " # a", "-"]);
            } else {
                self.template(|this| {
                    this.pick(PLAIN);
                    this.pick(&["", "", "", "\n", "\n  ", "\n\n    "]);
                });
            }
            self.pick(&["\n", "\n", "\n", "\n", "\n\n", "$\n", "%\n", "\n \n"]);
        }

        self.pick(INDENTS);
        self.text += marker;
        self.pick(&["", "", "", " ", "\t", "\u{a0}"]);
        // Outside brackets, the line break that must follow ends the argument or the item.
        if self.in_brackets {
            self.text += "\n";
        }
    }

    fn template(&mut self, literal: fn(&mut Self)) {
        for _ in 0..self.random.usize(..4) {
            match self.form(4, 9) {
                0..4 => literal(self),
                4 => self.sequence("${", Self::number),
                5 => self.sequence("${", Self::string),
                6 => self.sequence("${", |this| this.marks(&["local", ".", "text"])),
                7 => {
                    self.sequence("%{", |this| {
                        this.marks(&["if"]);
                        this.boolean();
                    });
                    self.nested(self.in_brackets, |this| this.template(literal));
                    if self.one_in(2) {
                        self.sequence("%{", |this| this.marks(&["else"]));
                        literal(self);
                    }
                    self.sequence("%{", |this| this.marks(&["endif"]));
                }
                _ => {
                    self.sequence("%{", Self::for_each);
                    self.nested(self.in_brackets, |this| this.template(literal));
                    self.sequence("%{", |this| this.marks(&["endfor"]));
                }
            }
        }
    }

    fn sequence(&mut self, opening: &str, inside: fn(&mut Self)) {
        self.text += opening;
        self.pick(&["", "", "", "~"]);
        self.nested(true, |this| {
            inside(this);
            this.mark_from(&["}", "}", "}", "~}"]);
        });
    }
}
