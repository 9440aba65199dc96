//! The operations that models are built from, on candle tensors of one row a token. Each has two forms: our kernels
//! as a custom op, and candle's own for GPUs and for processors that we have no kernels for.

mod attention;
#[cfg(feature = "cuda")]
mod cuda;
mod experts;
mod linear;
mod weights;

use std::cell::Cell;

use candle_core::{CpuStorage, CustomOp1, Device, InplaceOp1, Layout, Shape, Storage, Tensor};
use serde::Deserialize;

pub use attention::{Attention, LayerCache, Rotation, Segment};
pub use experts::StackedExperts;
pub use linear::Linear;
pub use weights::Weights;

use crate::error::Error;
pub use crate::kernels::attention::{Heads, Reach};
pub use crate::kernels::matmul::Old;
pub use crate::kernels::rows::{Activation, NormWeights};
use crate::kernels::{Isa, WIDTH_UNIT, rows};

type Result<T> = candle_core::Result<T>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceChoice {
    /// A GPU if this build has one's back end and the GPU opens, else the CPU.
    #[default]
    Auto,
    Cpu,
    Cuda,
    Metal,
}

impl DeviceChoice {
    /// Those that this build has a back end for.
    pub const GPUS: &[Self] = &[
        #[cfg(feature = "cuda")]
        Self::Cuda,
        #[cfg(feature = "metal")]
        Self::Metal,
    ];
}

/// Where a model runs, and on whose kernels.
#[derive(Debug, Clone)]
pub struct Backend {
    pub(crate) device: Device,
    isa: Option<Isa>,
}

impl Backend {
    pub fn cpu() -> Self {
        Self { device: Device::Cpu, isa: Isa::available().first().copied() }
    }

    /// Every way to run on this processor, best first and candle's kernels last, and then the GPU of a build for one.
    #[cfg(test)]
    pub(crate) fn every() -> Vec<Self> {
        let choices = Isa::available().into_iter().map(Some).chain([None]);
        let gpus = DeviceChoice::GPUS.iter().map(|&gpu| Self::open(gpu).unwrap());
        choices.map(|isa| Self { device: Device::Cpu, isa }).chain(gpus).collect()
    }

    pub fn open(choice: DeviceChoice) -> crate::Result<Self> {
        let (device, opened) = match choice {
            DeviceChoice::Cpu => return Ok(Self::cpu()),
            DeviceChoice::Auto => {
                return Ok(DeviceChoice::GPUS
                    .iter()
                    .find_map(|&gpu| Self::open(gpu).ok())
                    .unwrap_or_else(Self::cpu));
            }
            #[cfg(feature = "cuda")]
            DeviceChoice::Cuda => ("cuda", Some(cuda::device())),
            #[cfg(not(feature = "cuda"))]
            DeviceChoice::Cuda => ("cuda", None),
            DeviceChoice::Metal => ("metal", cfg!(feature = "metal").then(|| Device::new_metal(0))),
        };
        let cause = match opened {
            Some(Ok(device)) => return Ok(Self { device, isa: None }),
            Some(Err(cause)) => cause.to_string(),
            None => format!("this binary was built without `--features {device}`"),
        };
        Err(Error::Device { device, cause })
    }

    /// In bytes, where the weights go. `None` if the system does not say.
    pub(crate) fn available_memory(&self) -> Option<u64> {
        match self.device {
            Device::Cpu => crate::available_memory(),
            #[cfg(feature = "cuda")]
            Device::Cuda(_) => cuda::free_bytes(&self.device),
            _ => None,
        }
    }

    /// Such as `cpu (avx2)` or `cuda`.
    pub fn name(&self) -> String {
        match self.device {
            Device::Cpu => format!("cpu ({})", self.isa.map_or("candle", Isa::name)),
            Device::Cuda(_) => "cuda".to_owned(),
            Device::Metal(_) => "metal".to_owned(),
        }
    }

    fn isa_for(&self, width: usize) -> Option<Isa> {
        self.isa.filter(|_| width.is_multiple_of(WIDTH_UNIT))
    }

    /// It may overwrite its input.
    pub(crate) fn activate(&self, activation: Activation, input: Tensor) -> Result<Tensor> {
        let width = input.dim(1)?;
        match (self.isa_for(width), activation) {
            (Some(isa), _) => {
                in_place("activate", input, |values| rows::activate(isa, activation, width, values))
            }
            (None, Activation::Silu) => input.silu(),
            (None, Activation::Gelu) => input.gelu(),
        }
    }

