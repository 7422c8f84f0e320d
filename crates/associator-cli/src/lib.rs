//! The `associator` command: arguments in, text out. Every rule of the model is in the `associator` crate.

mod arguments;
mod check;
mod examples;
mod run;
mod summary;
mod terminal;

use std::ffi::OsString;

use associator::Error;
use clap::Parser;

use arguments::{Arguments, Command};

/// Runs a command line, and returns the exit status: 0 done, 1 failed, 2 bad input, 130 interrupted.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let result = match Arguments::try_parse_from(arguments).map(|arguments| arguments.command) {
        Ok(Command::Run(arguments)) => run::run(&arguments),
        Ok(Command::Check(arguments)) => check::check(&arguments),
        Ok(Command::Examples { name, copy }) => examples::examples(name.as_deref(), copy.as_deref()),
        Err(usage) => {
            // With the terminal gone there is nobody to tell.
            let _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    let Err(error) = result else { return 0 };
    terminal::complain("error", &error.to_string());
    match error {
        Error::Failure(_) => 1,
        Error::Input(_) => 2,
        Error::Interrupted => 130,
    }
}
