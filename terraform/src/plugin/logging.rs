//! Sends `tracing` events, panics and printed lines to Terraform's log, with secrets masked.
//!
//! Terraform reads a plugin's stderr and takes each line of JSON as a log entry.

use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::{env, io, panic};

use serde_json::{Map, Value};
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, FormattedFields};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

use crate::{isolate, secrets};

/// Terraform parses no entry over 64 KiB, and JSON may take six bytes for one.
const MAX_PRINTED: usize = 8 << 10;

pub(super) fn install(level: LevelFilter) {
    // These trace the bytes of every message, which no masking could be trusted with.
    let transport = ["h2", "hyper", "hyper_util", "rustls", "tonic"];
    let filter = Targets::new()
        .with_default(level)
        .with_targets(transport.map(|target| (target, level.min(LevelFilter::WARN))));
    let lines = tracing_subscriber::fmt::layer()
        .with_ansi(false)
        .event_format(Entry)
        .with_writer(io::stderr)
        .log_internal_errors(false);
    // A subscriber that `main` installed stays.
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(filter).with(lines),
    );

    panic::set_hook(Box::new(|panic| {
        // A handler's message goes into its diagnostic, once the secrets that it saved are known.
        let message = match panic.location() {
            Some(location) if isolate::in_handler() => format!("a handler panicked at {location}"),
            _ => panic.to_string(),
        };
        write(Level::ERROR, "panic", &secrets::masked(&message));
    }));
}

/// Logs a line from stdout. It bypasses `tracing`, as an author's subscriber may print to stdout.
pub(super) fn printed(level: LevelFilter, text: &str) {
    if level < Level::INFO {
        return;
    }
    let masked = secrets::masked(text);
    let mut rest = masked.as_str();
    while !rest.is_empty() {
        let mut starts = rest.char_indices().map(|(start, _)| start);
        let end = starts.find(|start| *start >= MAX_PRINTED);
        let (part, after) = rest.split_at(end.unwrap_or(rest.len()));
        write(Level::INFO, "stdout", part);
        rest = after;
    }
}

fn write(level: Level, module: &str, masked: &str) {
    let mut entry = Map::new();
    entry.insert("@module".to_owned(), module.into());
    entry.insert("@message".to_owned(), masked.into());
    let _ = io::stderr().write_all(format!("{}\n", line(level, entry)).as_bytes());
}

/// Terraform filters the log again by the last two, so the provider's own can only narrow it.
pub(super) fn level(provider: &str) -> Option<LevelFilter> {
    let own = format!(
        "TF_LOG_PROVIDER_{}",
        provider.to_uppercase().replace('-', "_")
    );
    let setting = [&own, "TF_LOG_PROVIDER", "TF_LOG"]
        .into_iter()
        .find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()));
    Some(match setting?.trim().to_uppercase().as_str() {
        "OFF" => LevelFilter::OFF,
        "ERROR" => LevelFilter::ERROR,
        "WARN" => LevelFilter::WARN,
        "INFO" => LevelFilter::INFO,
        "DEBUG" => LevelFilter::DEBUG,
        // As in Terraform, `JSON`, `1` and anything else mean everything.
        _ => LevelFilter::TRACE,
    })
}

fn line(level: Level, mut entry: Map<String, Value>) -> Value {
    let mut now = String::new();
    let _ = SystemTime.format_time(&mut Writer::new(&mut now));
    entry.insert("@timestamp".to_owned(), now.into());
    entry.insert("@level".to_owned(), level.as_str().to_lowercase().into());
    Value::Object(entry)
}

struct Entry;

impl<S, N> FormatEvent<S, N> for Entry
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        cx: &FmtContext<'_, S, N>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut entry = Map::new();
        entry.insert("@module".to_owned(), event.metadata().target().into());
        for span in cx.event_scope().into_iter().flatten() {
            if let Some(fields) = span.extensions().get::<FormattedFields<N>>() {
                entry.insert(span.name().to_owned(), secrets::masked(fields).into());
            }
        }
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let name = if field.name() == "message" {
                "@message"
            } else {
                field.name()
            };
            let mut text = String::new();
            let _ = write!(text, "{value:?}");
            entry.insert(name.to_owned(), secrets::masked(&text).into());
        });
        writeln!(out, "{}", line(*event.metadata().level(), entry))
    }
}
