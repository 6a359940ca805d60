//! A PostgreSQL server of the test's own, which takes nothing but TLS and a password.

use std::{
    fs,
    net::TcpListener,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use super::{eventually, report_missing, tls::Authority};

pub const PASSWORD: &str = "sesame";
/// PostgreSQL does not run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    programs: PathBuf,
    dir: TempDir,
    pub port: u16,
    server: Option<Child>,
}

fn programs() -> Option<PathBuf> {
    let of_debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut all = std::env::split_paths(&path).chain(of_debian.map(|it| it.path().join("bin")));
    let mut initdb = all.find_map(|it| it.join("initdb").canonicalize().ok())?;
    initdb.pop().then_some(initdb)
}

fn hand_over(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    if geteuid().is_root() {
        std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

impl Postgres {
    /// `None` if it is not installed.
    pub fn start() -> Option<Self> {
        let Some(programs) = programs() else {
            report_missing("there is no PostgreSQL; run `sudo apt install postgresql`");
            return None;
        };
        // It is below the ports that the system hands out, so that nothing takes it during a restart.
        let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
        let port = std::iter::repeat_with(|| fastrand::u16(20_000..30_000)).find(is_free).unwrap();
        let mut this = Self { programs, dir: TempDir::new_in("/tmp").unwrap(), port, server: None };
        let (dir, Authority { root, certificate, key }) = (this.dir.path(), Authority::new());
        hand_over(dir, 0o755);
        let rules = "hostssl all all 127.0.0.1/32 scram-sha-256";
        let files = [
            ("root", &*root),
            ("certificate", &certificate),
            ("key", &key),
            ("password", PASSWORD),
            ("rules", rules),
        ];
        for (name, text) in files {
            fs::write(dir.join(name), text).unwrap();
            hand_over(&dir.join(name), 0o600);
        }
        let mut initdb = this.command("initdb");
        let made = initdb.args([
            "-D",
            "data",
            "-U",
            "game",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]);
        let made = made.output().unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        this.restart();
        Some(this)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(&self.dir).env("HOME", self.dir.path()).stdin(Stdio::null());
        command
    }

    pub fn root_file(&self) -> PathBuf {
        self.dir.path().join("root")
    }

    pub fn url(&self) -> String {
        let (port, root) = (self.port, self.root_file());
        format!(
            "postgres://game:{PASSWORD}@localhost:{port}/postgres?sslmode=verify-full&sslrootcert={}",
            root.display()
        )
    }

    pub fn execute(&self, sql: &str) {
        let done = self.command("psql").args(["-c", sql, &self.url()]).output().unwrap();
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    }

    /// Ends all of its processes with no checkpoint, so that it has to recover as from a crash.
    pub fn kill(&mut self) {
        if let Some(mut server) = self.server.take() {
            // A shell's background job ignores this signal until it has set a handler.
            eventually(|| {
                _ = kill_process(Pid::from_child(&server), Signal::QUIT);
                server.try_wait().unwrap().is_some()
            });
        }
    }

    pub fn restart(&mut self) {
        let (mut postgres, dir) = (self.command("postgres"), self.dir.path().display());
        let settings = [
            "listen_addresses=127.0.0.1".to_owned(),
            format!("port={}", self.port),
            format!("unix_socket_directories={dir}"),
            format!("hba_file={dir}/rules"),
            "ssl=on".to_owned(),
            format!("ssl_cert_file={dir}/certificate"),
            format!("ssl_key_file={dir}/key"),
        ];
        postgres.args(["-D", "data"]).args(settings.iter().flat_map(|it| ["-c", it]));
        self.server = Some(postgres.stderr(Stdio::null()).spawn().unwrap());
        let mut is_ready = self.command("pg_isready");
        is_ready.args(["-h", "127.0.0.1", "-U", "game", "-p", &self.port.to_string()]);
        eventually(|| {
            assert_eq!(
                self.server.as_mut().unwrap().try_wait().unwrap(),
                None,
                "PostgreSQL has ended"
            );
            is_ready.output().unwrap().status.success()
        });
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.kill();
    }
}
