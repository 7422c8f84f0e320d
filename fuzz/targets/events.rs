//! A table of events.
#![no_main]

use associator_fuzz::plan;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let columns = ["", "header = true", "cue_column = 'a'\nwhere.site = 'fen'\nduplicates = 'count'"];
    let columns = columns[data.len() % columns.len()];
    plan("a.tab", data, &format!("train.lrate = 0.1\n[patterns.p]\nevents = 'a.tab'\n{columns}"));
});
