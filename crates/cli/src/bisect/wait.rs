//! Waits for the command, and ends it if the bisection is interrupted.

use crate::interrupt::{pass_on, received};
use anyhow::{Result, bail};
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

/// How long an interrupted command may take to clean up after itself.
const GRACE: Duration = Duration::from_secs(3);
/// A command that is still running after this long did not get the signal from a terminal.
const OWN_SIGNAL: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// The command's status, unless we were interrupted: its failure then says nothing of a pass.
pub(super) fn wait(mut child: Child) -> Result<ExitStatus> {
    let status = wait_while(&mut child, || received().is_none())?;
    if let (Some(status), None) = (status, received()) {
        return Ok(status);
    }
    let start = Instant::now();
    if wait_while(&mut child, || start.elapsed() < OWN_SIGNAL)?.is_none() {
        pass_on(&child);
    }
    if wait_while(&mut child, || start.elapsed() < GRACE)?.is_none() {
        child.kill()?;
        child.wait()?;
    }
    bail!("interrupted")
}

fn wait_while(child: &mut Child, is_patient: impl Fn() -> bool) -> Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        match child.try_wait()? {
            None if is_patient() => std::thread::sleep(LONGEST_PAUSE.min(start.elapsed() / 4)),
            status => return Ok(status),
        }
    }
}
