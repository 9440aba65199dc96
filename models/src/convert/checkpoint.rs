//! A model as the hub publishes it: JSON settings and safetensors files in one folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use candle_core::Tensor;
use candle_core::quantized::GgmlDType;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{At, Error, Result};
use crate::ops::Weights;

pub const SINGLE_FILE: &str = "model.safetensors";
pub const SHARD_INDEX: &str = "model.safetensors.index.json";

pub struct Checkpoint {
    folder: PathBuf,
    /// With their shapes.
    tensors: BTreeMap<String, (Weights, Vec<usize>)>,
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&std::fs::read(path).at(path)?).map_err(|cause| Error::corrupt(path, cause))
}

/// The names of the files that hold the weights.
pub fn weight_files(folder: &Path) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let index = folder.join(SHARD_INDEX);
    if !index.exists() {
        return Ok(BTreeSet::from([SINGLE_FILE.to_owned()]));
    }
    let files: BTreeSet<String> = read_json::<Index>(&index)?.weight_map.into_values().collect();
    match files.iter().find(|file| crate::store::check_name(file).is_err()) {
        Some(file) => Err(Error::corrupt(&index, format!("`{file}` is not a plain file name"))),
        None => Ok(files),
    }
}

impl Checkpoint {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut tensors = BTreeMap::new();
        for file in weight_files(folder)? {
            let path = folder.join(file);
            let map = Arc::new(crate::gguf::map(&path)?);
            for (name, view) in
                SafeTensors::deserialize(&map).map_err(|cause| Error::corrupt(&path, cause))?.iter()
            {
                let dtype = match view.dtype() {
                    Dtype::F32 => GgmlDType::F32,
                    Dtype::F16 => GgmlDType::F16,
                    Dtype::BF16 => GgmlDType::BF16,
                    // Position tables and the like, which are worked out again.
                    Dtype::I64 => continue,
                    other => {
                        return Err(Error::unsupported(&path, format!("`{name}`, stored as {other:?},")));
                    }
                };
                let start = view.data().as_ptr().addr() - map.as_ptr().addr();
                if let Some(&columns @ 1..) = view.shape().last() {
                    let weights =
                        Weights::mapped(map.clone(), start..start + view.data().len(), dtype, columns);
                    tensors.insert(
                        name.trim_start_matches("bert.").to_owned(),
                        (weights, view.shape().to_vec()),
                    );
                }
            }
        }
        Ok(Self { folder: folder.to_owned(), tensors })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    pub fn weights(&self, name: &str) -> Result<Weights> {
        Ok(self.entry(name)?.0.clone())
    }

    /// As 32-bit floats.
    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        let (weights, shape) = self.entry(name)?;
        let tensor = weights.to_tensor()?.reshape(shape.as_slice())?;
        weights.release();
        Ok(tensor)
    }

    pub fn shaped(&self, name: &str, wanted: &[usize]) -> Result<Weights> {
        match self.entry(name)? {
            (weights, shape) if shape == wanted => Ok(weights.clone()),
            (_, shape) => Err(Error::corrupt(&self.folder, format!("`{name}` has the shape {shape:?}"))),
        }
    }

    fn entry(&self, name: &str) -> Result<&(Weights, Vec<usize>)> {
        self.tensors.get(name).ok_or_else(|| Error::corrupt(&self.folder, format!("`{name}` is missing")))
    }
}
