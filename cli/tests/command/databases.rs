//! Starts Postgres and Redis on loopback, from Debian's packages.

use std::{
    fs,
    net::TcpListener,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

pub const PASSWORD: &str = "never-in-a-report";
/// Postgres refuses to run as root.
const NOBODY: u32 = 65_534;

/// The two servers, which end when this is dropped.
pub struct Databases {
    servers: Vec<Child>,
    /// Shell assignments that tell a test where they are.
    pub variables: String,
    folder: TempDir,
}

impl Databases {
    pub fn start() -> Self {
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [postgres, redis] = listeners.map(|it| it.local_addr().unwrap().port());
        let variables = format!(
            "DATABASE_URL=postgres://ann:{PASSWORD}@127.0.0.1:{postgres}/postgres PASSWORD={PASSWORD} \
             REDIS_URL=redis://:{PASSWORD}@127.0.0.1:{redis} REDIS_ADDRESS=127.0.0.1:{redis}"
        );
        let mut this =
            Self { servers: Vec::new(), variables, folder: tempfile::tempdir().unwrap() };
        fs::set_permissions(&this.folder, fs::Permissions::from_mode(0o777)).unwrap();
        fs::write(this.folder.path().join("password"), PASSWORD).unwrap();

        let folders = glob::glob("/usr/lib/postgresql/*/bin").unwrap();
        let bin = folders.flatten().max().expect("Debian's postgresql is installed");
        let bin = bin.display();
        let init =
            format!("{bin}/initdb -D data -U ann -A scram-sha-256 --pwfile password --no-sync");
        assert!(this.command(&init).status().unwrap().success(), "{init}");
        this.serve(
            &format!("{bin}/postgres -D data -F -h 127.0.0.1 -k . -p {postgres}"),
            &format!("{bin}/pg_isready -h 127.0.0.1 -p {postgres} -U ann"),
        );
        this.serve(
            &format!("redis-server --bind 127.0.0.1 --port {redis} --requirepass {PASSWORD}"),
            &format!("redis-cli -p {redis} ping"),
        );
        this
    }

    fn serve(&mut self, start: &str, is_ready: &str) {
        self.servers.push(self.command(start).spawn().expect(start));
        while !self.command(is_ready).status().unwrap().success() {
            assert_eq!(self.servers.last_mut().unwrap().try_wait().unwrap(), None, "{start}");
            thread::sleep(Duration::from_millis(50));
        }
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(&self.folder).stdout(Stdio::null()).stderr(Stdio::null());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Databases {
    fn drop(&mut self) {
        for server in &mut self.servers {
            // Both take this to mean that they need not wait for their clients.
            let _ = kill_process(Pid::from_child(server), Signal::INT);
            let _ = server.wait();
        }
    }
}
