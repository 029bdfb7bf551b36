//! Times a million rows going in and out by column, against a plain copy of the same slice.
//!
//! `cargo run --release -p lockstep-executor --example bulk_speed`

use std::hint::black_box;
use std::time::Instant;

use lockstep_executor::{Element, Event, Instance, Loaded, Settings};

const ROWS: u32 = 1_000_000;
const REPEATS: usize = 41;

/// The median seconds of each of the `tasks`, which take turns.
fn medians<const N: usize>(mut tasks: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..REPEATS {
        for (task, times) in tasks.iter_mut().zip(&mut times) {
            let start = Instant::now();
            task();
            times.push(start.elapsed().as_secs_f64());
        }
    }
    times.map(|mut times| *times.select_nth_unstable_by(REPEATS / 2, f64::total_cmp).1)
}

fn measure<T: Element>(name: &str, default: &str, value: impl Fn(u32) -> T) {
    let source = format!(
        "record Row {{ v = {default} }}; state kept: list of Row
         input pass = message {{ rows: list of Row }}; input keep = message {{ rows: list of Row }}
         on keep {{ for row in keep.rows {{ kept.append(Row {{ ..row }}) }} }}"
    );
    let loaded = Loaded::from_source(&source).expect("it is well typed");
    let values: Vec<T> = (0..ROWS).map(value).collect();
    let [mut writer, mut reader] = [(); 2].map(|()| Instance::new(&loaded, Settings::default()));
    reader.deliver(&Event::new("keep").column("rows", "v", &values)).expect("it fits");
    assert!(reader.column::<T>("kept", "v").is_ok_and(|column| column == values));
    let [copy, into, out] = medians([
        &mut || drop(black_box(black_box(&values).to_vec())),
        &mut || drop(black_box(writer.deliver(&Event::new("pass").column("rows", "v", &values)))),
        &mut || drop(black_box(reader.column::<T>("kept", "v"))),
    ]);
    println!("{name:<16}{:>10.3}{:>8.2}{:>8.2}", copy * 1e3, into / copy, out / copy);
}

fn main() {
    println!("{:<16}{:>10}{:>8}{:>8}", "column", "copy, ms", "in", "out");
    let scattered = |row: u32| row.wrapping_mul(2_654_435_761) >> 2;
    measure("f64, fractions", "0", |row| f64::from(scattered(row)) * 0.37);
    measure("f64, whole", "0", |row| f64::from(scattered(row)));
    measure("i64, small", "0", |row| i64::from(scattered(row)));
    measure("i64, large", "0", |row| i64::from(scattered(row)) << 12);
    measure("i32", "0", |row| scattered(row) as i32 - 1000);
    measure("u32", "0", scattered);
    measure("u8", "0", |row| scattered(row) as u8);
    measure("bool", "false", |row| scattered(row) % 3 == 0);
}
