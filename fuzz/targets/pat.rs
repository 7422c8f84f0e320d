//! A `.pat` file, or a `.txt` file that may be one.
#![no_main]

use associator_fuzz::plan;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let sizes = ["", "inputs = 2", "inputs = 2\noutputs = 1"][data.len() % 3];
    let name = ["a.pat", "a.txt"][data.len() / 3 % 2];
    plan(name, data, &format!("train = {{}}\n[patterns.p]\nfile = '{name}'\n{sizes}"));
});
