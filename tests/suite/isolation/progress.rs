//! The progress bar.

use std::{thread::sleep, time::Duration};

use interleavings::Report;

use crate::support::{Child, harness};

fn campaign_of(length: Duration) -> Report {
    let body = async || {
        sleep(Duration::from_millis(10));
        Err::<(), _>("refused")
    };
    harness().time_budget(length).diagnose(false).explore(body).unwrap()
}

#[test]
fn a_log_gets_nothing() {
    let Some(child) = Child::running(|| drop(campaign_of(Duration::from_millis(2_500)))) else {
        return;
    };
    let output = child.command().env("TERM", "xterm").arg("--nocapture").output().unwrap();
    assert!(output.status.success());
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(!String::from_utf8_lossy(&output.stdout).contains("runs"));
}

/// The feature `process` brings `libc`.
#[cfg(all(feature = "process", target_os = "linux"))]
mod on_a_terminal {
    use std::{
        fs::File,
        io::Read,
        os::fd::FromRawFd,
        process::Stdio,
        ptr::{null, null_mut},
        thread,
    };

    use super::*;
    use crate::support::assert_contains;

    /// What the child shows on a terminal, until it has shown `awaited` or has ended.
    #[expect(unsafe_code)]
    fn screen_of(child: &Child, awaited: &str) -> String {
        let size = libc::winsize { ws_row: 24, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
        let (mut ours, mut theirs) = (0, 0);
        // SAFETY: the pointers are valid or null, and nothing else owns the files that it opens.
        let (mut screen, terminal) = unsafe {
            assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null(), &size), 0);
            (File::from_raw_fd(ours), File::from_raw_fd(theirs))
        };
        let mut command = child.command();
        command.env("TERM", "xterm").env_remove("NO_COLOR").stdout(Stdio::null()).stderr(terminal);
        let mut test = command.spawn().unwrap();
        drop(command);

        let (mut text, mut bytes) = (String::new(), [0; 1_024]);
        while !text.contains(awaited)
            && let Ok(count @ 1..) = screen.read(&mut bytes)
        {
            text += &String::from_utf8_lossy(&bytes[..count]);
        }
        test.kill().and_then(|()| test.wait()).unwrap();
        text
    }

    #[test]
    fn long_campaigns_share_one_line_with_runs_failures_and_time_left() {
        let long = || drop(campaign_of(Duration::from_secs(60)));
        let Some(child) = Child::running(|| {
            thread::spawn(long);
            long();
        }) else {
            return;
        };
        let screen = screen_of(&child, "(and 1 more)");
        for part in [" runs, ", " failed, ", " left: ", "(and 1 more)"] {
            assert_contains(&screen, part);
        }
        assert!(!screen.contains(" 0 failed") && !screen.contains('\n'), "{screen:?}");
    }
}
