//! A table of pairs, under each way of giving its columns.
#![no_main]

use associator_fuzz::plan;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let columns = [
        "",
        "inputs = 2",
        "inputs = 2\noutputs = 1\nheader = false",
        "target_columns = 'kind'\nwhere_not.site = 'fen'",
        "input_columns = ['a', 'b']\ntarget_columns = 't'\ncategorical = 'b'\nlabels = 'site'",
    ];
    let columns = columns[data.len() % columns.len()];
    plan("a.csv", data, &format!("train = {{}}\n[patterns.p]\nfile = 'a.csv'\n{columns}"));
});
