//! Black-box tests against real engines and a real Kubernetes API server.
//! See `docs/development/lab.md`.

/// Turns each `fn(Engine) -> Result<()>` into one test for each engine.
macro_rules! on_both_engines {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn terraform() -> anyhow::Result<()> {
                super::$test(crate::harness::Engine::Terraform)
            }

            #[test]
            fn opentofu() -> anyhow::Result<()> {
                super::$test(crate::harness::Engine::OpenTofu)
            }
        }
    )+};
}

mod adopt;
mod content;
mod crossplane;
mod differential;
mod formatting;
mod hand_work;
mod harness;
mod helm;
mod layouts;
mod legacy;
mod new_environments;
mod retypes;
mod rollout;
mod traps;
