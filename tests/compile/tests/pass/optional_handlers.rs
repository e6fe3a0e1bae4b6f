//! Uses of the optional handlers that resemble a mistake and are none.

use std::fmt::Display;
use std::marker::PhantomData;

use crudline::{Cx, Done, Error, RequestKey, Resource, Status, resource};

/// Its spec carries a unique token, and its `read` only logs the operation.
struct Tokens;

#[resource(batch = 10, retain)]
impl Tokens {
    #[resource(allow(unused_key))]
    async fn create(&self, token: &str) -> Result<String, Error> {
        Ok(format!("{}/{token}", Self::lock(token)))
    }

    #[resource(allow(unused_key))]
    async fn find(&self, _: &RequestKey, token: Option<&str>) -> Result<Option<String>, Error> {
        Ok(token.map(str::to_owned))
    }

    #[resource(allow(cx_in_read))]
    async fn read(&self, id: &str, cx: &Cx<()>) -> Result<Status<()>, Error> {
        tracing::debug!(id, op = %cx.op());
        Ok(Status::Ready(()))
    }

    async fn read_many(&self, _: &[String]) -> Result<[(String, Status<()>); 0], Error> {
        Ok([])
    }

    #[resource(allow(direct_call))]
    pub fn lock(token: &str) -> impl Display + '_ {
        token
    }
}

/// Names its key only in a format string, and shares code between handlers.
struct Labels;

#[resource(expect(update = "1m"), retain)]
impl Labels {
    pub fn id(name: &str) -> String {
        name.to_owned()
    }

    pub fn import(text: &str) -> Result<String, Error> {
        Ok(text.to_owned())
    }

    async fn create(&self, name: &str, cx: &Cx<u8>) -> Result<String, Error> {
        Ok(format!("{}/{}", Self::id(name), cx.request_key()))
    }

    async fn find(&self, key: &RequestKey, name: &str) -> Result<Vec<String>, Error> {
        Ok(vec![format!("{name}/{key}")])
    }

    async fn read(&self, _: &str) -> Result<Status<u8>, Error> {
        Ok(Status::Ready(1))
    }

    async fn configure(&self, _: &str, _: &str, _: &u8) -> Result<(), Error> {
        Ok(())
    }

    async fn update(&self, id: &str, name: &str) -> Result<Done<u8>, Error> {
        self.configure(id, name, &1).await.map(|()| Done(1))
    }

    fn settled(_: &str, seen: &u8) -> bool {
        *seen == 1
    }
}

/// Every type is a parameter, and `find` may go by the spec since the create does.
struct Generic<Id, State>(PhantomData<(Id, State)>);

#[resource(idempotent_create(keyless))]
impl<Id, State> Generic<Id, State>
where
    Id: Clone + Display + Send + Sync,
    State: Clone + PartialEq + Display + Send + Sync,
{
    fn uid(state: &State) -> &State {
        state
    }

    async fn create(&self, spec: &Id) -> Result<Id, Error> {
        Ok(spec.clone())
    }

    async fn find(&self, _: &RequestKey, spec: &Id) -> Result<Option<Id>, Error> {
        Ok(Some(spec.clone()))
    }

    async fn read(&self, _: &Id) -> Result<Status<State>, Error> {
        Ok(Status::Gone)
    }

    async fn update(&self, _: &Id, spec: &Id) -> Result<Id, Error> {
        Ok(spec.clone())
    }

    fn settled(_: &Id, _: &State) -> bool {
        true
    }

    async fn delete(&self, _: &Id, _: Option<&Id>) -> Result<Done, Error> {
        Ok(Done(()))
    }
}

#[test]
fn optional_handlers_reach_the_trait() {
    assert_eq!(Resource::lock(&Tokens, "a").as_deref(), Some("a"));
    assert_eq!(Resource::id(&Labels, "a").as_deref(), Some("a"));
    let generic = Generic::<u8, char>(PhantomData);
    assert_eq!(Resource::uid(&generic, &'a').as_deref(), Some("a"));
    assert_eq!(Generic::<u8, char>::states_equal(&'a', &'b'), Some(false));
}
