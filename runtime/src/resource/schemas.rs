//! What a resource gains if its spec and state have schemas.

use crate::Error;

/// The comparison of `crudline-schema`, for one spec and state. This crate doesn't depend on that
/// one, so [`#[resource]`](macro@crate::resource) finds these where both types derive `Schema`.
#[expect(clippy::type_complexity, reason = "an alias would hide the signature")]
pub struct Schemas<Spec: ?Sized, State> {
    /// For [`Resource::check`](crate::Resource::check).
    pub check: fn(&Spec, Option<&State>) -> Result<(), Error>,
    /// For [`Resource::differences`](crate::Resource::differences).
    pub differences: fn(&Spec, &State) -> Vec<String>,
    /// For [`Resource::same_arguments`](crate::Resource::same_arguments).
    pub same_arguments: fn(&State, &State) -> Option<bool>,
    /// For [`Resource::unchanged_arguments`](crate::Resource::unchanged_arguments).
    pub unchanged_arguments: fn(&Spec, &State) -> Vec<&'static str>,
    /// For [`Resource::has_same_stable_value`](crate::Resource::has_same_stable_value).
    pub has_same_stable_value: fn(&State, &State) -> bool,
    /// For [`Resource::missing_secret`](crate::Resource::missing_secret).
    pub missing_secret: fn(&State) -> Option<String>,
    /// Asks an author's `settled` as a host does, also about the spec as the API spells it. The
    /// slice has every spec that the object may have been sent, whose values must be gone.
    pub settled_as_shown: fn(&Spec, &[&Spec], &State, &dyn Fn(&Spec) -> bool) -> bool,
}
