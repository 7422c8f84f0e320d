//! Builds a net's connections and starting weights from the files that `[network]` names, reading each once.

use std::path::PathBuf;
use std::sync::Arc;

use associator_core::model::{Connectivity, Link};
use associator_core::model::{Network, Precision, Rounding};
use associator_core::patterns::PatternSet;
use foldhash::HashMap;

use super::values::check_precision;
use crate::error::refuse;
use crate::experiment::NetworkSettings;
use crate::formats::units::UnitLabels;
use crate::formats::{Layer, Net, SavedWeights, Sources, WeightsFor, read_text};
use crate::system::check_memory;
use crate::{Experiment, Result, ResultFile, results, system};

/// The network file, whether it is reset, the weights' file, and the net's inputs, outputs and bias.
type Recipe = (Option<String>, bool, Option<(String, Option<Layer>, *const UnitLabels)>, usize, usize, bool);

/// The connectivity of every condition. Conditions share what they agree on.
pub(super) struct Connectivities<'a> {
    experiment: &'a Experiment,
    nets: HashMap<String, Arc<Net>>,
    built: HashMap<Recipe, Option<Arc<Connectivity>>>,
    roundings: HashMap<*const Connectivity, Rounding>,
    /// The network files and weights read.
    pub read: Sources,
    /// Those on disk.
    pub paths: Vec<PathBuf>,
    /// What they say that has no effect.
    pub notes: Vec<String>,
    pub memory: f64,
}

impl<'a> Connectivities<'a> {
    pub fn new(experiment: &'a Experiment) -> Self {
        let (nets, built, roundings, read, paths, notes, memory) = Default::default();
        Self { experiment, nets, built, roundings, read, paths, notes, memory }
    }

    fn on_disk(&mut self, name: &str) -> PathBuf {
        self.paths.push(self.experiment.files.folder.join(name));
        self.experiment.files.folder.join(name)
    }

    pub fn net(&mut self, settings: &NetworkSettings) -> Result<Option<Arc<Net>>> {
        let Some(name) = &settings.file else { return Ok(None) };
        if !self.nets.contains_key(name) {
            let at_file = |error: crate::Error| error.at(format_args!("network.file: {name}"));
            let text = match self.experiment.files.stored.nets.iter().find(|(known, _)| known == name) {
                Some((_, text)) => text.clone(),
                None => read_text(&self.on_disk(name), system::memory() / 40, |text| Ok(text.to_owned()))
                    .map_err(at_file)?,
            };
            let net = Net::parse(&text).map_err(at_file)?;
            self.notes.extend(net.notes.iter().map(|note| format!("{name}: {note}")));
            self.read.nets.push((name.clone(), text));
            self.nets.insert(name.clone(), net.into());
        }
        Ok(self.nets.get(name).cloned())
    }

    /// The net that is shown `sets` and learns the first `trained` of them, and its connectivity unless that is plain.
    pub fn network(
        &mut self,
        settings: &NetworkSettings,
        (sets, trained): (&[Arc<PatternSet>], usize),
        units: &Arc<UnitLabels>,
    ) -> Result<(Network, Option<Arc<Connectivity>>)> {
        let (net, inputs, outputs) = (self.net(settings)?, sets[0].inputs(), sets[0].outputs());
        let bias = net.as_ref().map_or(settings.bias, |net| net.has_biases());
        let network = super::passes::network(settings, inputs, outputs, bias)
            .map_err(|error| error.in_table("network"))?;
        let is_reset = settings.reset == Some(true);
        if is_reset && (net.is_none() || settings.weights.is_some()) {
            refuse!("network.reset: it applies only to a `file` without `weights`; remove it");
        }
        if settings.weight_rows.is_some() && settings.weights.is_none() {
            refuse!("network.weight_rows: it applies only to `weights`; remove it");
        }
        if net.is_none() && settings.weights.is_none() {
            return Ok((network, None));
        }
        let has_events = sets[..trained].iter().any(|set| set.events().is_some());
        if net.is_some() && has_events {
            refuse!("network.file: events give their net its units; remove `file`");
        }
        if settings.init > 0.0 {
            refuse!("network.init: the starting weights come from `file` or `weights`; remove `init`");
        }
        if settings.bias && !network.bias {
            refuse!(
                "network.bias: the network file has no biases; give it a `biases:` section, or remove `bias`"
            );
        }
        if let Some(net) = net.as_ref().filter(|net| (net.inputs, net.outputs) != (inputs, outputs)) {
            refuse!(
                "network.file: the net has {} inputs and {} outputs, but the patterns have {inputs} and {outputs}",
                net.inputs,
                net.outputs
            );
        }
        let recipe = (
            settings.file.clone(),
            is_reset,
            settings.weights.clone().map(|name| (name, settings.weight_rows, Arc::as_ptr(units))),
            inputs,
            outputs,
            network.bias,
        );
        if !self.built.contains_key(&recipe) {
            let (links, starts, spreads): (Vec<_>, Vec<_>, Vec<_>) =
                net.iter().flat_map(|net| net.connections(is_reset)).collect();
            let precision = self.experiment.run.precision.0.unwrap_or(Precision::F64);
            let fit = |starts: &[f64]| starts.iter().try_for_each(|&start| check_precision(start, precision));
            let shape = (!has_events).then_some([outputs, inputs]);
            let connectivity = match settings.weights.as_ref().zip(self.saved(settings, units, shape)?) {
                None => fit(&starts)
                    .map(|()| Connectivity::new(outputs, network.fan_in(), starts, spreads, links))
                    .map_err(|error| error.at("network.file"))?,
                Some((name, saved)) => {
                    let start = |ordered: Option<SavedWeights>| {
                        let saved = ordered.as_ref().unwrap_or(&saved);
                        shape.map_or(Ok(()), |shape| {
                            SavedWeights::check_shape([saved.outputs, saved.inputs], shape)
                        })?;
                        starting_from(saved, &network, links, precision)
                    };
                    saved
                        .in_order(units)
                        .and_then(start)
                        .map_err(|error| error.at(format_args!("network.weights: {name}")))?
                }
            };
            self.memory += connectivity.memory() as f64;
            check_memory(self.memory, "use fewer starting weights")?;
            self.built.insert(recipe.clone(), (!connectivity.is_plain()).then(|| connectivity.into()));
        }
        Ok((network, self.built[&recipe].clone()))
    }

