//! Lanes past a `break` run inner loops that no round would. That waste stays in proportion to the
//! work that is really done.

use lockstep_executor::syntax::{InputId, Message, parse};
use lockstep_executor::{Instance, Loaded, PassInfo, Probe, Settings};

/// Counts the instructions that batches run, kept or not.
struct Passes(u64);

impl Probe for Passes {
    const WATCHES: bool = true;

    fn sees_passes(&self) -> bool {
        true
    }

    fn pass(&mut self, _: &PassInfo) {
        self.0 += 1;
    }
}

#[test]
fn waste_is_charged() {
    // The items past the `break` count down for ever, or end just within the budget.
    for late in [-1, 3000] {
        let source = format!(
            "record R {{ v = 0 }}; state ps: list of R; input go = message
            on go {{
              for i in 0 .. 200 {{ ps.append(R {{ v: if i <= 100 {{ 3 }} else {{ {late} }} }}) }}
              for r in 0 .. 2000 {{
                for p in ps {{
                  let n = p.v
                  while n != 0 {{ n = n - 1 }}
                  if p.position + n == 100 {{ break }}
                }}
                ps.append(R {{}}); ps.remove(ps.last)
              }}
            }}"
        );
        let loaded = Loaded::new(&parse(&source).unwrap());
        let mut instance = Instance::with_probe(&loaded, Settings::default(), Passes(0));
        let work = instance.send(&Message { input: InputId(0), fields: Vec::new() }).work;
        let passes = instance.probe().0;
        assert!(passes > 0 && passes < work / 2, "{passes} passes for {work} rounds");
    }
}
