//! The `associator` command: arguments in, text out. Every rule of the model is in the `associator` crate.

mod arguments;
mod check;
mod examples;
mod export;
mod inspect;
mod plot;
mod run;
mod show;
mod signals;
mod terminal;
mod view;

use std::ffi::OsString;

use associator::{Destination, Error, Import, Result};
use clap::Parser;

use arguments::{Arguments, Command, ImportArguments};

/// Runs a command line, and returns the exit status: 0 done, 1 failed, 2 bad input, 130 interrupted.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let result = match Arguments::try_parse_from(arguments).map(|arguments| arguments.command) {
        Ok(Command::Run(arguments)) => run::run(&arguments),
        Ok(Command::Check(arguments)) => check::check(&arguments),
        Ok(Command::Examples { name, copy }) => examples::examples(name.as_deref(), copy.as_deref()),
        Ok(Command::Inspect(arguments)) => inspect::inspect(&arguments),
        Ok(Command::Show(arguments)) => show::show(&arguments),
        Ok(Command::Export(arguments)) => export::export(&arguments),
        Ok(Command::Plot(arguments)) => plot::plot(arguments),
        Ok(Command::View(arguments)) => match view::view(&arguments) {
            Ok(true) => return 130,
            quit => quit.map(drop),
        },
        Ok(Command::Merge(arguments)) => run::merge(&arguments),
        Ok(Command::Import(arguments)) => import(&arguments),
        Err(usage) => {
            // If printing fails, there is nowhere left to report it.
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

fn import(arguments: &ImportArguments) -> Result<()> {
    let destination = Destination::new(&arguments.output).replacing(arguments.force);
    terminal::warn(&Import::write(&arguments.script, arguments.patterns.as_deref(), destination)?.notes);
    terminal::print(&format!("wrote {}\n", arguments.output.display()))
}