    /// What is known of the starting weights of `connectivity`, worked out once for all the conditions that share it.
    pub fn rounding(&mut self, connectivity: &Arc<Connectivity>) -> Rounding {
        *self.roundings.entry(Arc::as_ptr(connectivity)).or_insert_with(|| {
            let (starts, spread) = connectivity.first_starts();
            Rounding::of_given(starts.iter(), spread)
        })
    }

    /// The starting weights that `settings` name, for a net with these `labels`. Without a `shape`, which is its
    /// outputs and inputs, it learns from events. They are not yet in the order of its units.
    pub fn saved(
        &mut self,
        settings: &NetworkSettings,
        labels: &UnitLabels,
        shape: Option<[usize; 2]>,
    ) -> Result<Option<Arc<SavedWeights>>> {
        let Some(name) = &settings.weights else { return Ok(None) };
        let file = self.net(settings)?;
        let has_biases = file.as_ref().map_or(settings.bias, |net| net.has_biases());
        let net = WeightsFor { labels, shape, has_biases, rows: settings.weight_rows };
        self.read_saved(name, net, file.as_deref())
            .map(Some)
            .map_err(|error| error.at(format_args!("network.weights: {name}")))
    }

    fn read_saved(&mut self, name: &str, net: WeightsFor, file: Option<&Net>) -> Result<Arc<SavedWeights>> {
        let copy_name = net.rows.map_or_else(|| name.into(), |rows| format!("{name}, whose rows are {rows}"));
        let find = |sources: &Sources| {
            // Weights without labels are read according to the net's size.
            let fits = |(known, saved): &&(String, Arc<SavedWeights>)| {
                *known == copy_name
                    && (net.shape.is_none_or(|shape| shape == [saved.outputs, saved.inputs])
                        || !net.labels.categorical.is_empty())
            };
            sources.weights.iter().find(fits).map(|(_, saved)| saved.clone())
        };
        if let Some(saved) = find(&self.read) {
            return Ok(saved);
        }
        let (replicas, files) = (self.experiment.run.replicas, &self.experiment.files);
        let saved = match (find(&files.stored), files.array(name)) {
            (Some(saved), _) => saved,
            (_, Some(array)) => SavedWeights::from_array(array.clone().written_out()?, net)?.into(),
            _ if ResultFile::looks_like(&files.folder.join(name)) => {
                if net.rows.is_some() {
                    refuse!("this file says which way its weights lie; remove `network.weight_rows`");
                }
                let labels = self.experiment.replica_labels.as_deref();
                results::starting_weights(&self.on_disk(name), replicas, labels)?.into()
            }
            _ => SavedWeights::read(&self.on_disk(name), net, file, files.reading_threads())?.into(),
        };
        if saved.inputs > 0 && (2..replicas).contains(&(saved.replicas() as u64)) {
            return Err(SavedWeights::too_few(saved.replicas() as u64, replicas));
        }
        self.read.weights.push((copy_name, saved.clone()));
        Ok(saved)
    }
}

/// The connectivity of a `network` that starts from `saved`. `links` is empty if it has every connection.
fn starting_from(
    saved: &SavedWeights,
    network: &Network,
    links: Vec<Link>,
    precision: Precision,
) -> Result<Connectivity> {
    saved.values.iter().try_for_each(|&start| check_precision(start, precision))?;
    let rows = || saved.values.chunks(saved.inputs + 1);
    if !network.bias && rows().any(|row| row[saved.inputs] != 0.0) {
        refuse!(
            "the weights are {0} x {1} with biases, but the net is {0} x {2} with none; set `bias = true`, or if a network file is used, give it `biases:`",
            saved.outputs,
            saved.inputs + 1,
            saved.inputs
        );
    }
    if links.is_empty() {
        return Ok(Connectivity::partial(
            (network.inputs, network.bias),
            saved.values.clone(),
            [saved.outputs, saved.inputs],
        ));
    }
    let starts: Vec<f64> = rows().flat_map(|row| &row[..network.fan_in()]).copied().collect();
    if let Some(place) = starts
        .iter()
        .zip(links.iter().cycle())
        .position(|(&start, &link)| link == Link::Absent && start != 0.0)
    {
        let (output, input) = (place % network.size() / network.fan_in(), place % network.fan_in());
        refuse!(
            "the weight [{output}, {input}] is {}, but the network file has no such connection",
            starts[place]
        );
    }
    Ok(Connectivity::new(network.outputs, network.fan_in(), starts, Vec::new(), links))
}
