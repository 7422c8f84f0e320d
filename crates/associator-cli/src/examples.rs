//! `associator examples`

use std::path::Path;

use associator::{Result, examples};

use crate::terminal::{print, table};

pub fn examples(name: Option<&str>, copy: Option<&Path>) -> Result<()> {
    let chosen: Vec<_> = match name {
        Some(name) => vec![examples::find(name)?],
        None => examples::all().collect(),
    };
    match (copy, name) {
        (Some(folder), _) => print(
            &examples::copy(&chosen, folder)?
                .iter()
                .map(|path| format!("{}\n", path.display()))
                .collect::<String>(),
        ),
        (None, Some(_)) => print(chosen[0].text),
        (None, None) => print(&table(
            &chosen
                .iter()
                .map(|example| vec![example.name.into(), example.title().into()])
                .collect::<Vec<_>>(),
            2,
        )),
    }
}
