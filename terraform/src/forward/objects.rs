//! The few messages about objects that can't pass as they are.

use bytes::Bytes;
use tonic::Status;

use super::fields::Fields;
use crate::schema::lists;
use crate::service::Catalog;
use crate::value::msgpack;

/// The field of an encoded value that Terraform uses.
pub(super) const MSGPACK: u32 = 1;
const NULL: &[u8] = &[0xc0];

/// If this call plans a destroy, the reply that Terraform assumes of a provider that it doesn't ask.
pub(super) fn plan_of_destroy(call: &Fields) -> Result<Option<Bytes>, Status> {
    const PROPOSED_STATE: u32 = 3;
    const PRIOR_PRIVATE: u32 = 5;
    const PLANNED_STATE: u32 = 1;
    const PLANNED_PRIVATE: u32 = 3;

    let destroys = call.message(PROPOSED_STATE)?.bytes(MSGPACK) == NULL;
    Ok(destroys.then(|| {
        Fields::default()
            .with(PLANNED_STATE, call.bytes(PROPOSED_STATE))
            .with(PLANNED_PRIVATE, call.bytes(PRIOR_PRIVATE))
            .encode()
    }))
}

/// An import may bring objects of other types with it, and those may be ported.
pub(super) fn fit_imported(reply: Bytes, catalog: &Catalog) -> Result<Bytes, Status> {
    const OBJECTS: u32 = 1;
    const TYPE_NAME: u32 = 1;
    const STATE: u32 = 2;

    let mut reply = Fields::parse(reply)?;
    reply.edit(OBJECTS, |object| {
        let type_name = object.text(TYPE_NAME);
        object.edit(STATE, |state| fit(state, &type_name, catalog))
    })?;
    Ok(reply.encode())
}

pub(super) fn fit_listed(
    event: Bytes,
    type_name: &str,
    catalog: &Catalog,
) -> Result<Bytes, Status> {
    const OBJECT: u32 = 3;

    let mut event = Fields::parse(event)?;
    event.edit(OBJECT, |state| fit(state, type_name, catalog))?;
    Ok(event.encode())
}

/// Gives Go's object of a ported type the attributes that crudline adds, such as `timeouts`.
fn fit(state: &mut Fields, type_name: &str, catalog: &Catalog) -> Result<(), Status> {
    let Some(resource) = catalog.resources.get(type_name) else {
        return Ok(());
    };
    let misfit = |reason| {
        Status::internal(format!(
            "the Go provider's {type_name} doesn't fit the ported type: {reason}"
        ))
    };
    let value =
        msgpack::decode(&state.bytes(MSGPACK)).map_err(|error| misfit(error.to_string()))?;
    let value = (resource.ty.conform(lists::unwrap(&resource.ty, value)))
        .map_err(|path| misfit(format!("{path} has another type")))?;
    let value = lists::wrap(&resource.ty, value);
    *state = Fields::default().with(MSGPACK, msgpack::encode(&value));
    Ok(())
}
