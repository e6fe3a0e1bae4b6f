//! Other attributes, on the struct, the block and the handlers.

use crudline::{Cx, Done, Error, Op, RequestKey, Resource, Status, resource};

/// Documented.
#[derive(Debug, Default)]
#[cfg_attr(test, resource(timeouts(update = "1m")))]
#[cfg_attr(not(test), resource(retain))]
#[derive(Clone)]
struct Conditional;

/// Documented.
#[resource]
#[allow(clippy::needless_return, clippy::mixed_attributes_style)]
impl Conditional {
    #![allow(clippy::let_and_return)]

    /// Documented.
    #[tracing::instrument(skip(self, cx), fields(attempt = cx.attempt()))]
    async fn create(&self, spec: &u32, cx: &Cx<u32>) -> Result<u32, Error> {
        return Ok(cx.request_key().to_string().parse().unwrap_or(*spec));
    }

    #[cfg(not(test))]
    async fn read(&self, id: &Missing) -> Missing {
        std::thread::sleep(forever)
    }

    #[cfg(test)]
    #[inline]
    async fn read(&self, id: &u32) -> Result<Status<u32>, Error> {
        let status = Status::Ready(*id);
        Ok(status)
    }

    #[cfg(test)]
    #[cfg(not(target_os = "none"))]
    async fn update(&self, _id: &u32, spec: &u32) -> Result<Done<u32>, Error> {
        std::future::ready(Ok(Done(*spec))).await
    }

    #[cfg_attr(not(test), cfg(false))]
    async fn delete(&self, _id: &u32) -> Result<(), Error> {
        Ok(())
    }

    #[cfg_attr(test, cfg(false))]
    async fn finish(&self, _id: &u32, state: u32) -> Result<u32, Error> {
        Ok(state)
    }

    #[cfg(test)]
    async fn find(
        &self,
        _key: &RequestKey,
        #[cfg(false)] _cx: &Cx<u32>,
    ) -> Result<Option<u32>, Error> {
        todo!()
    }
}

#[test]
fn only_handlers_in_this_build_count() {
    assert_eq!(Conditional::SETTINGS.timeout(Op::Update).as_secs(), 60);
    assert_eq!(
        Conditional::CAPABILITIES,
        crudline::Capabilities::new().update().find()
    );
}

#[resource(retain)]
#[derive(Debug)]
#[cfg_attr(test, crudline::resource(grace = "1s",))]
#[resource(confirm = 2)]
struct StackedOnStruct;
super::handlers!(#[resource] impl StackedOnStruct);

struct StackedOnImpl;

use crudline::resource as lifecycle;

#[lifecycle(r#retain)]
#[resource(grace = "2s")]
impl StackedOnImpl {
    #[cfg_attr(test, inline, resource(allow(blocking)))]
    async fn create(&self, spec: &u32) -> Result<u32, Error> {
        std::thread::sleep(std::time::Duration::ZERO);
        Ok(*spec)
    }

    #[cfg_attr(test, resource(allow(no_op)))]
    #[lifecycle(allow(blocking))]
    async fn read(&self, id: &u32) -> Result<Status<u32>, Error> {
        std::thread::sleep(std::time::Duration::ZERO);
        Ok(Status::Ready(*id))
    }
}

#[test]
fn stacked_settings_add_up() {
    assert_eq!(super::grace_seconds::<StackedOnStruct>(), 1);
    assert_eq!(super::grace_seconds::<StackedOnImpl>(), 2);
    assert!(StackedOnStruct::CAPABILITIES.retains() && StackedOnImpl::CAPABILITIES.retains());
}

#[resource(retain)]
#[deprecated]
struct Legacy;

#[allow(deprecated)]
const _: () = {
    super::handlers!(#[resource] impl Legacy);
};

#[cfg(false)]
#[resource(timeouts(update = "never"))]
impl NotInThisBuild {}
