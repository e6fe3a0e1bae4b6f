//! The three resources against the simulator, over real HTTP.

mod check;
mod client;
mod clusters;
mod many;
mod token_file;
mod tokens;
mod volumes;

use std::time::Duration;

use crudline::{Op, Resource, Runner};
use nimbus::Client;
use nimbus_sim::{Fault, Rejection, Simulator};

async fn start<R: Resource>(resource: fn(Client) -> R) -> (Simulator, Runner<R>) {
    let cloud = Simulator::for_test().await;
    let client = Client::new(&cloud.endpoint(), None).unwrap();
    // A broken resource should fail its test, not wait out a declared 20 minutes.
    let ops = [Op::Create, Op::Read, Op::Update, Op::Delete];
    let runner = ops
        .into_iter()
        .fold(Runner::new(resource(client)), |runner, op| {
            runner.with_timeout(op, Duration::from_secs(60))
        });
    (cloud, runner)
}

fn forbidden() -> Fault {
    Fault::Reject(Rejection::api(403, "forbidden", "not allowed"))
}
