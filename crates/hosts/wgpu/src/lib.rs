//! Puts the times of wgpu's passes on the device tracks of debugcaps, without waiting for them.
//!
//! Build with this crate's feature `record`, and run with `DEBUGCAPS_WGPU=1`.
//!
//! ```no_run
//! # async fn run(adapter: wgpu::Adapter, pipeline: wgpu::ComputePipeline) -> Result<(), Box<dyn std::error::Error>> {
//! let required_features = debugcaps_wgpu::features(&adapter);
//! let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
//! let (device, queue) = adapter.request_device(&descriptor).await?;
//! let timer = debugcaps_wgpu::Timer::new("GPU 0", &device, &queue);
//!
//! let mut encoder = timer.create_command_encoder(&Default::default());
//! let descriptor = wgpu::ComputePassDescriptor { label: Some("matmul"), ..Default::default() };
//! let mut pass = encoder.begin_compute_pass(&descriptor);
//! pass.set_pipeline(&pipeline);
//! pass.dispatch_workgroups(1024, 1, 1);
//! drop(pass);
//! timer.submit([encoder]);
//!
//! // The times arrive with the first poll or submission that finds the work finished.
//! device.poll(wgpu::PollType::wait_indefinitely())?;
//! # Ok(())
//! # }
//! ```

mod encoder;
mod passes;
mod pool;
mod queries;
mod track;
mod wrapping;

pub use encoder::Encoder;
pub use track::DEVICE_TIME;

use std::sync::Arc;
use std::time::Instant;
use track::Track;
use wgpu::{Adapter, CommandEncoderDescriptor, Device, Features, Queue, SubmissionIndex};

/// What to add to a device's required features: timestamp queries, if this build records and the
/// adapter has them.
pub fn features(adapter: &Adapter) -> Features {
    if cfg!(feature = "record") {
        adapter.features() & Features::TIMESTAMP_QUERY
    } else {
        Features::empty()
    }
}

/// Times the passes that are submitted to one queue. It never waits for the device, or polls it.
#[derive(Clone, Debug)]
pub struct Timer {
    device: Device,
    queue: Queue,
    /// `None` when compiled out.
    track: Option<Arc<Track>>,
}

impl Timer {
    /// A timer whose passes go on the device track of that name.
    pub fn new(track: &str, device: &Device, queue: &Queue) -> Self {
        debugcaps::init();
        let track = cfg!(feature = "record").then(|| Arc::new(Track::new(track, device, queue)));
        Self { device: device.clone(), queue: queue.clone(), track }
    }

    /// As [`Device::create_command_encoder`], for an encoder whose passes are timed.
    #[inline]
    pub fn create_command_encoder(&self, descriptor: &CommandEncoderDescriptor<'_>) -> Encoder {
        let track = if DEVICE_TIME.is_on() { self.track.clone() } else { None };
        Encoder::new(self.device.create_command_encoder(descriptor), track)
    }

    /// Finishes `encoders` and submits them, as [`Queue::submit`].
    pub fn submit(&self, encoders: impl IntoIterator<Item = Encoder>) -> Option<SubmissionIndex> {
        if !DEVICE_TIME.is_on() {
            return self.queue.submit(encoders.into_iter().map(Encoder::finish_untimed));
        }
        let (buffers, timed): (Vec<_>, Vec<_>) = encoders.into_iter().map(Encoder::finish).unzip();
        let launch = debugcaps::range!(DEVICE_TIME, "submit");
        let (link, submitted) = (launch.link(), Instant::now());
        let index = self.queue.submit(buffers);
        drop(launch);
        // After a refused submission the buffers would hold the times of earlier passes.
        for passes in timed.into_iter().flatten().filter(|_| index.is_some()) {
            passes.watch(link, submitted);
        }
        index
    }
}
