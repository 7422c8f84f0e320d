//! How much does noise in training hurt recall of the clean patterns?
//!
//! Run it with `cargo run --release -p associator --example noise_study`.

use associator::{Destination, Experiment, Options, Plan, ResultFile};

const EXPERIMENT: &str = r#"
replicas = 5000

[patterns.pairs]
kind = "random"
inputs = 16
count = 4

[[train]]
lrate = "0.1/n"
epochs = 100

[test.clean]

[record]
replicas = 0
"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    println!("noise  clean tss");
    for noise in ["0", "0.25", "0.5", "1"] {
        let mut experiment = Experiment::from_toml(EXPERIMENT, ".")?;
        experiment.set("train.noise", noise)?;

        let path = folder.path().join(format!("noise-{noise}.h5"));
        Plan::new(experiment, Options::default())?.run(Destination::new(&path), |_| true)?;

        let tss = ResultFile::open(&path)?.variable("test/clean/tss_mean")?.read()?;
        println!("{noise:>5}  {:9.4}", tss[0]);
    }
    Ok(())
}
