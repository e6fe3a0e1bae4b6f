//! A Gitea server on loopback, with its data in a folder of its own.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crudline::rest::{self, Auth, Client, Paging};
use crudline::{Class, Error};
use crudline_test::acceptance::wait_until;
use rustix::process::geteuid;
use serde_json::Value;
use tempfile::TempDir;

pub const ADMIN: &str = "chief";

/// Gitea refuses to run as root, so root runs it as this user and group.
const NOBODY: u32 = 65534;

/// A page has two items, so that short lists have several.
const SETTINGS: &str = "
[server]
HTTP_ADDR = 127.0.0.1
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[api]
DEFAULT_PAGING_NUM = 2
[cron.update_checker]
ENABLED = false
[log]
logger.router.MODE =
logger.access.MODE = console
ACCESS_LOG_TEMPLATE = request {{.Ctx.Req.Method}} {{.Ctx.Req.URL.Path}}
";

pub struct Gitea {
    pub url: String,
    /// No two servers have the same one.
    pub password: String,
    process: Child,
    folder: TempDir,
}

impl Gitea {
    pub fn start() -> Self {
        let folder = TempDir::with_prefix("gitea").unwrap();
        let path = folder.path();
        let password = format!("secret-{}", path.file_name().unwrap().display());
        fs::write(path.join("app.ini"), SETTINGS).unwrap();
        if geteuid().is_root() {
            for owned in [path, &path.join("app.ini")] {
                chown(owned, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let admin = format!(
            "admin user create --admin --username {ADMIN} --password {password} \
             --email chief@example.com --must-change-password=false"
        );
        for command in ["migrate", &admin] {
            let output = gitea(path).args(command.split(' ')).output();
            let output = output.expect("gitea should run (see scripts/test-external)");
            assert!(output.status.success(), "{output:?}");
        }
        // Another test may take the port between our look and the server's start.
        let (port, process) = (0..5)
            .find_map(|_| launch(path))
            .unwrap_or_else(|| panic!("the server can't start:\n{}", log(path)));
        Self {
            url: format!("http://127.0.0.1:{port}"),
            password,
            process,
            folder,
        }
    }

    /// A client that has none of the provider's code.
    pub fn client(&self) -> Client {
        let message = |body: &Value| Some(body["message"].as_str()?.to_owned());
        let client = Client::new(&format!("{}/api/v1", self.url), message).unwrap();
        client.authenticate(Auth::basic(ADMIN, &self.password));
        client.with_paging(Paging::numbered("page"))
    }

    /// What the server has at this path, or null.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        match block_on(self.client().get(verbatim(path))) {
            Err(error) if error.class() == Class::NotFound => Value::Null,
            reply => reply.unwrap(),
        }
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        block_on(self.client().list(verbatim(path))).unwrap()
    }

    /// Makes a change as someone would in the web UI.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: Value) {
        let (client, method) = (self.client(), method.parse().unwrap());
        block_on(client.send::<()>(method, verbatim(path), body)).unwrap();
    }

    pub fn accepts(&self, auth: Auth) -> bool {
        let client = self.client();
        client.authenticate(auth);
        let user: Result<Value, Error> = block_on(client.get(verbatim("user")));
        user.is_ok()
    }

    /// The requests that the server gets during `work`, as `GET orgs/acme`.
    pub fn requests_during(&self, work: impl FnOnce()) -> Vec<String> {
        let before = self.requests().len();
        work();
        let mut requests = self.requests().split_off(before);
        requests.pop();
        requests
    }

    /// The log lags, so this sends a request of its own, and waits to see that last.
    fn requests(&self) -> Vec<String> {
        let logged = || {
            let log = log(self.folder.path());
            let lines = log.lines().filter_map(|line| line.split_once("request "));
            Vec::from_iter(lines.map(|(_, request)| request.replace("/api/v1/", "")))
        };
        let mark = format!("orgs/mark-{}", logged().len());
        self.get(&mark);
        wait_until("the log catches up", || {
            logged().contains(&format!("GET {mark}"))
        });
        logged()
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        // The test runner shows this only if the test fails.
        let log = log(self.folder.path());
        let errors = log.lines().filter(|line| line.contains("[E]"));
        errors.for_each(|line| println!("{line}"));
    }
}

pub fn verbatim(path: &str) -> rest::Path {
    rest::Path::new(format_args!("{path}"))
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build().unwrap().block_on(work)
}

/// `None` if the server exits before it is ready.
fn launch(folder: &Path) -> Option<(u16, Child)> {
    let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
    let port = free.unwrap().port();
    let mut process = gitea(folder)
        .args(["web", "--port", &port.to_string()])
        .stdout(File::create(folder.join("output")).unwrap())
        .spawn()
        .unwrap();
    let mut has_exited = false;
    wait_until("the server is ready", || {
        has_exited = process.try_wait().unwrap().is_some();
        has_exited || log(folder).contains("Starting new Web server")
    });
    (!has_exited).then_some((port, process))
}

fn log(folder: &Path) -> String {
    String::from_utf8_lossy(&fs::read(folder.join("output")).unwrap()).into_owned()
}

/// Without the `GITEA_…` variables of whoever runs the tests, which may name a server of theirs.
fn gitea(folder: &Path) -> Command {
    let mut command = Command::new("gitea");
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("HOME", folder).env("USER", "gitea");
    command.arg("--work-path").arg(folder);
    command.arg("--config").arg(folder.join("app.ini"));
    command.current_dir(folder).stdin(Stdio::null());
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}
