//! `.STR` start-up files, turned into experiments.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::error::{bad_input, refuse};
use crate::formats::pa::{DISPLAY, Word, Words};
use crate::formats::{Files, Net, read_text};
use crate::limits::EXPERIMENT_FILE_BYTES;
use crate::system::destination::folder_of;
use crate::wording::list;
use crate::{Destination, Experiment, Options, Plan, Result, system};

/// The outcome of importing a start-up file.
#[derive(Clone, Debug)]
pub struct Import {
    /// What could not be carried over, or was added. The experiment's comments say the same.
    pub notes: Vec<String>,
}

/// The state of the pa program as it follows a script, and the training and tests so far.
struct Script {
    folder: PathBuf,
    /// The folder that the experiment will be written to. Its paths are relative to this folder.
    home: PathBuf,
    network: Table,
    /// Whether the network file gives any weight or bias a start other than 0.
    has_starts: bool,
    /// Each file's path, and the name of its set.
    sets: Vec<(String, String)>,
    /// The index of the set now loaded.
    set: Option<usize>,
    /// `lrate`, `temp`, `noise`, `nepochs`, `ecrit`, `lflag`, and the modes.
    values: std::collections::HashMap<&'static str, f64>,
    seed: Option<f64>,
    phases: Vec<Table>,
    /// The activation and temperature of the training so far.
    trained_units: Option<Table>,
    tests: Table,
    notes: Vec<String>,
}

