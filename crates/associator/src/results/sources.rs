//! A result's copies of the files that its run read, which let it run again without them.

use std::collections::HashMap;

use associator_core::patterns::{LabelColumn, Lists, Table};
use bytemuck::cast_slice;
use rust_hdf5::Result as H5Result;

use super::group::Group;
use super::{ResultFile, Values};
use crate::Result;
use crate::formats::array::side_by_side;
use crate::formats::{Array, EventFile, PatternFile, SavedWeights, Sources};
use crate::{Axis, Labels};

const ROW_BYTES: usize = 4096;
/// For the inputs and for the targets of a table, how its variables begin and what its axis is called.
const SIDES: [[&str; 2]; 2] = [["input", "input"], ["target", "output"]];
/// The attribute of a set that names the earlier group whose pairs it shares.
const SAME_AS: &str = "same_as";

/// Writes the copies. An event file on disk is copied only if the result `stands_alone`; otherwise only its path and
/// checksum are stored.
pub(crate) fn write(
    root: &Group,
    Sources { patterns, events, nets, weights }: &Sources,
    stands_alone: bool,
) -> H5Result<()> {
    if !(patterns.is_empty() && events.is_empty()) {
        let group = root.child("patterns")?;
        let mut copies = HashMap::<&String, usize>::new();
        let mut own_name = |set| match *copies.entry(set).and_modify(|count| *count += 1).or_insert(1) {
            1 => String::clone(set),
            count => format!("{set}.{count}"),
        };
        let mut written = HashMap::<u64, (String, Group)>::new();
        for (set, file) in patterns {
            let name = own_name(set);
            let own = group.child(&name)?;
            own.set_text("file", &file.name)?;
            if !file.columns.is_empty() {
                own.set_text("columns", &file.columns)?;
            }
            if let Some((first_name, first)) = written.get(&file.checksum) {
                own.set_text(SAME_AS, first_name)?;
                own.share(first)?;
            } else {
                write_patterns(&own, &file.table)?;
                written.insert(file.checksum, (name, own));
            }
        }
        for (set, file) in events {
            write_events(&group.child(&own_name(set))?, file, stands_alone)?;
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
        let scale = |name: &str, length: usize, labels: Vec<String>| {
            group.scale(&if labels.len() == length {
                Axis::new(name, Labels::Text(labels))
            } else {
                Axis::numbered(name, 0, length as u64)
            })
        };
        let scales = [
            &scale("net", saved.replicas(), Vec::new())?,
            &scale("output", saved.outputs, saved.labels[1].clone())?,
            &scale("input_or_bias", saved.inputs + 1, [&saved.labels[0][..], &["bias".into()]].concat())?,
        ];
        group.whole("weights", &scales, &saved.values)?;
    }
    Ok(())
}

fn write_events(group: &Group, file: &EventFile, stands_alone: bool) -> H5Result<()> {
    group.set_text("file", &file.name)?;
    group.set_text("checksum", &format!("{:016x}", file.checksum))?;
    file.path.iter().try_for_each(|path| group.set_text("path", &path.to_string_lossy()))?;
    let contents = match (&file.path, &file.contents) {
        (Some(_), _) if !stands_alone => return Ok(()),
        (Some(path), None) => std::fs::read(path)?.into(),
        (_, contents) => contents.clone().unwrap_or_default(),
    };
    // The bytes are stored in rows, because a coordinate for every byte would be eight times the size of the file.
    let rows = contents.len().div_ceil(ROW_BYTES);
    let scale = |name, length: usize| group.scale(&Axis::numbered(name, 0, length as u64));
    let width = contents.len().min(ROW_BYTES);
    let mut array =
        group.array::<u8>("contents", &[&scale("row", rows)?, &scale("byte", width)?], None, 0, None)?;
    array.append(&contents)?;
    array.append(&vec![0; rows * width - contents.len()])?;
    group.set_number("bytes", contents.len() as u64)
}

fn write_patterns(group: &Group, table: &Table) -> H5Result<()> {
    let pattern = group.scale(&Axis { name: "pattern".into(), labels: Labels::Text(table.names.clone()) })?;
    match table.whole_frequencies() {
        Some(whole) if whole.is_empty() => {}
        Some(whole) => group.whole("frequency", &[&pattern], &whole)?,
        None => group.whole("frequency", &[&pattern], &table.frequencies)?,
    }
    if !table.categorical.is_empty() {
        group.scale(&Axis::new("categorical", Labels::Text(table.categorical.clone())))?;
    }
    if !table.label_columns.is_empty() {
        let headers = table.label_columns.iter().map(|column| column.header.clone()).collect();
        let header = group.scale(&Axis::new("label_column", Labels::Text(headers)))?;
        let codes: Vec<u32> = table.label_columns.iter().flat_map(|column| &column.codes).copied().collect();
        group.whole("label_codes", &[&header, &pattern], &codes)?;
        for (number, column) in (1..).zip(&table.label_columns) {
            group
                .scale(&Axis::new(&format!("label_values_{number}"), Labels::Text(column.values.clone())))?;
        }
    }
    for (side, [prefix, axis]) in SIDES.into_iter().enumerate() {
        let labels = table.labels.get(side * table.inputs..table.inputs + side * table.outputs);
        let labels =
            labels.map_or(Labels::Range(0..table.units(side) as u64), |labels| Labels::Text(labels.to_vec()));
        let unit = group.scale(&Axis { name: axis.into(), labels })?;
        let Some(lists) = &table.lists[side] else {
            let mut array =
                group.array::<f64>(&format!("{prefix}_values"), &[&pattern, &unit], None, 0, None)?;
            (0..table.rows()).try_for_each(|row| array.append(cast_slice(table.dense(side, row))))?;
            continue;
        };
        let entry = group.scale(&Axis::numbered(&format!("{prefix}_entry"), 0, lists.entries() as u64))?;
        let entries = (0..table.rows())
            .flat_map(|row| lists.row(row).map(move |(unit, value)| (row as u32, unit as u32, value)));
        let (rows, units, values): (Vec<_>, Vec<_>, Vec<_>) = entries.collect();
        group.whole(&format!("{prefix}_entry_pattern"), &[&entry], &rows)?;
        group.whole(&format!("{prefix}_entry_unit"), &[&entry], &units)?;
        group.whole(&format!("{prefix}_entry_value"), &[&entry], &values)?;
    }
    Ok(())
}

pub(crate) fn text_labels(axis: &Axis) -> Vec<String> {
    if let Labels::Text(labels) = &axis.labels { labels.clone() } else { Vec::new() }
}

impl ResultFile {
    pub(crate) fn sources(&self) -> Result<Sources> {
        let (mut sources, mut read) = (Sources::default(), HashMap::<String, PatternFile>::new());
        for (own, name) in self.copies("patterns")? {
            let (set, path) = (own.split('.').next().unwrap_or_default().into(), format!("patterns/{own}"));
            if let Some(file) = self.events(&path, &name)? {
                sources.events.push((set, file));
                continue;
            }
            let text = |name| self.file.root_group().group(&path).and_then(|group| group.attr_string(name));
            let (same_as, columns) = (text(SAME_AS), text("columns").unwrap_or_default());
            let file = match same_as.ok().and_then(|first| read.get(&first)) {
                Some(first) => PatternFile { name, columns, ..first.clone() },
                None => PatternFile::new(name, columns, self.table(&path)?),
            };
            read.insert(own, file.clone());
            sources.patterns.push((set, file));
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
                values: weights.read()?.into(),
                labels: [
                    text_labels(&weights.axes[2])
                        .split_last()
                        .map_or(Vec::new(), |(_, inputs)| inputs.into()),
                    text_labels(&weights.axes[1]),
                ],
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

    /// Reads the event file that the group at `path` describes, or returns `None` if the group holds pairs.
    fn events(&self, path: &str, name: &str) -> Result<Option<EventFile>> {
        let group = self
            .checked(path.split('/').try_fold(self.file.root_group(), |parent, name| parent.group(name)))?;
        let Ok(checksum) = group.attr_string("checksum") else { return Ok(None) };
        let mut contents = None;
        if let Ok(length) = group.attr("bytes").and_then(|length| length.read_numeric::<i64>()) {
            let path = format!("{path}/contents");
            let whole: Vec<Vec<u64>> =
                self.dimensions(&path)?.into_iter().map(|(_, length)| (0..length).collect()).collect();
            let Values::U8(bytes) = self.gather(&path, &whole)? else {
                return Err(self.damaged(format_args!("{path} is not bytes")));
            };
            contents = bytes.get(..length as usize).map(Into::into);
        }
        let checksum = u64::from_str_radix(&checksum, 16).map_err(|error| self.damaged(error))?;
        Ok(Some(EventFile {
            name: name.into(),
            checksum,
            path: group.attr_string("path").ok().map(Into::into),
            contents,
        }))
    }

    /// One side of a table of this many `rows` and `units`: its values, or its lists if it is sparse.
    fn side(&self, group: &str, side: usize, [rows, units]: [usize; 2]) -> Result<(Vec<f64>, Option<Lists>)> {
        let path = |name: &str| format!("{group}/{}_{name}", SIDES[side][0]);
        let impossible = || self.damaged(format_args!("{group} has impossible values"));
        if let Some(stored) = self.optional_variable(&path("values"))? {
            let values = stored.read()?;
            let is_sound = units > 0
                && stored.shape() == [rows as u64, units as u64]
                && values.iter().all(|value| value.is_finite());
            return if is_sound { Ok((values, None)) } else { Err(impossible()) };
        }
        let read = |name: &str| self.variable(&path(name))?.read();
        let (patterns, columns) = (read("entry_pattern")?, read("entry_unit")?);
        let starts = Vec::from_iter((0..=rows).map(|row| patterns.partition_point(|&own| own < row as f64)));
        let columns = Vec::from_iter(columns.into_iter().map(|unit| unit as usize));
        let array = Array::sparse([rows, units], &starts, &columns, &read("entry_value")?)
            .map_err(|_| impossible())?;
        Ok((array.values, array.lists))
    }

    fn table(&self, group: &str) -> Result<Table> {
        let variable = |name: &str| self.variable(&format!("{group}/{name}"));
        let Labels::Text(names) = &self.axis(group, "pattern", None)?.labels else {
            return Err(self.damaged(format_args!("{group} has the wrong axes")));
        };
        let (input, output) = (&self.axis(group, "input", None)?, &self.axis(group, "output", None)?);
        let widths = [input.length() as usize, output.length() as usize];
        let [inputs, targets] = [0, 1].map(|side| self.side(group, side, [names.len(), widths[side]]));
        let ((inputs, input_lists), (targets, target_lists)) = (inputs?, targets?);
        let values = side_by_side([(&inputs, widths[0]), (&targets, widths[1])], names.len());
        let frequencies =
            self.optional_variable(&format!("{group}/frequency"))?.map(|stored| stored.read()).transpose()?;
        let has = |name: &str| self.file.dataset(&format!("{group}/{name}")).is_ok();
        let words = |name: &str| self.axis(group, name, None).map(|axis| text_labels(&axis));
        let mut label_columns = Vec::new();
        if has("label_codes") {
            let codes = variable("label_codes")?;
            for ((number, header), codes) in
                (1..).zip(text_labels(&codes.axes[0])).zip(codes.read()?.chunks(names.len()))
            {
                let values = words(&format!("label_values_{number}"))?;
                let codes: Vec<u32> = codes.iter().map(|&code| code as u32).collect();
                if codes.len() != names.len() || codes.iter().any(|&code| code as usize >= values.len()) {
                    return Err(self.damaged(format_args!("{group} has impossible labels")));
                }
                label_columns.push(LabelColumn { header, values, codes });
            }
        }
        Ok(Table {
            label_columns,
            categorical: if has("categorical") { words("categorical")? } else { Vec::new() },
            names: names.clone(),
            inputs: widths[0],
            outputs: widths[1],
            values,
            lists: [input_lists, target_lists],
            labels: [text_labels(input), text_labels(output)].concat(),
            frequencies: frequencies.unwrap_or_default(),
        })
    }
}
