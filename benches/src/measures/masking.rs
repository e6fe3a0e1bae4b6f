//! How masking grows with the number of secrets, when each object brings one and logs a few lines.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use crudline_schema::host::secrets::{mask, masked};

use super::compare;

const LINES_PER_SECRET: usize = 5;

pub fn report() -> Result<()> {
    let (mut random, began) = (fastrand::Rng::with_seed(1), Instant::now());
    let mut seconds = Vec::new();
    for count in 1..=10_000 {
        let secret = String::from_iter((0..32).map(|_| random.alphanumeric()));
        mask(&secret);
        let line =
            format!("POST /v1/users/{count} answered 201 with {{\"password\":\"{secret}\"}}");
        for _ in 0..LINES_PER_SECRET {
            ensure!(!masked(black_box(&line)).contains(&secret), "it leaked");
        }
        if matches!(count, 1000 | 10_000) {
            seconds.push(began.elapsed().as_secs_f64());
        }
    }
    compare(
        "10,000 secrets and 1,000, seconds",
        seconds[1],
        seconds[0],
        15.0,
    );
    Ok(())
}
