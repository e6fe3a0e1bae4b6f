//! Tests for your own crudline resources.
//!
//! | To | Use |
//! | --- | --- |
//! | find the bugs that only a fault would show | [`Check`], and [what it tries](check_cases) |
//! | call one handler | [`Call`] |
//! | plan a change under Terraform, with no CLI | `Planner`, with the `terraform` feature |
//! | compare a port with its Go provider | `Porting`, with the `porting` feature |
//! | run a provider under `tofu` or `terraform` | the `acceptance` module, with that feature |

#[cfg(all(feature = "acceptance", unix))]
pub mod acceptance;
#[cfg(any(doc, doctest))]
#[doc = include_str!("../doc/check.md")]
pub mod check_cases {}

mod call;
mod check;

pub use call::{Call, Called};
pub use check::{Check, Finding, Report};
#[cfg(feature = "terraform")]
#[doc(inline)]
pub use crudline_terraform::planner::{Arguments, Change, Plan, PlanError, Planner};
#[cfg(feature = "porting")]
#[doc(inline)]
pub use crudline_terraform::porting::{
    Difference, Porting, PortingError, PortingReport, StoredObject,
};
