//! The simulator as its own program.

use std::error::Error;
use std::process::ExitCode;
use std::time::Duration;

use nimbus_sim::{Rule, Simulator};

const USAGE: &str = r#"Serves the Nimbus example cloud on 127.0.0.1, and prints its URL.

Usage: nimbus-sim [OPTIONS]

  --port <PORT>          0 picks a free one [default: 8080]
  --token <TOKEN>        require this bearer token
  --rate <CALLS>         answer 429 beyond this many calls a second [default: 0, no limit]
  --work-time <SECONDS>  how long a create, update or delete takes [default: 2]
  --fault <JSON>         start with a fault switched on; may be repeated, for example
                         '{"route": "create_volume", "fault": "lose_reply", "times": 1}'

While it runs, POST the same JSON to /_sim/faults to add a fault, and DELETE that to end them all."#;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("nimbus-sim: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run() -> Result<(), Box<dyn Error>> {
    let mut args = pico_args::Arguments::from_env();
    if args.contains(["-h", "--help"]) {
        println!("{USAGE}");
        return Ok(());
    }
    let port = args.opt_value_from_str("--port")?.unwrap_or(8080);
    let token: Option<String> = args.opt_value_from_str("--token")?;
    let rate = args.opt_value_from_str("--rate")?.unwrap_or(0);
    let seconds = args.opt_value_from_str("--work-time")?.unwrap_or(2.0);
    let work_time =
        Duration::try_from_secs_f64(seconds).map_err(|e| format!("--work-time: {e}"))?;
    let rules: Vec<Rule> = args.values_from_fn("--fault", |json| serde_json::from_str(json))?;
    if let Some(unknown) = args.finish().first() {
        return Err(format!("unexpected argument {unknown:?}; see --help").into());
    }

    let simulator = Simulator::start_on(port)
        .await
        .map_err(|error| format!("can't listen on port {port}: {error}"))?;
    simulator.set_work_time(work_time);
    simulator.limit_rate(rate);
    if let Some(token) = token {
        simulator.require_token(&token);
    }
    for rule in rules {
        simulator.inject(rule);
    }
    println!("{}", simulator.endpoint());
    std::future::pending().await
}
