//! A resource whose code takes up what other calls need: stdout, tokio's workers or its thread.

use std::convert::Infallible;
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use crudline::{Error, Status, resource};
use crudline_terraform::{Attribute, Schema};

use crate::folder::Folder;

#[derive(Schema)]
pub struct HogSpec {
    name: Name,
    /// Prints a line of this many dots, which ends in the provider's token.
    #[terraform(default)]
    prints: usize,
    /// Spawns a task that blocks the handlers' timers for ever.
    #[terraform(default)]
    blocks: bool,
}

/// Parsing `"slow"` holds its thread, as heavy decoding or planning would, until a test ends that.
#[derive(Attribute)]
#[terraform(text)]
struct Name(String);

impl FromStr for Name {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        while text == "slow" && !Path::new("cloud/parsed").exists() {
            let _ = std::fs::write("cloud/parsing", "");
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub struct Hogs(pub Folder);

#[resource(timeouts(create = "1m"), retain)]
impl Hogs {
    #[resource(allow(polling))]
    async fn create(&self, spec: &HogSpec) -> Result<String, Error> {
        println!("{} {}", ".".repeat(spec.prints), self.0.token);
        if spec.blocks {
            let folder = self.0.clone();
            tokio::spawn(async move {
                let _ = folder.log("blocked");
                loop {
                    std::thread::park();
                }
            });
        }
        Ok(spec.name.to_string())
    }

    async fn read(&self, _id: &str) -> Result<Status<()>, Error> {
        tokio::time::sleep(Duration::from_millis(10)).await;
        Ok(Status::Ready(()))
    }
}
