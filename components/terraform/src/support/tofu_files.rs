//! Recognizes the files that only OpenTofu loads.
//!
//! If both `x.tofu` and `x.tf` exist, OpenTofu loads only the first and Terraform only the second.
//! `x.tofu` is then said to *shadow* `x.tf`. Likewise, `x.tofu.json` shadows `x.tf.json`.

pub fn is_tofu_file(path: &str) -> bool {
    path.ends_with(".tofu") || path.ends_with(".tofu.json")
}

/// Returns the path of the file that would shadow `path`: `main.tofu` for `main.tf`. Returns `None`
/// unless `path` is a `.tf` or `.tf.json` file.
pub fn shadowing_path(path: &str) -> Option<String> {
    if let Some(stem) = path.strip_suffix(".tf.json") {
        return Some(format!("{stem}.tofu.json"));
    }
    let stem = path.strip_suffix(".tf")?;
    Some(format!("{stem}.tofu"))
}
