//! Creates the README's cluster in a simulated cloud that loses the first reply and fails a poll.

#[rustfmt::skip] // The README shows this file as it is, on one screen.
mod clusters;

use std::error::Error;
use std::time::Duration;

use crudline::rest::Client;
use crudline::{Event, EventKind, Runner};
use nimbus_sim::{Fault, Rejection, Route, Simulator};

use crate::clusters::{Clusters, Spec};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let cloud = Simulator::start().await?;
    cloud.set_work_time(Duration::from_secs(2));
    let overloaded = Fault::Reject(Rejection::gateway(503));
    cloud.inject(Fault::LoseReply.on(Route::CreateCluster).once());
    cloud.inject(overloaded.on(Route::GetCluster).once());

    let api = Client::new(&cloud.endpoint(), |body| {
        Some(body["error"].as_str()?.to_owned())
    })?;
    let clusters = Runner::new(Clusters { api }).with_observer(show);
    let spec = Spec {
        name: "web".into(),
        size: 3,
    };

    // A create that fails may have made its object, so `?` compiles only once the record is kept.
    let mut leftovers = Vec::new();
    let created = clusters.create(&spec).await;
    let _record = created.map_err(|failure| failure.keep(&mut leftovers))?;
    println!("clusters in the cloud: {}", cloud.objects().len());
    Ok(())
}

fn show(event: &Event<'_>) {
    if !matches!(event.kind, EventKind::Attempt { .. }) {
        println!("{event}");
    }
}