/// Reads the next word, and returns the one of `choices` that it spells or abbreviates.
fn choose(words: &mut Words, choices: &[&'static str]) -> Result<&'static str> {
    let word = words.wanted(&format!("one of {}", list(choices)))?;
    let typed = word.text.to_lowercase();
    let typed = typed.trim_end_matches('/');
    let begun: Vec<&str> = choices.iter().copied().filter(|choice| choice.starts_with(typed)).collect();
    match (choices.iter().find(|&&choice| choice == typed), &begun[..]) {
        (Some(choice), _) | (None, [choice]) => Ok(choice),
        (None, []) => Err(word.fault(format_args!(
            "`{}` cannot be carried over; here the words understood are {}",
            word.shown(),
            list(choices)
        ))),
        _ => {
            Err(word.fault(format_args!("`{}` could be any of {}; spell it out", word.shown(), list(begun))))
        }
    }
}

/// Finds a file whose name may be in another case on disk, as is common for files from DOS.
fn find_file(folder: &Path, name: &str) -> Result<PathBuf> {
    let path = folder.join(name);
    if path.is_file() {
        return Ok(path);
    }
    let entries = folder_of(&path).read_dir().into_iter().flatten().flatten();
    let alike: Vec<PathBuf> = entries
        .filter(|entry| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(entry.file_name())))
        .map(|entry| entry.path())
        .collect();
    match &alike[..] {
        [only] => Ok(only.clone()),
        [] => refuse!("there is no file {}, in any case of its letters", path.display()),
        _ => refuse!("{name} could be any of {}", list(alike.iter().map(|path| path.display()))),
    }
}

impl Script {
    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn written_path(&self, path: &Path) -> Result<String> {
        let path =
            path.canonicalize().map_err(|error| bad_input!("{}: cannot be read: {error}", path.display()))?;
        Ok(path.strip_prefix(&self.home).unwrap_or(&path).to_string_lossy().into())
    }

    fn load_patterns(&mut self, path: &Path) -> Result<()> {
        let file = self.written_path(path)?;
        self.set = Some(self.sets.iter().position(|(known, _)| *known == file).unwrap_or_else(|| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
            let mut name: String = stem.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
            while name.is_empty() || name == "replica" || self.sets.iter().any(|(_, known)| *known == name) {
                name.push('_');
            }
            self.sets.push((file, name));
            self.sets.len() - 1
        }));
        Ok(())
    }

    fn is_on(&self, name: &str) -> bool {
        self.values.get(name).is_some_and(|&value| value != 0.0)
    }

    fn units(&self) -> Table {
        let modes = [("linear", "linear"), ("lt", "threshold"), ("cs", "sigmoid")];
        let activation = modes
            .into_iter()
            .find(|(mode, _)| self.is_on(mode))
            .map_or("stochastic", |(_, activation)| activation);
        let mut units = Table::from_iter([("activation".into(), activation.into())]);
        if matches!(activation, "sigmoid" | "stochastic") {
            units.insert("temp".into(), self.values["temp"].into());
        }
        units
    }

    fn set_name(&self) -> Result<String> {
        let set = self
            .set
            .ok_or_else(|| bad_input!("no patterns are loaded; give a pattern file with --patterns"))?;
        Ok(self.sets[set].1.clone())
    }

    fn train(&mut self, order: &str) -> Result<()> {
        let units = self.units();
        if *self.trained_units.get_or_insert_with(|| units.clone()) != units {
            refuse!(
                "the units' mode or temp has changed since the last training, but an experiment trains one kind of unit; split the script, and join the parts with `network.weights`"
            );
        }
        let mut phase = Table::new();
        phase.insert("patterns".into(), self.set_name()?.into());
        phase.insert("rule".into(), if self.is_on("hebb") { "hebb" } else { "delta" }.into());
        phase.insert("lrate".into(), if self.is_on("lflag") { self.values["lrate"] } else { 0.0 }.into());
        phase.insert("epochs".into(), whole_if_it_is(self.values["nepochs"]));
        phase.insert("order".into(), order.into());
        phase.extend(
            ["noise", "ecrit"]
                .into_iter()
                .filter(|key| self.is_on(key))
                .map(|key| (key.into(), self.values[key].into())),
        );
        self.phases.push(phase);
        Ok(())
    }

    fn test(&mut self) -> Result<()> {
        let (mut name, mut test) = (self.set_name()?, self.units());
        test.insert("patterns".into(), name.clone().into());
        test.insert("detail".into(), "unit".into());
        test.extend(self.is_on("noise").then(|| ("noise".into(), self.values["noise"].into())));
        if !self.tests.values().any(|known| known.as_table() == Some(&test)) {
            if self.tests.contains_key(&name) {
                name = format!("{name}-{}", self.tests.len() + 1);
            }
            self.tests.insert(name, test.into());
        }
        self.note("`tall` became a test, which runs at the end of every phase".into());
        Ok(())
    }

    fn forget_training(&mut self, command: Word) {
        if !(self.phases.is_empty() && self.tests.is_empty()) {
            self.note(format!(
                "line {}: this discards the weights, so the training and tests before it are left out",
                command.line
            ));
            (self.phases, self.trained_units, self.tests) = Default::default();
        }
        self.network.remove("reset");
        if self.network.remove("weights").is_some() {
            self.note(format!(
                "line {}: this discards the weights loaded before it, so they are left out",
                command.line
            ));
        }
    }

    fn get(&mut self, command: Word, words: &mut Words) -> Result<()> {
        let what = choose(words, &["network", "patterns", "weights"])?;
        let name = words.wanted("a file's name")?;
        let path = find_file(&self.folder, name.text).map_err(|error| name.fault(error))?;
        if what == "patterns" {
            return self.load_patterns(&path);
        }
        self.forget_training(command);
        if what == "network" {
            let net = read_text(&path, system::memory() / 40, Net::parse)
                .map_err(|error| error.at(path.display()))?;
            self.has_starts = !net.starts_at_zero();
            net.settings.into_iter().for_each(|(name, value)| self.assign(name, value));
        }
        self.network
            .insert(if what == "network" { "file" } else { what }.into(), self.written_path(&path)?.into());
        Ok(())
    }

    fn set(&mut self, words: &mut Words) -> Result<()> {
        let name = match choose(
            words,
            &[&["nepochs", "ecrit", "lflag", "seed", "param", "mode"], &DISPLAY[..]].concat(),
        )? {
            "param" => choose(words, &["lrate", "temp", "noise"])?,
            "mode" => choose(words, &["linear", "lt", "cs", "hebb"])?,
            name => name,
        };
        let value = words.wanted(&format!("the value of {name}"))?;
        if DISPLAY.contains(&name) {
            self.note(format!("`set {name}` concerns only the display, and is left out"));
        } else {
            self.assign(name, value.number()?);
        }
        Ok(())
    }

    fn assign(&mut self, name: &'static str, value: f64) {
        if name == "seed" {
            self.seed = Some(value);
            self.note("the seed is kept, but its draws are not pa's".into());
        } else {
            self.values.insert(name, value);
        }
    }

    fn follow(&mut self, text: &str) -> Result<()> {
        let words = &mut Words::new(text);
        while let Some(command) = words.peek() {
            match choose(
                words,
                &["get", "set", "strain", "ptrain", "tall", "reset", "newstart", "save", "run", "quit"],
            )? {
                "get" => self.get(command, words)?,
                "set" => self.set(words)?,
                "strain" => self.train("sequential").map_err(|error| command.fault(error))?,
                "ptrain" => self.train("permuted").map_err(|error| command.fault(error))?,
                "tall" => self.test().map_err(|error| command.fault(error))?,
                "reset" | "newstart" => {
                    self.forget_training(command);
                    self.network.extend(self.has_starts.then(|| ("reset".into(), true.into())));
                }
                "save" => {
                    choose(words, &["weights"]).and_then(|_| words.wanted("a file's name"))?;
                    self.note("`save weights` is left out: the result holds the last weights".into());
                }
                "run" => {
                    return Err(
                        command.fault("`run` starts a shell, which an experiment never does; remove it")
                    );
                }
                _ => {
                    self.note(format!(
                        "line {}: the script quits here, so the rest is left out",
                        command.line
                    ));
                    break;
                }
            }
        }
        if !self.network.contains_key("file") {
            refuse!("the script loads no network; add `get network FILE`");
        }
        if self.phases.is_empty() {
            if !self.tests.is_empty() {
                self.values.insert("nepochs", 0.0);
            }
            self.train("sequential")?;
            self.note(format!(
                "the script trains nothing, so its settings became one sequential phase of {} epochs",
                self.values["nepochs"]
            ));
        }
        Ok(())
    }

    fn into_toml(mut self) -> String {
        self.network.extend(self.trained_units.unwrap_or_default());
        let sets = self
            .sets
            .into_iter()
            .map(|(file, name)| (name, Table::from_iter([("file".into(), file.into())]).into()));
        let mut file = Table::from_iter(self.seed.map(|seed| ("seed".into(), whole_if_it_is(seed))));
        file.insert("network".into(), self.network.into());
        file.insert("patterns".into(), sets.collect::<Table>().into());
        file.insert("train".into(), self.phases.into());
        file.extend((!self.tests.is_empty()).then(|| ("test".into(), self.tests.into())));
        let notes: String = self.notes.iter().map(|note| format!("# - {note}\n")).collect();
        format!("# Imported from a pa start-up file.\n{notes}\n{file}")
    }
}

