//! The time that forwarding adds to a call: the same one, straight to a Go provider and through ours.

use std::process::Command;

use anyhow::Result;

use super::{at_most, percentile};
use crate::plugin::{self, Call, Plugin};
use crate::process::scratch;

const PEER_VERSION: &str = "3.9.0";
/// The two take turns, so that a change in the machine's load falls on both.
const ROUNDS: usize = 10;
const CALLS: usize = 500;

pub fn report() -> Result<()> {
    let folder = scratch("forward")?;
    let go = plugin::install_from_conda(&folder, "random", PEER_VERSION)?;
    let certificate = plugin::make_certificate(&folder)?;
    let mut front = Command::new(plugin::build("terraform-provider-lab")?.with_file_name("front"));
    front.env("FRONT_NAME", "random").env("FRONT_PROGRAM", &go);
    let plugins = [
        Plugin::start(&go, &folder, &certificate)?,
        Plugin::spawn(front, &folder, &certificate)?,
    ];

    let mut times = [vec![], vec![]];
    for _ in 0..ROUNDS {
        for (plugin, times) in plugins.iter().zip(&mut times) {
            let call = Call::prepare(&folder, &upgrade_of_a_pet())?;
            // The first includes the handshake.
            times.extend(&call.time(plugin, "UpgradeResourceState", CALLS + 1)?[1..]);
        }
    }
    for percent in [50, 90] {
        let [direct, forwarded] = times.each_mut().map(|it| percentile(it, percent) * 1000.0);
        println!("  p{percent}, ms: {direct:.2} straight to Go, {forwarded:.2} forwarded");
        at_most("added", forwarded - direct, 1.0);
    }
    Ok(())
}

/// A call that has the same name and bytes in both protocols, and needs no configuration.
fn upgrade_of_a_pet() -> Vec<u8> {
    let field = |number: u8, body: &[u8]| [&[number << 3 | 2, body.len() as u8], body].concat();
    let state = br#"{"id":"calm-otter","length":2,"separator":"-"}"#;
    [field(1, b"random_pet"), field(3, &field(1, state))].concat()
}
