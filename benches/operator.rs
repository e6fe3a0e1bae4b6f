//! Many objects through the operator, plain and with kills. `docs/contributing/performance.md` has the method
//! and the figures. Linux only, since it reads `/proc`.
//!
//! `scripts/measure-operator [OBJECTS...]`

#[allow(dead_code, unused_imports, reason = "the scenarios use the rest")]
#[path = "../tests/kubernetes/nimbus/harness/mod.rs"]
mod harness;

use std::collections::{HashMap, HashSet};
use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use nimbus_sim::Kind;
use tokio::time::sleep;

use harness::*;

const WORK_TIME: Duration = Duration::from_secs(2);
/// The resync period for each object that there is, so that a small API server can keep up.
const RESYNC_EACH: Duration = Duration::from_millis(60);

#[tokio::main(flavor = "current_thread")]
async fn main() {
    // Cargo passes `--bench`.
    let sizes = std::env::args().skip(1).filter(|arg| arg != "--bench");
    let mut sizes: Vec<usize> = sizes.map(|size| size.parse().expect("a number")).collect();
    if sizes.is_empty() {
        sizes = vec![200, 2000];
    }
    for kills in [0, 3] {
        for &objects in &sizes {
            println!("\n{objects} objects, {kills} kills");
            measure(objects, kills).await;
        }
    }
}

async fn measure(objects: usize, kills: usize) {
    let world = World::within(Arc::new(Kubernetes::start().await)).await;
    world.cloud.set_work_time(WORK_TIME);
    let manifests = (0..objects).map(|n| [cluster, volume, token][n % 3](&format!("object-{n}")));
    let create = async |manifest| drop(world.create(manifest).await);
    (stream::iter(manifests).for_each_concurrent(8, create)).await;

    let args = if kills > 0 { SHORT_LEASE } else { &[] };
    let mut operator = world.spawn_with("--namespace", args).await;
    let start = Instant::now();
    let mut cost = Cost::default();
    for kill in 1..=kills {
        operator.leads().await;
        while world.cloud.objects().len() < objects * kill / (kills + 1) {
            sleep(Duration::from_millis(10)).await;
        }
        cost.add(&operator);
        operator.kill().await;
        operator = world.spawn_with("--namespace", args).await;
    }
    let (end, items) = settle(&world, &operator).await;
    cost.add(&operator);
    let calls = world.cloud.calls().len();

    let each = |total: f64| total / objects as f64;
    let total_and_each = |what, seconds: f64| {
        let millis = each(seconds) * 1000.0;
        println!("  {what}: {seconds:.2}s, {millis:.1}ms each");
    };
    total_and_each("time", (end - start).as_secs_f64());
    total_and_each("the operator's CPU time", cost.cpu_seconds);
    println!("  its peak memory: {:.1} MiB", cost.peak_kib / 1024.0);
    println!("  cloud calls: {:.2} each", each(calls as f64));
    println!("  Kubernetes reads: {:.2} each", each(cost.reads as f64));
    println!("  Kubernetes writes: {:.2} each", each(cost.writes as f64));
    let late = operator.log().matches("the store failed").count();
    println!("  records that were not stored in time: {late}");
    judge(&world, &items);
    if kills == 0 {
        operator.stop().await;
        measure_idle(&world, objects).await;
    }
}

/// Watches a new leader until it has read every object once.
async fn measure_idle(world: &World, objects: usize) {
    let period = RESYNC_EACH * objects as u32;
    let resync = format!("{}ms", period.as_millis());
    let earlier = world.cloud.calls().len();
    let operator = world
        .spawn_with("--namespace", &["--resync", &resync])
        .await;
    let mut first_reads = HashMap::new();
    while first_reads.len() < objects {
        sleep(Duration::from_secs(1)).await;
        for call in world.cloud.calls().into_iter().skip(earlier) {
            assert!(!call.route.is_write());
            for id in call.id.into_iter().chain(call.ids) {
                first_reads.entry(id).or_insert(call.at);
            }
        }
    }
    let mut times = Vec::from_iter(first_reads.into_values());
    times.sort();
    let within_a_tenth =
        |(first, &at)| times.partition_point(|&later| later < at + period / 10) - first;
    let busiest = times.iter().enumerate().map(within_a_tenth).max().unwrap();
    let mut cost = Cost::default();
    cost.add(&operator);
    println!("  after a restart with --resync {resync}, until each object has been read:");
    println!("    peak memory: {:.1} MiB", cost.peak_kib / 1024.0);
    println!("    Kubernetes writes: {}", cost.writes);
    println!(
        "    read in the busiest tenth of a period: {}%",
        100 * busiest / objects
    );
}

