//! Polls that follow an expected duration, or the server's word.

use std::sync::Arc;
use std::time::Duration;

use crudline::{Cx, resource};

use super::cloud::*;

fn poll_times(cloud: &Cloud) -> Vec<Duration> {
    cloud.calls_to(Read).iter().map(|call| call.at).collect()
}

/// The polls of a create that takes this long.
async fn polls(takes: &str, expected: Option<(Op, Duration)>) -> Vec<Duration> {
    let cloud = Cloud::healthy(takes);
    let runner = disks(&cloud).with_settings(|settings| {
        expected.map_or(settings, |(op, usual)| settings.with_expected(op, usual))
    });
    create_all(&runner, [1]).await;
    poll_times(&cloud)
}

fn between(polls: &[Duration], from: &str, to: &str) -> usize {
    polls
        .iter()
        .filter(|at| (span(from)..span(to)).contains(*at))
        .count()
}

#[tokio::test(start_paused = true)]
async fn polls_are_sparse_before_the_expected_time_and_dense_around_it() {
    let hinted = polls("10m", Some((Op::Create, span("8m")))).await;
    let usual = polls("10m", None).await;
    assert!(between(&hinted, "1ms", "5m") * 5 < between(&usual, "1ms", "5m") * 2);
    assert!(between(&hinted, "7m", "10m") * 2 > between(&usual, "7m", "10m") * 3);
}

#[tokio::test(start_paused = true)]
async fn a_short_expected_time_is_not_slept_through() {
    for seconds in [1, 2, 4, 8, 16] {
        let usual = Duration::from_secs(seconds);
        let hinted = polls(&format!("{seconds}s"), Some((Op::Create, usual))).await;
        assert!(
            *hinted.last().unwrap() < usual.mul_f64(1.2) + span("400ms"),
            "{hinted:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn another_operations_expected_time_or_one_of_zero_changes_nothing() {
    let usual = polls("1m", None).await;
    assert_eq!(polls("1m", Some((Op::Delete, span("8m")))).await, usual);
    assert_eq!(polls("1m", Some((Op::Create, Duration::ZERO))).await, usual);
}

#[tokio::test(start_paused = true)]
async fn an_absurd_expected_time_still_polls_before_the_deadline() {
    let hinted = polls("19m58s", Some((Op::Create, Duration::MAX))).await;
    assert!(
        hinted
            .windows(2)
            .all(|pair| pair[1] - pair[0] < span("30s"))
    );
}

struct Advised(Arc<Cloud>, Duration);

#[resource(timeouts(create = "10m"), retain)]
impl Advised {
    async fn create(&self, id: &u32, cx: &Cx<u32>) -> Result<u32, Error> {
        cx.poll_after(self.1);
        self.0.write(Create, *id).await
    }

    async fn read(&self, id: &u32, cx: &Cx<u32>) -> Result<Status<u32>, Error> {
        cx.poll_after(self.1);
        self.0.read(*id).await
    }
}

async fn advised_polls(takes: &str, wait: Duration) -> Vec<Duration> {
    let cloud = Cloud::healthy(takes);
    create_all(&Runner::new(Advised(Arc::clone(&cloud), wait)), [1]).await;
    let polls = poll_times(&cloud);
    assert_eq!(cloud.elapsed(), *polls.last().unwrap() + LATENCY);
    polls
}

#[tokio::test(start_paused = true)]
async fn the_servers_word_sets_each_poll_and_does_not_delay_the_end() {
    let every_minute = [1, 2, 3].map(|minutes| (span("1m") + LATENCY) * minutes);
    assert_eq!(advised_polls("150s", span("1m")).await, every_minute);
}

#[tokio::test(start_paused = true)]
async fn a_wait_past_the_deadline_still_leaves_the_last_poll() {
    assert_eq!(advised_polls("5m", Duration::MAX).await, [span("9m59s")]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_of_zero_does_not_spin() {
    let polls = advised_polls("2s", Duration::ZERO).await;
    assert!(
        polls
            .windows(2)
            .all(|pair| pair[1] - pair[0] == span("200ms") + LATENCY)
    );
}
