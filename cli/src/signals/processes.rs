//! The system's table of processes.

use std::{
    fs,
    process::{Command, Stdio},
};

use rustix::process::Pid;

/// A process that has not ended.
#[derive(Debug, PartialEq)]
pub struct Process {
    /// Its own id.
    pub id: Pid,
    /// The id of its parent.
    pub parent: Pid,
    /// The id of its process group.
    pub group: Pid,
}

/// All that can be seen. The list is empty if the system will not say.
pub fn living() -> Vec<Process> {
    if cfg!(target_os = "linux") { in_proc() } else { from_ps().unwrap_or_default() }
}

fn in_proc() -> Vec<Process> {
    let folders = fs::read_dir("/proc").into_iter().flatten().flatten();
    let folders = folders.filter(|it| it.file_name().to_string_lossy().parse::<u32>().is_ok());
    let lines = folders.filter_map(|folder| fs::read(folder.path().join("stat")).ok());
    lines.filter_map(|line| Process::of_stat(&String::from_utf8_lossy(&line))).collect()
}

fn from_ps() -> Option<Vec<Process>> {
    let columns = ["pid=", "state=", "ppid=", "pgid="].into_iter().flat_map(|name| ["-o", name]);
    let ps = Command::new("ps").arg("-A").args(columns).stdout(Stdio::piped()).spawn().ok()?;
    let own = Pid::from_child(&ps);
    let table = String::from_utf8(ps.wait_with_output().ok()?.stdout).ok()?;
    Some(table.lines().filter_map(Process::of_row).filter(|it| it.id != own).collect())
}

impl Process {
    /// The program's name comes second, in brackets, and may have any character in it.
    fn of_stat(line: &str) -> Option<Self> {
        Self::of_row(&format!("{}{}", line.split_once('(')?.0, line.rsplit_once(')')?.1))
    }

    /// A row begins with the id, the state, the parent and the group.
    fn of_row(row: &str) -> Option<Self> {
        let words = Vec::from_iter(row.split_whitespace());
        let [id, state, parent, group, ..] = words[..] else { return None };
        if state.starts_with(['Z', 'X']) {
            return None;
        }
        let pid = |word: &str| Pid::from_raw(word.parse().ok().filter(|&number| number > 0)?);
        Some(Self { id: pid(id)?, parent: pid(parent)?, group: pid(group)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_look_like_the_other_columns_and_a_zombie_is_left_out() {
        let [id, parent, group] = [7, 5, 3].map(|number| Pid::from_raw(number).unwrap());
        assert_eq!(Process::of_stat("7 (a) Z 1 1) S 5 3 0"), Some(Process { id, parent, group }));
        assert_eq!(Process::of_stat("7 (a) Z 5 3 0"), None);
    }
}
