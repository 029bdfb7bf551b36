//! Blame: the executor's optional paths without any one of which a failing case passes.

use lockstep_executor::{Path, Paths};

use crate::case::Tuning;
use crate::engine::{Examiner, Job};
use crate::error::{Error, Result};
use crate::oracle::{Check, Finding, PLAIN};

/// A hang is tried under this part of the timeout, since many of the runs will hang again.
const HANG_DIVISOR: u32 = 10;

/// The names of the paths that `finding` needs in `job`. The job must show it every time.
pub fn blame(examiner: &mut dyn Examiner, job: &Job, finding: &Finding) -> Result<Vec<String>> {
    // The build that ships has no switches, and an `expect` is the case's own affair.
    if matches!(finding.check, Check::Expect | Check::Parts) || finding.signature.starts_with(PLAIN)
    {
        return Ok(Vec::new());
    }
    let timeout = examiner.timeout().copied();
    if finding.check == Check::Hang {
        examiner.timeout().into_iter().for_each(|timeout| *timeout /= HANG_DIVISOR);
    }
    let needed = needed(&mut |off| passes_without(examiner, job, off), finding);
    examiner.timeout().zip(timeout).into_iter().for_each(|(current, own)| *current = own);
    Ok(needed?.iter().map(|path| path.name().to_owned()).collect())
}

/// Whether a job passes with these paths off.
pub(super) fn passes_without(examiner: &mut dyn Examiner, job: &Job, off: Paths) -> Result<bool> {
    let job = Job { overrides: Tuning::with_off(off).or(job.overrides), ..job.clone() };
    match examiner.examine(&job) {
        Err(Error::Unjudged(_)) => Ok(false),
        verdict => Ok(verdict?.finding.is_none()),
    }
}

/// Tries each path alone. A run that dies or hangs is dear, so there whole groups are cleared first.
fn needed(passes: &mut dyn FnMut(Paths) -> Result<bool>, finding: &Finding) -> Result<Paths> {
    let size = if matches!(finding.check, Check::Crash | Check::Hang) { 8 } else { 1 };
    let mut needed = Paths::NONE;
    for group in Path::ALL.chunks(size) {
        if group.len() > 1 && !passes(group.iter().copied().collect())? {
            continue;
        }
        for &path in group {
            if passes(Paths::NONE.with(path))? {
                needed = needed.with(path);
            }
        }
    }
    Ok(needed)
}
