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
