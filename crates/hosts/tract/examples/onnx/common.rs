//! What the `onnx` examples of tract and of ONNX Runtime share: their options, inputs and outputs.
//! With the same seeded inputs, their dumps can be compared. The other example links to this file.

use anyhow::{Context, Result, ensure};
use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::str::FromStr;
use tract_data::prelude::Tensor;

/// Runs an ONNX model. DEBUGCAPS_HELP=1 lists the variables that look inside it
#[derive(clap::Parser)]
pub(crate) struct Args {
    #[arg(value_name = "MODEL.onnx")]
    pub(crate) model: PathBuf,
    #[command(flatten)]
    pub(crate) inputs: Inputs,
    /// How many inferences to run
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub(crate) iterations: u64,
    /// Keep every node of the file, under its own name, instead of fusing them
    #[arg(long)]
    pub(crate) no_optimize: bool,
    /// Save the last outputs here, as output0.npy and so on
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Inputs {
    /// An input's values. Inputs with no file get seeded ones
    #[arg(long = "input", value_name = "NAME=FILE.npy", value_parser = assignment::<PathBuf>)]
    pub(crate) files: Vec<(String, PathBuf)>,
    /// The length of a named axis in seeded inputs. The default is 1 for a first axis, or else 8
    #[arg(long = "dim", value_name = "NAME=LENGTH", value_parser = assignment::<usize>)]
    pub(crate) lengths: Vec<(String, usize)>,
}

/// An input, as its model declares it.
pub(crate) struct Declared {
    pub(crate) name: String,
    pub(crate) is_float: bool,
    pub(crate) axes: Vec<Axis>,
}

pub(crate) enum Axis {
    Fixed(usize),
    Named(String),
    Free,
}

pub(crate) fn main(run: fn(&Args) -> Result<()>) -> ExitCode {
    let Err(error) = run(&clap::Parser::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::from(2)
}

impl Args {
    /// Writes an output, if `--save` asks for that.
    pub(crate) fn save(&self, number: usize, output: impl Fn() -> Result<Tensor>) -> Result<()> {
        let Some(folder) = &self.save else { return Ok(()) };
        let path = folder.join(format!("output{number}.npy"));
        let write = || {
            std::fs::create_dir_all(folder)?;
            tract_data::npy::write_npy(&mut File::create(&path)?, &output()?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

impl Inputs {
    /// A tensor for each input. It may still need a cast, since NumPy makes f64 by default.
    pub(crate) fn values(&self, declared: &[Declared]) -> Result<Vec<Tensor>> {
        let axes: BTreeSet<_> =
            declared.iter().flat_map(|it| &it.axes).filter_map(Axis::name).collect();
        let mut lengths = HashMap::new();
        for (name, length) in &self.lengths {
            ensure!(axes.contains(&**name), "the inputs have no axis {name:?}; they have {axes:?}");
            lengths.insert(&**name, *length);
        }

        // A file's lengths carry over to the seeded inputs that share its named axes.
        let names: Vec<_> = declared.iter().map(|it| &it.name).collect();
        let mut given = HashMap::new();
        for (name, path) in &self.files {
            let slot = names.iter().position(|known| *known == name);
            let slot =
                slot.with_context(|| format!("the model has no input {name:?}; it has {names:?}"))?;
            let tensor = read(path)
                .with_context(|| format!("cannot read {} as a .npy file", path.display()))?;
            let pairs = declared[slot].axes.iter().zip(tensor.shape());
            lengths.extend(pairs.filter_map(|(axis, &length)| Some((axis.name()?, length))));
            given.insert(slot, tensor);
        }

        let mut tensors = Vec::new();
        for (slot, Declared { name, is_float, axes }) in declared.iter().enumerate() {
            let file = given.remove(&slot);
            let length = |(place, axis): (usize, &Axis)| {
                let known = match axis {
                    Axis::Fixed(length) => Some(length),
                    Axis::Named(name) => lengths.get(&**name),
                    Axis::Free => file.as_ref().and_then(|it| it.shape().get(place)),
                };
                known.copied().unwrap_or(if place == 0 { 1 } else { 8 })
            };
            let shape: Vec<_> = axes.iter().enumerate().map(length).collect();
            let tensor = file.map_or_else(|| seeded(*is_float, &shape, slot), Ok)?;
            ensure!(
                axes.is_empty() || tensor.shape() == shape,
                "input {name:?} has the shape {:?}, but the model takes {shape:?}",
                tensor.shape()
            );
            tensors.push(tensor);
        }
        Ok(tensors)
    }
}

impl Axis {
    fn name(&self) -> Option<&str> {
        if let Self::Named(name) = self { Some(name) } else { None }
    }
}

/// Reads an option's `NAME=VALUE`.
fn assignment<T: FromStr<Err: ToString>>(text: &str) -> Result<(String, T), String> {
    let (name, value) = text.split_once('=').ok_or("expected a name, `=` and a value")?;
    Ok((name.to_owned(), value.parse().map_err(|error: T::Err| error.to_string())?))
}

fn read(path: &Path) -> Result<Tensor> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    tract_data::npy::read_npy(BufReader::new(file), length)
}

/// Floats from -1 to 1. Integers are 0 or 1, which suits ids, masks and token types alike.
fn seeded(is_float: bool, shape: &[usize], slot: usize) -> Result<Tensor> {
    let mut random = fastrand::Rng::with_seed(slot as u64);
    let value = |index| match is_float {
        true => random.f32() * 2.0 - 1.0,
        // A mask of nothing but zeros would be no input at all.
        false => f32::from(index == 0 || random.bool()),
    };
    Tensor::from_shape(shape, &(0..shape.iter().product()).map(value).collect::<Vec<f32>>())
}
