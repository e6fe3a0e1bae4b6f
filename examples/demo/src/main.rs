//! Runs the Nimbus resources against a simulated cloud that misbehaves in a different way each
//! time, then checks that no object was lost track of.

mod audit;
mod scenes;
mod screen;

use std::process::ExitCode;

use scenes::Stage;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            screen::error(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

async fn run() -> anyhow::Result<()> {
    let mut stage = Stage::new().await?;
    screen::line(format_args!(
        "A simulated cloud is listening on {}.",
        stage.cloud.endpoint()
    ));
    screen::line("Its resources (examples/nimbus) are plain API calls. crudline does the rest.");

    // The audit matters most when a scene has gone wrong.
    let played = stage.play().await;
    let audited = audit::compare(&stage.cloud.objects(), &stage.held_ids());
    played.and(audited)
}
