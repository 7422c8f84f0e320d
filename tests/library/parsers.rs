//! No file makes a reader panic or hang, and a spreadsheet reads the same however it is spelled.
//!
//! For a longer search, set `FUZZ_CASES`.

use std::path::Path;

use associator::{Destination, Error, Experiment, Import, InspectedSet, Options, Plan};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::kernels::seeded;

const PAT: &str = "# pairs\na 1 0 | -1\nb + . | 0.5\n";
const CSV: &str = "A title\nname;x;y;|;t;frequency\n\"a;\";1;0;;-1;2\nb;1;0,5;|;1e-1;1\n;;;;;\n";
const NET: &str =
    "definitions:\nnunits 3\nninputs 2\nnoutputs 1\nend\nconstraints:\na 0.5\nb random positive\nend
network:\n% 2 1 0 2\naB\nend\nbiases:\n%r 2 1\nend\n";
const SCRIPT: &str = "get net a.net\nget wei a.wts\nget pat a.pat\nset mode lin 1 set param lrate .1\nset nep 2\nstrain\ntall\n";
const FILES: [(&str, &str); 6] = [
    ("a.pat", PAT),
    ("a.csv", CSV),
    ("a.net", NET),
    ("a.wts", "0.5\n-1\n0\n0\n0.25\n"),
    ("weights.csv", ",x,y\nt,0.5,1\n"),
    ("a.str", SCRIPT),
];
const SCRAPS: [&str; 26] = [
    "",
    " ",
    "\n",
    "\r",
    "\t",
    ",",
    ";",
    "\"",
    "|",
    "%",
    ".",
    "0",
    "1",
    "3",
    "-",
    "e308",
    "99999999999999999999",
    "end",
    "é",
    "\u{2212}",
    "\u{feff}",
    "\0",
    "[",
    "name",
    "reset ",
    "network:",
];

fn cases() -> u32 {
    std::env::var("FUZZ_CASES").map_or(3000, |cases| cases.parse().expect("FUZZ_CASES is a count"))
}

/// Reads the file `name` in the way that a user would.
fn read(folder: &Path, name: &str) -> associator::Result<()> {
    let text = match name {
        "a.str" => {
            return Import::write(
                &folder.join(name),
                None,
                Destination::new(&folder.join("a.toml")).replacing(true),
            )
            .map(drop);
        }
        "a.pat" | "a.csv" => format!("train = {{}}\npatterns.set.file = '{name}'"),
        "a.net" => format!("train = {{}}\npatterns.set.file = 'a.pat'\nnetwork.file = '{name}'"),
        _ => format!(
            "train = {{}}\npatterns.set.file = 'a.pat'\nnetwork = {{ bias = true, weights = '{name}' }}"
        ),
    };
    Plan::new(Experiment::from_toml(&text, folder)?, Options::default()).map(drop)
}

fn folder_of_files() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    FILES.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    folder
}

#[test]
fn the_files_to_be_changed_are_valid() {
    let folder = folder_of_files();
    FILES.iter().for_each(|(name, _)| read(folder.path(), name).unwrap());
}

proptest! {
    #![proptest_config(seeded(cases()))]

    #[test]
    fn a_changed_file_is_read_or_refused(
        (name, text) in select(&FILES),
        changes in prop::collection::vec((any::<Index>(), 0..6usize, select(&SCRAPS)), 1..5),
    ) {
        let (folder, mut text) = (folder_of_files(), text.to_owned());
        for (place, removed, scrap) in changes {
            let start = text.floor_char_boundary(place.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + removed.saturating_sub(2).pow(3)), scrap);
        }
        std::fs::write(folder.path().join(name), &text).unwrap();
        prop_assert!(matches!(read(folder.path(), name), Ok(()) | Err(Error::Input(_))), "{text:?}");
    }

    #[test]
    fn a_sheet_gives_its_values_in_any_dialect(
        rows in prop::collection::vec(prop::array::uniform3(-400..400i32), 1..5),
        separator in select(&[",", ";", "\t"]),
        ending in select(&["\n", "\r\n", "\r"]),
        (is_named, is_quoted, has_commas, has_title) in any::<(bool, bool, bool, bool)>(),
    ) {
        let line = |name: &str, cells: [String; 3]| {
            let quoted = |cell: String| if is_quoted || cell.contains(separator) { format!("\"{cell}\"") } else { cell };
            is_named.then(|| name.to_owned()).into_iter().chain(cells).map(quoted).collect::<Vec<_>>().join(separator) + ending
        };
        let spelled = |quarters: i32| (f64::from(quarters) / 4.0).to_string().replace('.', if has_commas { "," } else { "." });
        let mut text = if has_title { format!("Pilot data{ending}{ending}") } else { String::new() };
        text += &line("Name", ["x", "y", "t"].map(String::from));
        text.extend(rows.iter().map(|row| line("a, b", row.map(spelled))));

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("pairs.csv");
        std::fs::write(&path, &text).unwrap();
        let pairs = InspectedSet::load(&path, [Some(2), None]).unwrap()[0].problem(false).pairs;
        let read: Vec<Vec<f64>> = (0..pairs.count()).map(|pair| <[&[f64]; 2]>::from(pairs.pair(pair)).concat()).collect();
        let expected: Vec<Vec<f64>> = rows.iter().map(|row| row.iter().map(|&quarters| f64::from(quarters) / 4.0).collect()).collect();
        prop_assert_eq!(read, expected, "{:?}", text);
    }
}