/// What all of a run's processes have used.
#[derive(Default)]
struct Cost {
    cpu_seconds: f64,
    peak_kib: f64,
    reads: usize,
    writes: usize,
}

impl Cost {
    fn add(&mut self, operator: &Operator) {
        let read = |file| fs::read_to_string(format!("/proc/{}/{file}", operator.pid())).unwrap();
        let number = |text: &str| text.parse::<f64>().unwrap();

        // `utime` and `stime`, in hundredths of a second.
        let stat = read("stat");
        let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
        self.cpu_seconds += fields.skip(11).take(2).map(number).sum::<f64>() / 100.0;

        let status = read("status");
        let mut peak = status.split_once("VmHWM:").unwrap().1.split_whitespace();
        self.peak_kib = self.peak_kib.max(number(peak.next().unwrap()));

        let is_read = |sent: &Sent| !sent.is_write() && !sent.is_to("leases");
        self.reads += operator.proxy().count(is_read);
        self.writes += operator.proxy().count(Sent::is_write);
    }
}

/// Waits until every item is ready or in doubt, and gives the time of the last write.
async fn settle(world: &World, operator: &Operator) -> (Instant, Vec<Seen>) {
    let (mut writes, mut last_write) = (0, Instant::now());
    loop {
        sleep(Duration::from_millis(100)).await;
        let now = operator.proxy().count(Sent::is_write);
        if now != writes {
            (writes, last_write) = (now, Instant::now());
        }
        // A list of thousands would slow the API server, so it waits for a lull.
        if last_write.elapsed() < Duration::from_secs(2) {
            continue;
        }
        let mut items = Vec::new();
        for kind in ["Cluster", "Volume", "Token"] {
            items.extend(world.list(kind).await.into_iter().map(Seen));
        }
        match (items.iter()).find(|item| !item.is_ready() && !is_in_doubt(item)) {
            None if operator.proxy().count(Sent::is_write) == writes => return (last_write, items),
            Some(Seen(item)) if last_write.elapsed() > PATIENCE => panic!("stuck: {item:#}"),
            _ => sleep(Duration::from_secs(1)).await,
        }
    }
}

fn is_in_doubt(item: &Seen) -> bool {
    item.0["kind"] == "Token" && item.reason("Synced") == Some("OutcomeUnknown")
}

/// Compares the items with what the cloud holds.
fn judge(world: &World, items: &[Seen]) {
    let (doubts, ready): (Vec<_>, Vec<_>) = items.iter().partition(|item| is_in_doubt(item));
    let held: HashSet<_> = ready.iter().map(|item| item.id()).collect();
    let objects = world.cloud.objects();
    let names: HashSet<_> = objects.iter().map(|object| &object.name).collect();
    let duplicates = objects.len() - names.len();

    let (reported, leaked): (Vec<_>, Vec<_>) = (objects.iter())
        .filter(|object| !held.contains(object.id.as_str()))
        .partition(|object| {
            let is_its_item = |item: &&Seen| item.0["metadata"]["name"] == object.name;
            object.kind == Kind::Token && doubts.iter().any(is_its_item)
        });
    let (doubts, exist) = (doubts.len(), reported.len());
    println!("  tokens reported in doubt: {doubts}, of which {exist} exist");
    println!("  leaked: {}, duplicated: {duplicates}", leaked.len());
    assert_eq!((leaked.len(), duplicates), (0, 0));
    assert_eq!(objects.len() - exist, ready.len());
    world.assert_good_conduct();
}