fn whole_if_it_is(number: f64) -> Value {
    if number == number as i64 as f64 { (number as i64).into() } else { number.into() }
}

impl Import {
    /// Writes the experiment that the start-up file `script` describes, once it has passed every check.
    ///
    /// `patterns` is loaded before the script begins.
    pub fn write(script: &Path, patterns: Option<&Path>, destination: Destination) -> Result<Self> {
        let home = destination.folder();
        let home = home
            .canonicalize()
            .map_err(|error| bad_input!("cannot write in the folder {}: {error}", home.display()))?;
        let (network, sets, set, seed, phases, trained_units, tests, notes) = Default::default();
        let values = [("lrate", 2.0), ("temp", 15.0), ("nepochs", 500.0), ("lflag", 1.0)].into();
        let mut state = Script {
            folder: folder_of(script).into(),
            home: home.clone(),
            network,
            has_starts: false,
            sets,
            set,
            values,
            seed,
            phases,
            trained_units,
            tests,
            notes,
        };
        patterns.map_or(Ok(()), |path| state.load_patterns(path))?;
        read_text(script, EXPERIMENT_FILE_BYTES / 64, |text| state.follow(text))
            .map_err(|error| error.at(script.display()))?;
        if patterns.is_some()
            && !state
                .phases
                .iter()
                .chain(state.tests.values().filter_map(Value::as_table))
                .any(|table| table["patterns"].as_str() == Some(&state.sets[0].1))
        {
            state.note(
                "the script loads patterns of its own, so those of --patterns are not trained or tested"
                    .into(),
            );
        }

        let (notes, text) = (state.notes.clone(), state.into_toml());
        let files = Files { origin: Some(script.into()), ..Files::in_folder(home) };
        let plan =
            Plan::new(Experiment::parse(&text, script.display().to_string(), files)?, Options::default())?;
        destination.write(&plan.inputs, || Ok(text.into()))?;
        Ok(Self { notes: [notes, plan.warnings()].concat() })
    }
}
