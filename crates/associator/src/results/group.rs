//! Groups, axes and labelled arrays being written, to a file or to memory alike.

use std::cell::RefCell;
use std::rc::Rc;

use bytemuck::cast_slice;
use rust_hdf5::{H5Dataset, H5Group, Result as H5Result, VarLenUnicode};

use super::AXES;
use super::array::ArrayWriter;
use super::compress::Compressor;
use super::tree::{Attribute, Element, Node, Variable};
use crate::{Axis, Labels};

pub(crate) type SharedTree = Rc<RefCell<Vec<Node>>>;

pub(crate) enum Group {
    File(H5Group),
    /// The tree, and this group's place in it.
    Memory(SharedTree, usize),
}

/// An axis of a group.
pub(crate) struct Scale {
    pub name: String,
    pub length: u64,
    dataset: Option<H5Dataset>,
}

/// An array that takes its values in row-major order.
pub(crate) enum Sink {
    File(ArrayWriter),
    /// The tree, the group's index in the tree, and the variable's index in the group.
    Memory(SharedTree, usize, usize),
}

impl Group {
    pub fn child(&self, name: &str) -> H5Result<Self> {
        match self {
            Self::File(group) => group.create_group(name).map(Self::File),
            Self::Memory(tree, place) => {
                let mut nodes = tree.borrow_mut();
                let path = format!("{}/{name}", nodes[*place].path).trim_start_matches('/').into();
                nodes.push(Node { path, ..Node::default() });
                Ok(Self::Memory(tree.clone(), nodes.len() - 1))
            }
        }
    }

    /// Gives this group, which is empty, the axes and variables of `other`. A file stores them once.
    pub fn share(&self, other: &Self) -> H5Result<()> {
        match (self, other) {
            (Self::File(group), Self::File(other)) => {
                let link = |name: &String| group.link(name, &format!("{}/{name}", other.name()));
                other.dataset_names()?.iter().try_for_each(link)
            }
            (Self::Memory(tree, place), Self::Memory(_, other)) => {
                let nodes = &mut *tree.borrow_mut();
                let Node { axes, variables, .. } = nodes[*other].clone();
                (nodes[*place].axes, nodes[*place].variables) = (axes, variables);
                Ok(())
            }
            _ => unreachable!("a result is in a file or in memory, not both"),
        }
    }

    pub fn set(&self, name: &str, value: Attribute) -> H5Result<()> {
        match (self, value) {
            (Self::File(group), Attribute::Text(text)) => group.set_attr_string(name, &text)?,
            (Self::File(group), Attribute::Number(number)) => group.set_attr_numeric(name, &number)?,
            (Self::Memory(tree, place), value) => {
                tree.borrow_mut()[*place].attributes.push((name.into(), value))
            }
        }
        Ok(())
    }

    pub fn set_text(&self, name: &str, text: &str) -> H5Result<()> {
        self.set(name, Attribute::Text(text.into()))
    }

    pub fn set_number(&self, name: &str, number: u64) -> H5Result<()> {
        self.set(name, Attribute::Number(number as i64))
    }

    pub fn scale(&self, axis: &Axis) -> H5Result<Scale> {
        let dataset = match self {
            Self::File(group) => Some(write_scale(group, axis)?),
            Self::Memory(tree, place) => {
                tree.borrow_mut()[*place].axes.push(axis.clone());
                None
            }
        };
        Ok(Scale { name: axis.name.clone(), length: axis.length(), dataset })
    }

    /// Gives `axis` further coordinates, which are `labels`. They are stored as an axis is.
    pub fn text_coordinate(&self, name: &str, axis: &Scale, labels: &[String]) -> H5Result<()> {
        match (self, &axis.dataset) {
            (Self::File(group), Some(axis)) => group
                .write_vlen_strings(name, &Vec::from_iter(labels.iter().map(String::as_str)))?
                .attach_scale(0, axis),
            _ => self.scale(&Axis::new(name, Labels::Text(labels.into()))).map(drop),
        }
    }

    /// `arrival` is the number of values that usually come at once.
    pub fn array<T: Element>(
        &self,
        name: &str,
        scales: &[&Scale],
        fill: Option<T>,
        arrival: u64,
        compressor: Option<Rc<Compressor>>,
    ) -> H5Result<Sink> {
        let shape: Vec<u64> = scales.iter().map(|scale| scale.length).collect();
        let axes: Vec<String> = scales.iter().map(|scale| scale.name.clone()).collect();
        match self {
            Self::File(group) => {
                let array = ArrayWriter::create(group, name, &shape, fill, arrival, compressor)?;
                let datasets = scales.iter().filter_map(|scale| scale.dataset.as_ref());
                datasets.enumerate().try_for_each(|(axis, scale)| array.dataset.attach_scale(axis, scale))?;
                array
                    .dataset
                    .new_attr::<VarLenUnicode>()
                    .shape(())
                    .create(AXES)?
                    .write_string(&axes.join("/"))?;
                Ok(Sink::File(array))
            }
            Self::Memory(tree, place) => {
                let variables = &mut tree.borrow_mut()[*place].variables;
                let values = T::with_room(shape.iter().product::<u64>() as usize);
                variables.push(Variable { name: name.into(), axes, values });
                Ok(Sink::Memory(tree.clone(), *place, variables.len() - 1))
            }
        }
    }

    /// Writes a complete array at once.
    pub fn whole<T: Element>(&self, name: &str, scales: &[&Scale], values: &[T]) -> H5Result<()> {
        self.array::<T>(name, scales, None, 0, None)?.append(cast_slice(values))
    }
}

impl Sink {
    pub fn append(&mut self, bytes: &[u8]) -> H5Result<()> {
        match self {
            Self::File(array) => array.append(bytes)?,
            Self::Memory(tree, group, variable) => {
                tree.borrow_mut()[*group].variables[*variable].values.append(bytes)
            }
        }
        Ok(())
    }

    /// Whether this is an array in a file that still lacks some of its values.
    pub fn is_unfinished(&self) -> bool {
        matches!(self, Self::File(array) if !array.is_complete())
    }
}

fn write_scale(group: &H5Group, axis: &Axis) -> H5Result<H5Dataset> {
    const STRETCH: u64 = 1 << 14;
    let (name, shape) = (axis.name.as_str(), [axis.length()]);
    let filled = |mut array: ArrayWriter, fill: &dyn Fn(&mut ArrayWriter) -> H5Result<()>| {
        fill(&mut array).map(|()| Rc::into_inner(array.dataset).expect("no compressor holds it"))
    };
    let integers = |arrival| ArrayWriter::create::<i64>(group, name, &shape, None, arrival, None);
    let dataset = match &axis.labels {
        Labels::Text(values) => {
            group.write_vlen_strings(name, &values.iter().map(String::as_str).collect::<Vec<_>>())
        }
        Labels::Numbers(values) => {
            filled(ArrayWriter::create::<f64>(group, name, &shape, None, 0, None)?, &|array| {
                array.append(cast_slice(values))
            })
        }
        Labels::Integers(values) => filled(integers(0)?, &|array| array.append(cast_slice(values))),
        Labels::Range(range) => filled(integers(STRETCH)?, &|array| {
            range.clone().step_by(STRETCH as usize).try_for_each(|first| {
                array.append(cast_slice(&(first..range.end.min(first + STRETCH)).collect::<Vec<u64>>()))
            })
        }),
    }?;
    dataset.set_scale(Some(name)).map(|()| dataset)
}
