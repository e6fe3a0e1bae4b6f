//! How a provider's CPU time grows with the number of blocks in one resource.
//!
//! The blocks are the lab provider's `rule`: a set, each with a default and a computed handle.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::compare;
use crate::plugin::{self, Call, Plugin};
use crate::process::{own_cpu_seconds, scratch};

/// The kernel counts CPU time in hundredths of a second, so small calls are repeated more.
const BLOCKS_PER_FIGURE: usize = 100_000;

pub fn report() -> Result<()> {
    let folder = scratch("blocks")?;
    fs::create_dir(folder.join("cloud"))?;
    let certificate = plugin::make_certificate(&folder)?;
    let plugin = Plugin::start(
        &plugin::build("terraform-provider-lab")?,
        &folder,
        &certificate,
    )?;
    Call::prepare(&folder, &value(2, "{}"))?.send(&plugin, "ConfigureProvider")?;

    let [small, large] = [
        measure(&plugin, &folder, 1_000)?,
        measure(&plugin, &folder, 10_000)?,
    ];
    let cases = [
        "a plan with no changes",
        "a plan that edits each",
        "a refresh",
    ];
    for ((case, large), small) in cases.iter().zip(large).zip(small) {
        compare(
            &format!("{case}, ms for 10,000 and 1,000"),
            large,
            small,
            15.0,
        );
    }
    Ok(())
}

fn measure(plugin: &Plugin, folder: &Path, blocks: usize) -> Result<[f64; 3]> {
    let thing = |others: &str, rule: &str| {
        let rules = (0..blocks).rev().map(|port| {
            format!(
                r#"{{"port":{port}{}}}"#,
                rule.replace('#', &port.to_string())
            )
        });
        format!(
            r#"{{"name":"it",{others}"rule":[{}]}}"#,
            Vec::from_iter(rules).join(",")
        )
    };
    let computed = r#""id":"it","zone":"z","url":"u","revision":1,"corners":[],"list":[],"tags":[],"labels":{},"stop":[],"pin":{},"#;
    let object = |tier: &str, handle: &str| {
        thing(
            &format!(r#"{computed}{tier},"#),
            &format!(r#","protocol":"tcp","handle":"{handle}""#),
        )
    };
    let stored = [
        field(1, b"lab_thing"),
        value(2, &object(r#""type":"standard""#, "#@1")),
    ]
    .concat();
    fs::write(
        folder.join("cloud/it.json"),
        object(r#""tier":"Standard""#, "#@2"),
    )?;
    let plan = |rule| [stored.clone(), value(4, &thing("", rule))].concat();

    let milliseconds = |method, message: &[u8]| {
        let (times, before) = (BLOCKS_PER_FIGURE / blocks, own_cpu_seconds(plugin.id())?);
        for _ in 0..times {
            let reply = Call::prepare(folder, message)?.send(plugin, method)?.stdout;
            ensure!(
                reply.len() > 20 * blocks,
                "{method} failed: {}",
                String::from_utf8_lossy(&reply)
            );
        }
        Ok((own_cpu_seconds(plugin.id())? - before) * 1000.0 / times as f64)
    };
    Ok([
        milliseconds("PlanResourceChange", &plan(""))?,
        milliseconds("PlanResourceChange", &plan(r#","protocol":"udp""#))?,
        milliseconds("ReadResource", &stored)?,
    ])
}

/// A protobuf field that holds a value in JSON.
fn value(number: u8, json: &str) -> Vec<u8> {
    field(number, &field(2, json.as_bytes()))
}

/// A protobuf field that holds bytes: its number, their length in groups of seven bits, and them.
fn field(number: u8, content: &[u8]) -> Vec<u8> {
    let (mut encoded, mut length) = (vec![(number << 3) | 2], content.len());
    while length >= 0x80 {
        encoded.push(length as u8 | 0x80);
        length >>= 7;
    }
    encoded.push(length as u8);
    encoded.extend(content);
    encoded
}
