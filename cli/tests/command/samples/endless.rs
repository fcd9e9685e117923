use std::{env, fs, os::unix::process::CommandExt, process::Command};

#[test]
fn a_fails() {
    panic!("the first report");
}

/// It starts a process outside its own group, and then tells the ids of both.
#[test]
fn b_never_ends() {
    let mut child = Command::new("sleep").arg("600").process_group(0).spawn().unwrap();
    let ids = format!("{} {}\n", std::process::id(), child.id());
    fs::write(env::var("STARTED").unwrap(), ids).unwrap();
    child.wait().unwrap();
}
