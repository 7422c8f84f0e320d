//! A 1987 start-up file.
#![no_main]

use associator::{Destination, Import};
use associator_fuzz::in_folder;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    in_folder("a.str", data, |folder| {
        let output = folder.join("a.toml");
        Import::write(&folder.join("a.str"), None, Destination::new(&output).replacing(true)).map(drop)
    });
});
