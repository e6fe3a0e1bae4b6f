//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crudline::parse_timeout;
use pico_args::Arguments;
use tracing::Level;

use crate::options::Options;

pub(super) const USAGE: &str = "\
Commands:
  crds       Print the CustomResourceDefinitions, for `kubectl apply -f -`
  rbac       Print a service account and the least access that `run` needs
  manifests  Print both of those, and a Deployment
  run        Run the operator

For rbac, manifests and run:
  --namespace NS          Watch only this namespace, and keep the lease there
  --lease-namespace NS    Where the lease and the service account are

For rbac and manifests:
  --service-account NAME

For manifests:
  --image IMAGE           An image whose entry point is this program

For run:
  --kubeconfig FILE       The cluster, or else
  --in-cluster            the one that this pod is in
  --resync DURATION       How often each object is read (10m)
  --lease DURATION        How long a standby waits for a silent leader (15s)
  --health-address ADDR   Serve /healthz and /readyz, as on 0.0.0.0:8081
  --metrics-address ADDR  Serve /metrics
  --log LEVEL             error, warn, info or debug (info)
";

#[derive(Debug)]
pub(super) enum Command {
    Help,
    Crds,
    Rbac(Options),
    Manifests { options: Options, image: String },
    Run(Run),
}

#[derive(Debug)]
pub(super) struct Run {
    pub cluster: Cluster,
    pub options: Options,
    pub health_address: Option<String>,
    pub metrics_address: Option<String>,
    pub log: Level,
}

#[derive(Debug, PartialEq)]
pub(super) enum Cluster {
    Kubeconfig(PathBuf),
    ThisOne,
}

pub(super) fn parse(arguments: Vec<OsString>) -> Result<Command, String> {
    let mut arguments = Arguments::from_vec(arguments);
    if arguments.contains(["-h", "--help"]) {
        return Ok(Command::Help);
    }
    let command = match arguments
        .subcommand()
        .map_err(|error| error.to_string())?
        .as_deref()
    {
        Some("help") => Command::Help,
        Some("crds") => Command::Crds,
        Some("rbac") => Command::Rbac(scope_with_account(&mut arguments)?),
        Some("manifests") => Command::Manifests {
            options: scope_with_account(&mut arguments)?,
            image: image(&mut arguments)?,
        },
        Some("run") => Command::Run(run(&mut arguments)?),
        Some(other) => return Err(format!("{other:?} is not a command.")),
        None => return Err("Name a command first.".into()),
    };
    if let Some(extra) = arguments.finish().first() {
        return Err(format!(
            "{extra:?} is not an option of this command, or is given twice."
        ));
    }
    match &command {
        Command::Rbac(options)
        | Command::Manifests { options, .. }
        | Command::Run(Run { options, .. })
            if !options.mistakes().is_empty() =>
        {
            Err(options.mistakes().join("\n"))
        }
        _ => Ok(command),
    }
}

fn scope(arguments: &mut Arguments) -> Result<Options, String> {
    Ok(Options {
        namespace: value(arguments, "--namespace")?,
        lease_namespace: value(arguments, "--lease-namespace")?,
        ..Options::default()
    })
}

fn scope_with_account(arguments: &mut Arguments) -> Result<Options, String> {
    Ok(Options {
        service_account: value(arguments, "--service-account")?,
        ..scope(arguments)?
    })
}

fn image(arguments: &mut Arguments) -> Result<String, String> {
    let image = value(arguments, "--image")?;
    image
        .filter(|image| !image.is_empty() && !image.contains(char::is_whitespace))
        .ok_or_else(|| {
            "Name the operator's image, as in --image registry.example.com/operator:1.0.".into()
        })
}

fn run(arguments: &mut Arguments) -> Result<Run, String> {
    let mut options = scope(arguments)?;
    options.resync = duration(arguments, "--resync")?.unwrap_or(options.resync);
    options.lease = duration(arguments, "--lease")?.unwrap_or(options.lease);
    // An operator deletes things, so it never guesses its cluster from KUBECONFIG or ~/.kube.
    let cluster = match (
        arguments.contains("--in-cluster"),
        value(arguments, "--kubeconfig")?,
    ) {
        (false, Some(file)) => Cluster::Kubeconfig(file.into()),
        (true, None) => Cluster::ThisOne,
        _ => return Err("Name the cluster with either --kubeconfig FILE or --in-cluster.".into()),
    };
    let log = value(arguments, "--log")?.map(|level| level.parse());
    Ok(Run {
        cluster,
        options,
        health_address: value(arguments, "--health-address")?,
        metrics_address: value(arguments, "--metrics-address")?,
        log: log
            .unwrap_or(Ok(Level::INFO))
            .map_err(|_| "--log takes error, warn, info or debug.")?,
    })
}

fn value(arguments: &mut Arguments, flag: &'static str) -> Result<Option<String>, String> {
    arguments
        .opt_value_from_str(flag)
        .map_err(|error| error.to_string())
}

fn duration(arguments: &mut Arguments, flag: &'static str) -> Result<Option<Duration>, String> {
    let text = value(arguments, flag)?;
    text.map(|text| parse_timeout(&text).map_err(|error| format!("{flag}: {error}")))
        .transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Result<Command, String> {
        parse(line.split_whitespace().map(Into::into).collect())
    }

    #[test]
    fn flags_take_their_values_with_or_without_an_equals_sign() {
        let Ok(Command::Run(run)) =
            parsed("run --lease-namespace=ops --kubeconfig=k.yaml --lease 4s")
        else {
            panic!("refused");
        };
        assert_eq!(run.cluster, Cluster::Kubeconfig("k.yaml".into()));
        assert_eq!(
            (run.options.home(), run.options.lease.as_secs()),
            (Some("ops"), 4)
        );
        assert_eq!(
            (run.options.resync.as_secs(), run.health_address),
            (600, None)
        );
    }

    #[test]
    fn the_printed_deployment_runs_with_the_scope_of_its_rbac() {
        let options = Options::default().namespace("shop").lease_namespace("ops");
        let printed = crate::manifests::all(&crate::samples::catalog(), &options, "acme:1");
        let documents: Vec<serde_json::Value> = serde_saphyr::from_multiple(&printed).unwrap();
        let container = &documents.last().unwrap()["spec"]["template"]["spec"]["containers"][0];
        let words = container["args"].as_array().unwrap().iter();
        let Ok(Command::Run(run)) =
            parse(words.map(|word| word.as_str().unwrap().into()).collect())
        else {
            panic!("refused: {container}");
        };
        assert_eq!(
            (
                run.cluster,
                run.options.namespace.as_deref(),
                run.options.home()
            ),
            (Cluster::ThisOne, Some("shop"), Some("ops"))
        );
        assert_eq!(
            run.health_address,
            Some(format!(":{}", container["ports"][0]["containerPort"]))
        );
    }

    #[test]
    fn a_mistake_is_named() {
        for (line, cause) in [
            ("run", "--kubeconfig FILE or --in-cluster"),
            ("run --in-cluster --kubeconfig k", "either"),
            ("run --in-cluster --resync soon", "--resync"),
            ("run --in-cluster --lease 10ms", "from 1s"),
            ("run --in-cluster --namespace a/b", "\"a/b\""),
            ("crds --namespace shop", "--namespace"),
            ("manifests", "--image"),
            ("apply", "\"apply\""),
        ] {
            let error = parsed(line).unwrap_err();
            assert!(error.contains(cause), "{line}: {error}");
        }
    }
}
