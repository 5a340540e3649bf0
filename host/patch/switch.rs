//! An import fails where its object does not exist yet. One variable lets a new environment, or a test, turn imports off.

use super::expand::Draft;
use super::{Refusal, StateBlock, sentences};
use crate::model::{Directory, Source};
use crate::syntax::{Expr, Span};

pub const VARIABLE: &str = "regraft_import";
const SETTING: &str = "terraform.import-switch";

impl<'a> Draft<'a> {
    /// The condition for a root's imports, if they get one.
    pub fn switch(&mut self, root: &'a Directory) -> Result<Option<Expr>, Refusal> {
        let declared = root.module.get(&format!("var.{VARIABLE}")).is_some();
        let tests: Vec<&Source> = root
            .tests
            .iter()
            .filter(|test| !test.path.contains(".tfmock."))
            .collect();
        let wanted = self
            .run
            .view
            .settings
            .get(SETTING)
            .map_or(declared || !tests.is_empty(), |value| value == "true");
        if !wanted {
            self.warn_of_new_environments(root);
            return Ok(None);
        }
        if !declared {
            self.generate(root, StateBlock::Switch)?;
        }
        tests
            .into_iter()
            .try_for_each(|test| self.turn_off_in(test))?;
        self.unit.note(format!(
            "In {}, set `{VARIABLE} = false` for the first apply of a new workspace or environment.",
            root.display_name()
        ));
        Ok(Some(Expr::member("var", VARIABLE)))
    }

    fn warn_of_new_environments(&mut self, root: &Directory) {
        let Some(sign) = self.model.several_states(root) else {
            return;
        };
        let warning = format!(
            "It seems that {} serves several workspaces ({sign}). Apply the patch in each. A workspace created while the imports are \
             present fails its first plan; `--set {SETTING}=true` adds a variable that turns them off.",
            root.display_name()
        );
        let settings = root.module.blocks("terraform").find(|item| {
            item.block
                .body
                .block("cloud")
                .or(item.block.body.block("backend"))
                .is_some()
        });
        if let Some(place) = settings
            .or_else(|| root.module.all_blocks().next())
            .map(|item| item.place())
        {
            self.details.related.push((place, "warning: this root seems to serve several workspaces, and a new one fails its first plan while the import is present".to_owned()));
        }
        self.unit.note(warning);
    }

    fn turn_off_in(&mut self, test: &Source) -> Result<(), Refusal> {
        if let Some(fault) = test.fault() {
            return Err(Refusal::new(sentences(&format!(
                "the test {} must turn the imports off, but {fault}",
                test.path
            ))));
        }
        let line = format!("{VARIABLE} = false");
        let (span, text) = match test
            .blocks()
            .find(|item| item.block.kind == "variables")
            .map(|item| item.block)
        {
            Some(block) if block.body.attribute(VARIABLE).is_some() => return Ok(()),
            Some(block) if test.excerpt(block.span).contains('\n') => {
                let closing = block.span.end - 1;
                let line_start = test
                    .excerpt(Span::new(0, closing))
                    .trim_end_matches([' ', '\t'])
                    .len();
                // A blank line keeps the neighbours' alignment as it is.
                (
                    Span::at(line_start),
                    format!(
                        "{}  {line}\n",
                        if block.body.attributes.is_empty() {
                            ""
                        } else {
                            "\n"
                        }
                    ),
                )
            }
            Some(block) => {
                let inside = test
                    .excerpt(Span::new(block.header.end, block.span.end - 1))
                    .trim()
                    .trim_start_matches('{')
                    .trim();
                let kept = if inside.is_empty() {
                    String::new()
                } else {
                    format!("  {inside}\n\n")
                };
                (
                    Span::new(block.header.end, block.span.end),
                    format!(" {{\n{kept}  {line}\n}}"),
                )
            }
            None => {
                // It goes below an opening comment that stands apart, such as a licence.
                let opening = test.excerpt(Span::new(
                    0,
                    test.blocks().next().map_or(0, |item| item.block.span.start),
                ));
                let after_blank = ["\n\n", "\n\r\n"]
                    .iter()
                    .filter_map(|blank| Some(opening.rfind(blank)? + blank.len()))
                    .max();
                let start = after_blank
                    .filter(|at| !opening[*at..].contains("*/"))
                    .unwrap_or(opening.len() - opening.trim_start_matches('\u{feff}').len());
                (Span::at(start), format!("variables {{\n  {line}\n}}\n\n"))
            }
        };
        self.splice(&test.place(span), Some(text), false)
    }
}
