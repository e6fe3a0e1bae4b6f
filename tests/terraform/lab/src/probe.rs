//! A resource whose handlers misbehave when a test sets a flag such as `read.panics`.

use crudline::{Accepted, Cx, Done, Error, Status, resource};
use crudline_terraform::Schema;
use serde::{Deserialize, Serialize};

use crate::folder::Folder;

#[derive(Schema)]
pub struct ProbeSpec {
    #[terraform(replace)]
    name: String,
    size: Option<u32>,
    #[terraform(sensitive)]
    password: Option<String>,
}

#[derive(Clone, Schema, Serialize, Deserialize)]
pub struct Probe {
    name: String,
    size: Option<u32>,
    /// Shown only if a test writes it. The spec alone says that it is a secret.
    #[terraform(keep)]
    password: Option<String>,
    #[serde(skip)]
    #[terraform(sensitive, stable)]
    secret: Option<String>,
    #[serde(skip)]
    #[terraform(stable)]
    finished: Option<bool>,
}

pub struct Probes(pub Folder);

#[resource(
    timeouts(create = "1h", update = "1h", delete = "1h"),
    consistency = "1ms",
    grace = "1s"
)]
impl Probes {
    async fn create(&self, spec: &ProbeSpec) -> Result<Accepted<String, Probe>, Error> {
        self.misbehave("create", spec.password.as_deref())?;
        let secret = Some("one \"time\"/sëcret".to_owned());
        let probe = Probe {
            name: spec.name.clone(),
            size: spec.size,
            password: None,
            secret,
            finished: None,
        };
        self.0.put(&spec.name, &probe)?;
        Ok(Accepted::new(spec.name.clone()).with_state(probe))
    }

    async fn read(&self, id: &str, cx: &Cx<Probe>) -> Result<Status<Probe>, Error> {
        let secret = cx.last_state().and_then(|last| last.secret);
        if self.0.flag("warns") {
            cx.warn(format_args!("Probes are retired\nRevoke {}.", self.0.token));
        }
        self.misbehave("read", secret.as_deref())?;
        Ok(match self.0.get(id)? {
            Status::Ready(probe) if self.0.flag("pending") => Status::Pending(probe),
            Status::Ready(probe) if self.0.flag("failed") => {
                Status::Failed(probe, "it melted".into())
            }
            status => status,
        })
    }

    async fn finish(&self, _id: &str, probe: Probe) -> Result<Probe, Error> {
        self.misbehave("finish", None)?;
        Ok(Probe {
            finished: Some(true),
            ..probe
        })
    }

    async fn update(
        &self,
        id: &str,
        spec: &ProbeSpec,
        cx: &Cx<Probe>,
    ) -> Result<Done<Probe>, Error> {
        let probe = Probe {
            name: spec.name.clone(),
            size: spec.size,
            password: None,
            secret: None,
            finished: None,
        };
        self.0.put(id, &probe)?;
        cx.save(probe.clone());
        self.misbehave("update", spec.password.as_deref())?;
        Ok(Done(probe))
    }

    async fn delete(&self, id: &str) -> Result<(), Error> {
        self.misbehave("delete", None)?;
        self.0.remove(id)
    }

    fn misbehave(&self, handler: &str, secret: Option<&str>) -> Result<(), Error> {
        self.0.log(handler)?;
        let secret = secret.unwrap_or_default();
        let url: String = secret.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let json = serde_json::json!(secret);
        let echo = format!("echo {secret} {secret:?} {json} {url} {} end", self.0.token);
        tracing::info!(echo, "{handler} saw {echo}");

        assert!(!self.0.flag(&format!("{handler}.panics")), "{echo}");
        while self.0.flag(&format!("{handler}.blocks")) {
            std::thread::park();
        }
        if self.0.flag(&format!("{handler}.refuses")) {
            return Err(Error::fatal(echo));
        }
        Ok(())
    }
}
