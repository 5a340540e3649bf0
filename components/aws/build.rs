fn main() -> Result<(), Box<dyn std::error::Error>> {
    regraft_sdk::vocabulary::build(&[
        "6.toml",
        "6-minor-defaults.toml",
        "s3.toml",
        "sensitive.toml",
    ])
}
