//! `Isolation::Sandbox`. Where the system forbids it, only its error is tested.

use std::{
    env,
    fs::{self, File},
    io::{ErrorKind, Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::{self, Command},
};

use interleavings::{FailureKind, Harness, Isolation};

use super::forking;
use crate::support::{Child, Output, assert_contains, explore, lost_update, only_failure};

fn sandbox() -> Harness {
    forking().isolation(Isolation::Sandbox)
}

/// Asks util-linux, so that a fault of the library's cannot skip these tests.
fn is_allowed() -> bool {
    let status = Command::new("unshare").args(["-Urnm", "true"]).status();
    status.is_ok_and(|status| status.success())
}

/// Starts the child in a user namespace of its own, after `script` has run there as root.
fn run_after(script: &str, child: &Child, folder: &Path) -> Output {
    let (script, program) = (format!("{script} \"$@\""), env::current_exe().unwrap());
    let words = ["-Urm", "sh", "-ec", &script, "sh", program.to_str().unwrap()];
    Output::of(child.command_through("unshare", words).current_dir(folder))
}

#[track_caller]
fn assert_passes(output: Output) {
    assert_contains(output.text, "ok. 1 passed");
}

#[test]
fn two_jobs_may_use_one_port_and_one_file() {
    let body = async || {
        let listener = TcpListener::bind("127.0.0.1:8080")?;
        TcpStream::connect("127.0.0.1:8080")?.write_all(b"paid")?;
        let mut text = String::new();
        listener.accept()?.0.read_to_string(&mut text)?;
        for path in ["./state.db".into(), env::temp_dir().join("state.db")] {
            File::create_new(&path)?.write_all(text.as_bytes())?;
            assert_eq!(fs::read_to_string(path)?, "paid");
        }
        std::io::Result::Ok(())
    };
    let Some(child) = Child::running(|| drop(sandbox().jobs(2).test(body))) else { return };
    let folders = [(); 2].map(|()| tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    let output =
        Output::of(child.command().current_dir(&folders[0]).env("TMPDIR", folders[1].path()));
    if !is_allowed() {
        return assert_contains(output.text, "cannot use `Isolation::Sandbox`");
    }
    assert_passes(output);
    assert!(folders.iter().all(|folder| fs::read_dir(folder).unwrap().count() == 0));
}

#[test]
fn a_run_has_no_network_but_its_own_loopback() {
    let body = async || {
        let devices = fs::read_to_string("/proc/net/route").unwrap();
        assert!(devices.lines().skip(1).all(|route| route.starts_with("lo")), "{devices}");
        let refused = TcpStream::connect(env::var("OUTSIDE").unwrap()).unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::ConnectionRefused);
    };
    let Some(child) = Child::running(|| drop(sandbox().runs(2).test(body))) else { return };
    let outside = TcpListener::bind("127.0.0.1:0").unwrap();
    if is_allowed() {
        assert_passes(child.run([("OUTSIDE", outside.local_addr().unwrap().to_string())]));
    }
}

/// Reads, changes and removes what `make_files` made.
async fn changes_files() -> std::io::Result<()> {
    for path in ["top", "link", "plain/sub/inner", "data dir/mounted/inner"] {
        assert_eq!(fs::read_to_string(path)?, "old\n", "{path}");
    }
    for path in ["top", "plain/sub/inner", "data dir/mounted/inner", "data dir/new"] {
        fs::write(path, "new")?;
    }
    fs::remove_dir_all("plain/sub")?;
    fs::create_dir("plain/sub")?;
    assert_eq!(fs::read_dir("plain/sub")?.count(), 0);
    assert_eq!(fs::metadata("large")?.len(), 2 << 20);
    // It is read-only if there is a mount under its folder.
    let _ = fs::write("large", "");
    Ok(())
}

fn make_files() -> tempfile::TempDir {
    let folder =
        tempfile::Builder::new().prefix("a,b:c\\d ").tempdir_in(env!("CARGO_TARGET_TMPDIR"));
    let folder = folder.unwrap();
    for path in
        ["top", "plain/sub/inner", "data dir/mounted/inner"].map(|path| folder.path().join(path))
    {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "old\n").unwrap();
    }
    symlink("top", folder.path().join("link")).unwrap();
    File::create(folder.path().join("large")).unwrap().set_len(2 << 20).unwrap();
    folder
}

#[test]
fn changes_to_files_are_undone_whether_or_not_a_mount_is_among_them() {
    let Some(child) = Child::running(|| drop(sandbox().runs(3).test(changes_files))) else {
        return;
    };
    let with_mount = "mount -t tmpfs tmpfs data*/mounted; echo old >'data dir/mounted/inner'; exec";
    for script in ["exec", with_mount].into_iter().filter(|_| is_allowed()) {
        let folder = make_files();
        assert_passes(run_after(script, &child, folder.path()));
        assert_eq!(fs::read_to_string(folder.path().join("plain/sub/inner")).unwrap(), "old\n");
    }
}

#[test]
fn a_run_has_the_users_id_and_no_more_privileges() {
    let body = async || {
        assert_eq!(rustix::process::geteuid().as_raw(), 1_000);
        fs::write("locked", "").unwrap();
        fs::set_permissions("locked", fs::Permissions::from_mode(0o400)).unwrap();
        assert_eq!(fs::write("locked", "").unwrap_err().kind(), ErrorKind::PermissionDenied);
    };
    let Some(child) = Child::running(|| drop(sandbox().runs(2).test(body))) else { return };
    if is_allowed() {
        let script = "exec unshare --map-user=1000 --map-group=1000";
        assert_passes(run_after(script, &child, make_files().path()));
    }
}

#[test]
fn where_user_namespaces_are_forbidden_the_error_says_how_to_allow_them() {
    let Some(child) = Child::running(|| drop(sandbox().test(lost_update))) else { return };
    let output = match is_allowed() {
        // This limit belongs to the namespace that the script runs in.
        true => run_after("echo 0 >/proc/sys/user/max_user_namespaces; exec", &child, ".".as_ref()),
        false => Output::of(&mut child.command()),
    };
    assert_contains(&output.text, "cannot use `Isolation::Sandbox`: ");
    assert_contains(&output.text, "sysctl -w user.max_user_namespaces");
}

#[test]
fn it_finds_what_other_levels_find_and_survives_a_crash() {
    if is_allowed() {
        let report = sandbox().runs(100).explore(lost_update).unwrap();
        assert_eq!(report.failing_seeds(), explore(lost_update).failing_seeds());
        assert!(only_failure(&report).race().is_some());
        let report = sandbox().runs(2).explore(async || process::abort()).unwrap();
        assert_eq!(only_failure(&report).kind(), FailureKind::Crash);
    }
}
