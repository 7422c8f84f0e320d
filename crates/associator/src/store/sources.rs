//! A result's copies of the files that its run read, which let it run again without them.

use associator_core::patterns::Table;
use bytemuck::cast_slice;
use rust_hdf5::Result as H5Result;

use super::ResultFile;
use super::group::Group;
use crate::Result;
use crate::error::refuse;
use crate::formats::{PatternFile, SavedWeights, Sources};
use crate::{Axis, Labels};

pub(super) fn write(root: &Group, Sources { patterns, nets, weights }: &Sources) -> H5Result<()> {
    if !patterns.is_empty() {
        let group = root.child("patterns")?;
        for (index, (set, file)) in patterns.iter().enumerate() {
            let name = match patterns[..index].iter().filter(|(other, _)| other == set).count() {
                0 => set.clone(),
                earlier => format!("{set}.{}", earlier + 1),
            };
            write_patterns(&group.child(&name)?, file)?;
        }
    }
    if nets.is_empty() && weights.is_empty() {
        return Ok(());
    }
    let start = root.child("start")?;
    let copy = |kind: &str, index: usize, name: &str| {
        let group = start.child(&format!("{kind}_{}", index + 1))?;
        group.set_text("file", name).map(|()| group)
    };
    for (index, (name, text)) in nets.iter().enumerate() {
        let group = copy("network", index, name)?;
        let byte = group.scale(&Axis::numbered("byte", 0, text.len() as u64))?;
        group.whole("text", &[&byte], text.as_bytes())?;
    }
    for (index, (name, saved)) in weights.iter().enumerate() {
        let group = copy("weights", index, name)?;
        let scale = |name, length: usize| group.scale(&Axis::numbered(name, 0, length as u64));
        let scales = [
            &scale("net", saved.replicas())?,
            &scale("output", saved.outputs)?,
            &scale("input_or_bias", saved.inputs + 1)?,
        ];
        group.whole("weights", &scales, &saved.values)?;
    }
    Ok(())
}

fn write_patterns(group: &Group, PatternFile { name, table }: &PatternFile) -> H5Result<()> {
    group.set_text("file", name)?;
    let pattern = group.scale(&Axis { name: "pattern".into(), labels: Labels::Text(table.names.clone()) })?;
    if !table.frequencies.is_empty() {
        group.whole("frequency", &[&pattern], &table.frequencies)?;
    }
    let width = table.inputs + table.outputs;
    for (name, axis, units) in
        [("input_values", "input", 0..table.inputs), ("target_values", "output", table.inputs..width)]
    {
        let labels = table
            .labels
            .get(units.clone())
            .map_or(Labels::Range(0..units.len() as u64), |labels| Labels::Text(labels.to_vec()));
        let unit = group.scale(&Axis { name: axis.into(), labels })?;
        let mut array = group.array::<f64>(name, &[&pattern, &unit], None, 0, None)?;
        table.values.chunks(width).try_for_each(|row| array.append(cast_slice(&row[units.clone()])))?;
    }
    Ok(())
}

fn text_labels(axis: &Axis) -> Vec<String> {
    if let Labels::Text(labels) = &axis.labels { labels.clone() } else { Vec::new() }
}

impl ResultFile {
    pub(crate) fn sources(&self) -> Result<Sources> {
        let mut sources = Sources::default();
        for (group, name) in self.copies("patterns")? {
            let table = self.table(&format!("patterns/{group}"))?.into();
            sources
                .patterns
                .push((group.split('.').next().unwrap_or_default().into(), PatternFile { name, table }));
        }
        for (group, name) in self.copies("start")? {
            if let Some(text) = self.optional_variable(&format!("start/{group}/text"))? {
                let bytes: Vec<u8> = text.read()?.into_iter().map(|byte| byte as u8).collect();
                sources.nets.push((name, String::from_utf8(bytes).map_err(|error| self.damaged(error))?));
                continue;
            }
            let weights = self.variable(&format!("start/{group}/weights"))?;
            let [(1..), outputs @ (1..), columns @ (2..)] = weights.shape()[..] else {
                return Err(self.damaged(format_args!("start/{group} has the wrong axes")));
            };
            let saved = SavedWeights {
                inputs: columns as usize - 1,
                outputs: outputs as usize,
                values: weights.read()?,
                ..SavedWeights::default()
            };
            sources.weights.push((name, saved.into()));
        }
        Ok(sources)
    }

