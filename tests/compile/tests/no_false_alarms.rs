//! Valid resources compile without a warning, from rustc or from clippy.

mod pass;
