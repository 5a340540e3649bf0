//! The return types of the built-in functions of Terraform and OpenTofu.
//!
//! Rules use this table to infer the type of a call that cannot be evaluated. For example,
//! `join(",", var.names)` is a string whatever the variable contains.

/// The type of a function's result, where that is the same for all arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResultType {
    Text,
    Number,
    Bool,
    /// A list or a tuple.
    List,
    Set,
    /// A map or an object.
    Map,
}

impl ResultType {
    /// Returns the result type of the function `name`, or `None` if it is not listed. `list` and
    /// `map` are the functions of Terraform 0.11.
    pub fn of_function(name: &str) -> Option<Self> {
        Some(match name {
            "base64decode" | "base64encode" | "base64gzip" | "base64sha256" | "base64sha512"
            | "basename" | "bcrypt" | "chomp" | "cidrhost" | "cidrnetmask" | "cidrsubnet"
            | "dirname" | "file" | "format" | "indent" | "join" | "jsonencode" | "lower"
            | "md5" | "pathexpand" | "replace" | "rsadecrypt" | "sha1" | "sha256" | "sha512"
            | "substr" | "timeadd" | "timestamp" | "title" | "tostring" | "trimspace" | "upper"
            | "urlencode" | "uuid" => Self::Text,
            "abs" | "ceil" | "floor" | "index" | "length" | "log" | "max" | "min" | "pow"
            | "signum" | "tonumber" => Self::Number,
            "contains" | "tobool" => Self::Bool,
            "coalescelist" | "compact" | "concat" | "distinct" | "flatten" | "formatlist"
            | "keys" | "list" | "matchkeys" | "range" | "slice" | "sort" | "split" | "tolist"
            | "values" => Self::List,
            "setunion" | "toset" => Self::Set,
            "map" | "merge" | "tomap" | "transpose" | "zipmap" => Self::Map,
            _ => return None,
        })
    }
}
