//! From starting a provider to its schema reply, and its peak memory by then.
//!
//! curl stands in for Terraform, with a P-521 client certificate like Terraform's own.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::{compare, percentile};
use crate::plugin::{self, Call, Plugin};
use crate::process::{memory, scratch};

const RUNS: usize = 41;
const PEER_VERSION: &str = "0.14.0";

pub fn report() -> Result<()> {
    let folder = scratch("startup")?;
    let providers = [
        plugin::build("terraform-provider-nimbus")?,
        plugin::install_from_conda(&folder, "time", PEER_VERSION)?,
    ];
    let certificate = plugin::make_certificate(&folder)?;

    let (mut times, mut peaks) = ([vec![], vec![]], [vec![], vec![]]);
    for _ in 0..RUNS {
        for (index, provider) in providers.iter().enumerate() {
            let (time, peak) = fetch_schema(provider, &folder, &certificate)?;
            times[index].push(time.as_secs_f64() * 1000.0);
            peaks[index].push(peak / f64::from(1 << 20));
        }
    }
    for (what, samples) in [("start to schema, ms", times), ("peak memory, MiB", peaks)] {
        let [ours, peer] = samples.map(|mut samples| percentile(&mut samples, 50));
        compare(what, ours, peer, 0.5);
    }
    Ok(())
}

fn fetch_schema(provider: &Path, folder: &Path, certificate: &str) -> Result<(Duration, f64)> {
    // curl starts first, so that its own start-up is not counted.
    let call = Call::prepare(folder, &[])?;
    std::thread::sleep(Duration::from_millis(100));

    let began = Instant::now();
    let plugin = Plugin::start(provider, folder, certificate)?;
    let method = match plugin.protocol {
        5 => "GetSchema",
        _ => "GetProviderSchema",
    };
    let reply = call.send(&plugin, method)?;
    let time = began.elapsed();
    ensure!(
        reply.stdout.len() > 1000,
        "{} sent no schema: curl's {}",
        provider.display(),
        reply.status
    );
    Ok((time, memory(plugin.id(), "VmHWM")?))
}