    /// The activated first half of each row times its second half.
    pub(crate) fn gate(&self, activation: Activation, input: &Tensor) -> Result<Tensor> {
        let width = input.dim(1)? / 2;
        match self.isa_for(width) {
            Some(isa) => on_cpu("gate", input, width, |input| rows::gate(isa, activation, width, input)),
            None => self.activate(activation, input.narrow(1, 0, width)?)? * input.narrow(1, width, width)?,
        }
    }
}

/// RMS norm, or with a bias, layer norm.
pub struct Norm {
    isa: Option<Isa>,
    weights: NormWeights,
    gain: Tensor,
    bias: Option<Tensor>,
}

impl Norm {
    pub fn new(backend: &Backend, weights: NormWeights) -> Result<Self> {
        let tensor = |values: &Vec<f32>| Tensor::new(values.as_slice(), &backend.device);
        let (gain, bias) = (tensor(&weights.gain)?, weights.bias.as_ref().map(tensor).transpose()?);
        Ok(Self { isa: backend.isa_for(weights.gain.len()), weights, gain, bias })
    }

    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        match self.isa {
            Some(_) => self.overwrite(input.copy()?),
            None => self.with_candle(input),
        }
    }

    /// As [`Norm::forward`], but it may overwrite its input.
    pub fn overwrite(&self, input: Tensor) -> Result<Tensor> {
        match self.isa {
            Some(isa) => in_place("norm", input, |values| rows::normalise(isa, &self.weights, values)),
            None => self.with_candle(&input),
        }
    }

    fn with_candle(&self, input: &Tensor) -> Result<Tensor> {
        match &self.bias {
            Some(bias) => candle_nn::ops::layer_norm(input, &self.gain, bias, self.weights.epsilon),
            None => candle_nn::ops::rms_norm(input, &self.gain, self.weights.epsilon),
        }
    }
}

/// The values of a contiguous tensor.
fn floats<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    Ok(&storage.as_slice::<f32>()?[layout.start_offset()..][..layout.shape().elem_count()])
}

/// Runs a kernel as a candle custom op that gives `width` columns for each row.
fn on_cpu(
    name: &'static str,
    input: &Tensor,
    width: usize,
    kernel: impl FnOnce(&[f32]) -> Vec<f32>,
) -> Result<Tensor> {
    struct Op<K> {
        name: &'static str,
        width: usize,
        kernel: Cell<Option<K>>,
    }

    impl<K: FnOnce(&[f32]) -> Vec<f32>> CustomOp1 for Op<K> {
        fn name(&self) -> &'static str {
            self.name
        }

        fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
            let Some(kernel) = self.kernel.take() else { candle_core::bail!("{} ran twice", self.name) };
            let input = floats(storage, layout)?;
            Ok((CpuStorage::F32(kernel(input)), (layout.dims()[0], self.width).into()))
        }
    }

    input.contiguous()?.apply_op1_no_bwd(&Op { name, width, kernel: Cell::new(Some(kernel)) })
}

/// Runs a kernel as a candle custom op that overwrites a contiguous tensor.
fn in_place(name: &'static str, tensor: Tensor, kernel: impl Fn(&mut [f32])) -> Result<Tensor> {
    struct Op<K>(&'static str, K);

    impl<K: Fn(&mut [f32])> InplaceOp1 for Op<K> {
        fn name(&self) -> &'static str {
            self.0
        }

        fn cpu_fwd(&self, storage: &mut CpuStorage, layout: &Layout) -> Result<()> {
            let CpuStorage::F32(values) = storage else { candle_core::bail!("{} takes floats", self.0) };
            self.1(&mut values[layout.start_offset()..][..layout.shape().elem_count()]);
            Ok(())
        }
    }

    let tensor = tensor.contiguous()?;
    tensor.inplace_op1(&Op(name, kernel)).map(|()| tensor)
}

/// Lends the values of a tensor that is on the CPU.
fn with_floats<T>(tensor: &Tensor, work: impl FnOnce(&[f32]) -> Result<T>) -> Result<T> {
    let tensor = tensor.contiguous()?;
    let (storage, layout) = tensor.storage_and_layout();
    let Storage::Cpu(storage) = &*storage else { candle_core::bail!("a tensor is on another device") };
    work(floats(storage, layout)?)
}
