//! Opens an NVIDIA GPU.

use std::sync::OnceLock;

use candle_core::cuda::WrapErr;
use candle_core::cuda::cudarc::driver::{result, sys};
use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::{Device, Error, Module, Tensor};

use super::Result;

/// Freed memory that is kept for the next pass. The driver's default gives all of it back after every token.
const KEPT_BYTES: u64 = 2 << 30;

/// The process's one device. Only the first call needs a socket and a write under `/proc`, as the driver starts.
pub fn device() -> Result<Device> {
    static OPENED: OnceLock<std::result::Result<Device, String>> = OnceLock::new();
    OPENED.get_or_init(|| open().map_err(|cause| cause.to_string())).clone().map_err(Error::Msg)
}

/// With one stream for all threads. candle's default is one for each, and nothing would order the work of a model that
/// is loaded on one thread and run on others.
#[allow(unsafe_code)]
fn open() -> Result<Device> {
    let device = Device::new_cuda_with_stream(0)?;
    let cuda = device.as_cuda_device()?;
    // SAFETY: the events order work between streams, and every tensor of this device is on its one stream.
    unsafe { cuda.disable_event_tracking() };
    let context = cuda.cuda_stream().context().clone();
    if context.has_async_alloc() {
        let (attribute, mut kept) = (sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, KEPT_BYTES);
        // SAFETY: the device is open, and this attribute is a 64-bit number.
        unsafe {
            let pool = result::device::get_mem_pool(context.cu_device()).w()?;
            result::mem_pool::set_attribute(pool, attribute, (&raw mut kept).cast()).w()?;
        }
    }
    if !multiplies(&device)? {
        let (major, minor) = context.compute_capability().w()?;
        return Err(Error::Msg(format!(
            "this binary's kernels do not run on the card: build it with CUDA_COMPUTE_CAP={major}{minor}"
        )));
    }
    Ok(device)
}

/// candle builds its quantized products for one kind of card. On another it takes no notice that they fail to launch,
/// and returns whatever the memory held.
fn multiplies(device: &Device) -> Result<bool> {
    const WIDTH: usize = 256;
    let ones = |rows: usize, device| Tensor::from_vec(vec![1f32; rows * WIDTH], (rows, WIDTH), device);
    let matrix = QTensor::quantize_onto(&ones(4, &Device::Cpu)?, GgmlDType::Q8_0, device)?;
    let products = QMatMul::from_qtensor(matrix)?.forward(&ones(1, device)?)?.to_vec2::<f32>()?;
    Ok(products[0].iter().all(|product| (product - WIDTH as f32).abs() < 1.0))
}

pub fn free_bytes(device: &Device) -> Option<u64> {
    let (free, _) = device.as_cuda_device().ok()?.cuda_stream().context().mem_get_info().ok()?;
    Some(free as u64)
}
