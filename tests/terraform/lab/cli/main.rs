//! Drives the lab provider with real `tofu` and `terraform`.

#![cfg(unix)]

/// Makes each `fn(Lab)` a test for each CLI.
macro_rules! with_both_clis {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            #[ignore = "needs tofu and terraform on PATH"]
            fn tofu() {
                super::$test(crate::lab::Lab::new("tofu"));
            }

            #[test]
            #[ignore = "needs tofu and terraform on PATH"]
            fn terraform() {
                super::$test(crate::lab::Lab::new("terraform"));
            }
        }
    )*};
}

mod acceptance;
mod connecting;
mod documented;
mod ephemeral;
mod forwarding;
mod functions;
mod handlers;
mod hogs;
mod journal;
mod lab;
mod moves;
mod places;
mod plans;
mod ported;
mod provider;
mod release;
mod rules;
mod schema;
mod stored;
mod test_command;
mod unusual;
mod write_only;
