//! A matrix as a model file stores it.

use std::ops::Range;
use std::sync::Arc;

use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{DType, Device, Tensor};
use memmap2::Mmap;

use super::Result;

#[derive(Clone)]
enum Storage {
    Mapped(Arc<Mmap>),
    Owned(Arc<[u8]>),
}

#[derive(Clone)]
pub struct Weights {
    storage: Storage,
    range: Range<usize>,
    pub dtype: GgmlDType,
    pub columns: usize,
}

impl Weights {
    pub fn mapped(map: Arc<Mmap>, range: Range<usize>, dtype: GgmlDType, columns: usize) -> Self {
        Self { storage: Storage::Mapped(map), range, dtype, columns }
    }

    pub fn quantize(matrix: &Tensor, dtype: GgmlDType) -> Result<Self> {
        let bytes: Arc<[u8]> = QTensor::quantize(matrix, dtype)?.data()?.as_ref().into();
        Ok(Self { range: 0..bytes.len(), storage: Storage::Owned(bytes), dtype, columns: matrix.dim(1)? })
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.storage {
            Storage::Mapped(map) => &map[self.range.clone()],
            Storage::Owned(bytes) => &bytes[self.range.clone()],
        }
    }

    pub fn rows(&self) -> usize {
        self.range.len() / self.row_bytes()
    }

    pub(super) fn is_floats_in_groups(&self) -> bool {
        self.dtype == GgmlDType::F32 && self.columns.is_multiple_of(crate::kernels::matmul::FLOAT_BLOCK)
    }

    /// One of `count` equal bands of rows, such as one expert's.
    pub fn band(&self, index: usize, count: usize) -> Self {
        let length = self.range.len() / count;
        let start = self.range.start + index * length;
        Self { range: start..start + length, ..self.clone() }
    }

    pub fn to_floats(&self) -> Result<Vec<f32>> {
        self.to_tensor()?.flatten_all()?.to_vec1()
    }

    /// The given rows, as floats: an embedding look-up that leaves the table in its file. Reading one row may map
    /// megabytes around it, which `releases` gives back at once.
    pub fn select(&self, rows: &[u32], device: &Device, releases: bool) -> Result<Tensor> {
        let mut picked = Vec::with_capacity(rows.len() * self.row_bytes());
        for &row in rows {
            let Some(bytes) = self.bytes().chunks_exact(self.row_bytes()).nth(row as usize) else {
                candle_core::bail!("token {row} is outside the vocabulary")
            };
            picked.extend_from_slice(bytes);
            if releases {
                self.release();
            }
        }
        let picked = Self { range: 0..picked.len(), storage: Storage::Owned(picked.into()), ..*self };
        picked.to_tensor()?.to_device(device)
    }

    /// As 32-bit floats. Plain numbers need not be aligned in their file.
    pub fn to_tensor(&self) -> Result<Tensor> {
        let shape = vec![self.rows(), self.columns];
        let plain = match self.dtype {
            GgmlDType::F32 => DType::F32,
            GgmlDType::F16 => DType::F16,
            GgmlDType::BF16 => DType::BF16,
            _ => {
                return qtensor_from_ggml(self.dtype, self.bytes(), shape, &Device::Cpu)?
                    .dequantize(&Device::Cpu);
            }
        };
        Tensor::from_raw_buffer(self.bytes(), plain, &shape, &Device::Cpu)?.to_dtype(DType::F32)
    }

    /// Lets go of the file's pages once they have been copied, so that a model is not resident twice.
    #[allow(unsafe_code)]
    pub fn release(&self) {
        #[cfg(unix)]
        if let Storage::Mapped(map) = &self.storage {
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: the mapping is a read-only file, so a later read finds the same bytes. Failure costs only memory.
            let _ = unsafe { map.unchecked_advise_range(advice, self.range.start, self.range.len()) };
        }
    }

    fn row_bytes(&self) -> usize {
        self.columns / self.dtype.block_size() * self.dtype.type_size()
    }
}
