//! Gives a run's process a network and files of its own, with Linux namespaces.

use std::{
    env,
    ffi::{CString, OsStr},
    fs,
    io::{self, ErrorKind},
    os::unix::{fs::symlink, prelude::*},
    path::{Path, PathBuf},
};

use rustix::{
    fs::statvfs,
    mount::{MountFlags, mount, mount_bind_recursive, mount_remount},
    process::{getegid, geteuid},
    thread::{CapabilitySet, CapabilitySets, UnshareFlags, set_capabilities},
};

use super::os;

/// Of the files that no overlay can hold, larger ones are made read-only and not copied.
const LARGEST_COPY: u64 = 1 << 20;

const HOW_TO_ALLOW: &str = "\
It needs Linux 5.11, and user namespaces that need no privileges. To allow them, use
  sysctl -w user.max_user_namespaces=15000
  sysctl -w kernel.apparmor_restrict_unprivileged_userns=0   on Ubuntu
  sysctl -w kernel.unprivileged_userns_clone=1               on Debian
  --security-opt seccomp=unconfined --security-opt apparmor=unconfined   for a Docker container";

/// The folders that each run gets a private view of, and what is needed to mount them.
pub struct Sandbox {
    working_directory: PathBuf,
    /// The folders whose changes are thrown away. None is inside another.
    private: Vec<PathBuf>,
    /// An empty folder, where each run mounts the memory that holds its changes.
    staging: PathBuf,
    /// The mount points, escaped as `/proc/self/mountinfo` writes them.
    mount_points: Vec<PathBuf>,
}

impl Sandbox {
    /// Makes the folder `staging`, and notes the folders and mounts that each run must cover.
    pub fn prepare(staging: PathBuf) -> io::Result<Self> {
        fs::create_dir(&staging)?;
        let working_directory = env::current_dir()?;
        let folders = [working_directory.clone(), env::temp_dir(), "/tmp".into()];
        let mut private = Vec::from_iter(folders.iter().flat_map(fs::canonicalize));
        private.sort();
        private.dedup_by(|inner, outer| inner.starts_with(outer));
        // The folder that holds `staging` hides it, so that folder comes last.
        let staging = staging.canonicalize()?;
        private.sort_by_key(|folder| staging.starts_with(folder));
        let mounts = fs::read("/proc/self/mountinfo")?;
        let lines = mounts.split(|&byte| byte == b'\n');
        let mount_points = lines.filter_map(|line| line.split(|&byte| byte == b' ').nth(4));
        let mount_points = mount_points.map(|path| OsStr::from_bytes(path).into()).collect();
        Ok(Self { working_directory, private, staging, mount_points })
    }

    /// Moves this process, which must have one thread, into a new sandbox.
    pub fn enter(&self) -> Result<(), String> {
        if self.private.iter().any(|folder| folder.parent().is_none()) {
            return Err("neither the working directory nor the temporary folder may be `/`".into());
        }
        enter_namespaces(UnshareFlags::NEWNS, || self.make_files_private())
    }

    fn make_files_private(&self) -> io::Result<()> {
        mount("tmpfs", &self.staging, "tmpfs", MountFlags::empty(), None)?;
        // The layers get relative paths, which need no escapes.
        env::set_current_dir(&self.staging)?;
        let mut layers = 0;
        for folder in &self.private {
            self.cover(folder, &mut layers).map_err(|error| {
                io::Error::new(
                    error.kind(),
                    format!("cannot put an overlay on {folder:?}: {error}"),
                )
            })?;
        }
        env::set_current_dir(&self.working_directory)
    }

    fn cover(&self, folder: &Path, layers: &mut u32) -> io::Result<()> {
        if !self.has_mounts_under(folder) {
            return overlay(folder, folder, layers);
        }
        let view = new_layer(layers)?;
        self.mirror(folder, view.as_ref(), layers)?;
        Ok(mount_bind_recursive(view, folder)?)
    }

