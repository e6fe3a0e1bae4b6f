//! Gives one Nimbus volume a size, or deletes it. Kill it at any moment, and run it again.

mod store;

use std::time::Duration;

use crudline::host::Place;
use crudline::{BoxError, EventKind, Runner, Wanted};
use nimbus::{Client, VolumeSpec, Volumes};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [url, folder, size] = arguments.as_slice() else {
        return Err("usage: standalone URL FOLDER SIZE|delete".into());
    };
    let spec = match size.as_str() {
        "delete" => None,
        size => Some(VolumeSpec {
            name: "data".into(),
            size: size.parse()?,
        }),
    };
    let wanted = match &spec {
        Some(spec) => Wanted::Present {
            spec,
            revision: size,
        },
        None => Wanted::Absent { spec: None },
    };

    let store = store::Folder::open(folder.into())?;
    let mut record = store.load()?;
    let api = Client::new(url, None)?;
    let runner = Runner::new(Volumes::new(api.clone()))
        .with_place(Place::at(api.address()))
        .with_store(store)
        .with_observer(|event| {
            if !matches!(event.kind, EventKind::Attempt { .. }) {
                eprintln!("{event}");
            }
        });

    loop {
        match runner.converge(wanted, &mut record).await {
            Ok(done) => break println!("{done}"),
            Err(failure) if failure.is_retryable() => {
                let wait = failure.retry_after().unwrap_or(Duration::from_secs(10));
                tokio::time::sleep(wait).await;
            }
            Err(failure) => return Err(failure.into()),
        }
    }
    Ok(())
}
