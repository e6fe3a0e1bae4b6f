//! Generics, aliases, and items that aren't handlers.

use std::fmt::Display;
use std::future::Future;
use std::io;

use crudline::{Cx, Done, Error, Status, resource};

use super::has_types;

trait Client {
    type Id: Clone + Display + Send + Sync;
    fn allocate(&self) -> impl Future<Output = Self::Id> + Send;
}

impl Client for () {
    type Id = u8;
    async fn allocate(&self) -> u8 {
        1
    }
}

type Reply<T> = Result<T, Error>;

#[resource(retain)]
struct Generic<'a, C, const SIZE: usize = 1>
where
    C: Client,
{
    client: &'a C,
}

#[resource]
impl<C, const SIZE: usize> Generic<'_, C, SIZE>
where
    C: Client + Sync,
{
    async fn create(&self, _spec: &[u8; SIZE]) -> Result<C::Id, Error> {
        Ok(self.client.allocate().await)
    }

    async fn read(&self, id: &C::Id) -> Reply<Status<Vec<C::Id>>> {
        Ok(Status::Ready(vec![id.clone()]))
    }
}

/// Only one instance has handlers.
#[resource(retain)]
struct Narrowed<T>(T);
super::handlers!(#[resource] impl Narrowed<u8>);

#[resource(retain)]
struct Unsized<T>(T)
where
    T: ?Sized;

#[resource]
impl<T: ?Sized + Send + Sync> Unsized<T> {
    async fn create(&self, _spec: &T) -> Reply<u8> {
        Ok(1)
    }

    async fn read(&self, _id: &u8) -> Reply<Seen> {
        Ok(Status::Gone)
    }
}

type Name = str;
type Seen = Status<Disk<{ 1 + 1 }>>;
type Context<'a> = &'a Cx<Disk<2>>;
type Updated = io::Result<Done<Disk<2>>>;

#[derive(Clone)]
struct Disk<const N: usize>;

struct Aliased;
type Alias = Aliased;

#[resource(timeouts(default = "1m"))]
impl Alias {
    const SUFFIXES: std::ops::Range<u8> = std::ops::Range { start: 0, end: 9 };

    pub fn new() -> Self {
        Self
    }

    async fn create(&self, spec: &String) -> Reply<String> {
        Ok(format!("{spec}{}", Self::SUFFIXES.start))
    }

    async fn read(&self, _id: &Name, _cx: Context<'_>) -> Reply<Seen> {
        Ok(Self::get())
    }

    async fn update(&self, _id: &String, _spec: &str) -> Updated {
        Ok(Done(Disk))
    }

    async fn finish(&self, _id: &str, state: Disk<{ 1 + 1 }>) -> Reply<Disk<{ 1 + 1 }>> {
        Ok(state)
    }

    async fn delete<'a>(&'a self, id: &'a str) -> Reply<()> {
        self.read(id, unreachable_context()).await.map(drop)
    }

    fn get() -> Seen {
        Status::Gone
    }
}

fn unreachable_context<'a>() -> Context<'a> {
    unreachable!("these resources never run")
}

#[test]
fn types_are_inferred() {
    has_types::<Generic<'_, (), 3>, u8, [u8; 3], Vec<u8>>();
    has_types::<Narrowed<u8>, u32, u32, ()>();
    has_types::<Unsized<str>, u8, str, Disk<2>>();
    has_types::<Aliased, String, String, Disk<2>>();
    let Aliased = Aliased::new();
}
