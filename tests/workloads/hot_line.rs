// Spends a fraction of a second on one line, which is inlined.
use std::env;

#[inline(always)]
fn scramble(x: u64, by: u64) -> u64 {
    (x | 1 << 62) / by / (by + 2) / (by + 4) / (by + 6) ^ x // hot
}

#[inline(never)]
fn crunch(mut x: u64, by: u64) -> u64 {
    for _ in 0..20_000_000 {
        x = scramble(x, by);
    }
    x
}

fn main() {
    println!("{}", crunch(1, env::args().count() as u64 + 6));
}