    /// Without privileges, an overlay may not hide a mount. So a folder that has one somewhere
    /// under it is put together from its entries, in the empty folder `view`.
    fn mirror(&self, folder: &Path, view: &Path, layers: &mut u32) -> io::Result<()> {
        if !self.has_mounts_under(folder) {
            return overlay(folder, view, layers);
        }
        for entry in fs::read_dir(folder)? {
            let (entry, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
            match self.mirror_entry(&entry, &view.join(name), layers) {
                // Other programs' files come and go in the temporary folder.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
                result => result?,
            }
        }
        fs::set_permissions(view, folder.metadata()?.permissions())
    }

    fn mirror_entry(&self, entry: &Path, view: &Path, layers: &mut u32) -> io::Result<()> {
        let found = entry.symlink_metadata()?;
        if found.is_dir() {
            fs::create_dir(view)?;
            self.mirror(entry, view, layers)
        } else if found.is_symlink() {
            symlink(entry.read_link()?, view)
        } else if found.is_file() && found.len() <= LARGEST_COPY {
            fs::copy(entry, view).map(drop)
        } else {
            fs::File::create(view)?;
            mount_bind_recursive(entry, view)?;
            // Some of a mount's flags may not be dropped.
            let locked = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
            let flags = MountFlags::from_bits_truncate(statvfs(view)?.f_flag.bits() as _) & locked;
            Ok(mount_remount(view, flags | MountFlags::BIND | MountFlags::RDONLY, "")?)
        }
    }

    fn has_mounts_under(&self, folder: &Path) -> bool {
        let folder = escaped(folder, b" \t\n\\", |byte| format!("\\{byte:03o}"));
        let folder = Path::new(OsStr::from_bytes(&folder));
        self.mount_points.iter().any(|point| point != folder && point.starts_with(folder))
    }
}

/// Gives this process, which must have one thread, a loopback network and no other.
pub fn leave_the_network() -> Result<(), String> {
    enter_namespaces(UnshareFlags::empty(), || Ok(()))
}

/// Gives this process, which must have one thread, a loopback network and the namespaces in
/// `others`. It has the privileges to arrange them only during `arrange`.
fn enter_namespaces(
    others: UnshareFlags,
    arrange: impl FnOnce() -> io::Result<()>,
) -> Result<(), String> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let enter = || {
        os::unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNET | others)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
        os::bring_up_loopback()
    };
    enter().map_err(|error| format!("the system refused namespaces: {error}.\n{HOW_TO_ALLOW}"))?;
    arrange().map_err(|error| match error.kind() {
        ErrorKind::PermissionDenied => format!("{error}.\n{HOW_TO_ALLOW}"),
        _ => error.to_string(),
    })?;
    if user != 0 {
        // With its capabilities, a test could write to a file that it has made read-only.
        let none = CapabilitySet::empty();
        let none = CapabilitySets { effective: none, permitted: none, inheritable: none };
        set_capabilities(None, none).map_err(|error| error.to_string())?;
    }
    Ok(())
}

/// Shows `folder` at `view`, and keeps what is written there in memory.
fn overlay(folder: &Path, view: &Path, layers: &mut u32) -> io::Result<()> {
    let (upper, work) = (new_layer(layers)?, new_layer(layers)?);
    fs::set_permissions(&upper, folder.metadata()?.permissions())?;
    let mut options = format!("userxattr,upperdir={upper},workdir={work},lowerdir=").into_bytes();
    options.extend(escaped(folder, b"\\,:", |byte| format!("\\{}", char::from(byte))));
    Ok(mount("overlay", view, "overlay", MountFlags::empty(), &*CString::new(options)?)?)
}

fn new_layer(layers: &mut u32) -> io::Result<String> {
    *layers += 1;
    fs::create_dir(layers.to_string()).map(|()| layers.to_string())
}

fn escaped(path: &Path, special: &[u8], escape: fn(u8) -> String) -> Vec<u8> {
    let bytes = path.as_os_str().as_bytes().iter();
    bytes
        .flat_map(|&byte| if special.contains(&byte) { escape(byte).into() } else { vec![byte] })
        .collect()
}
