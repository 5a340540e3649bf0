//! Determines from a file's name how Terraform or OpenTofu uses the file.
//!
//! The model uses the [`Role`] to decide which files belong to a module, and which of those contain
//! declarations.

use crate::workspace::path;

/// The purpose of a file in a Terraform directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A `.tf` or `.tofu` file.
    Code,
    /// A file whose blocks are merged into those of other files, such as `override.tf`.
    Override,
    /// A tfvars file.
    Values,
    /// A file for the `test` command.
    Test,
    /// The dependency lock file.
    Lock,
}

impl Role {
    /// Returns the role of the file at `path`, or `None` if neither Terraform nor OpenTofu reads
    /// it.
    pub fn from_path(path: &str) -> Option<Self> {
        let file_name = path::name(path);
        if file_name == ".terraform.lock.hcl" {
            return Some(Self::Lock);
        }

        // Skip hidden files and editor backups such as `#main.tf#`, as Terraform does.
        if file_name.starts_with(['.', '#']) {
            return None;
        }

        // Strip the syntax suffix first, so that `a.tftest.hcl` and `a.tftest.json` match alike.
        let is_json = file_name.ends_with(".json");
        let name = file_name.strip_suffix(".json").unwrap_or(file_name);
        let is_hcl = name.ends_with(".hcl");
        let name = name.strip_suffix(".hcl").unwrap_or(name);
        let (stem, extension) = name.rsplit_once('.')?;

        match extension {
            "tftest" | "tofutest" | "tfmock" if is_json || is_hcl => Some(Self::Test),
            // Any other `.hcl` file, such as `terragrunt.hcl` or `main.tf.hcl`.
            _ if is_hcl => None,
            "tf" | "tofu" if stem == "override" || stem.ends_with("_override") => {
                Some(Self::Override)
            }
            "tf" | "tofu" => Some(Self::Code),
            "tfvars" => Some(Self::Values),
            _ => None,
        }
    }

    /// Returns whether files with this role contain the module's declarations.
    pub fn is_code(self) -> bool {
        matches!(self, Self::Code | Self::Override)
    }
}

#[cfg(test)]
mod tests {
    use super::Role;

    #[test]
    fn a_file_name_gives_its_role() {
        for (name, role) in [
            ("a/main.tf", Some(Role::Code)),
            ("main.tofu.json", Some(Role::Code)),
            ("x_override.tf", Some(Role::Override)),
            ("prod.auto.tfvars.json", Some(Role::Values)),
            ("a.tftest.hcl", Some(Role::Test)),
            ("a.tftest.json", Some(Role::Test)),
            ("a.tftest", None),
            ("a.tf.hcl", None),
            (".hidden.tf", None),
            ("package.json", None),
        ] {
            assert_eq!(Role::from_path(name), role, "{name}");
        }
    }
}
