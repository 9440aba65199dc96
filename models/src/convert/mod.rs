//! Turns a published checkpoint into a quantized GGUF file that llama.cpp also loads.

mod checkpoint;
mod settings;
mod tensors;

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::str::FromStr;

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use rayon::prelude::*;

pub use checkpoint::{Checkpoint, SHARD_INDEX, SINGLE_FILE, read_json, weight_files};
use settings::Settings;

use crate::error::{At, Result};
use crate::{Progress, Unit};

/// llama.cpp's mixes of the same names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Quantization {
    #[default]
    Q4KM,
    Q6K,
    Q8Zero,
}

impl Quantization {
    const ALL: [Self; 3] = [Self::Q4KM, Self::Q6K, Self::Q8Zero];

    pub fn name(self) -> &'static str {
        match self {
            Self::Q4KM => "Q4_K_M",
            Self::Q6K => "Q6_K",
            Self::Q8Zero => "Q8_0",
        }
    }

    /// GGUF's `general.file_type`.
    fn code(self) -> u32 {
        match self {
            Self::Q4KM => 15,
            Self::Q6K => 18,
            Self::Q8Zero => 7,
        }
    }

    /// `sensitive` marks the matrices that Q4_K_M gives six bits.
    fn dtype(self, sensitive: bool, columns: usize) -> GgmlDType {
        let (usual, narrow) = match self {
            Self::Q4KM if !sensitive => (GgmlDType::Q4K, GgmlDType::Q5_0),
            Self::Q4KM | Self::Q6K => (GgmlDType::Q6K, GgmlDType::Q8_0),
            Self::Q8Zero => (GgmlDType::Q8_0, GgmlDType::Q8_0),
        };
        [usual, narrow]
            .into_iter()
            .find(|dtype| columns.is_multiple_of(dtype.block_size()))
            .unwrap_or(GgmlDType::F16)
    }
}

impl FromStr for Quantization {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(text));
        named.ok_or_else(|| format!("choose one of {}", Self::ALL.map(Self::name).join(", ")))
    }
}

pub fn to_gguf(
    folder: &Path,
    target: &Path,
    name: &str,
    mix: Quantization,
    progress: &dyn Progress,
) -> Result<()> {
    let settings = Settings::read(folder)?;
    let checkpoint = Checkpoint::open(folder)?;
    let mut metadata = settings.metadata()?;
    // The name stays out of the file, so that the same weights have one hash, and one qualification, under any name.
    metadata.extend([
        ("general.file_type".to_owned(), Value::U32(mix.code())),
        ("general.quantization_version".to_owned(), Value::U32(2)),
    ]);

    let plan = tensors::plan(&settings, &checkpoint)?;
    progress.start(&format!("quantizing {name}"), plan.len() as u64, Unit::Items);
    let quantize = |planned: &tensors::Planned| {
        let tensor = planned.load(&checkpoint)?;
        let columns = tensor.dim(candle_core::D::Minus1)?;
        let dtype = if planned.exact { GgmlDType::F32 } else { mix.dtype(planned.sensitive, columns) };
        let quantized = QTensor::quantize(&tensor, dtype)?;
        progress.advance(1);
        Ok(quantized)
    };
    let quantized = plan.par_iter().with_max_len(1).map(quantize).collect::<Result<Vec<_>>>()?;

    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
    let tensors: Vec<_> = plan.iter().map(|planned| planned.name.as_str()).zip(&quantized).collect();
    let mut file = BufWriter::new(File::create(target).at(target)?);
    gguf_file::write(&mut file, &metadata, &tensors).map_err(std::io::Error::other).at(target)?;
    file.into_inner().map_err(|failed| failed.into_error()).at(target).map(drop)
}
