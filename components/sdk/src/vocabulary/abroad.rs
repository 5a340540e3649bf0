//! Follows a resource that a module's output or argument passes whole.

use super::flow::Flow;
use super::hcl::Layer;
use super::module::Module;
use super::uses::{Indirect, Use};
use crate::Directory;

impl Module<'_> {
    /// `argument` of the block at the address `holder` has the resource for its value.
    pub fn readers_abroad(&self, holder: &str, argument: &str, flow: &Flow) -> Vec<Indirect> {
        match holder.split_once('.') {
            Some(("module", call)) if argument != "depends_on" => {
                let read =
                    |called: Directory| self.readers(&called, &format!("var.{argument}"), flow);
                self.directory.called(call).map(read).unwrap_or_default()
            }
            Some(("output", output)) if argument == "value" => {
                let read = |(caller, call): &(Directory, String)| {
                    let outputs = flow.clone().inside(Layer::Key(output.to_owned()));
                    let block = caller
                        .find(&["module"], None)
                        .into_iter()
                        .find(|it| it.label(0) == call);
                    block.map(|block| {
                        self.readers(
                            caller,
                            &format!("module.{call}"),
                            &outputs.repeated_by(&block),
                        )
                    })
                };
                self.directory
                    .callers()
                    .iter()
                    .filter_map(read)
                    .flatten()
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn readers(&self, directory: &Directory, target: &str, flow: &Flow) -> Vec<Indirect> {
        let (module, mut found) = (Module::new(directory, self.head), Vec::new());
        module.follow_references(target, flow, &mut found);
        let read = |used: Use| {
            used.indirect.unwrap_or_else(|| {
                let text = module.text(&used.path);
                let through: String = used.through.iter().map(|name| format!(".{name}")).collect();
                let (expression, tail) = (
                    text[used.start..used.tail.end].to_owned(),
                    through + &text[used.tail],
                );
                Indirect {
                    path: used.path,
                    expression,
                    tail,
                }
            })
        };
        found
            .into_iter()
            .map(read)
            .filter(|it| !it.tail.is_empty())
            .collect()
    }
}
