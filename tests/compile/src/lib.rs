//! What the cases in `tests/fail` share.

/// A client for the cases' handlers to call. The cases never compile, so it never runs.
#[allow(missing_docs)]
pub mod api {
    use std::future::pending;

    use crudline::Error;

    #[derive(Clone)]
    pub struct Cluster {
        pub name: String,
    }

    pub async fn create(_name: &str) -> Result<u64, Error> {
        pending().await
    }

    pub async fn get(_id: u64) -> Result<Cluster, Error> {
        pending().await
    }

    pub async fn rename(_id: u64, _name: &str) -> Result<(), Error> {
        pending().await
    }

    pub async fn delete(_id: u64) -> Result<(), Error> {
        pending().await
    }
}

pub use crudline_macros::ephemeral;

/// All that a refused `#[ephemeral]` needs of crudline-terraform. Cases use this crate under that
/// name, which spares the suite a second build of gRPC and TLS.
#[allow(missing_docs)]
pub trait Ephemeral {
    type Spec;
    type Opened;
}

/// Uses an ephemeral resource as a provider would.
pub fn serve(_: impl Ephemeral) {}

/// Uses a resource as a program would, so that each snapshot shows whether that adds errors.
#[macro_export]
macro_rules! exercise {
    ($resource:expr) => {
        let runner = crudline::Runner::new($resource);
        let _: Box<dyn Future<Output = ()> + Send> = Box::new(async move {
            let Ok(mut record) = runner.create("blue").await else {
                return;
            };
            let _ = record.state().map(|state| state.name.len());
            let _ = runner.update(&mut record, "green").await;
            let _ = runner.delete(&mut record).await;
        });
    };
}