    /// The groups within `parent`, each with the name of the file that it copies.
    fn copies(&self, parent: &str) -> Result<Vec<(String, String)>> {
        let Ok(parent) = self.file.root_group().group(parent) else { return Ok(Vec::new()) };
        let named = |group: String| Ok((group.clone(), parent.group(&group)?.attr_string("file")?));
        self.checked(parent.group_names().and_then(|groups| groups.into_iter().map(named).collect()))
    }

    fn table(&self, group: &str) -> Result<Table> {
        let variable = |name: &str| self.variable(&format!("{group}/{name}"));
        let (inputs, targets) = (variable("input_values")?, variable("target_values")?);
        let ([Axis { labels: Labels::Text(names), .. }, input], [pairs, output]) =
            (&inputs.axes[..], &targets.axes[..])
        else {
            return Err(self.damaged(format_args!("{group} has the wrong axes")));
        };
        let (widths, values) =
            ([input.length() as usize, output.length() as usize], [inputs.read()?, targets.read()?]);
        if widths.contains(&0)
            || pairs.length() != names.len() as u64
            || !values.iter().flatten().all(|value| value.is_finite())
        {
            return Err(self.damaged(format_args!("{group} has impossible values")));
        }
        let rows = values[0].chunks(widths[0]).zip(values[1].chunks(widths[1]));
        let frequencies =
            self.optional_variable(&format!("{group}/frequency"))?.map(|stored| stored.read()).transpose()?;
        Ok(Table {
            names: names.clone(),
            inputs: widths[0],
            outputs: widths[1],
            values: rows.flat_map(|(input, target)| input.iter().chain(target)).copied().collect(),
            labels: [text_labels(input), text_labels(output)].concat(),
            frequencies: frequencies.into_iter().flatten().map(|trials| trials as u32).collect(),
        })
    }

    /// The last weights of as many replicas as a run of `replicas` starts from. Messages leave the path to the caller.
    pub(crate) fn final_weights(&self, inputs: usize, outputs: usize, replicas: u64) -> Result<SavedWeights> {
        let Some(weights) = self.optional_variable("network/weights")? else {
            refuse!(
                "holds no replica's weights; run it with `record.weights = \"final\"` and `record.replicas` above 0"
            );
        };
        let Some((sweep, [kept, epochs, output, input])) = weights.axes.split_last_chunk() else {
            return Err(self.damaged("network/weights has the wrong axes"));
        };
        if let Some(axis) = sweep.iter().find(|axis| axis.length() > 1) {
            refuse!(
                "holds a sweep of `{}`, so not one set of weights; run the condition that you want alone",
                axis.name
            );
        }
        SavedWeights::check_shape([output.length() as usize, input.length() as usize], [outputs, inputs])?;
        if kept.length() < replicas && self.replicas()? > 1 {
            return Err(SavedWeights::too_few(kept.length(), replicas));
        }
        // Two are kept even for one, so that a later run with more replicas is not taken to start them all alike.
        let (count, axes) = (kept.length().min(replicas.max(2)), sweep.len());
        let read = |variable: &super::StoredVariable| {
            let (mut starts, mut counts) = (vec![0; variable.axes.len()], variable.shape());
            (counts[axes], starts[axes + 1], counts[axes + 1]) = (count, epochs.length() - 1, 1);
            variable.read_slice(&starts, &counts)
        };
        let biases = self.optional_variable("network/bias")?.as_ref().map(read).transpose()?;
        let biases = biases.into_iter().flatten().chain(std::iter::repeat(0.0));
        let values: Vec<f64> = read(&weights)?
            .chunks(inputs)
            .zip(biases)
            .flat_map(|(row, bias)| row.iter().copied().chain([bias]))
            .collect();
        if let Some(place) = values.iter().position(|value| !value.is_finite()) {
            refuse!(
                "replica {} diverged, so it has no weights to go on from",
                place / (outputs * (inputs + 1))
            );
        }
        Ok(SavedWeights { inputs, outputs, values, labels: [input, output].map(text_labels) })
    }
}
