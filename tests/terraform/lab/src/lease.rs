//! An ephemeral resource.

use std::time::Duration;

use crudline::{Cx, Error};
use crudline_terraform::{Schema, ephemeral};

use crate::folder::Folder;

/// A login that lasts for the run.
#[derive(Schema)]
pub struct LeaseSpec {
    user: String,
    /// How long it lasts unless it is renewed, or 0 for no limit.
    #[terraform(default)]
    millis: u32,
}

#[derive(Clone, Schema)]
pub struct Lease {
    millis: u32,
    password: String,
    #[terraform(skip)]
    file: String,
}

pub struct Leases(pub Folder);

#[ephemeral(timeouts(open = "1m", renew = "1m", close = "1m"))]
impl Leases {
    async fn open(&self, spec: &LeaseSpec, cx: &Cx<Lease>) -> Result<Lease, Error> {
        let file = format!("lease-{}", cx.request_key());
        self.0.put(&file, &spec.user)?;
        self.0.log("open")?;
        Ok(Lease {
            millis: spec.millis,
            password: format!("password-for-{}", spec.user),
            file,
        })
    }

    async fn renew(&self, lease: &Lease) -> Result<(), Error> {
        tracing::info!("renewing the lease with {}", lease.password);
        self.0.log("renew")
    }

    async fn close(&self, lease: &Lease) -> Result<(), Error> {
        self.0.remove(&lease.file)?;
        self.0.log("close")
    }

    fn lifetime(lease: &Lease) -> Duration {
        Duration::from_millis(lease.millis.into())
    }
}
