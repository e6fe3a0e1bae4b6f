//! `-debug`: a process that the author starts, and that any number of Terraform runs attach to.

use std::io::{self, Write};
use std::process;
use std::sync::Arc;

use serde_json::json;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::level_filters::LevelFilter;

use super::signals::Signals;
use super::transport::Listener;
use super::{block_on, grpc, logging};
use crate::BoxError;
use crate::service::Service;

/// The source address to serve as, if the arguments ask for debugging.
pub(super) fn source(name: &str, arguments: &[String]) -> Option<Result<String, BoxError>> {
    let (first, rest) = arguments.split_first()?;
    let (flag, value) = first.split_once('=').unzip();
    if !matches!(flag.unwrap_or(first), "-debug" | "--debug") {
        return None;
    }
    let values = value.into_iter().chain(rest.iter().map(String::as_str));
    // A launch configuration written for a Go provider may say `-debug=true`.
    let values: Vec<_> = values.filter(|value| *value != "true").collect();
    Some(match values[..] {
        // Terraform reads a bare name as it does where a configuration gives no `source`.
        [] => Ok(name.to_owned()),
        [source] if is_source(source) => Ok(source.to_owned()),
        _ => Err(format!(
            "-debug takes the provider's `source` from required_providers, such as acme/{name}, \
             and {:?} is not one.",
            values.join(" ")
        )
        .into()),
    })
}

fn is_source(text: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(char::is_alphanumeric)
            && part
                .chars()
                .all(|c| c.is_alphanumeric() || "-_.:".contains(c))
    };
    (2..=3).contains(&text.split('/').count()) && text.split('/').all(is_part)
}

pub(super) fn run(template: &Service, source: &str) -> Result<(), BoxError> {
    logging::install(logging::level(template.name()).unwrap_or(LevelFilter::DEBUG));
    block_on(serve(template, source))
        .map_err(|error| format!("The {} provider can't serve: {error}", template.name()).into())
}

async fn serve(template: &Service, source: &str) -> Result<(), BoxError> {
    let listener = Listener::bind().await?;
    listener.allow_plaintext("-debug")?;
    let mut signals = Signals::catch()?;

    let reattach = json!({ source: {
        "Protocol": "grpc",
        "ProtocolVersion": 6,
        "Pid": process::id(),
        // Otherwise Terraform ends the process when it is done.
        "Test": true,
        "Addr": { "Network": listener.network, "String": listener.address },
    }});
    eprintln!("Serving as {source} until Ctrl-C. In the shell for terraform or tofu, run:\n");
    let quoted = reattach.to_string().replace('\'', r"'\''");
    writeln!(io::stdout(), "export TF_REATTACH_PROVIDERS='{quoted}'")?;

    let (connections, ending) = (TaskTracker::new(), CancellationToken::new());
    loop {
        let stream = tokio::select! {
            stream = listener.accept() => stream,
            _ = signals.next() => break,
        };
        // Terraform connects wherever it would have started a process. So each alias has its own
        // configuration, and one run's Stop doesn't reach the next.
        let (service, ending) = (Arc::new(template.for_attaching()), ending.clone());
        connections.spawn(async move {
            // A task of its own, so that the replies of the operations that are stopped still go out.
            let connection = tokio::spawn(grpc::serve(stream, service.clone()));
            ending.run_until_cancelled(connection).await;
            service.wind_down().await;
        });
    }
    drop(listener);
    ending.cancel();
    connections.close();
    tokio::select! {
        () = connections.wait() => {}
        _ = signals.next() => {}
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    fn source(line: &str) -> Option<Result<String, String>> {
        let arguments: Vec<_> = line.split_whitespace().map(str::to_owned).collect();
        super::source("notes", &arguments).map(|source| source.map_err(|error| error.to_string()))
    }

    #[test]
    fn the_flag_is_read_however_it_is_usually_written() {
        for (line, expected) in [
            ("-debug", "notes"),
            ("--debug", "notes"),
            ("-debug=true", "notes"),
            ("-debug acme/notes", "acme/notes"),
            (
                "--debug=example.com:8443/acme/notes",
                "example.com:8443/acme/notes",
            ),
        ] {
            assert_eq!(source(line), Some(Ok(expected.to_owned())), "{line}");
        }
        assert_eq!(source(""), None);
        assert_eq!(source("-debugger"), None);
    }

    #[test]
    fn what_is_no_source_address_is_refused() {
        for line in [
            "-debug=false",
            "-debug https://example.com/a/notes",
            "-debug a/b c/d",
            "-debug ./a",
        ] {
            assert!(
                source(line).unwrap().unwrap_err().contains("is not one"),
                "{line}"
            );
        }
    }
}
