//! Defines [`LexicalScope`], which the lifter uses to resolve the names in an expression.
//!
//! A scope records the enclosing module, the chain of calls that leads to it, and the loop
//! variables that are visible. Each loop variable maps to a *symbol*, a name that is unique within
//! the lift.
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

/// The context for resolving names at one position in a module.
#[derive(Clone)]
pub(super) struct LexicalScope<'m> {
    /// The module that contains the expression.
    pub frame: Rc<ModuleFrame<'m>>,
    /// The file that the expression is written in, if that is known.
    pub source: Option<&'m ModuleFile>,
    /// The block that `self` refers to.
    pub self_block: Option<TopLevelBlock<'m>>,
    /// The names that loops, `count` and `for_each` bind, with the innermost last.
    bound_names: Vec<BoundName>,
}

/// A module as reached through one specific chain of calls, analogous to a stack frame.
pub(super) struct ModuleFrame<'m> {
    pub directory: &'m Directory,
    /// The `module` block that calls this module, or `None` for the root module.
    pub call: Option<CallSite<'m>>,
    /// The prefix of addresses in the module, such as `module.a.module.b.`.
    pub address_prefix: String,
    /// The value of `path.module`.
    pub module_path: String,
}

/// A `module` block, and the scope of its arguments.
pub(super) struct CallSite<'m> {
    pub item: TopLevelBlock<'m>,
    pub scope: LexicalScope<'m>,
}

/// A loop variable that is in scope.
#[derive(Clone)]
struct BoundName {
    /// The name in the code, such as `each.key`.
    source_name: String,
    /// The unique name that replaces the variable during lifting.
    symbol: String,
}

impl<'m> LexicalScope<'m> {
    /// Creates the scope of the root module.
    pub fn root(directory: &'m Directory) -> Self {
        Self::new(ModuleFrame {
            directory,
            call: None,
            address_prefix: String::new(),
            module_path: ".".to_owned(),
        })
    }

    /// Creates the scope of the module in `directory`. `self` is the scope inside the `call` block.
    pub fn into_called_module(self, call: TopLevelBlock<'m>, directory: &'m Directory) -> Self {
        let caller = &self.frame;
        // Terraform builds `path.module` by joining relative sources such as `./modules/app`. For
        // an absolute or computed source, use the path between the two directories.
        let source = match call.value("source").and_then(Expr::as_str) {
            Some(source) if !source.starts_with('/') => source.to_owned(),
            _ => path::relative_between(caller.directory.path(), directory.path()),
        };
        let module_path = path::clean(&format!("{}/{source}", caller.module_path));
        let address_prefix = format!("{}{}.", caller.address_prefix, call.address());

        Self::new(ModuleFrame {
            directory,
            call: Some(CallSite {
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

    /// Makes `self` refer to the given block.
    pub fn with_self_block(mut self, item: TopLevelBlock<'m>) -> Self {
        self.self_block = Some(item);
        self
    }

    /// Binds a name in the source code to `symbol`, shadowing any earlier binding.
    pub fn bind(&mut self, source_name: &str, symbol: &str) {
        self.bound_names.push(BoundName {
            source_name: source_name.to_owned(),
            symbol: symbol.to_owned(),
        });
    }

    /// Returns the symbol of the innermost binding of a name, if any.
    pub fn find_symbol(&self, source_name: &str) -> Option<&str> {
        let innermost = self
            .bound_names
            .iter()
            .rfind(|name| name.source_name == source_name)?;
        Some(&innermost.symbol)
    }

    pub fn is_root(&self) -> bool {
        self.frame.call.is_none()
    }

    fn new(frame: ModuleFrame<'m>) -> Self {
        Self {
            frame: Rc::new(frame),
            source: None,
            self_block: None,
            bound_names: Vec::new(),
        }
    }
}
