//! `lockstep merge`: the `--json` results of a campaign's shards as one.

use std::path::Path;

use super::args::MergeArgs;
use super::{Status, gate};
use crate::error::{Error, Result};
use crate::summary::Summary;

pub fn merge(args: &MergeArgs) -> Result<Status> {
    args.results.begin();
    let mut summary = Summary::default();
    let ended = join(args, &mut summary);
    args.results.conclude(&mut summary, ended)
}

fn join(args: &MergeArgs, summary: &mut Summary) -> Result<()> {
    let shards = args.files.iter().map(|path| Ok((path.display().to_string(), read(path)?)));
    *summary = Summary::merged(shards.collect::<Result<_>>()?)?;
    let ended = summary.ended();
    if ended.is_ok() {
        gate::apply_rules(summary);
    }
    summary.reports().try_for_each(|report| args.results.show(report + "\n"))?;
    ended
}

fn read(path: &Path) -> Result<Summary> {
    let bytes = std::fs::read(path).map_err(|cause| Error::file("read", path, cause))?;
    let cannot = |cause| Error::file("merge", path, cause);
    let summary: Summary = serde_json::from_slice(&bytes)
        .map_err(|cause| cannot(format!("it is not the output of `check --json`: {cause}")))?;
    if summary.missing_shards.is_empty() {
        Ok(summary)
    } else {
        Err(cannot("it is a merge of some shards; give the shards' own files".to_owned()))
    }
}
