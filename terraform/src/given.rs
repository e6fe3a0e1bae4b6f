//! What Terraform has sent with a call, for the handlers that the call runs.

use std::sync::Arc;

use crudline::Cx;

use crate::resource::without_unfit_zeros;
use crate::schema::Schema;
use crate::value::Value;

tokio::task_local! {
    static GIVEN: Arc<Given>;
}

#[derive(Default)]
pub(crate) struct Given {
    /// The object, as stored or as planned.
    pub object: Value,
    /// The module's `provider_meta` block.
    pub meta: Value,
}

impl Given {
    pub fn during<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        GIVEN.scope(Arc::new(self), work)
    }
}

/// Takes what the current call was given along to a handler, which runs as another task.
pub(crate) fn carry<F: Future>(handler: F) -> impl Future<Output = F::Output> {
    GIVEN.scope(GIVEN.try_with(Arc::clone).unwrap_or_default(), handler)
}

fn read<T: Schema>(part: fn(&Given) -> &Value) -> Option<T> {
    let ty = T::ty();
    let value = GIVEN.try_with(|given| without_unfit_zeros(&ty, part(given)));
    T::from_value(&value.ok().filter(|value| !value.is_null())?).ok()
}

/// What a handler can ask of its [`Cx`] under Terraform. Each method gives `None` under another host.
pub trait TerraformCx: sealed::Sealed {
    /// The object's attributes that `T` has fields for: as planned in a create or an update, and
    /// otherwise as stored. `T` may be the spec, or a struct with only the fields that you need.
    ///
    /// Unlike [`Cx::last_state`], it doesn't need all of a state. So it also serves the first read of
    /// an object whose stored state, perhaps a Go provider's, lacks one of the state's fields.
    /// It is `None` in an import, or if a field that `T` needs has no value.
    ///
    /// ```
    /// use crudline::Cx;
    /// use crudline_terraform::{Schema, TerraformCx};
    ///
    /// #[derive(Schema)]
    /// struct Location { region: String }
    ///
    /// fn region<State>(cx: &Cx<State>) -> Option<String> {
    ///     cx.arguments::<Location>().map(|location| location.region)
    /// }
    /// ```
    fn arguments<T: Schema>(&self) -> Option<T> {
        read(|given| &given.object)
    }

    /// The `provider_meta` block of the module that the resource or data source is in, as
    /// [declared](crate::Provider::provider_meta). It is `None` if the module has none, and in an import.
    fn provider_meta<T: Schema>(&self) -> Option<T> {
        read(|given| &given.meta)
    }
}

impl<State> TerraformCx for Cx<State> {}

mod sealed {
    pub trait Sealed {}
    impl<State> Sealed for crudline::Cx<State> {}
}
