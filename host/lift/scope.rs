//! Says what the names in an expression mean at the place where it is written.
//!
//! ```text
//! module "app" {
//!   for_each = var.apps
//!   name     = each.key   # In this scope, `each.key` is the symbol `app_key#1`.
//! }
//! ```
//!
//! Inside the module, `var.name` leads back to that argument, and to the scope around it.

use std::rc::Rc;

use crate::model::{Directory, ModuleFile, TopLevelBlock};
use crate::syntax::Expr;
use crate::workspace::path;

/// The meaning of names at one place in a module.
#[derive(Clone)]
pub(super) struct Scope<'m> {
    pub frame: Rc<Frame<'m>>,
    /// The file that the expression is written in, if that is known.
    pub source: Option<&'m ModuleFile>,
    /// The block that `self` names.
    pub self_block: Option<TopLevelBlock<'m>>,
    /// The names that loops, `count` and `for_each` bind, with the innermost last.
    bound_names: Vec<BoundName>,
}

/// A module, as one path of calls reaches it.
pub(super) struct Frame<'m> {
    pub directory: &'m Directory,
    /// The call that leads here. The root has none.
    pub call: Option<ModuleCall<'m>>,
    /// What addresses in the module start with, such as `module.a.module.b.`.
    pub address_prefix: String,
    /// The value of `path.module`.
    pub module_path: String,
}

/// A `module` block, and the scope of its arguments.
pub(super) struct ModuleCall<'m> {
    pub item: TopLevelBlock<'m>,
    pub scope: Scope<'m>,
}

#[derive(Clone)]
struct BoundName {
    /// The name in the code, such as `each.key`.
    written: String,
    /// The unique name that stands for it while lifting.
    symbol: String,
}

impl<'m> Scope<'m> {
    /// Creates the scope of the root module.
    pub fn root(directory: &'m Directory) -> Self {
        Self::new(Frame {
            directory,
            call: None,
            address_prefix: String::new(),
            module_path: ".".to_owned(),
        })
    }

    /// Creates the scope of the module in `directory`. `self` is the scope inside the `call` block.
    pub fn into_called_module(self, call: TopLevelBlock<'m>, directory: &'m Directory) -> Self {
        let caller = &self.frame;
        let source = match call.value("source").and_then(Expr::as_str) {
            Some(source) if !source.starts_with('/') => source.to_owned(),
            _ => path::between(caller.directory.path(), directory.path()),
        };
        let module_path = path::clean(&format!("{}/{source}", caller.module_path));
        let address_prefix = format!("{}{}.", caller.address_prefix, call.address());

        Self::new(Frame {
            directory,
            call: Some(ModuleCall {
                item: call,
                scope: self,
            }),
            address_prefix,
            module_path,
        })
    }

    /// Creates the scope at the top level of one of this module's files, where no name is bound.
    pub fn for_file(&self, source: &'m ModuleFile) -> Self {
        Self {
            frame: self.frame.clone(),
            source: Some(source),
            self_block: None,
            bound_names: Vec::new(),
        }
    }

    /// Makes `self` name the given block.
    pub fn with_self_block(mut self, item: TopLevelBlock<'m>) -> Self {
        self.self_block = Some(item);
        self
    }

    /// Makes the `written` name stand for `symbol`.
    pub fn bind(&mut self, written: &str, symbol: &str) {
        self.bound_names.push(BoundName {
            written: written.to_owned(),
            symbol: symbol.to_owned(),
        });
    }

    /// Returns the symbol that a name stands for, if the name is bound.
    pub fn find_symbol(&self, written: &str) -> Option<&str> {
        let mut names = self.bound_names.iter();
        let innermost = names.rfind(|name| name.written == written)?;
        Some(&innermost.symbol)
    }

    pub fn is_root(&self) -> bool {
        self.frame.call.is_none()
    }

    fn new(frame: Frame<'m>) -> Self {
        Self {
            frame: Rc::new(frame),
            source: None,
            self_block: None,
            bound_names: Vec::new(),
        }
    }
}
