//! The `provider` block, which is Go's with our `timeouts` added. Our half reads a part of it.

use bytes::Bytes;
use rmpv::ValueRef;
use tonic::Status;

use super::catalogs::schema::{ATTRIBUTES, BLOCK, NESTED_BLOCKS};
use super::fields::Fields;
use super::objects::MSGPACK;
use crate::diagnostic::Diagnostic;
use crate::service::Catalog;
use crate::timeouts;

/// Of an attribute, and of a nested block.
const NAME: u32 = 1;
const SENSITIVE: u32 = 7;

pub(super) struct Merged {
    pub schema: Fields,
    pub has_own_timeouts: bool,
    /// Where the author's `Config` doesn't fit the block.
    pub mistakes: Vec<Diagnostic>,
}

/// A field of `Config` with which the provider can't publish its schema.
pub(crate) struct Misfit {
    pub name: &'static str,
    pub problem: String,
    pub fix: &'static str,
}

pub(super) fn merge(go: Fields, ours: &Fields, catalog: &Catalog) -> Result<Merged, Status> {
    let mut block = go.message(BLOCK)?;
    let summary = format!("The provider's schema for {} is invalid", catalog.name);
    let mistakes = misfits(&block, catalog)?.into_iter();
    let mistakes = Vec::from_iter(
        mistakes.map(|it| Diagnostic::error(&summary, format!("{} {}", it.problem, it.fix))),
    );

    let has_own_timeouts = find(&block, ATTRIBUTES, timeouts::BLOCK)?.is_some()
        || find(&block, NESTED_BLOCKS, timeouts::BLOCK)?.is_some();
    if !has_own_timeouts
        && let Some(timeouts) = find(&ours.message(BLOCK)?, NESTED_BLOCKS, timeouts::BLOCK)?
    {
        block = block.with(NESTED_BLOCKS, timeouts.encode());
    }
    Ok(Merged {
        schema: go.without(BLOCK).with(BLOCK, block.encode()),
        has_own_timeouts,
        mistakes,
    })
}

pub(super) fn misfits(block: &Fields, catalog: &Catalog) -> Result<Vec<Misfit>, Status> {
    let mut misfits = Vec::new();
    for field in catalog.config.fields() {
        let name = field.name;
        let (problem, fix) = match find(block, ATTRIBUTES, name)? {
            _ if name == timeouts::BLOCK => continue,
            None if find(block, NESTED_BLOCKS, name)?.is_none() => (
                format!(
                    "Its configuration has `{name}`, which the Go provider's block lacks, so no user could set it."
                ),
                "Give the field the Go provider's name for it, or add it there too.",
            ),
            Some(attribute) if attribute.flag(SENSITIVE) && !field.sensitive => (
                format!("`{name}` is sensitive in the Go provider's block."),
                "Mark it #[terraform(sensitive)], or it would not be masked.",
            ),
            _ => continue,
        };
        misfits.push(Misfit { name, problem, fix });
    }
    Ok(misfits)
}

fn find(block: &Fields, field: u32, name: &str) -> Result<Option<Fields>, Status> {
    for member in block.all(field) {
        let member = Fields::parse(member)?;
        if member.text(NAME) == name {
            return Ok(Some(member));
        }
    }
    Ok(None)
}

/// Our half's copy of a call whose `field` is the block, and Go's. Each gets only what it declares.
pub(super) fn split(
    call: Bytes,
    field: u32,
    catalog: &Catalog,
    go_has_timeouts: bool,
) -> Result<(Bytes, Bytes), Status> {
    let call = Fields::parse(call)?;
    let ours = keep(call.clone(), field, |name| match name {
        timeouts::BLOCK => !go_has_timeouts,
        _ => catalog.config.fields().iter().any(|it| it.name == name),
    })?;
    let go = keep(call, field, |name| {
        name != timeouts::BLOCK || go_has_timeouts
    })?;
    Ok((ours, go))
}

/// This doesn't go through `Value`, which has no place for a dynamic type or a refined unknown.
fn keep(mut call: Fields, field: u32, wanted: impl Fn(&str) -> bool) -> Result<Bytes, Status> {
    call.edit(field, |config| {
        let packed = config.bytes(MSGPACK);
        // Anything else is for the halves to accept or refuse.
        if let Ok(ValueRef::Map(mut entries)) = rmpv::decode::read_value_ref(&mut &packed[..]) {
            entries.retain(|(name, _)| {
                matches!(name, ValueRef::String(name) if name.as_str().is_some_and(&wanted))
            });
            let mut kept = Vec::new();
            rmpv::encode::write_value_ref(&mut kept, &ValueRef::Map(entries))
                .expect("a Vec accepts every write");
            *config = Fields::default().with(MSGPACK, kept);
        }
        Ok(())
    })?;
    Ok(call.encode())
}
