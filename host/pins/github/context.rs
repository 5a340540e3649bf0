//! Evaluates the `${{ }}` expressions of a GitHub workflow whose values are statically known.
//!
//! The workflow reader uses this to resolve versions and paths that come from `env`, `matrix` or
//! `inputs`.

use super::matrix::MatrixRow;
use crate::model::Engine;
use crate::pins::shell::UNKNOWN_VALUE;
use crate::pins::{Notation, Pin};
use crate::syntax::yaml::Cursor;

/// The maximum number of references to follow from one expression.
const MAX_DEPTH: usize = 4;
/// Values of this length or longer are not substituted, since a text could grow with every pass.
const MAX_VALUE_LENGTH: usize = 500;

/// The values that expressions can refer to in one run of a job.
pub(super) struct JobContext<'d> {
    pub workflow: Cursor<'d>,
    pub job: Cursor<'d>,
    pub matrix_row: MatrixRow<'d>,
}

impl<'d> JobContext<'d> {
    /// Reads a version as a pin, following a `${{ }}` reference to the literal that defines it.
    ///
    /// ```yaml
    /// env: { TF: 1.5.7 }                            # The pin points here.
    /// with: { terraform_version: "${{ env.TF }}" }
    /// ```
    pub fn read_pin(
        &self,
        mut version: Cursor<'d>,
        step: Option<Cursor<'d>>,
        engine: Engine,
        notation: Notation,
    ) -> Pin {
        let mut is_input_default = false;
        for _ in 0..MAX_DEPTH {
            let Some(expression) = as_expression(version) else {
                break;
            };
            let Some(value) = self.look_up(expression, step) else {
                break;
            };
            is_input_default |= is_input(expression);
            version = value;
        }

        // An input's default is not binding, because whoever starts the workflow can override it.
        let mut pin = Pin::from_yaml(version, Some(engine), notation);
        pin.is_binding = !is_input_default || pin.allows_any_release();
        pin
    }

    /// Replaces each `${{ }}` in a text with its value, or with a placeholder if it is unknown.
    pub fn expand(&self, text: &str, step: Cursor<'d>) -> String {
        let mut text = text.to_owned();
        for _ in 0..MAX_DEPTH {
            text = self.expand_once(&text, step);
        }
        text
    }

    /// Finds an environment variable in the step, the job or the workflow, in that order.
    pub fn find_variable(&self, name: &str, step: Option<Cursor<'d>>) -> Option<Cursor<'d>> {
        let scopes = [step, Some(self.job), Some(self.workflow)];
        scopes
            .into_iter()
            .flatten()
            .find_map(|scope| scope.get("env")?.get(name))
    }

    /// Returns the folder in which a `run` step starts, as it is written.
    pub fn working_directory(&self, step: Cursor<'d>) -> &'d str {
        const DEFAULT: &str = "defaults.run.working-directory";

        step.text_at("working-directory")
            .or_else(|| self.job.text_at(DEFAULT))
            .or_else(|| self.workflow.text_at(DEFAULT))
            .unwrap_or(".")
    }

    fn expand_once(&self, text: &str, step: Cursor<'d>) -> String {
        // Every piece but the first starts with an expression: `a/${{ env.X }}/b` splits into `a/`
        // and ` env.X }}/b`.
        let mut pieces = text.split("${{");
        let mut expanded = pieces.next().unwrap_or_default().to_owned();

        for piece in pieces {
            let (expression, after) = piece.split_once("}}").unwrap_or(("", piece));
            let value = self.text_value(expression.trim(), step);
            expanded.push_str(value.unwrap_or(UNKNOWN_VALUE));
            expanded.push_str(after);
        }
        expanded
    }

    /// Returns the text that an expression evaluates to, if it is statically known.
    fn text_value(&self, expression: &str, step: Cursor<'d>) -> Option<&'d str> {
        if expression == "github.workspace" {
            return Some("$GITHUB_WORKSPACE");
        }
        // Treat inputs as unknown, since their defaults can be overridden.
        if is_input(expression) {
            return None;
        }

        let text = self.look_up(expression, Some(step))?.text()?;
        (text.len() < MAX_VALUE_LENGTH).then_some(text)
    }

    /// Finds the value of an expression such as `env.NAME`, `matrix.NAME` or `inputs.NAME`.
    fn look_up(&self, expression: &str, step: Option<Cursor<'d>>) -> Option<Cursor<'d>> {
        // `github.event.inputs.NAME` is the older spelling of `inputs.NAME`.
        let expression = expression.trim_start_matches("github.event.");
        match expression.split_once('.')? {
            ("env", name) => self.find_variable(name, step),
            // A matrix value may be a mapping, as in `matrix.stack.version`.
            ("matrix", path) => match path.split_once('.') {
                Some((key, rest)) => self.find_matrix_value(key)?.get(rest),
                None => self.find_matrix_value(path),
            },
            ("inputs", name) => self
                .find_input_default("workflow_call", name)
                .or_else(|| self.find_input_default("workflow_dispatch", name)),
            _ => None,
        }
    }

    /// Finds a matrix value. The last entry for a key is used, so that `include` takes precedence.
    fn find_matrix_value(&self, key: &str) -> Option<Cursor<'d>> {
        let entry = self.matrix_row.iter().rfind(|entry| entry.key == key)?;
        Some(entry.value)
    }

    fn find_input_default(&self, event: &str, name: &str) -> Option<Cursor<'d>> {
        let path = format!("on.{event}.inputs.{name}.default");
        self.workflow.get(&path)
    }
}

/// Returns the expression inside the braces, if the whole value is a single `${{ }}`.
fn as_expression(node: Cursor<'_>) -> Option<&str> {
    let text = node.text()?.trim();
    Some(text.strip_prefix("${{")?.strip_suffix("}}")?.trim())
}

fn is_input(expression: &str) -> bool {
    expression.contains("inputs.")
}
