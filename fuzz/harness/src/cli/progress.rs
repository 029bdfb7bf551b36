//! Progress on standard error: a bar on a terminal, and now and then a line in a log.

use std::cell::Cell;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};

use super::tell;
use crate::report::Shrinkage;

/// How often the bar is redrawn, and how often a log gets a line.
const BAR_PERIOD: Duration = Duration::from_millis(100);
const LOG_PERIOD: Duration = Duration::from_secs(10);
/// The bar's length in its own units.
const STEPS: u64 = 1000;

pub struct Progress {
    bar: ProgressBar,
    /// The campaign ends after this many cases, or this much time.
    size: Option<u64>,
    time: Option<Duration>,
    start: Instant,
    shown: Cell<Instant>,
}

impl Progress {
    pub fn new(size: Option<u64>, time: Option<Duration>) -> Self {
        let style = ProgressStyle::with_template("{bar:30.cyan} {wide_msg}")
            .expect("the template is valid");
        let (bar, start) = (ProgressBar::new(STEPS).with_style(style), Instant::now());
        Self { bar, size, time, start, shown: Cell::new(start) }
    }

    /// Notes that `cases` are done.
    pub fn advance(&self, cases: u64) {
        if !self.is_due() {
            return;
        }
        let elapsed = self.start.elapsed().as_secs_f64();
        let by_cases = self.size.map_or(0.0, |size| cases as f64 / size as f64);
        let done =
            self.time.map_or(0.0, |time| elapsed / time.as_secs_f64()).max(by_cases).min(1.0);
        let left = Duration::try_from_secs_f64(elapsed * (1.0 - done) / done).unwrap_or_default();
        let rate = HumanCount((cases as f64 / elapsed).round() as u64);
        let line =
            format!("{} cases, {rate} a second, {} left", HumanCount(cases), HumanDuration(left));
        self.show(done, line);
    }

    /// Notes how far the minimiser is. The bar shows the share of the case that it has removed.
    pub fn minimising(&self, Shrinkage { before, after, candidates }: Shrinkage) {
        if self.is_due() || candidates == 1 {
            let line = format!("minimising: {after} of {before} tokens left, at run {candidates}");
            self.show(1.0 - after as f64 / before.max(1) as f64, line);
        }
    }

    fn is_due(&self) -> bool {
        self.shown.get().elapsed() >= if self.bar.is_hidden() { LOG_PERIOD } else { BAR_PERIOD }
    }

    fn show(&self, done: f64, line: String) {
        self.shown.set(Instant::now());
        if self.bar.is_hidden() {
            tell(format_args!("{:3.0}%  {line}\n", done * 100.0));
        }
        self.bar.set_message(line);
        self.bar.set_position((done * STEPS as f64) as u64);
    }

    /// Takes the bar away while `write` prints.
    pub fn aside<T>(&self, write: impl FnOnce() -> T) -> T {
        self.bar.suspend(write)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
