//! A table of weights or a 1987 weight file, for labelled pairs and for events.
#![no_main]

use associator_fuzz::plan;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let sets = ["pairs = \"a,b,t\\n1,0,1\"\ntarget_columns = 't'", "events = \"a_b\\tt\""];
    let (set, name) = (sets[data.len() % 2], ["w.csv", "w.wts"][data.len() / 2 % 2]);
    let network = format!("network = {{ bias = true, weights = '{name}' }}");
    plan(name, data, &format!("{network}\ntrain.lrate = 0.1\n[patterns.p]\n{set}"));
});
