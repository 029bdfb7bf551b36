//! `lockstep gen`: one generated case, or a folder of them.

use super::args::GenArgs;
use super::{say, tell};
use crate::engine::{Launcher, Tested};
use crate::error::{Error, Result};
use crate::generate::{CaseId, Draft};
use crate::oracle::expects::blessed;
use crate::report::{counted, files, printable};

pub fn generate(args: &GenArgs, tested: Tested) -> Result<()> {
    let launcher = args.recipe.narrow(Launcher::of(tested))?;
    let recipe = args.recipe.recipe(&launcher);
    let text = |id: &CaseId, Draft { case, steps }: &Draft| {
        let body = if args.bless { blessed(case, launcher.ignores_work) } else { case.to_string() };
        format!("# Case {}\n# Made by: {}\n{body}", id.stamped(case), steps.join(", "))
    };
    if let Some(stamped) = &args.id {
        let draft = recipe.draft(&stamped.id);
        stamped.confirm(&draft.case).map_err(Error::usage)?;
        return say(text(&stamped.id, &draft));
    }
    let out = args.out.as_ref().expect("a seed requires it");
    let digits = args.cases.saturating_sub(1).to_string().len();
    for seed in &args.seeds {
        for id in (0..args.cases).map(|index| seed.case(index)) {
            let path = out.join(format!("{seed}-{:0digits$}.aup", id.index));
            files::replace(&path, &text(&id, &recipe.draft(&id)))?;
        }
    }
    let count = counted(args.cases * args.seeds.len() as u64, "case");
    tell(printable(&format!("wrote {count} to {}\n", out.display())));
    Ok(())
}
