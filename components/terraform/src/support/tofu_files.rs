//! The files that only OpenTofu loads. `x.tofu` shadows `x.tf`, and `x.tofu.json` shadows
//! `x.tf.json`.

pub fn is_tofu_file(path: &str) -> bool {
    path.ends_with(".tofu") || path.ends_with(".tofu.json")
}

/// Returns the path of the file that would shadow this one, if any can.
pub fn shadowing_path(path: &str) -> Option<String> {
    if let Some(stem) = path.strip_suffix(".tf.json") {
        return Some(format!("{stem}.tofu.json"));
    }
    let stem = path.strip_suffix(".tf")?;
    Some(format!("{stem}.tofu"))
}
