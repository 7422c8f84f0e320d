//! An experiment file, and a `--set` of its first line.
#![no_main]

use associator::Experiment;
use associator_fuzz::accept;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((change, text)) = str::from_utf8(data).ok().and_then(|text| text.split_once('\n')) else {
        return;
    };
    let (key, value) = change.split_once('=').unwrap_or((change, ""));
    accept(Experiment::from_toml(text, "").and_then(|mut experiment| experiment.set(key, value)));
});
