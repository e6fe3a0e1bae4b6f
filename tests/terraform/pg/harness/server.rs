//! A PostgreSQL server on loopback, with its data in a folder of its own.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crudline_test::acceptance::wait_until;
use rustix::process::{Pid, Signal, geteuid, kill_process};
use serde_json::Value;
use tempfile::TempDir;

pub const HOST: &str = "127.0.0.1";
pub const USER: &str = "admin";

/// PostgreSQL refuses to run as root, so root runs it as this user and group.
const NOBODY: u32 = 65534;

const SETTINGS: [&str; 7] = [
    "unix_socket_directories=",
    "fsync=off",
    "autovacuum=off",
    "shared_buffers=8MB",
    // A line when a change begins, and one when any statement ends.
    "log_statement=ddl",
    "log_duration=on",
    "log_line_prefix=%p ",
];

pub struct Server {
    pub port: u16,
    /// No two servers have the same one.
    pub password: String,
    process: Child,
    folder: TempDir,
}

impl Server {
    pub fn new() -> Self {
        let folder = TempDir::with_prefix("pg").unwrap();
        let path = folder.path();
        let password = format!("secret-{}", path.file_name().unwrap().display());
        fs::write(path.join("password"), &password).unwrap();
        if geteuid().is_root() {
            for owned in [path, &path.join("password")] {
                chown(owned, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let initdb = unprivileged("initdb", path)
            .args([
                "--pgdata=data",
                "--no-sync",
                "--no-locale",
                "--encoding=UTF8",
            ])
            .args(["--username", USER, "--pwfile=password"])
            // The usual 4096 rounds are slow in a debug build.
            .args(["--auth=scram-sha-256", "--set=scram_iterations=1"])
            .output()
            .expect("initdb should run (see scripts/test-external)");
        assert!(initdb.status.success(), "{initdb:?}");

        // Another test may take the port between our look and the server's start.
        let (port, process) = (0..5)
            .find_map(|_| {
                let port = TcpListener::bind((HOST, 0))
                    .unwrap()
                    .local_addr()
                    .unwrap()
                    .port();
                Some((port, launch(path, port)?))
            })
            .unwrap_or_else(|| panic!("the server can't start:\n{}", log(path)));
        Self {
            port,
            password,
            process,
            folder,
        }
    }

    /// Refuses new sessions from now on, and stops when the last one has left.
    pub fn begin_shutdown(&self) {
        self.signal(Signal::TERM);
        wait_until("the shutdown begins", || {
            self.log().contains("smart shutdown")
        });
    }

    /// Stops with no clean-up, and comes back on the same port.
    pub fn crash_and_restart(&mut self) {
        self.signal(Signal::QUIT);
        self.process.wait().unwrap();
        self.process = launch(self.folder.path(), self.port).expect("the server should start");
    }

    /// Offers TLS from now on, with this certificate and key in PEM.
    pub fn encrypt_with(&mut self, certificate: &str, key: &str) {
        for (name, text) in [("server.crt", certificate), ("server.key", key)] {
            let path = self.folder.path().join("data").join(name);
            fs::write(&path, text).unwrap();
            fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
            if geteuid().is_root() {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        self.sql("postgres", "ALTER SYSTEM SET ssl = on");
        self.crash_and_restart();
    }

    pub fn log(&self) -> String {
        log(self.folder.path())
    }

    /// Runs a script in this database, and returns what its queries print.
    #[track_caller]
    pub fn sql(&self, database: &str, script: &str) -> String {
        let mut psql = self.psql(database);
        psql.stdin
            .take()
            .unwrap()
            .write_all(script.as_bytes())
            .unwrap();
        let output = psql.wait_with_output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{script}\n{errors}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Runs a query whose columns become each object's fields.
    #[track_caller]
    pub fn rows(&self, database: &str, query: &str) -> Vec<Value> {
        let json = format!("SELECT coalesce(json_agg(found), '[]') FROM ({query}) AS found");
        serde_json::from_str(&self.sql(database, &json)).unwrap()
    }

    #[track_caller]
    pub fn wait_until(&self, condition: &str) {
        let query = format!("SELECT {condition}");
        wait_until(condition, || self.sql("postgres", &query) == "t");
    }

    /// Runs the statement in a transaction that stays open.
    pub fn begin(&self, database: &str, statement: &str) -> Transaction {
        let mut psql = self.psql(database);
        let stdin = psql.stdin.as_mut().unwrap();
        writeln!(stdin, "BEGIN; {statement}; SELECT 'open';").unwrap();
        let mut lines = BufReader::new(psql.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "open"), "{statement}");
        Transaction(psql)
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    fn psql(&self, database: &str) -> Child {
        bare("psql")
            .args(["--no-psqlrc", "--quiet", "--tuples-only", "--no-align"])
            .args(["--set=ON_ERROR_STOP=1", "--host", HOST, "--username", USER])
            .arg(format!("--port={}", self.port))
            .env("PGDATABASE", database)
            .env("PGPASSWORD", &self.password)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Ok(None) = self.process.try_wait() {
            self.signal(Signal::QUIT);
        }
        let _ = self.process.wait();
        // The test runner shows this only if the test fails.
        let log = self.log();
        let lines: Vec<_> = log
            .lines()
            .filter(|line| !line.contains("duration:"))
            .collect();
        println!("The server's log:\n{}", lines.join("\n"));
    }
}

/// Another client's open transaction. Dropping it rolls back and disconnects.
pub struct Transaction(Child);

impl Transaction {
    pub fn commit(mut self) {
        writeln!(self.0.stdin.as_mut().unwrap(), "COMMIT;").unwrap();
        assert!(self.0.wait().unwrap().success());
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // Waiting closes psql's input first.
        let _ = self.0.wait();
    }
}

/// `None` if the server exits before it is ready.
fn launch(folder: &Path, port: u16) -> Option<Child> {
    let file = File::options()
        .create(true)
        .append(true)
        .open(folder.join("log"));
    let earlier = log(folder).len();
    let mut process = unprivileged("postgres", folder)
        .args(["-D", "data", "-h", HOST, "-p", &port.to_string()])
        .args(SETTINGS.map(|setting| format!("--{setting}")))
        .stdin(Stdio::null())
        .stderr(file.unwrap())
        .spawn()
        .unwrap();
    let mut exited = false;
    wait_until("the server is ready", || {
        exited = process.try_wait().unwrap().is_some();
        exited || log(folder)[earlier..].contains("ready to accept connections")
    });
    (!exited).then_some(process)
}

fn log(folder: &Path) -> String {
    String::from_utf8_lossy(&fs::read(folder.join("log")).unwrap()).into_owned()
}

fn unprivileged(program: &str, folder: &Path) -> Command {
    let mut command = bare(program);
    command.current_dir(folder);
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

/// Without the `PG…` variables of whoever runs the tests, which may name a server of theirs.
fn bare(program: &str) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}
