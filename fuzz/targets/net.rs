//! A 1987 network file.
#![no_main]

use associator_fuzz::plan;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    plan("a.net", data, "network.file = 'a.net'\ntrain = {}\npatterns.p.pairs = 'a 1 0 | 1'");
});
