//! Prints the seconds that an experiment takes from Rust, with its result in memory. The survey uses it.

use associator::{Experiment, Options, Plan};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let source = std::env::args_os().nth(1).ok_or("name an experiment")?;
    let start = std::time::Instant::now();
    Plan::new(Experiment::load(source)?, Options::default())?.run_in_memory(|_| true)?;
    println!("{}", start.elapsed().as_secs_f64());
    Ok(())
}
